//! A snapshot and schema that a caller holds on to, so that later scans need not resolve them.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::io::path;
use crate::meta::{Snapshot, TableSchema};
use crate::options::ScanStart;
use crate::store::FileStore;

/// It holds no file system and pins no file.
#[derive(Debug)]
pub(crate) struct ReadView {
    pub(crate) location: String,
    pub(crate) branch: String,
    pub(crate) schema: Arc<TableSchema>,
    /// How the table that was planned reads the schema's timestamps.
    pub(crate) timestamps_in_micros: bool,
    /// `None` for a table that was empty.
    pub(crate) snapshot: Option<Arc<Snapshot>>,
}

impl ReadView {
    /// The table as it is now.
    pub(crate) fn latest(store: &FileStore) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            location: store.paths().root().to_owned(),
            branch: store.branch().to_owned(),
            schema: store.schema().clone(),
            timestamps_in_micros: store.options().read.timestamps_in_micros,
            snapshot: store.latest_snapshot()?.map(Arc::new),
        }))
    }

    /// Whether batch scans of the table read its latest snapshot, and so give and take views.
    pub(crate) fn suits(store: &FileStore) -> bool {
        let scan = &store.options().scan;
        matches!(scan.start, ScanStart::LatestFull | ScanStart::Latest)
            && store.pinned_snapshot().is_none()
            && scan.other_branch_option.is_none()
    }

    /// The table with this view's schema. It reads nothing.
    pub(crate) fn apply(&self, store: &Arc<FileStore>) -> Result<Arc<FileStore>> {
        let (location, branch) = (store.paths().root(), store.branch());
        if location != self.location || branch != self.branch {
            return Err(Error::invalid_argument(format_args!(
                "the snapshot read view is of branch '{}' at {}, but the table is branch '{branch}' at {}",
                self.branch,
                path::printable(&self.location),
                path::printable(location),
            )));
        }
        if !Self::suits(store) {
            return Err(Self::refusal("time-travel, incremental and fallback-branch scans"));
        }
        if Arc::ptr_eq(store.schema(), &self.schema) || *store.schema() == self.schema {
            return Ok(store.clone());
        }
        store.at_schema(self.schema.clone())
    }

    pub(crate) fn refusal(by: &str) -> Error {
        Error::invalid_argument(format_args!("{by} take no snapshot read view"))
    }
}
