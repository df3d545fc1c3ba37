//! Snapshots to splits: pruning, time travel, incremental and streaming scans.

mod batch;
mod bucket_selector;
mod deletions;
mod diff;
mod entries;
mod entry_filter;
mod fallback;
mod field_groups;
mod history;
mod incremental;
mod limit;
mod other_splits;
mod planner;
mod pruner;
mod realtime;
mod row_ids;
mod sections;
mod serial;
mod split;
mod splitter;
mod stream;
mod table_scan;
mod travel;
mod view;

pub(crate) use entries::{live_files, live_files_within, visit_live_files};
pub(crate) use entry_filter::EntryFilter;
pub(crate) use fallback::{BranchSplit, plan_both};
pub(crate) use other_splits::{FormatSplit, ListingSplit, PlainFile};
pub(crate) use realtime::RealtimeSplit;
pub(crate) use row_ids::{RowSelection, row_ids_of};
pub(crate) use sections::{KeyOrder, Section, sorted_sections};
pub(crate) use split::{DataSplit, DiffSplit, FileSet, Plan, Split};
pub(crate) use table_scan::{ScanSpec, TableScan};
pub(crate) use travel::{named_snapshot, snapshot_at_or_before, time_travel};
pub(crate) use view::ReadView;
