//! The runtime and scope that an operation works under.

use std::fmt::Arguments;
use std::sync::{Arc, PoisonError, Weak};
use std::time::{Duration, Instant};

use chrono::{DateTime, Local, NaiveDateTime};

use super::pool::Pool;
use super::scope::CHECK_INTERVAL;
#[cfg(feature = "network")]
use super::sync::lock;
use super::{
    CacheSpace, Evictable, LogLevel, Metric, Reservation, Runtime, Scope, ScopeConfig, Task,
};
use crate::error::Result;

/// Large enough to amortize a step, and small enough for the processor's cache.
const MOST_STEP_BYTES: u64 = 16 << 20;
const LEAST_STEP_BYTES: u64 = 4 << 10;
/// Steps overrun and are copied, several run at once, and open files need more than they.
const STEPS_PER_LIMIT: u64 = 32;
/// With less of the limit than this for each, more threads only make each other spill.
const BYTES_PER_WORKER: u64 = 32 << 20;
const CLEANING_TIME: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Env {
    runtime: Arc<Runtime>,
    scope: Arc<Scope>,
    /// The identity of the file system whose cached files this work sees.
    cache_space: u64,
    /// Whether the table or catalog lies on remote storage.
    is_remote: bool,
    /// Whether its tasks must leave a compute thread to the work that a caller is waiting for.
    is_background: bool,
}

impl Env {
    pub(crate) fn new(runtime: Arc<Runtime>) -> Self {
        Self {
            runtime,
            scope: Arc::default(),
            cache_space: 0,
            is_remote: false,
            is_background: false,
        }
    }

    pub(crate) fn with_scope(&self, scope: Arc<Scope>) -> Self {
        Self { runtime: self.runtime.clone(), scope, ..*self }
    }

    /// For a short call to a server that must be made even though the scope has stopped.
    pub(crate) fn for_cleaning(&self) -> Self {
        let deadline = Some(Instant::now() + CLEANING_TIME);
        self.with_scope(Scope::new(ScopeConfig { deadline, ..ScopeConfig::default() }).into())
    }

    pub(crate) fn on_file_system(self, identity: u64, is_remote: bool) -> Self {
        Self { cache_space: identity, is_remote, ..self }
    }

    /// For work that goes on between calls, and for all the tasks that this starts.
    pub(crate) fn in_background(self) -> Self {
        Self { is_background: true, ..self }
    }

    /// Whether the pool and the memory limit allow a thread beside the caller's.
    pub(crate) fn has_background(&self) -> bool {
        self.threads() > 0 && self.memory_limit() >= 2 * BYTES_PER_WORKER
    }

    fn compute_pool(&self) -> &Pool {
        if self.is_background { &self.runtime.background } else { &self.runtime.pool }
    }

    pub(crate) fn uncached(self) -> Self {
        Self { cache_space: super::cache::UNCACHED, ..self }
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// See [`super::RuntimeConfig::file_systems`].
    pub(crate) fn file_systems<T: 'static>(&self) -> impl Iterator<Item = (&String, &T)> {
        let all = self.runtime.file_systems.iter();
        all.filter_map(|(scheme, erased)| Some((scheme, erased.downcast_ref()?)))
    }

    /// Starts on first use.
    #[cfg(feature = "network")]
    pub(crate) fn network(&self) -> Result<Arc<super::network::Network>> {
        self.runtime.check_not_forked()?;
        let mut network = lock(&self.runtime.network);
        if let Some(network) = &*network {
            return Ok(network.clone());
        }
        let threads = self.io_threads().min(self.threads().max(1));
        Ok(network.insert(Arc::new(super::network::Network::start(threads)?)).clone())
    }

    /// No other runtime has it, in any process.
    pub(crate) fn runtime_id(&self) -> u128 {
        self.runtime.id
    }

    pub(crate) fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    pub(crate) fn cache(&self) -> CacheSpace<'_> {
        self.runtime.cache.space(self.cache_space)
    }

    pub(crate) fn lookup_cache(&self) -> &super::LookupCache {
        &self.runtime.lookup_cache
    }

    /// The size of the compute pool, which may be 0.
    pub(crate) fn threads(&self) -> usize {
        self.runtime.pool.size()
    }

    /// How many requests to remote storage can run in the background, which may be 0.
    pub(crate) fn io_threads(&self) -> usize {
        self.runtime.io_pool.size()
    }

    /// Whether this is the child of a `fork`, in which the parent's files must be left alone.
    pub(crate) fn is_inherited(&self) -> bool {
        self.runtime.pool.is_inherited()
    }

    /// Milliseconds since 1970, as stored in snapshots.
    pub(crate) fn now_millis(&self) -> i64 {
        self.runtime.ambient.now_millis()
    }

    /// The time in the machine's zone.
    pub(crate) fn wall_clock(&self) -> NaiveDateTime {
        let now = DateTime::from_timestamp_millis(self.now_millis()).unwrap_or_default();
        now.with_timezone(&Local).naive_local()
    }

    /// [`Self::wall_clock`], counted as a data file's creation time is.
    pub(crate) fn wall_clock_millis(&self) -> i64 {
        self.wall_clock().and_utc().timestamp_millis()
    }

    /// For measuring how long something takes.
    pub(crate) fn uptime(&self) -> Duration {
        self.runtime.ambient.uptime()
    }

    pub(crate) fn uuid(&self) -> uuid::Uuid {
        self.runtime.ambient.uuid()
    }

    pub(crate) fn random(&self) -> u32 {
        self.uuid().as_u128() as u32
    }

    /// Wakes early, with an error, when the scope stops.
    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        let end = self.uptime().saturating_add(time);
        loop {
            self.check()?;
            let left = end.saturating_sub(self.uptime());
            if left.is_zero() {
                return Ok(());
            }
            self.runtime.ambient.sleep(left.min(CHECK_INTERVAL));
        }
    }

    /// Fails once the work should stop. Call it between batches.
    pub(crate) fn check(&self) -> Result<()> {
        self.runtime.check_not_forked()?;
        self.scope.check()
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.scope.reserve(bytes)
    }

    /// What to size work for: the scope's limit, what its host last refused, or else `u64::MAX`.
    pub(crate) fn memory_limit(&self) -> u64 {
        self.scope.account.limit()
    }

    /// One of so many parts of the limit.
    pub(crate) fn limit_over(&self, parts: u64) -> usize {
        (self.memory_limit() / parts) as usize
    }

    /// Whether the scope has a limit or a host's account, and so may refuse memory.
    pub(crate) fn is_memory_limited(&self) -> bool {
        self.scope.account.is_limited()
    }

    /// What the scope holds, apart from spare memory.
    pub(crate) fn memory_in_use(&self) -> usize {
        self.scope.account.in_use() as usize
    }

    /// Whether work may widen by a thread or an open run that will take so much. Charges nothing.
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.scope.account.has_room_for(bytes)
    }

    /// The decoded bytes that a batch or a round of a merge aims at.
    pub(crate) fn step_bytes(&self) -> usize {
        (self.memory_limit() / STEPS_PER_LIMIT).clamp(LEAST_STEP_BYTES, MOST_STEP_BYTES) as usize
    }

    /// [`Self::threads`], or fewer under a low memory limit.
    pub(crate) fn workers(&self) -> usize {
        (self.memory_limit() / BYTES_PER_WORKER).max(1).min(self.threads() as u64) as usize
    }

    /// For memory that only saves time. `None` well before the scope's limit is reached.
    pub(crate) fn reserve_spare(&self, bytes: usize) -> Option<Reservation> {
        self.scope.account.reserve_spare(bytes)
    }

    /// A share of the runtime's budget for bytes that are fetched before they are needed.
    pub(crate) fn reserve_read_ahead(&self, bytes: usize) -> Option<Reservation> {
        self.runtime.read_ahead.reserve(bytes).ok()
    }

    /// The holder is evicted before a reservation in this scope is refused.
    pub(crate) fn offer_for_eviction(&self, holder: Weak<dyn Evictable>) {
        self.scope.account.offer(holder);
    }

    pub(crate) fn count(&self, metric: Metric, amount: u64) {
        self.scope.count(metric, amount);
    }

    pub(crate) fn log(&self, level: LogLevel, target: &str, message: Arguments<'_>) {
        // Only its removal can be holding the lock.
        let Ok(logger) = self.runtime.logger.try_read() else { return };
        if let Some(logger) = logger.as_ref().filter(|logger| logger.wants(level)) {
            logger.log(level, target, &message.to_string());
        }
    }

    /// Waits for the messages that are being logged.
    pub(crate) fn remove_logger(&self) -> Result<()> {
        self.runtime.check_not_forked()?;
        let removed = self.runtime.logger.write().unwrap_or_else(PoisonError::into_inner).take();
        drop(removed);
        Ok(())
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.compute_pool().spawn(Box::new(work))
    }

    /// Like [`Self::spawn`], for a request to remote storage.
    pub(crate) fn spawn_io<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        self.runtime.io_pool.spawn(Box::new(work))
    }

    /// Maps items in parallel, on this thread too, keeping their order. After a failure no new
    /// item starts. Nothing is running any more when this returns.
    pub(crate) fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.compute_pool().map(self.workers(), items, work)
    }

    /// Like [`Self::map`], for work that mostly waits for storage.
    pub(crate) fn map_io<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_io_within(usize::MAX, items, work)
    }

    /// Like [`Self::map_io`], for items of which only so many fit in memory together.
    pub(crate) fn map_io_within<I: Send, T: Send>(
        &self,
        at_once: usize,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let pool = if self.is_remote { &self.runtime.io_pool } else { self.compute_pool() };
        pool.map(at_once.min(pool.size() + 1), items, work)
    }
}
