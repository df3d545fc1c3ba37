//! Reads a stream ahead on the threads that wait for storage, so that its consumer never does.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::error::{Result, catch_panic};
use crate::runtime::{Env, Reservation, Task, lock};
use crate::types::{Batch, BatchStream};

const READY_BATCHES: usize = 2;

/// Dropping it waits for the batch that is being read, after which nobody is woken any more.
pub(crate) struct Prefetch {
    shared: Arc<Shared>,
    tasks: Vec<Task<()>>,
}

struct Shared {
    env: Env,
    wake: Box<dyn Fn() + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Unless a task has it, or it has ended.
    idle: Option<BatchStream>,
    /// The end or a failure comes last, and stays.
    ready: VecDeque<Result<Option<(Batch, Reservation)>>>,
    is_closed: bool,
}

impl Prefetch {
    /// `wake` is called whenever something becomes ready where nothing was.
    pub(crate) fn start(
        env: &Env,
        batches: BatchStream,
        wake: Box<dyn Fn() + Send + Sync>,
    ) -> Self {
        let state = Mutex::new(State { idle: Some(batches), ..State::default() });
        let mut started =
            Self { shared: Arc::new(Shared { env: env.clone(), wake, state }), tasks: Vec::new() };
        started.resume();
        started
    }

    /// `None` if nothing is ready yet, and `Some(None)` at the end.
    pub(crate) fn poll(&mut self) -> Result<Option<Option<Batch>>> {
        self.shared.env.check()?;
        if self.shared.env.io_threads() == 0 && lock(&self.shared.state).ready.is_empty() {
            self.tasks.drain(..).try_for_each(Task::join)?;
        }
        let mut state = lock(&self.shared.state);
        let next = match state.ready.front() {
            None => return Ok(None),
            Some(Err(error)) => return Err(error.clone()),
            Some(Ok(None)) => return Ok(Some(None)),
            Some(Ok(Some(_))) => state.ready.pop_front().transpose()?.flatten(),
        };
        drop(state);
        self.resume();
        Ok(Some(next.map(|(batch, _)| batch)))
    }

    fn resume(&mut self) {
        self.tasks.retain(|task| !task.is_finished());
        let idle = lock(&self.shared.state).idle.take();
        if let Some(batches) = idle {
            let shared = self.shared.clone();
            self.tasks.push(self.shared.env.spawn_io(move || {
                shared.read(batches);
                Ok(())
            }));
        }
    }
}

impl Shared {
    fn read(&self, batches: BatchStream) {
        let mut batches = Some(batches);
        while let Some(mut stream) = batches.take() {
            let charged =
                |batch: Batch| self.env.reserve(batch.memory_size()).map(|memory| (batch, memory));
            let next = catch_panic(|| stream.next().transpose()?.map(charged).transpose());
            let (goes_on, has_room) = (matches!(next, Ok(Some(_))), self.env.has_room_for(0));
            let mut state = lock(&self.state);
            state.ready.push_back(next);
            let is_news = state.ready.len() == 1 && !state.is_closed;
            if goes_on && !state.is_closed {
                let holder = if has_room && state.ready.len() < READY_BATCHES {
                    &mut batches
                } else {
                    &mut state.idle
                };
                *holder = Some(stream);
            }
            drop(state);
            if is_news {
                (self.wake)();
            }
        }
    }
}

impl Drop for Prefetch {
    fn drop(&mut self) {
        if !self.shared.env.is_inherited() {
            lock(&self.shared.state).is_closed = true;
        }
        self.tasks.clear();
    }
}
