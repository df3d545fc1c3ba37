//! Starting a commit.

use std::sync::Arc;

use super::Context;
use crate::commit::{BATCH_IDENTIFIER, CommitSpec, Committable, PartitionSpec, TableCommit};
use crate::error::{Error, Result};
use crate::maintain::{self, AfterCommit};
use crate::store::FileStore;

pub(crate) type CommitContext = Context<CommitSettings>;

#[derive(Clone, Default)]
pub(crate) struct CommitSettings {
    pub(crate) commit_user: Option<String>,
    pub(crate) overwrite: Option<PartitionSpec>,
}

impl CommitContext {
    pub(crate) fn new_commit(&self) -> Result<Commit> {
        let table = self.resolve("commit")?;
        let store = table.as_file_store("commit")?.store();
        let user = user_or_random(self.settings.commit_user.as_deref(), store);
        let overwrite = self.settings.overwrite.clone();
        Commit::new(store.clone(), CommitSpec { overwrite, ..CommitSpec::new(user) })
    }
}

/// Commits, and then expires what the table's options say.
pub(crate) struct Commit {
    commit: TableCommit,
    upkeep: AfterCommit,
}

impl Commit {
    pub(crate) fn new(store: Arc<FileStore>, spec: CommitSpec) -> Result<Self> {
        Ok(Self { upkeep: AfterCommit::new(&store)?, commit: TableCommit::new(store, spec)? })
    }

    pub(crate) fn apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>> {
        self.with_upkeep(identifier, |commit| commit.commit(identifier, changes))
    }

    pub(crate) fn filter_and_apply(
        &mut self,
        identifier: i64,
        changes: &Committable,
    ) -> Result<Option<i64>> {
        self.with_upkeep(identifier, |commit| commit.filter_and_commit(identifier, changes))
    }

    pub(crate) fn truncate(&mut self) -> Result<i64> {
        self.with_upkeep(BATCH_IDENTIFIER, TableCommit::truncate)
    }

    pub(crate) fn drop_partitions(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        if specs.iter().any(PartitionSpec::is_empty) {
            return Err(Error::invalid_argument("a partition to drop names no column"));
        }
        self.with_upkeep(BATCH_IDENTIFIER, |commit| commit.drop_matching(specs))
    }

    pub(crate) fn expire_partitions(&mut self) -> Result<Vec<String>> {
        maintain::expire_partitions(&mut self.commit, BATCH_IDENTIFIER)
    }

    pub(crate) fn abort(&self, changes: &Committable) -> Result<()> {
        maintain::abort(self.commit.store(), &changes.messages)
    }

    fn with_upkeep<T>(
        &mut self,
        identifier: i64,
        work: impl FnOnce(&mut TableCommit) -> Result<T>,
    ) -> Result<T> {
        work(&mut self.commit).inspect(|_| self.upkeep.run(&mut self.commit, identifier))
    }
}

pub(super) fn user_or_random(user: Option<&str>, store: &FileStore) -> String {
    match (user, &store.options().commit.user_prefix) {
        (Some(user), _) => user.to_owned(),
        (None, Some(prefix)) => format!("{prefix}_{}", uuid::Uuid::new_v4()),
        (None, None) => uuid::Uuid::new_v4().to_string(),
    }
}
