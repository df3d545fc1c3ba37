//! Splits to batches.

mod bucket;
mod decoder;
mod evolution;
mod file;
mod file_scan;
mod group;
mod key_ranges;
mod key_set;
mod late;
mod lookup;
mod masked;
mod merged;
mod mode;
mod outgrown;
mod output;
mod parallel;
mod plain_file;
mod positions;
mod row_test;
mod row_tracking;
mod settled;
mod skipping;
mod table_read;
mod unmerged;

pub(crate) use bucket::{BucketFiles, Deletions};
pub(crate) use group::winning_files;
pub(crate) use late::ColumnTest;
pub(crate) use lookup::Lookup;
pub(crate) use merged::MergeRead;
pub(crate) use outgrown::check_fits;
pub(crate) use output::narrow;
pub(crate) use parallel::{in_order, in_parallel};
pub(crate) use plain_file::PlainRead;
pub(crate) use positions::Positions;
pub(crate) use table_read::{ReadSpec, TableRead, filterable_fields, to_micros};
