//! Reads many streams at once on the pool, and yields their batches as they come.
//!
//! No pool thread ever waits for the consumer: when enough batches are ready, a worker puts its
//! stream back and ends. The consumer starts new workers as it makes room.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use crate::error::{Result, catch_panic};
use crate::runtime::{Env, Task, lock, wait};
use crate::types::{Batch, BatchStream};

const READY_BATCHES_PER_THREAD: usize = 2;

pub(super) fn in_parallel(env: &Env, streams: Vec<BatchStream>) -> BatchStream {
    let threads = env.threads().min(streams.len());
    if threads <= 1 {
        return Box::new(streams.into_iter().flatten());
    }
    let state = State { idle: streams.into(), ready: VecDeque::new(), busy: 0, workers: 0 };
    let shared = Shared {
        state: Mutex::new(state),
        changed: Condvar::new(),
        stop: AtomicBool::new(false),
        threads,
    };
    Box::new(Consumer { env: env.clone(), shared: Arc::new(shared), tasks: Vec::new() })
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    stop: AtomicBool,
    threads: usize,
}

struct State {
    /// Streams that have begun come first, so that few are open at a time.
    idle: VecDeque<BatchStream>,
    ready: VecDeque<Result<Batch>>,
    /// Streams that some thread is reading.
    busy: usize,
    /// Workers that were started and have not ended. The pool may not have got to them yet.
    workers: usize,
}

impl Shared {
    fn has_room(&self, state: &State) -> bool {
        state.ready.len() < READY_BATCHES_PER_THREAD * self.threads && !self.stop.load(Relaxed)
    }

    /// Reads one batch of the first idle stream, if there is one.
    fn step<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some(mut stream) = state.idle.pop_front() else { return state };
        state.busy += 1;
        drop(state);
        let next = catch_panic(|| stream.next().transpose()).transpose();
        let stream = matches!(next, Some(Ok(_))).then_some(stream);
        let mut state = lock(&self.state);
        state.busy -= 1;
        if let Some(stream) = stream {
            state.idle.push_front(stream);
        }
        state.ready.extend(next);
        self.changed.notify_one();
        state
    }

    fn work(&self) {
        let mut state = lock(&self.state);
        while self.has_room(&state) && !state.idle.is_empty() && state.busy < self.threads {
            state = self.step(state);
        }
        state.workers -= 1;
    }
}

struct Consumer {
    env: Env,
    shared: Arc<Shared>,
    tasks: Vec<Task<()>>,
}

impl Iterator for Consumer {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.env.check() {
            return Some(Err(error));
        }
        self.tasks.retain(|task| !task.is_finished());
        let shared = &self.shared;
        let mut state = lock(&shared.state);
        loop {
            let next = state.ready.pop_front();
            let wanted = shared.threads.min(state.busy + state.idle.len());
            while state.workers < wanted && shared.has_room(&state) {
                state.workers += 1;
                let shared = shared.clone();
                self.tasks.push(self.env.spawn(move || {
                    shared.work();
                    Ok(())
                }));
            }
            state = match next {
                Some(next) => return Some(next),
                None if state.busy > 0 => wait(&shared.changed, state),
                None if state.idle.is_empty() => return None,
                // The pool may be taken up by other work, so do not count on it.
                None => shared.step(state),
            };
        }
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        // A withdrawn task no longer holds the streams, so the files close with this handle.
        self.tasks.clear();
    }
}
