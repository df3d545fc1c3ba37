//! Making one snapshot, trying again while other commits win the race.

use std::borrow::Cow;
use std::sync::Arc;

use super::changes::Changes;
use super::conflicts::TableState;
use super::moved_deletions::MovedDeletions;
use super::overwrite::Partitions;
use super::publish::Publication;
use super::publish::publish;
use super::{
    Committable, TableCommit, next_snapshot, outdated_indexes, recovery, row_ranges, schemas,
};
use crate::error::{Error, ErrorCode, Result};
use crate::io::Staging;
use crate::meta::{CommitKind, Snapshot};
use crate::runtime::{LogLevel, Metric};
use crate::store::FileStore;

pub(super) struct Job<'a> {
    pub(super) identifier: i64,
    pub(super) committable: &'a Committable,
    pub(super) changes: &'a Changes,
    /// Each attempt removes whatever these partitions hold by then.
    pub(super) replaced: Option<&'a Partitions>,
    /// A compaction that must apply afterwards, or else nothing is published.
    pub(super) followed_by: Option<&'a Changes>,
    pub(super) is_retry: bool,
    pub(super) operation: Option<&'static str>,
}

impl<'a> Job<'a> {
    pub(super) fn new(identifier: i64, committable: &'a Committable, changes: &'a Changes) -> Self {
        let (replaced, followed_by, operation) = (None, None, None);
        Self { identifier, committable, changes, replaced, followed_by, is_retry: false, operation }
    }
}

impl TableCommit {
    /// Returns the snapshot's id.
    pub(super) fn run(&mut self, store: &Arc<FileStore>, job: &Job<'_>) -> Result<i64> {
        let options = &store.options().commit;
        let started = store.env().uptime();
        let (mut retries, mut last_seen) = (0, None);
        loop {
            store.env().count(Metric::CommitAttempts, 1);
            let base = store.snapshots().latest()?;
            let outcome = self.find_twin(store, job, base.as_ref(), last_seen).and_then(|twin| {
                twin.map_or_else(
                    || self.attempt(store, job, base.as_ref(), retries),
                    |id| Ok(Some(id)),
                )
            });
            match outcome {
                Ok(Some(id)) => return Ok(id),
                Ok(None) => {}
                Err(error)
                    if matches!(error.code(), ErrorCode::NotFound | ErrorCode::SnapshotExpired)
                        && has_expired(store, base.as_ref())? => {}
                Err(error) => return Err(error),
            }
            last_seen = Some(base.map_or(0, |base| base.id));
            let is_late =
                options.timeout.is_some_and(|timeout| store.env().uptime() - started > timeout);
            if is_late || retries >= options.max_retries {
                let option = if is_late { "commit.timeout" } else { "commit.max-retries" };
                return Err(Error::conflict(format_args!(
                    "other commits came first in all {} attempts that '{option}' allows",
                    retries + 1
                )));
            }
            back_off(store, retries)?;
            retries += 1;
        }
    }

    /// The snapshot of these very changes, if another call has just made it.
    fn find_twin(
        &self,
        store: &FileStore,
        job: &Job<'_>,
        base: Option<&Snapshot>,
        last_seen: Option<i64>,
    ) -> Result<Option<i64>> {
        let Some(base) = base.filter(|_| !job.changes.files.is_empty()) else { return Ok(None) };
        let between = (last_seen.map_or(base.id, |id| id + 1)..base.id).rev();
        let snapshots = store.snapshots();
        let earlier = between.map_while(|id| snapshots.try_get(id).transpose());
        for snapshot in std::iter::once(Ok(base.clone())).chain(earlier) {
            let snapshot = snapshot?;
            if snapshot.commit_user == self.spec.user
                && snapshot.commit_identifier == job.identifier
                && recovery::was_made_from(store, &snapshot, job.changes)?
            {
                return Ok(Some(snapshot.id));
            }
        }
        Ok(None)
    }

    /// `None` if another commit took the snapshot's id.
    fn attempt(
        &mut self,
        store: &Arc<FileStore>,
        job: &Job<'_>,
        base: Option<&Snapshot>,
        retries: u64,
    ) -> Result<Option<i64>> {
        let schema_id = schemas::latest_id_for(store, job.changes)?;
        let mut changes = Cow::Borrowed(job.changes);
        if let (Some(partitions), Some(base)) = (job.replaced, base) {
            partitions.check_keys_stay_unique(store, base, job.changes)?;
            partitions.remove_contents(store, base, changes.to_mut())?;
        }
        if let Some(base) = base {
            super::new_indexes::check(store, base, &changes)?;
            outdated_indexes::settle(store, base, &mut changes)?;
        }
        let moved = MovedDeletions::add(store, base, &mut changes)?;
        let mut state = TableState::load(store, base, schema_id, job, &changes)?;
        if store.options().commit.discard_duplicate_files && changes.kind == CommitKind::Append {
            state.discard_known_files(changes.to_mut());
        }
        if let Some(base) = base {
            self.history.check(store, base, &changes)?;
            row_ranges::check_since_read(store, base, &changes)?;
        }
        state.apply(&changes)?;
        if let Some(compaction) = job.followed_by {
            base.map_or(Ok(()), |base| self.history.check(store, base, compaction))?;
            state.clone().apply(compaction)?;
        }

        let staging = Staging::new(store.io().clone());
        let staged = store.with_io(store.io().with_staging(staging.clone()));
        let draft = next_snapshot::Draft {
            user: &self.spec.user,
            job,
            base,
            schema_id,
            indexes: state.index_entries(),
            // Merging makes an attempt slow, and so more likely to lose again.
            merges_manifests: retries == 0,
        };
        let outcome = draft.write(&staged, changes.to_mut()).and_then(|snapshot| {
            staging.flush()?;
            let publication = Publication { base, snapshot: &snapshot, files: &changes.files };
            Ok(publish(store, &publication)?.then_some(snapshot.id))
        });
        match &outcome {
            Ok(Some(id)) => {
                moved.keep();
                self.history.advance_to(*id);
                store.env().log(LogLevel::Info, "commit", format_args!("published snapshot {id}"));
            }
            Err(error) if error.code() == ErrorCode::CommitUnknown => moved.keep(),
            _ => staging.discard(),
        }
        outcome
    }
}

fn has_expired(store: &FileStore, base: Option<&Snapshot>) -> Result<bool> {
    base.map_or(Ok(false), |base| Ok(!store.snapshots().exists(base.id)?))
}

/// Doubles with each retry, plus up to a fifth by chance so that rivals drift apart.
fn back_off(store: &FileStore, retries: u64) -> Result<()> {
    let options = &store.options().commit;
    let wait = options.min_retry_wait.saturating_mul(1 << retries.min(30));
    let wait = wait.min(options.max_retry_wait);
    let chance = store.env().random() % 256;
    store.env().sleep(wait.saturating_add(wait / (5 * 256) * chance))
}
