//! One query's cancellation, deadline, memory account and metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::Metric;
use crate::error::{Error, Result};

/// The host's own books.
pub(crate) trait MemoryAccountant: Send + Sync {
    fn reserve(&self, bytes: usize) -> bool;
    fn release(&self, bytes: usize);
}

#[derive(Clone, Default)]
pub(crate) struct ScopeConfig {
    pub(crate) deadline: Option<Instant>,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) accountant: Option<Arc<dyn MemoryAccountant>>,
}

pub(crate) struct Scope {
    config: ScopeConfig,
    cancelled: AtomicBool,
    metrics: [AtomicU64; Metric::ALL.len()],
}

impl Default for Scope {
    fn default() -> Self {
        Self::new(ScopeConfig::default())
    }
}

impl Scope {
    pub(crate) fn new(config: ScopeConfig) -> Self {
        let metrics = std::array::from_fn(|_| AtomicU64::new(0));
        Self { config, cancelled: AtomicBool::new(false), metrics }
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::cancelled("the scope was cancelled"));
        }
        if self.config.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::deadline_exceeded("the scope's deadline has passed"));
        }
        Ok(())
    }

    pub(crate) fn count(&self, metric: Metric, amount: u64) {
        self.counter(metric).fetch_add(amount, Relaxed);
    }

    pub(crate) fn metric(&self, metric: Metric) -> u64 {
        self.counter(metric).load(Relaxed)
    }

    pub(crate) fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { scope: self.clone(), bytes: 0 };
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    fn counter(&self, metric: Metric) -> &AtomicU64 {
        &self.metrics[metric as usize]
    }

    fn charge(&self, bytes: usize) -> Result<()> {
        let reserved = self.counter(Metric::MemoryReserved);
        let limit = self.config.memory_limit.unwrap_or(u64::MAX);
        let grow = |held: u64| held.checked_add(bytes as u64).filter(|total| *total <= limit);
        let before = reserved.fetch_update(Relaxed, Relaxed, grow).map_err(|held| {
            Error::memory_limit(format_args!(
                "{bytes} more bytes on top of {held} would pass the scope's limit of {limit}"
            ))
        })?;
        if self.config.accountant.as_ref().is_some_and(|host| !host.reserve(bytes)) {
            reserved.fetch_sub(bytes as u64, Relaxed);
            return Err(Error::memory_limit(format_args!("the host refused {bytes} more bytes")));
        }
        self.counter(Metric::MemoryPeak).fetch_max(before + bytes as u64, Relaxed);
        Ok(())
    }

    fn refund(&self, bytes: usize) {
        self.counter(Metric::MemoryReserved).fetch_sub(bytes as u64, Relaxed);
        if let Some(host) = &self.config.accountant {
            host.release(bytes);
        }
    }
}

/// Bytes charged to a scope until this is dropped, on any thread.
pub(crate) struct Reservation {
    scope: Arc<Scope>,
    bytes: usize,
}

impl Reservation {
    /// On MEMORY_LIMIT the reservation stays as it was. Shrinking never fails.
    pub(crate) fn resize(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            self.scope.charge(bytes - self.bytes)?;
        } else if bytes < self.bytes {
            self.scope.refund(self.bytes - bytes);
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.scope.refund(self.bytes);
        }
    }
}
