//! The runtime and scope that an operation works under.

use std::fmt::Arguments;
use std::sync::{Arc, Mutex};

use super::{Cache, LogLevel, Metric, Reservation, Runtime, Scope, Task, lock};
use crate::error::{Result, catch_panic};

#[derive(Clone)]
pub(crate) struct Env {
    runtime: Arc<Runtime>,
    scope: Arc<Scope>,
}

impl Env {
    pub(crate) fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, scope: Arc::default() }
    }

    pub(crate) fn with_scope(&self, scope: Arc<Scope>) -> Self {
        Self { runtime: self.runtime.clone(), scope }
    }

    pub(crate) fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.runtime.cache
    }

    pub(crate) fn lookup_cache(&self) -> &super::SlotBudget {
        &self.runtime.lookup_cache
    }

    /// The size of the compute pool, which may be 0.
    pub(crate) fn threads(&self) -> usize {
        self.runtime.pool.size()
    }

    /// Fails once the work should stop. Call it between batches.
    pub(crate) fn check(&self) -> Result<()> {
        self.runtime.check_not_forked()?;
        self.scope.check()
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.scope.reserve(bytes)
    }

    pub(crate) fn count(&self, metric: Metric, amount: u64) {
        self.scope.count(metric, amount);
    }

    pub(crate) fn log(&self, level: LogLevel, target: &str, message: Arguments<'_>) {
        if let Some(logger) = self.runtime.logger.as_ref().filter(|logger| logger.wants(level)) {
            logger.log(level, target, &message.to_string());
        }
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.runtime.pool.spawn(Box::new(work))
    }

    /// Maps items in parallel, on this thread too, keeping their order. After a failure no new
    /// item starts. Nothing is running any more when this returns.
    pub(crate) fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_on(self.threads(), items, work)
    }

    /// Like [`Self::map`], for work that mostly waits for storage.
    pub(crate) fn map_io<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_on(self.threads() + 1, items, work)
    }

    fn map_on<I: Send, T: Send>(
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
        self.runtime.pool.run_together(helpers, &|| {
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
