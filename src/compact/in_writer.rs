//! Compaction as part of writing. It runs on the writer's threads, when it flushes or commits.

use std::sync::Arc;

use super::bucket::Bucket;
use super::merge_tree::{self, Goal};
use super::record_expiry::RecordExpiry;
use super::universal::Levels;
use super::{File, append, pk_index};
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{ErrorCode, Result};
use crate::meta::{Author, Increment, SnapshotMark};
use crate::options::{ChangelogProducer, Operation};
use crate::runtime::LogLevel;
use crate::store::{Change, FileStore};
use crate::version;
use crate::write::{BucketCompactor, CompactorFactory};

/// An overwrite commits no changelog, so it should ask for none.
pub(crate) fn in_writer(store: &Arc<FileStore>, with_changelog: bool) -> Arc<dyn CompactorFactory> {
    Arc::new(Factory { store: store.clone(), with_changelog })
}

struct Factory {
    store: Arc<FileStore>,
    with_changelog: bool,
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
            with_changelog: self.with_changelog,
            full_every_commits: options
                .compaction
                .full_every_commits
                .or(for_changelog.then_some(1)),
            has_rows_since_full: false,
            commits_waited: 0,
        }))
    }
}

struct Compactor {
    bucket: Bucket,
    with_changelog: bool,
    full_every_commits: Option<i64>,
    has_rows_since_full: bool,
    /// How long level 0 has been waiting under `lookup-compact=gentle`.
    commits_waited: usize,
}

impl Compactor {
    fn levels(&self) -> Levels<'_> {
        Levels::new(&self.bucket.files, &self.bucket.store.options().compaction.universal)
    }

    fn goal(&mut self, identifier: i64) -> Goal {
        let options = self.bucket.store.options();
        let is_last = identifier == BATCH_IDENTIFIER;
        if self.full_every_commits.is_some_and(|every| is_last || identifier % every == 0) {
            return Goal::Full;
        }
        let gentle = options.compaction.gentle_lookup_interval;
        if let Some(interval) = gentle.filter(|_| options.layout.needs_lookup() && !is_last) {
            self.commits_waited = (self.commits_waited + 1) % interval;
            if self.commits_waited != 0 {
                return Goal::Balanced;
            }
        }
        Goal::usual(&self.bucket.store, &self.bucket.files)
    }

    fn compact(&mut self, goal: Goal) -> Result<()> {
        let store = self.bucket.store.clone();
        // Unless readers are waiting for its results, compaction can be left to a newer writer.
        let is_optional = goal != Goal::Full && !store.options().layout.needs_lookup();
        match self.bucket.check_can_be_rewritten() {
            Err(refusal)
                if is_optional
                    && matches!(
                        refusal.code(),
                        ErrorCode::InvalidState | ErrorCode::Unsupported
                    ) =>
            {
                store.env().log(LogLevel::Warn, "compact", format_args!("{refusal}"));
                return Ok(());
            }
            other => other?,
        }
        if store.has_primary_key() {
            merge_tree::compact(&mut self.bucket, goal, self.with_changelog)
        } else {
            append::compact_in_order(&mut self.bucket, goal == Goal::Full)
        }
    }
}

impl BucketCompactor for Compactor {
    fn add_files(&mut self, files: &[File]) -> Result<()> {
        self.bucket.files.extend_from_slice(files);
        self.has_rows_since_full |= !files.is_empty();
        let store = &self.bucket.store;
        let most_runs = store.options().compaction.universal.stop_runs;
        if store.has_primary_key() && self.levels().runs.len() > most_runs {
            self.compact(Goal::Balanced)?;
        }
        Ok(())
    }

    fn reload(&mut self, stored: &version::Bucket) -> Result<()> {
        self.bucket = open(&self.bucket.store, stored)?;
        Ok(())
    }

    fn stamp(&mut self, basis: SnapshotMark, author: Author) {
        self.bucket.store = self.bucket.store.with(Change::Stamp(basis, author));
    }

    fn prepare_commit(&mut self, identifier: i64) -> Result<Increment> {
        let goal = self.goal(identifier);
        self.compact(goal)?;
        self.has_rows_since_full &= goal != Goal::Full;
        self.bucket.index_levels()?;
        self.bucket.hand_over()
    }

    fn is_idle(&self) -> bool {
        let store = &self.bucket.store;
        let owes_lookup = store.has_primary_key()
            && store.options().layout.needs_lookup()
            && self.levels().has_level_0();
        let owes_full = self.full_every_commits.is_some() && self.has_rows_since_full;
        !(self.bucket.has_changes() || owes_lookup || owes_full)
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
