//! Merging the versions of each key into one row, column by column.

mod aggregate;
mod comparable;
mod engine;
mod partial_update;
mod sketch;
mod steps;
mod validate;

pub(crate) use comparable::comparable_rows;
pub(crate) use engine::{KeyValueBatch, MergeEngine, Versions};
pub(crate) use validate::validate_engine;
