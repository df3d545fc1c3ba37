//! Merging the versions of each key into one row, column by column.

mod aggregate;
mod align;
mod cascade;
mod choice;
mod comparable;
mod contest;
mod engine;
mod key_order;
mod key_value;
mod last_versions;
mod merger;
mod overlay;
mod partial_update;
mod roles;
mod rounds;
mod run;
pub(crate) mod sketch;
mod steps;
mod streams;
mod validate;

pub(crate) use align::Aligned;
pub(crate) use cascade::Cascade;
pub(crate) use comparable::comparable_rows;
pub(crate) use engine::{LoneVersion, MergeEngine, Versions};
pub(crate) use key_order::{Arrangement, bounds, group_by_key};
pub(crate) use key_value::KeyValueBatch;
pub(crate) use merger::Merger;
pub(crate) use roles::ColumnRoles;
pub(crate) use run::{Run, SortedSource, run_of, source_of};
pub(crate) use validate::validate_engine;
