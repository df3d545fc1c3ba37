//! Reads many streams at once on the pool, and yields their batches as they come.
//!
//! No pool thread ever waits for the consumer: when enough batches are ready, a worker puts its
//! stream back and ends. The consumer starts new workers as it makes room.
//!
//! Waiting batches are charged to the scope. When memory is short, the workers end and the consumer
//! reads alone, one batch at a time. Only if that one is refused does the read fail.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use crate::error::{Result, catch_panic};
use crate::runtime::{Env, Reservation, Task, lock, wait};
use crate::types::{Batch, BatchStream};

const READY_BATCHES_PER_THREAD: usize = 2;

/// On the caller's thread. A batch is charged only until it is handed over.
pub(crate) fn in_order(env: &Env, streams: Vec<BatchStream>) -> BatchStream {
    let env = env.clone();
    Box::new(streams.into_iter().flatten().map(move |batch| affordable(&env, batch?)))
}

fn affordable(env: &Env, batch: Batch) -> Result<Batch> {
    env.reserve(batch.memory_size()).map(|_| batch)
}

pub(crate) fn in_parallel(env: &Env, streams: Vec<BatchStream>) -> BatchStream {
    let threads = env.workers().min(streams.len());
    if threads <= 1 {
        return in_order(env, streams);
    }
    let state = State {
        idle: streams.into(),
        ready: VecDeque::new(),
        busy: 0,
        workers: 0,
        is_short_of_memory: false,
        allowed: if env.is_memory_limited() { 1 } else { threads },
    };
    let shared = Shared {
        env: env.clone(),
        state: Mutex::new(state),
        changed: Condvar::new(),
        stop: AtomicBool::new(false),
        threads,
    };
    Box::new(Consumer { shared: Arc::new(shared), tasks: Vec::new() })
}

struct Shared {
    env: Env,
    state: Mutex<State>,
    changed: Condvar,
    stop: AtomicBool,
    threads: usize,
}

struct State {
    /// Streams that have begun come first, so that few are open at a time.
    idle: VecDeque<BatchStream>,
    /// A batch for which no memory could be spared has no reservation.
    ready: VecDeque<Result<(Batch, Option<Reservation>)>>,
    is_short_of_memory: bool,
    /// How many streams may be read at once. Under a limit it starts at one, and follows the room
    /// that those leave.
    allowed: usize,
    /// Streams that some thread is reading.
    busy: usize,
    /// Workers that were started and have not ended. The pool may not have got to them yet.
    workers: usize,
}

impl Shared {
    fn has_room(&self, state: &State) -> bool {
        state.ready.len() < READY_BATCHES_PER_THREAD * self.threads
            && !state.is_short_of_memory
            && !self.stop.load(Relaxed)
    }

    /// Reads one batch of the first idle stream, if there is one.
    fn step<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some(mut stream) = state.idle.pop_front() else { return state };
        state.busy += 1;
        let busy = state.busy;
        drop(state);
        let next = catch_panic(|| stream.next().transpose()).transpose();
        let stream = matches!(next, Some(Ok(_))).then_some(stream);
        let next = next.map(|batch| {
            batch.map(|batch| {
                let memory = self.env.reserve_spare(batch.memory_size());
                (batch, memory)
            })
        });
        let change = match &next {
            Some(Ok((batch, _))) if self.env.is_memory_limited() => {
                // The step that made the batch took about twice its size.
                let each = self.env.memory_in_use() / busy + 2 * batch.memory_size();
                if self.env.has_room_for(each) {
                    1
                } else if self.env.has_room_for(0) {
                    0
                } else {
                    -1
                }
            }
            _ => 0,
        };
        let mut state = lock(&self.state);
        state.allowed = state.allowed.saturating_add_signed(change).clamp(1, self.threads);
        state.busy -= 1;
        if let Some(Ok((_, memory))) = &next {
            let is_alone = state.busy == 0 && state.ready.is_empty();
            state.is_short_of_memory = memory.is_none() || (state.is_short_of_memory && !is_alone);
        }
        if let Some(stream) = stream {
            state.idle.push_front(stream);
        }
        state.ready.extend(next);
        self.changed.notify_one();
        state
    }

    fn work(&self) {
        let mut state = lock(&self.state);
        while self.has_room(&state) && !state.idle.is_empty() && state.busy < state.allowed {
            state = self.step(state);
        }
        state.workers -= 1;
    }
}

struct Consumer {
    shared: Arc<Shared>,
    tasks: Vec<Task<()>>,
}

impl Iterator for Consumer {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.shared.env.check() {
            return Some(Err(error));
        }
        self.tasks.retain(|task| !task.is_finished());
        let shared = &self.shared;
        let mut state = lock(&shared.state);
        loop {
            let next = state.ready.pop_front();
            let wanted = state.allowed.min(state.busy + state.idle.len());
            while state.workers < wanted && shared.has_room(&state) {
                state.workers += 1;
                let shared = shared.clone();
                self.tasks.push(self.shared.env.spawn(move || {
                    shared.work();
                    Ok(())
                }));
            }
            state = match next {
                Some(Ok((batch, None))) if state.busy == 0 && state.ready.is_empty() => {
                    drop(state);
                    return Some(affordable(&shared.env, batch));
                }
                Some(next) => return Some(next.map(|(batch, _)| batch)),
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
