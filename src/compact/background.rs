//! The compaction of one bucket that goes on between a writer's calls.

use std::sync::Arc;

use super::bucket::{Bucket, total_bytes};
use super::merge_tree;
use crate::error::{Error, Result};
use crate::runtime::{LogLevel, Scope, Task};

/// The steps that a merge and its output hold at the least.
const STEPS_PER_JOB: usize = 4;

/// Each relief rewrites the last one's file. Past this part of the bucket, waiting costs less.
const BUCKET_PARTS_PER_RELIEF: u64 = 4;

/// It works on a copy of the writer's picture, whose files the writer meanwhile leaves alone. So a
/// failure leaves that picture whole. Dropping it stops the work, and deletes the files of that.
pub(super) struct Job {
    work: Work,
    /// How many files the copy began with.
    known_files: usize,
    /// Merges the files that came after those, so that a long job does not stall the writer.
    relief: Option<Work>,
}

impl Job {
    /// The bucket must have handed all its changes over.
    pub(super) fn begin(
        bucket: &Bucket,
        work: impl FnOnce(&mut Bucket) -> Result<()> + Send + 'static,
    ) -> Self {
        let work = Work::begin(bucket.copy(), Pace::Background, work);
        Self { work, known_files: bucket.files.len(), relief: None }
    }

    pub(super) fn has_ended(&mut self) -> bool {
        self.work.has_ended()
    }

    /// Waits for the work, unless it has not begun. Then it never will.
    pub(super) fn end(&mut self) {
        self.work.end();
        self.relief.iter_mut().for_each(Work::end);
    }

    /// `None` if it has not ended, or never began.
    pub(super) fn outcome(&mut self) -> Option<&Result<Bucket>> {
        self.has_ended();
        self.work.outcome.as_ref()
    }

    /// Ends it, and puts its result in the place of the picture that it began with.
    pub(super) fn finish(mut self, bucket: &mut Bucket) -> Result<()> {
        self.work.end();
        if let Some(mut compacted) = self.work.outcome.take().transpose()? {
            compacted.files.extend_from_slice(&bucket.files[self.known_files..]);
            compacted.store = bucket.store.clone();
            *bucket = compacted;
        }
        self.take_relief(bucket);
        Ok(())
    }

    /// For a primary-key bucket that needs no lookups, and has handed all its changes over.
    pub(super) fn begin_relief(&mut self, bucket: &Bucket) {
        let (known, later) = bucket.files.split_at(self.known_files);
        let pays =
            later.len() > 1 && total_bytes(later) <= total_bytes(known) / BUCKET_PARTS_PER_RELIEF;
        // A job that still waits for a thread is better done in the call that would stall.
        if pays && self.relief.is_none() && self.work.is_running() {
            let mut copy = bucket.copy();
            copy.files.drain(..self.known_files);
            self.relief = Some(Work::begin(copy, Pace::Urgent, merge_tree::merge_in_level_0));
        }
    }

    /// Completes the relief, unless the job has ended. Returns how many runs that will save.
    pub(super) fn await_relief(&mut self) -> usize {
        let Some(relief) = self.relief.as_mut().filter(|_| self.work.is_running()) else {
            return 0;
        };
        relief.complete();
        relief.outcome.iter().flatten().map(Bucket::files_saved).sum()
    }

    /// If the relief has ended. Unless the job has too, the changes must be handed over at once.
    pub(super) fn take_relief(&mut self, bucket: &mut Bucket) {
        let ended = self.relief.take_if(|relief| relief.has_ended());
        match ended.and_then(|mut relief| relief.outcome.take()) {
            Some(Ok(merged)) => bucket.take_merges_of(merged),
            // The next job reads the same files, and reports a failure that lasts.
            Some(Err(error)) => {
                let note = format_args!("left new files unmerged beside a compaction: {error}");
                bucket.store.env().log(LogLevel::Debug, "compact", note);
            }
            None => {}
        }
    }
}

enum Pace {
    Background,
    /// A call will soon be waiting for it.
    Urgent,
}

/// A task that changes a copy of a bucket. Dropping it stops that.
struct Work {
    /// Stops with the writer's, and charges its account.
    scope: Arc<Scope>,
    task: Option<Task<Bucket>>,
    outcome: Option<Result<Bucket>>,
}

impl Work {
    fn begin(
        mut copy: Bucket,
        pace: Pace,
        work: impl FnOnce(&mut Bucket) -> Result<()> + Send + 'static,
    ) -> Self {
        let writers = copy.store.clone();
        let scope = Arc::new(writers.env().scope().child());
        let io = writers.io().with_scope(scope.clone());
        copy.store = writers.with_io(match pace {
            Pace::Background => io.in_background(),
            Pace::Urgent => io,
        });
        let env = copy.store.env().clone();
        let task = env.spawn(move || {
            let env = copy.store.env();
            if !env.has_room_for(STEPS_PER_JOB * env.step_bytes()) {
                return Err(Error::memory_limit(
                    "the scope has no room for a job beside its writer",
                ));
            }
            let outcome = work(&mut copy);
            // Deleting its files must not be hurried by the cancellation of the job alone.
            copy.store = writers;
            outcome.map(|()| copy)
        });
        Self { scope, task: Some(task), outcome: None }
    }

    fn is_running(&self) -> bool {
        self.task.as_ref().is_some_and(Task::is_running)
    }

    fn has_ended(&mut self) -> bool {
        if self.task.as_ref().is_some_and(Task::is_finished) {
            self.end();
        }
        self.task.is_none()
    }

    fn end(&mut self) {
        if let Some(task) = self.task.take() {
            self.outcome = task.withdraw();
        }
    }

    /// Does the work here unless it has begun.
    fn complete(&mut self) {
        if let Some(task) = self.task.take() {
            self.outcome = Some(task.join());
        }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.scope.cancel();
    }
}
