//! Threads, cancellation, memory accounts, metrics, caches and logging.

mod cache;
mod env;
mod log;
mod metrics;
mod pool;
mod scope;
mod slots;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub(crate) use cache::Cache;
pub(crate) use env::Env;
pub(crate) use log::{LogLevel, Logger};
pub(crate) use metrics::Metric;
pub(crate) use pool::Task;
pub(crate) use scope::{MemoryAccountant, Reservation, Scope, ScopeConfig};
pub(crate) use slots::{Slot, SlotBudget};

use crate::error::{Error, Result};
use pool::Pool;

#[derive(Clone)]
pub(crate) struct RuntimeConfig {
    /// Size of the compute pool. With 0, all work runs on the caller's thread.
    pub(crate) threads: usize,
    pub(crate) metadata_cache_bytes: usize,
    pub(crate) lookup_cache_bytes: usize,
    pub(crate) logger: Option<Arc<dyn Logger>>,
}

impl Default for RuntimeConfig {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            metadata_cache_bytes: 128 << 20,
            lookup_cache_bytes: 512 << 20,
            logger: None,
        }
    }
}

/// What all tables of one host share.
pub(crate) struct Runtime {
    pool: Pool,
    cache: Cache,
    lookup_cache: SlotBudget,
    logger: Option<Arc<dyn Logger>>,
}

impl Runtime {
    pub(crate) fn new(config: RuntimeConfig) -> Arc<Self> {
        Arc::new(Self {
            pool: Pool::new(config.threads),
            cache: Cache::new(config.metadata_cache_bytes),
            lookup_cache: SlotBudget::new(config.lookup_cache_bytes),
            logger: config.logger,
        })
    }

    fn check_not_forked(&self) -> Result<()> {
        if self.pool.is_inherited() {
            return Err(Error::invalid_state(
                "this runtime was inherited through fork(); create a new one in the child",
            ));
        }
        Ok(())
    }
}

/// Panics become errors at every boundary, so poisoning would only hide the first one.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    signal.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Milliseconds since 1970, as stored in snapshots and file metadata.
pub(crate) fn now_millis() -> i64 {
    let since_epoch = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH);
    since_epoch.map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// Like [`now_millis`], but counted in the machine's time zone, as a data file's creation time is.
pub(crate) fn wall_clock_millis() -> i64 {
    chrono::Local::now().naive_local().and_utc().timestamp_millis()
}
