//! Snapshots to splits.

mod sections;
mod split;

pub(crate) use sections::{KeyOrder, Section, sorted_sections};
pub(crate) use split::{DataSplit, DiffSplit, FileSet, Plan, Split};
