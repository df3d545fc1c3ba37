//! The compaction of one bucket that goes on between a writer's calls.

use std::sync::Arc;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::runtime::{Scope, Task};

/// The steps that a merge and its output hold at the least.
const STEPS_PER_JOB: usize = 4;

/// It works on a copy of the writer's picture, to which the writer meanwhile only adds files. So a
/// failure leaves that picture whole. Dropping it stops the work, and deletes the files of that.
pub(super) struct Job {
    /// Stops with the writer's, and charges its account.
    scope: Arc<Scope>,
    /// How many files the copy began with.
    known_files: usize,
    task: Option<Task<Bucket>>,
    outcome: Option<Result<Bucket>>,
}

impl Job {
    /// The bucket must have handed all its changes over.
    pub(super) fn begin(
        bucket: &Bucket,
        work: impl FnOnce(&mut Bucket) -> Result<()> + Send + 'static,
    ) -> Self {
        let writers = bucket.store.clone();
        let scope = Arc::new(writers.env().scope().child());
        let mut copy = bucket.copy();
        copy.store = writers.with_io(writers.io().with_scope(scope.clone()).in_background());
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
        Self { scope, known_files: bucket.files.len(), task: Some(task), outcome: None }
    }

    pub(super) fn has_ended(&mut self) -> bool {
        if self.task.as_ref().is_some_and(Task::is_finished) {
            self.end();
        }
        self.task.is_none()
    }

    /// Waits for the work, unless it has not begun. Then it never will.
    pub(super) fn end(&mut self) {
        if let Some(task) = self.task.take() {
            self.outcome = task.withdraw();
        }
    }

    /// `None` if it has not ended, or never began.
    pub(super) fn outcome(&mut self) -> Option<&Result<Bucket>> {
        self.has_ended();
        self.outcome.as_ref()
    }

    /// Ends it, and puts its result in the place of the picture that it began with.
    pub(super) fn finish(mut self, bucket: &mut Bucket) -> Result<()> {
        self.end();
        if let Some(mut compacted) = self.outcome.take().transpose()? {
            compacted.files.extend_from_slice(&bucket.files[self.known_files..]);
            compacted.store = bucket.store.clone();
            *bucket = compacted;
        }
        Ok(())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.scope.cancel();
    }
}
