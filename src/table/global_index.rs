//! Starting the build or the removal of a global index.

use std::sync::Arc;

use super::{CommitContext, Table};
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{ErrorCode, Result, ResultExt};
use crate::maintain::GlobalIndex;
use crate::meta::CommitMessage;
use crate::options::{GlobalIndexKind, Operation};
use crate::predicate::{Filter, find_field};

/// The index of one type on one column, in the partitions that match a filter.
pub(crate) struct TableIndex {
    table: Arc<dyn Table>,
    index: GlobalIndex,
}

impl TableIndex {
    pub(crate) fn new(
        table: Arc<dyn Table>,
        column: &str,
        kind: &str,
        partitions: Option<&Filter>,
    ) -> Result<Self> {
        let store = table.as_file_store("a global index")?.store();
        let field = find_field(&store.schema().fields, column, true)?.clone();
        let partitions =
            partitions.map(|filter| filter.bind(store.partition_fields(), true)).transpose();
        let partitions =
            partitions.context(|| "an index's filter may only test partition columns")?;
        Ok(Self {
            index: GlobalIndex::new(store, field, GlobalIndexKind::named(kind)?, partitions)?,
            table,
        })
    }

    /// The id of the new snapshot, unless there was nothing to index.
    pub(crate) fn build(&self) -> Result<Option<i64>> {
        let store = self.table.as_file_store("a global index")?.store();
        store.check(Operation::BuildIndex)?;
        store.check(Operation::Commit)?;
        let messages = self.index.build()?;
        self.commit(&messages).inspect_err(|error| {
            if error.code() == ErrorCode::Conflict {
                self.index.discard(&messages);
            }
        })
    }

    pub(crate) fn remove(&self) -> Result<Option<i64>> {
        self.commit(&self.index.removal()?)
    }

    fn commit(&self, messages: &[CommitMessage]) -> Result<Option<i64>> {
        if messages.is_empty() {
            return Ok(None);
        }
        CommitContext::new(self.table.clone())
            .new_commit()?
            .apply(BATCH_IDENTIFIER, &messages.to_vec().into())
    }
}
