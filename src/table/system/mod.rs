//! System tables: read-only views of a table, named `t$<name>`.

mod base_scan;
mod change_log;
mod definitions;
mod files;
mod history;
mod indexes;
mod java_text;
pub(crate) mod listing;
mod read_optimized;
mod row_tracking;
pub(crate) mod rows;
mod totals;
mod view;

use std::sync::Arc;

use super::Table;
use crate::error::{Error, Result};
use view::{SystemTable, SystemView};

pub(crate) use view::{SCHEMA_ID, refusal, schema_of};

static VIEWS: &[&dyn SystemView] = &[
    &change_log::AuditLog,
    &change_log::Binlog,
    &definitions::AggregationFields,
    &definitions::Options,
    &definitions::Schemas,
    &files::FileKeyRanges,
    &files::Files,
    &files::Manifests,
    &history::Branches,
    &history::Consumers,
    &history::Snapshots,
    &history::Statistics,
    &history::Tags,
    &indexes::FileIndexes,
    &indexes::TableIndexes,
    &read_optimized::ReadOptimized,
    &row_tracking::RowTracking,
    &totals::Buckets,
    &totals::Partitions,
];

fn find(name: &str) -> Option<&'static dyn SystemView> {
    VIEWS.iter().copied().find(|view| view.name().eq_ignore_ascii_case(name))
}

pub(super) fn exists(name: &str) -> bool {
    find(name).is_some()
}

pub(crate) fn open(name: &str, base: Arc<dyn Table>) -> Result<Arc<dyn Table>> {
    let view = find(name).ok_or_else(|| {
        let mut known: Vec<_> = VIEWS.iter().map(|view| view.name()).collect();
        known.sort_unstable();
        let known = known.join(", ");
        Error::not_found(format_args!("there is no system table '${name}', only {known}"))
    })?;
    base.as_file_store("a system table")?;
    SystemTable::over(base, view)
}
