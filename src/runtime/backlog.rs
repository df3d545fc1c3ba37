//! Work that may take only some of a pool's threads.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use super::sync::lock;

pub(super) trait Job: Send + Sync {
    /// Does nothing if another thread got there first.
    fn run(&self);
}

/// It is itself a job of the pool, which runs what is waiting, or ends at once if enough threads
/// are doing so. So no thread waits for its turn.
pub(super) struct Backlog {
    most_threads: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Weak<dyn Job>>,
    threads: usize,
}

impl Backlog {
    pub(super) fn new(most_threads: usize) -> Self {
        Self { most_threads, state: Mutex::default() }
    }

    /// Returns whether it could use another thread.
    pub(super) fn push(&self, job: &Arc<dyn Job>) -> bool {
        let mut state = lock(&self.state);
        if state.waiting.len() == state.waiting.capacity() {
            state.waiting.retain(|job| job.strong_count() > 0);
        }
        state.waiting.push_back(Arc::downgrade(job));
        state.threads < self.most_threads
    }
}

impl Job for Backlog {
    fn run(&self) {
        let mut state = lock(&self.state);
        if state.threads == self.most_threads {
            return;
        }
        state.threads += 1;
        while let Some(job) = state.waiting.pop_front() {
            drop(state);
            if let Some(job) = job.upgrade() {
                job.run();
            }
            state = lock(&self.state);
        }
        state.threads -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use crate::tests::support::env;

    #[test]
    fn work_in_the_background_leaves_a_thread_to_other_work() {
        let env = env();
        let (begin, has_begun) = channel();
        let mut jobs = Vec::new();
        for place in 0..3 {
            let begin = begin.clone();
            let (release, is_released) = channel::<()>();
            let job = env.clone().in_background().spawn(move || {
                begin.send(place).unwrap();
                Ok(is_released.recv().is_err())
            });
            jobs.push((release, job));
        }
        for (place, (release, _job)) in jobs.into_iter().enumerate() {
            assert_eq!(has_begun.recv().unwrap(), place);
            let (done, is_done) = channel();
            let _other = env.spawn(move || Ok(done.send(()).is_ok()));
            is_done.recv().unwrap();
            assert!(has_begun.try_recv().is_err());
            drop(release);
        }
    }
}
