//! A pool of threads. A thread that waits for work runs it itself if nobody has begun, so nested
//! use cannot deadlock and a pool of no threads needs no special case.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::JoinHandle;

use super::backlog::{Backlog, Job};
use super::sync::{lock, wait};
use crate::error::{Error, Result, catch_panic};

const WORKER_STACK_BYTES: usize = 4 << 20;

/// The host's threads, in place of a pool's own.
pub(crate) trait Executor: Send + Sync {
    /// The job may run at any later time, or never.
    fn submit(&self, job: Box<dyn FnOnce() + Send>);
}

thread_local! {
    /// Whoever submits a job may hold a lock that the job needs.
    static IS_SUBMITTING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Pool {
    shared: Arc<Shared>,
    executor: Option<Arc<dyn Executor>>,
    /// If it has no threads of its own: the pool whose threads it borrows, and its queue for those.
    lender: Option<(Arc<Pool>, Arc<Backlog>)>,
    name: &'static str,
    size: usize,
    process_id: u32,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work_arrived: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Arc<dyn Job>>,
    workers: Vec<JoinHandle<()>>,
    idle: usize,
    closed: bool,
}

impl Pool {
    /// Threads start when work first needs them.
    pub(super) fn new(name: &'static str, size: usize) -> Self {
        Self {
            shared: Arc::default(),
            executor: None,
            lender: None,
            name,
            size,
            process_id: std::process::id(),
        }
    }

    pub(super) fn on(mut self, executor: Option<Arc<dyn Executor>>) -> Self {
        self.executor = executor;
        self
    }

    /// For long work that nobody is waiting for. It leaves one of the threads to other work, unless
    /// there is only one.
    pub(super) fn behind(lender: &Arc<Self>) -> Self {
        let backlog = Backlog::new(lender.size.saturating_sub(1).max(1));
        let mut pool = Self::new(lender.name, lender.size);
        pool.lender = Some((lender.clone(), backlog.into()));
        pool
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn is_inherited(&self) -> bool {
        self.process_id != std::process::id()
    }

    pub(super) fn spawn<T: Send + 'static>(&self, work: Work<'static, T>) -> Task<T> {
        let slot = Arc::new(Slot { stage: Mutex::new(Stage::Waiting(work)), done: Condvar::new() });
        if self.size > 0 && !self.is_inherited() {
            self.submit(slot.clone());
        }
        Task { slot, process_id: self.process_id }
    }

    /// Runs `work` on this thread and on up to `helpers` others, and returns when all have ended.
    pub(super) fn run_together(
        &self,
        helpers: usize,
        work: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let spawn_helper = |_| {
            let borrowed: Work<'_, ()> = Box::new(work);
            // SAFETY: only the lifetime changes. Each task is withdrawn or awaited below, or by
            // its destructor when unwinding, so the closure is gone before `work` is.
            self.spawn(unsafe { std::mem::transmute::<Work<'_, ()>, Work<'static, ()>>(borrowed) })
        };
        let tasks: Vec<Task<()>> = (0..helpers).map(spawn_helper).collect();
        let own = catch_panic(work);
        tasks.into_iter().filter_map(|task| task.withdraw()).fold(own, Result::and)
    }

    fn submit(&self, job: Arc<dyn Job>) {
        if let Some((lender, backlog)) = &self.lender {
            if backlog.push(&job) {
                lender.submit(backlog.clone());
            }
            return;
        }
        if let Some(executor) = &self.executor {
            IS_SUBMITTING.set(true);
            executor.submit(Box::new(move || {
                if !IS_SUBMITTING.get() {
                    job.run();
                }
            }));
            return IS_SUBMITTING.set(false);
        }
        let mut state = lock(&self.shared.state);
        state.queue.push_back(job);
        if state.queue.len() > state.idle && state.workers.len() < self.size {
            let shared = self.shared.clone();
            let builder = std::thread::Builder::new().name(self.name.into());
            // If the system refuses a thread, whoever waits for the job runs it.
            state
                .workers
                .extend(builder.stack_size(WORKER_STACK_BYTES).spawn(move || shared.work()));
        }
        drop(state);
        self.shared.work_arrived.notify_one();
    }
}

impl Shared {
    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            if let Some(job) = state.queue.pop_front() {
                drop(state);
                job.run();
                drop(job);
                state = lock(&self.state);
            } else if state.closed {
                return;
            } else {
                state.idle += 1;
                state = wait(&self.work_arrived, state);
                state.idle -= 1;
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.is_inherited() {
            // The threads are gone and may have held the lock.
            std::mem::forget(self.shared.clone());
            return;
        }
        let mut state = lock(&self.shared.state);
        state.closed = true;
        let workers = std::mem::take(&mut state.workers);
        drop(state);
        self.shared.work_arrived.notify_all();
        // A job may hold the last reference to the runtime, and its thread cannot join itself.
        let current = std::thread::current().id();
        for worker in workers.into_iter().filter(|worker| worker.thread().id() != current) {
            drop(worker.join());
        }
    }
}

type Work<'a, T> = Box<dyn FnOnce() -> Result<T> + Send + 'a>;

enum Stage<T> {
    Waiting(Work<'static, T>),
    Running,
    Finished(Result<T>),
    Gone,
}

struct Slot<T> {
    stage: Mutex<Stage<T>>,
    done: Condvar,
}

impl<T: Send> Job for Slot<T> {
    fn run(&self) {
        let mut stage = lock(&self.stage);
        match std::mem::replace(&mut *stage, Stage::Running) {
            Stage::Waiting(work) => {
                drop(stage);
                let result = catch_panic(work);
                *lock(&self.stage) = Stage::Finished(result);
                self.done.notify_all();
            }
            other => *stage = other,
        }
    }
}

/// Work in the background. Dropping it withdraws the work, or waits for it if it has begun.
pub(crate) struct Task<T> {
    slot: Arc<Slot<T>>,
    process_id: u32,
}

impl<T> Task<T> {
    /// Whether this is the child of a `fork`, where any lock may be held for ever.
    fn is_inherited(&self) -> bool {
        self.process_id != std::process::id()
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(*lock(&self.slot.stage), Stage::Running)
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(*lock(&self.slot.stage), Stage::Finished(_))
    }

    /// Runs the work here unless a pool thread has begun it.
    pub(crate) fn join(self) -> Result<T>
    where
        T: Send,
    {
        if !self.is_inherited() {
            self.slot.run();
        }
        self.withdraw().unwrap_or_else(|| Err(Error::invalid_state("the task was lost in fork()")))
    }

    /// The result if the work had begun, and `None` if it now never will.
    pub(crate) fn withdraw(&self) -> Option<Result<T>> {
        if self.is_inherited() {
            std::mem::forget(self.slot.clone());
            return None;
        }
        let mut stage = lock(&self.slot.stage);
        while matches!(*stage, Stage::Running) {
            stage = wait(&self.slot.done, stage);
        }
        let last = std::mem::replace(&mut *stage, Stage::Gone);
        drop(stage);
        match last {
            Stage::Finished(result) => Some(result),
            _ => None,
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl Pool {
    pub(super) fn map<I: Send, T: Send>(
        &self,
        threads: usize,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items: Vec<I> = items.into_iter().collect();
        let helpers = threads.min(items.len()).saturating_sub(1);
        if helpers == 0 {
            return items.into_iter().map(work).collect();
        }
        let results = Mutex::new(items.iter().map(|_| None).collect::<Vec<Option<T>>>());
        let pending = Mutex::new(items.into_iter().enumerate());
        self.run_together(helpers, &|| {
            loop {
                let Some((index, item)) = lock(&pending).next() else { return Ok(()) };
                let result = catch_panic(|| work(item));
                let value = result.inspect_err(|_| lock(&pending).by_ref().for_each(drop))?;
                lock(&results)[index] = Some(value);
            }
        })?;
        Ok(lock(&results).drain(..).flatten().collect())
    }
}
