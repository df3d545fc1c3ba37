//! Snapshots to splits: pruning, time travel, incremental and streaming scans.

mod batch;
mod diff;
mod directories;
mod fallback;
mod field_groups;
mod global_index;
mod history;
mod incremental;
mod limit;
mod other_splits;
mod part;
mod planner;
mod position;
mod realtime;
mod row_ids;
mod serial;
mod split;
mod split_files;
mod splitter;
mod stream;
mod table_scan;
mod travel;
mod view;

pub(crate) use directories::{list_directories, plan_directories};
pub(crate) use fallback::{BranchSplit, plan_both};
pub(crate) use other_splits::{FormatSplit, ListingSplit, PlainFile};
pub(crate) use part::{KeyRange, Part};
pub(crate) use position::store_consumer;
pub(crate) use realtime::RealtimeSplit;
pub(crate) use row_ids::{RowSelection, row_ids_of};
pub(crate) use split::{DataSplit, DiffSplit, FileSet, Plan, Split};
pub(crate) use table_scan::{ScanSpec, TableScan};
pub(crate) use travel::{contemporary, named_snapshot, time_travel};
pub(crate) use view::ReadView;
