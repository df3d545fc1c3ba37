//! The row in `paimon_distributed_locks` that Java's `JdbcCatalogLock` takes too.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::sql::{Driver, create_lock_table};
use crate::catalog::recording::LockWait;
use crate::error::Result;
use crate::io::{Lease, Locks};
use crate::options::RawOptions;
use crate::runtime::Env;

/// Java lets a lock live as long as it would wait for one, which may be too short to use it.
const LEAST_LIFETIME: Duration = Duration::from_secs(60);
const LONGEST_LIFETIME: Duration = Duration::from_secs(86_400);

pub(super) struct JdbcLocks {
    driver: Arc<dyn Driver>,
    catalog_key: String,
    wait: LockWait,
    longest_id: usize,
    has_table: AtomicBool,
}

impl JdbcLocks {
    pub(super) fn new(
        driver: Arc<dyn Driver>,
        catalog_key: &str,
        options: &RawOptions,
    ) -> Result<Self> {
        Ok(Self {
            driver,
            catalog_key: catalog_key.into(),
            wait: LockWait::parse(options)?,
            longest_id: options.at_least("lock-key-max-length", 255, 1)?,
            has_table: false.into(),
        })
    }
}

impl Locks for JdbcLocks {
    fn acquire(&self, env: &Env, database: &str, object: &str) -> Result<Box<dyn Lease>> {
        if !self.has_table.load(Relaxed) {
            create_lock_table(&*self.driver, env, self.longest_id)?;
            self.has_table.store(true, Relaxed);
        }
        let id = [&self.catalog_key, database, object].join(".");
        let lifetime = self.wait.timeout.clamp(LEAST_LIFETIME, LONGEST_LIFETIME);
        let mut first_refusal = None;
        let mut pause = Duration::ZERO;
        loop {
            let asked = env.uptime();
            if let Some(lease) = self.driver.try_lock(env, &id, lifetime)? {
                return Ok(lease);
            }
            // Counted so, the last try finds a dead holder's lock expired if it had our timeout.
            let waited = asked.saturating_sub(*first_refusal.get_or_insert_with(|| env.uptime()));
            let left = self.wait.left_after(waited)?;
            pause = self.wait.pause_after(pause, Duration::MAX);
            env.sleep(pause.min(left))?;
        }
    }
}
