//! A commit's settings and calls, and the commit of a file store.

use std::sync::Arc;

use crate::commit::{
    BATCH_IDENTIFIER, CommitSpec, Committable, PartitionSpec, ReadBasis, TableCommit,
};
use crate::edit;
use crate::error::{Error, Result};
use crate::maintain::{self, AfterCommit};
use crate::predicate::Filter;
use crate::read::filterable_fields;
use crate::runtime::LogLevel;
use crate::store::FileStore;

#[derive(Clone, Default)]
pub(crate) struct CommitSettings {
    pub(crate) commit_user: Option<String>,
    pub(crate) overwrite: Option<PartitionSpec>,
    /// The snapshot that the statement read, and which of its rows if not all.
    pub(crate) read: Option<(i64, Option<Filter>)>,
}

/// The numbers that it returns are the ids of new snapshots.
pub(crate) trait Committer: Send {
    fn apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>>;

    /// Leaves out what an earlier call has published.
    fn filter_and_apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>>;

    fn truncate(&mut self) -> Result<i64>;

    fn drop_matching(&mut self, specs: &[PartitionSpec]) -> Result<i64>;

    fn expire_partitions(&mut self) -> Result<Vec<String>>;

    fn abort(&self, changes: &Committable) -> Result<()>;

    fn drop_partitions(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        if specs.iter().any(PartitionSpec::is_empty) {
            return Err(Error::invalid_argument("a partition to drop names no column"));
        }
        self.drop_matching(specs)
    }
}

pub(super) fn commit_file_store(
    store: &Arc<FileStore>,
    settings: &CommitSettings,
) -> Result<Box<dyn Committer>> {
    let user = user_or_random(settings.commit_user.as_deref(), store);
    let mut spec = CommitSpec { overwrite: settings.overwrite.clone(), ..CommitSpec::new(user) };
    if let Some((snapshot_id, filter)) = &settings.read {
        let filter = filter
            .as_ref()
            .map(|filter| filter.bind(&filterable_fields(store), true))
            .transpose()?;
        spec.read = Some(ReadBasis { snapshot_id: *snapshot_id, filter, saw_hidden_rows: false });
    }
    Ok(Box::new(Commit::new(store.clone(), spec)?))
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

    fn with_upkeep<T>(
        &mut self,
        identifier: i64,
        work: impl FnOnce(&mut TableCommit) -> Result<T>,
    ) -> Result<T> {
        let outcome = work(&mut self.commit)?;
        let (dropped, store) = (self.commit.take_dropped(), self.commit.store());
        // A stream's writer may still be reading them.
        if identifier == BATCH_IDENTIFIER
            && let Err(error) = maintain::abort(store, &dropped)
        {
            store.env().log(LogLevel::Warn, "commit", format_args!("left files behind: {error}"));
        }
        self.upkeep.run(&mut self.commit, identifier);
        Ok(outcome)
    }
}

impl Committer for Commit {
    fn apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>> {
        self.with_upkeep(identifier, |commit| edit::commit(commit, identifier, changes, false))
    }

    fn filter_and_apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>> {
        self.with_upkeep(identifier, |commit| edit::commit(commit, identifier, changes, true))
    }

    fn truncate(&mut self) -> Result<i64> {
        self.with_upkeep(BATCH_IDENTIFIER, TableCommit::truncate)
    }

    fn drop_matching(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        self.with_upkeep(BATCH_IDENTIFIER, |commit| commit.drop_matching(specs))
    }

    fn expire_partitions(&mut self) -> Result<Vec<String>> {
        maintain::expire_partitions(
            &*self.commit.store().current()?,
            &mut self.commit,
            BATCH_IDENTIFIER,
        )
    }

    fn abort(&self, changes: &Committable) -> Result<()> {
        maintain::abort(self.commit.store(), &changes.messages)
    }
}

pub(super) fn user_or_random(user: Option<&str>, store: &FileStore) -> String {
    match (user, &store.options().commit.user_prefix) {
        (Some(user), _) => user.to_owned(),
        (None, Some(prefix)) => format!("{prefix}_{}", store.env().uuid()),
        (None, None) => store.env().uuid().to_string(),
    }
}
