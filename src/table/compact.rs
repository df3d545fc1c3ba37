//! Starting a compaction job.

use std::sync::Arc;

use super::commit::user_or_random;
use super::{CommitContext, Context};
use crate::commit::BATCH_IDENTIFIER;
use crate::compact::{self, CompactSpec, CompactTask, Progress, Purpose};
use crate::error::{Result, ResultExt};
use crate::predicate::Filter;
use crate::store::FileStore;

const OPERATION: &str = "compaction";

pub(crate) type CompactContext = Context<CompactSettings>;

#[derive(Clone, Default)]
pub(crate) struct CompactSettings {
    pub(crate) commit_user: Option<String>,
    pub(crate) purpose: Purpose,
    pub(crate) full: bool,
    pub(crate) partition_filter: Option<Filter>,
}

impl CompactContext {
    pub(crate) fn plan(&self) -> Result<Vec<CompactTask>> {
        let table = self.resolve(OPERATION)?;
        let store = table.as_file_store(OPERATION)?.store();
        compact::plan(store, &self.spec(store)?)
    }

    /// Plans, runs and commits. Returns the id of the last snapshot made, if any was.
    pub(crate) fn apply(
        &self,
        report: &(dyn Fn(Progress) -> Result<()> + Sync),
    ) -> Result<Option<i64>> {
        let table = self.resolve(OPERATION)?;
        let store = table.as_file_store(OPERATION)?.store();
        let mut commit = CommitContext::new(Arc::clone(&table));
        commit.settings.commit_user = self.settings.commit_user.clone();
        let mut commit = commit.new_commit()?;
        compact::compact_table(store, &self.spec(store)?, report, |messages| {
            commit.apply(BATCH_IDENTIFIER, &messages.to_vec().into())
        })
    }

    fn spec(&self, store: &FileStore) -> Result<CompactSpec> {
        let bind = |filter: &Filter| {
            let bound = filter.bind(store.partition_fields(), true);
            bound.context(|| "a compaction's filter may only test partition columns")
        };
        let partition_filter = self.settings.partition_filter.as_ref().map(bind).transpose()?;
        let commit_user = user_or_random(self.settings.commit_user.as_deref(), store);
        let CompactSettings { ref purpose, full, .. } = self.settings;
        Ok(CompactSpec { purpose: purpose.clone(), commit_user, full, partition_filter })
    }
}
