//! Threads, cancellation, memory accounts, metrics, caches, logging, time and chance.

#![cfg_attr(
    all(feature = "network", not(any(feature = "object-stores", feature = "rest"))),
    allow(dead_code, unused_imports, reason = "HDFS and PostgreSQL use no HTTP")
)]

mod account;
mod ambient;
mod backlog;
mod cache;
mod env;
#[cfg(feature = "network")]
mod exchange;
mod fingerprint;
mod frames;
mod log;
mod lookup_cache;
mod metrics;
#[cfg(feature = "network")]
mod network;
mod pace;
mod pool;
#[cfg(any(feature = "hdfs", feature = "jdbc"))]
mod process_bound;
mod renewed;
#[cfg(feature = "network")]
mod retry;
mod scope;
mod shelf;
mod simd;
mod slots;
mod stack;
mod sync;
#[cfg(feature = "network")]
mod trust;
mod unnamed;
#[cfg(any(feature = "hive", feature = "hdfs", feature = "jdbc"))]
mod user;

use std::any::Any;
use std::collections::HashMap;
#[cfg(feature = "network")]
use std::sync::Mutex;
use std::sync::{Arc, RwLock};

pub(crate) use account::{Evictable, MemoryAccountant, Reservation};
pub(crate) use ambient::Ambient;
pub(crate) use env::Env;
#[cfg(feature = "network")]
pub(crate) use exchange::{Reply, Unanswered, exchange};
pub(crate) use fingerprint::fingerprint;
pub(crate) use frames::{FramePool, Framed};
pub(crate) use log::{LogLevel, Logger};
pub(crate) use lookup_cache::{LookupCache, LookupCacheConfig};
pub(crate) use metrics::Metric;
#[cfg(feature = "network")]
pub(crate) use network::{HttpSettings, root_cause, without_reply};
pub(crate) use pace::Pace;
pub(crate) use pool::{Executor, Task};
#[cfg(any(feature = "hdfs", feature = "jdbc"))]
pub(crate) use process_bound::ProcessBound;
pub(crate) use renewed::Renewed;
#[cfg(feature = "network")]
pub(crate) use retry::{RetryPolicy, Tries, is_passing, retry_after};
pub(crate) use scope::{Scope, ScopeConfig};
pub(crate) use shelf::Shelved;
pub(crate) use simd::{prefetch, vectorized};
pub(crate) use slots::Slot;
pub(crate) use stack::with_stack_for;
pub(crate) use sync::{lock, wait};
#[cfg(feature = "jdbc")]
pub(crate) use trust::{Checks, tls_config};
pub(crate) use unnamed::unnamed_file;
#[cfg(any(feature = "hive", feature = "hdfs", feature = "jdbc"))]
pub(crate) use user::process_user;

use crate::error::{Error, Result};
use account::Account;
use cache::{Cache, CacheSpace};
use pool::Pool;

const DEFAULT_IO_THREADS: usize = 32;

#[derive(Clone)]
pub(crate) struct RuntimeConfig {
    /// Size of the compute pool. With 0, all work runs on the caller's thread.
    pub(crate) threads: usize,
    /// Threads that wait for remote storage. By default there are none if `threads` is 0.
    pub(crate) io_threads: Option<usize>,
    /// Runs the compute pool's work, of which `threads` is then the most at a time in one call.
    pub(crate) executor: Option<Arc<dyn Executor>>,
    pub(crate) metadata_cache_bytes: usize,
    pub(crate) lookup_cache: LookupCacheConfig,
    /// What all readers together may fetch before they need it.
    pub(crate) read_ahead_bytes: u64,
    pub(crate) logger: Option<Arc<dyn Logger>>,
    pub(crate) ambient: Arc<dyn Ambient>,
    /// By lower-case scheme. Their type belongs to `io`, which lies above this layer.
    pub(crate) file_systems: HashMap<String, Arc<dyn Any + Send + Sync>>,
}

impl Default for RuntimeConfig {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            io_threads: None,
            executor: None,
            metadata_cache_bytes: 128 << 20,
            lookup_cache: LookupCacheConfig::default(),
            read_ahead_bytes: 256 << 20,
            logger: None,
            ambient: Arc::new(ambient::Machine::default()),
            file_systems: HashMap::new(),
        }
    }
}

/// What all tables of one host share.
pub(crate) struct Runtime {
    id: u128,
    pool: Arc<Pool>,
    background: Pool,
    io_pool: Pool,
    #[cfg(feature = "network")]
    network: Mutex<Option<Arc<network::Network>>>,
    cache: Cache,
    lookup_cache: LookupCache,
    read_ahead: Arc<Account>,
    logger: RwLock<Option<Arc<dyn Logger>>>,
    ambient: Arc<dyn Ambient>,
    file_systems: HashMap<String, Arc<dyn Any + Send + Sync>>,
}

#[cfg(feature = "network")]
impl Drop for Runtime {
    fn drop(&mut self) {
        if self.pool.is_inherited() {
            // Its threads are gone, and its sockets are still the parent's.
            std::mem::forget(std::mem::take(&mut self.network));
        }
    }
}

impl Runtime {
    pub(crate) fn new(config: RuntimeConfig) -> Arc<Self> {
        let io_threads = if config.threads == 0 { 0 } else { DEFAULT_IO_THREADS };
        let pool = Arc::new(Pool::new("paimon-compute", config.threads).on(config.executor));
        Arc::new(Self {
            id: uuid::Uuid::new_v4().as_u128(),
            background: Pool::behind(&pool),
            pool,
            io_pool: Pool::new("paimon-io", config.io_threads.unwrap_or(io_threads)),
            #[cfg(feature = "network")]
            network: Mutex::default(),
            cache: Cache::new(config.metadata_cache_bytes),
            lookup_cache: LookupCache::new(config.lookup_cache),
            read_ahead: Arc::new(Account::new(Some(config.read_ahead_bytes), None)),
            logger: config.logger.into(),
            ambient: config.ambient,
            file_systems: config.file_systems,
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
