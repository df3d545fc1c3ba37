//! Compaction as part of writing: in the writer's calls, or between the checkpoints of a stream.

use std::sync::Arc;

use super::background::Job;
use super::bucket::Bucket;
use super::merge_tree::{self, Goal};
use super::record_expiry::RecordExpiry;
use super::universal::Levels;
use super::{File, append, pk_index};
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{Error, ErrorCode, Result};
use crate::meta::{Author, Increment, SnapshotMark};
use crate::options::{ChangelogProducer, Operation};
use crate::runtime::LogLevel;
use crate::store::{Change, FileStore};
use crate::version;
use crate::write::{BucketCompactor, Checkpoint, CompactorFactory};

/// An overwrite commits no changelog, and leaves no file that a later commit could compact.
pub(crate) fn in_writer(store: &Arc<FileStore>, appends: bool) -> Arc<dyn CompactorFactory> {
    Arc::new(Factory { store: store.clone(), appends })
}

struct Factory {
    store: Arc<FileStore>,
    appends: bool,
}

impl CompactorFactory for Factory {
    fn create(&self, stored: &version::Bucket) -> Result<Box<dyn BucketCompactor>> {
        let options = self.store.options();
        self.store.check(Operation::Compact)?;
        RecordExpiry::of(&self.store)?;
        pk_index::check(&self.store)?;
        let for_changelog = options.layout.changelog_producer == ChangelogProducer::FullCompaction;
        Ok(Box::new(Compactor {
            bucket: open(&self.store, stored)?,
            job: None,
            has_lost_job: false,
            appends: self.appends,
            full_every_commits: options
                .compaction
                .full_every_commits
                .or(for_changelog.then_some(1)),
            has_rows_since_full: false,
            commits_waited: 0,
        }))
    }
}

/// While it has a job, its bucket has no changes, and keeps the files that the job began with.
struct Compactor {
    job: Option<Job>,
    /// The next could be overtaken too, again and again, so the next checkpoint compacts by itself.
    has_lost_job: bool,
    bucket: Bucket,
    appends: bool,
    full_every_commits: Option<i64>,
    has_rows_since_full: bool,
    /// How long level 0 has been waiting under `lookup-compact=gentle`.
    commits_waited: usize,
}

/// Where the compaction that is due at a checkpoint runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Venue {
    Call,
    Background,
}

impl Compactor {
    fn levels(&self) -> Levels<'_> {
        Levels::new(&self.bucket.files, &self.bucket.store.options().compaction.universal)
    }

    fn is_full_due(&self, identifier: i64) -> bool {
        let is_due = |every| identifier == BATCH_IDENTIFIER || identifier % every == 0;
        self.full_every_commits.is_some_and(is_due)
    }

    fn goal(&mut self, identifier: i64) -> Goal {
        let options = self.bucket.store.options();
        if self.is_full_due(identifier) {
            return Goal::Full;
        }
        let may_wait = options.layout.needs_lookup() && identifier != BATCH_IDENTIFIER;
        if let Some(interval) = options.compaction.gentle_lookup_interval.filter(|_| may_wait) {
            self.commits_waited = (self.commits_waited + 1) % interval;
            if self.commits_waited != 0 {
                return Goal::Balanced;
            }
        }
        Goal::usual(&self.bucket.store, &self.bucket.files)
    }

    fn venue(&self, Checkpoint { identifier, is_repeated, .. }: Checkpoint) -> Venue {
        let store = &self.bucket.store;
        let options = &store.options().compaction;
        let is_awaited = identifier == BATCH_IDENTIFIER
            || self.has_lost_job
            || options.always_waits
            || options.waits_for_lookup && needs_lookup(store)
            || self.is_full_due(identifier)
            || Goal::usual(store, &self.bucket.files) == Goal::Full;
        // A writer that is made for each commit would never hand a job's files over.
        if is_awaited || !is_repeated || !self.appends || !store.env().has_background() {
            Venue::Call
        } else {
            Venue::Background
        }
    }

    /// Takes in the job if it has ended or must end. `None` while it stays, and otherwise where
    /// the next compaction runs.
    fn settle(&mut self, checkpoint: Checkpoint) -> Option<Venue> {
        let mut venue = self.venue(checkpoint);
        let Some(job) = &mut self.job else { return Some(venue) };
        if venue == Venue::Call {
            job.end();
        } else if !job.has_ended() {
            return None;
        }
        match job.outcome() {
            // With no name that tells its writer, a commit would take the files that this has added
            // meanwhile for a rival's. Such work is mostly quick, and is done again with those files.
            Some(Ok(done))
                if done.has_changes() && !done.has_written() && !checkpoint.has_new_files =>
            {
                if checkpoint.awaits_commits && venue == Venue::Background {
                    return None;
                }
                self.job = None;
                venue = Venue::Call;
            }
            Some(Err(error)) if is_for_the_caller(error) && venue == Venue::Background => {
                return None;
            }
            Some(Err(_)) => venue = Venue::Call,
            _ => {}
        }
        self.finish_job();
        Some(venue)
    }

    /// For a caller that goes on to compact, and so meets a lasting failure again.
    fn finish_job(&mut self) {
        if let Some(Err(error)) = self.job.take().map(|job| job.finish(&mut self.bucket)) {
            let level = if is_for_the_caller(&error) { LogLevel::Warn } else { LogLevel::Debug };
            let note =
                format_args!("repeating a compaction that failed in the background: {error}");
            self.bucket.store.env().log(level, "compact", note);
        }
    }

    /// For a checkpoint at which the job stays.
    fn pass_job(&mut self) -> Result<Increment> {
        let Some(job) = &mut self.job else { return Ok(Increment::default()) };
        job.take_relief(&mut self.bucket);
        let changes = self.bucket.hand_over()?;
        let Bucket { store, files, .. } = &self.bucket;
        let options = &store.options().compaction.universal;
        // A compaction with lookups must be the one that takes each file out of level 0.
        if store.has_primary_key()
            && !needs_lookup(store)
            && Levels::new(files, options).runs.len() >= options.stop_runs
        {
            job.begin_relief(&self.bucket);
        }
        Ok(changes)
    }

    /// For a goal other than [`Goal::Full`].
    fn is_due(&self, goal: Goal) -> Result<bool> {
        let Bucket { store, files, pk_indexes, .. } = &self.bucket;
        if !store.has_primary_key() {
            return Ok(!append::stretches(store, files, false, |_| false).is_empty());
        }
        Ok(goal.is_due(store, files, false)?
            || !pk_index::Backlog::of(store, files, pk_indexes)?.is_empty())
    }
}

impl BucketCompactor for Compactor {
    fn add_files(&mut self, files: &[File]) -> Result<()> {
        self.bucket.files.extend_from_slice(files);
        self.has_rows_since_full |= !files.is_empty();
        if !self.bucket.store.has_primary_key() {
            return Ok(());
        }
        let most_runs = self.bucket.store.options().compaction.universal.stop_runs;
        // As in Java, the flush that passes the trigger does not wait for a job, but the next does.
        let excess =
            self.levels().runs.len().saturating_sub(most_runs + usize::from(self.job.is_some()));
        if excess > 0 && excess > self.job.as_mut().map_or(0, Job::await_relief) {
            self.finish_job();
            if self.levels().runs.len() > most_runs {
                compact(&mut self.bucket, Goal::Balanced, self.appends)?;
            }
        }
        Ok(())
    }

    fn reload(&mut self, stored: &version::Bucket) -> Result<()> {
        self.has_lost_job |= self.job.take().is_some();
        self.bucket = open(&self.bucket.store, stored)?;
        Ok(())
    }

    fn stamp(&mut self, basis: SnapshotMark, author: Author) {
        self.bucket.store = self.bucket.store.with(Change::Stamp(basis, author));
    }

    fn prepare_commit(&mut self, checkpoint: Checkpoint) -> Result<Increment> {
        let Some(venue) = self.settle(checkpoint) else { return self.pass_job() };
        let goal = self.goal(checkpoint.identifier);
        if venue == Venue::Call {
            compact(&mut self.bucket, goal, self.appends)?;
            self.has_rows_since_full &= goal != Goal::Full;
            self.has_lost_job = false;
        }
        if venue == Venue::Call || self.bucket.has_changes() {
            self.bucket.index_levels()?;
        }
        // After the hand-over, a failure would leave its files behind.
        let begins_job = venue == Venue::Background && self.is_due(goal)?;
        let changes = self.bucket.hand_over()?;
        if begins_job {
            let with_changelog = self.appends;
            self.job = Some(Job::begin(&self.bucket, move |bucket| {
                compact(bucket, goal, with_changelog)?;
                bucket.index_levels()?;
                bucket.store_deletions()
            }));
        }
        Ok(changes)
    }

    fn await_job(&mut self) {
        self.job.iter_mut().for_each(Job::end);
    }

    fn has_failed(&mut self) -> bool {
        matches!(self.job.as_mut().and_then(Job::outcome), Some(Err(error)) if is_for_the_caller(error))
    }

    fn take_failure(&mut self) -> Option<Error> {
        if self.has_failed() { self.job.take()?.finish(&mut self.bucket).err() } else { None }
    }

    fn is_idle(&self) -> bool {
        let owes_lookup = needs_lookup(&self.bucket.store) && self.levels().has_level_0();
        let owes_full = self.full_every_commits.is_some() && self.has_rows_since_full;
        !(self.job.is_some() || self.bucket.has_changes() || owes_lookup || owes_full)
    }
}

fn needs_lookup(store: &FileStore) -> bool {
    store.has_primary_key() && store.options().layout.needs_lookup()
}

/// A job that was short of memory may succeed in a call, when the writer's buffer is empty.
fn is_for_the_caller(error: &Error) -> bool {
    error.code() != ErrorCode::MemoryLimit
}

fn compact(bucket: &mut Bucket, goal: Goal, with_changelog: bool) -> Result<()> {
    let store = bucket.store.clone();
    // Unless readers are waiting for its results, compaction can be left to a newer writer.
    let is_optional = goal != Goal::Full && !store.options().layout.needs_lookup();
    match bucket.check_can_be_rewritten() {
        Err(refusal)
            if is_optional
                && matches!(refusal.code(), ErrorCode::InvalidState | ErrorCode::Unsupported) =>
        {
            store.env().log(LogLevel::Warn, "compact", format_args!("{refusal}"));
            return Ok(());
        }
        other => other?,
    }
    if store.has_primary_key() {
        merge_tree::compact(bucket, goal, with_changelog)
    } else {
        append::compact_in_order(bucket, goal == Goal::Full)
    }
}

fn open(store: &Arc<FileStore>, stored: &version::Bucket) -> Result<Bucket> {
    Bucket::open(
        store,
        &stored.partition,
        stored.number,
        &stored.files,
        &stored.dependent_index_files(),
    )
}
