//! Merging the versions of each key into one row, column by column.

mod engine;

pub(crate) use engine::{KeyValueBatch, MergeEngine, Versions};
