//! A host's executor that runs its tasks only when a test says so.

use std::sync::Mutex;

use crate::runtime::Executor;

#[derive(Default)]
pub(crate) struct ManualExecutor(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl ManualExecutor {
    /// On this thread, those that were submitted before.
    pub(crate) fn run_waiting(&self) {
        let waiting = std::mem::take(&mut *self.0.lock().unwrap());
        waiting.into_iter().for_each(|task| task());
    }
}

impl Executor for ManualExecutor {
    fn submit(&self, job: Box<dyn FnOnce() + Send>) {
        self.0.lock().unwrap().push(job);
    }
}
