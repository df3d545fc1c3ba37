//! Starting the build or the removal of a global index.

use std::sync::Arc;

use super::{CommitContext, CompactContext, Table};
use crate::commit::BATCH_IDENTIFIER;
use crate::compact::{GlobalIndex, Purpose};
use crate::error::{Result, ResultExt};
use crate::predicate::Filter;
use crate::version::Version;

const OPERATION: &str = "a global index";

/// The index of one type on one column, in the partitions that match a filter.
pub(crate) struct TableIndex {
    table: Arc<dyn Table>,
    index: GlobalIndex,
    version: Version,
    job: CompactContext,
}

impl TableIndex {
    pub(crate) fn new(
        table: Arc<dyn Table>,
        column: &str,
        index_type: &str,
        partitions: Option<&Filter>,
    ) -> Result<Self> {
        let store = table.as_file_store(OPERATION)?.store();
        let bound =
            partitions.map(|filter| filter.bind(store.partition_fields(), true)).transpose();
        let bound = bound.context(|| "an index's filter may only test partition columns")?;
        let mut job = CompactContext::new(table.clone());
        job.settings.purpose =
            Purpose::Index { column: column.into(), index_type: index_type.into() };
        job.settings.partition_filter = partitions.cloned();
        let index = GlobalIndex::new(store, column, index_type, bound)?;
        Ok(Self { index, version: Version::latest(store)?, table, job })
    }

    /// The id of the new snapshot, unless there was nothing to index.
    pub(crate) fn build(&self) -> Result<Option<i64>> {
        self.job.apply(&|_| Ok(()))
    }

    pub(crate) fn remove(&self) -> Result<Option<i64>> {
        let messages =
            self.index.removal(self.table.as_file_store(OPERATION)?.store(), &self.version)?;
        if messages.is_empty() {
            return Ok(None);
        }
        CommitContext::new(self.table.clone())
            .new_commit()?
            .apply(BATCH_IDENTIFIER, &messages.into())
    }
}
