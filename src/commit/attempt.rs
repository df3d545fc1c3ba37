//! Making one snapshot, trying again while other commits win the race.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::changes::Changes;
use super::conflicts::TableState;
use super::job::{Bond, Job};
use super::moved_deletions::MovedDeletions;
use super::order::Renumbered;
use super::past::Past;
use super::publication::Publication;
use super::publish::{Outcome, publish};
use super::stored_files::check_files_exist;
use super::{
    history, next_snapshot, offsets, once, order, outdated_indexes, row_ranges, schemas, strict,
    writers,
};
use crate::error::{Error, ErrorCode, Result};
use crate::io::Staging;
use crate::meta::{Author, CommitKind};
use crate::runtime::{LogLevel, Metric};
use crate::store::{Change, FileStore};

/// Changes that fit the base. Dropping it deletes the files that were made for them.
struct Checked<'a> {
    changes: Cow<'a, Changes>,
    state: TableState<'a>,
    schema_id: i64,
    moved: MovedDeletions<'a>,
    renumbered: Renumbered<'a>,
}

/// Publishes snapshots for one call, each on top of `past.base`.
pub(super) struct Attempts<'a> {
    pub(super) store: Arc<FileStore>,
    pub(super) past: Past,
    /// Set in strict mode.
    pub(super) last_safe_snapshot: &'a mut Option<i64>,
}

impl Attempts<'_> {
    /// Returns the snapshot's id.
    pub(super) fn run(&mut self, job: &Job<'_>) -> Result<i64> {
        let store = self.store.clone();
        let (started, searched) = (store.env().uptime(), self.past.base.id());
        let mut retries = 0;
        loop {
            store.env().count(Metric::CommitAttempts, 1);
            let was_withdrawn = match self.attempt(job, retries) {
                Ok((Outcome::Published, id)) => return Ok(id),
                Ok((outcome, _)) => outcome == Outcome::Withdrawn,
                Err(error) if is_absence(&error) && !self.has_base()? => false,
                Err(error) => return Err(error),
            };
            wait_to_retry(&store, started, retries)?;
            retries += 1;
            self.past.refresh(&store)?;
            job.footing.map_or(Ok(()), |footing| footing.check(&self.past))?;
            if let Some(id) = once::find_twin(&mut self.past, searched, job.changes)? {
                return Ok(id);
            }
            // A rollback that saw the snapshot deletes its files.
            if was_withdrawn {
                check_files_exist(&store, &[job.changes])?;
            }
        }
    }

    /// Whether the job would conflict with the base.
    pub(super) fn conflicts(&mut self, job: &Job<'_>) -> Result<bool> {
        match self.check(&self.store.clone(), job) {
            Err(error) if error.code() == ErrorCode::Conflict => Ok(true),
            outcome => outcome.map(|_| false),
        }
    }

    fn has_base(&self) -> Result<bool> {
        self.past.base.snapshot().map_or(Ok(true), |base| self.store.snapshots().holds(base.mark()))
    }

    fn check<'c>(&mut self, store: &'c Arc<FileStore>, job: &Job<'c>) -> Result<Checked<'c>> {
        let (version, past) = (self.past.base.clone(), &mut self.past);
        let (base, schema_id) = (version.snapshot(), schemas::latest_id_for(store, job.changes)?);
        history::check_lineage(store, &version, job.changes)?;
        let mut changes = Cow::Borrowed(job.changes);
        if let (Some(partitions), Some(base)) = (job.replaced, base) {
            partitions.check_keys_stay_unique(store, base, job.changes)?;
            partitions.remove_contents(store, base, changes.to_mut())?;
        }
        writers::check_overwriting(store, past, &changes, job.replaced.is_some())?;
        writers::check_order(store, past, &changes)?;
        if let Some(isolation) = job.isolation {
            isolation.check(store, past, job.replaced, &changes)?;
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
        let last_safe = *self.last_safe_snapshot;
        let check_history = |past: &mut Past, changes: &Changes| {
            last_safe.map_or(Ok(()), |id| strict::check(store, past, id, job.call, changes))?;
            history::check_lookups(store, past, changes, job.authors)
        };
        check_history(past, &changes)?;
        base.map_or(Ok(()), |base| row_ranges::check_since_read(store, base, &changes))?;
        state.apply(&changes)?;
        order::check_compaction(store, past, &changes, state.files(), job.authors)?;
        if let Some((compaction, bond)) = job.followed_by {
            if job.replaced.is_none() {
                check_history(past, compaction)?;
            }
            let mut after = state.clone();
            after.apply(compaction)?;
            if bond == Bond::Readers {
                order::check_compaction(store, past, compaction, after.files(), job.authors)?;
            }
        }
        let mut renumbered = Renumbered::nothing(store);
        renumbered.put_last(store, past, &mut changes)?;
        if let Some((compaction, Bond::Readers)) = job.followed_by {
            renumbered.check_spares(compaction)?;
        }
        Ok(Checked { changes, state, schema_id, moved, renumbered })
    }

    /// Also gives the snapshot's id.
    fn attempt(&mut self, job: &Job<'_>, retries: u64) -> Result<(Outcome, i64)> {
        let store = &self.store.clone();
        let Checked { mut changes, state, schema_id, moved, renumbered } =
            self.check(store, job)?;
        let (base, staging) = (self.past.base.snapshot(), Staging::new(store.io().clone()));
        let staged = store.with_io(store.io().with_staging(staging.clone()));
        let staged = staged.with(Change::Stamp(self.past.base.mark(), Author::new(store.env())));
        let draft = next_snapshot::Draft {
            job,
            base,
            schema_id,
            indexes: state.index_entries(),
            // Merging makes an attempt slow, and so more likely to lose again.
            merges_manifests: retries == 0 || store.options().commit.manifests.is_due,
        };
        let outcome = draft.write(&staged, changes.to_mut()).and_then(|snapshot| {
            staging.flush()?;
            super::registered::announce(store, &changes)?;
            Ok((
                publish(store, &Publication { base, snapshot: &snapshot, files: &changes.files })?,
                snapshot,
            ))
        });
        let is_published = matches!(outcome, Ok((Outcome::Published, _)));
        match &outcome {
            Ok((Outcome::Lost, _)) => staging.discard(),
            Err(error) if error.code() != ErrorCode::CommitUnknown => staging.discard(),
            _ => {
                moved.keep();
                renumbered.keep(is_published);
            }
        }
        let (outcome, snapshot) = outcome?;
        if is_published {
            *self.last_safe_snapshot = self.last_safe_snapshot.map(|_| snapshot.id);
            store.env().log(
                LogLevel::Info,
                "commit",
                format_args!("published snapshot {}", snapshot.id),
            );
            offsets::note_published(store, base, &snapshot);
            super::registered::note_published(store, &changes);
        }
        Ok((outcome, snapshot.id))
    }
}

fn is_absence(error: &Error) -> bool {
    matches!(error.code(), ErrorCode::NotFound | ErrorCode::SnapshotExpired)
}

/// CONFLICT once the options allow no more retries since the uptime `started`. The wait doubles with
/// each, plus up to a fifth by chance so that rivals drift apart.
pub(crate) fn wait_to_retry(store: &FileStore, started: Duration, retries: u64) -> Result<()> {
    let options = &store.options().commit;
    let is_late = options.timeout.is_some_and(|timeout| store.env().uptime() - started > timeout);
    if is_late || retries >= options.max_retries {
        let option = if is_late { "commit.timeout" } else { "commit.max-retries" };
        return Err(Error::conflict(format_args!(
            "other commits came first in all {} attempts that '{option}' allows",
            retries + 1
        )));
    }
    let wait = options.min_retry_wait.saturating_mul(1 << retries.min(30));
    let wait = wait.min(options.max_retry_wait);
    let chance = store.env().random() % 256;
    store.env().sleep(wait.saturating_add(wait / (5 * 256) * chance))
}
