//! One query's cancellation, deadline, memory account and metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::account::Account;
use super::{MemoryAccountant, Metric, Reservation};
use crate::error::{Error, Result};

/// How often a waiting thread looks whether its scope has stopped.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Default)]
pub(crate) struct ScopeConfig {
    pub(crate) deadline: Option<Instant>,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) accountant: Option<Arc<dyn MemoryAccountant>>,
}

pub(crate) struct Scope {
    /// Shared with the scopes that are derived from this one.
    pub(super) account: Arc<Account>,
    parent: Option<Arc<Scope>>,
    deadline: Option<Instant>,
    cancelled: AtomicBool,
}

impl Default for Scope {
    fn default() -> Self {
        Self::new(ScopeConfig::default())
    }
}

impl Scope {
    pub(crate) fn new(config: ScopeConfig) -> Self {
        let account = Arc::new(Account::new(config.memory_limit, config.accountant));
        Self { account, parent: None, deadline: config.deadline, cancelled: false.into() }
    }

    /// On the same account, but deaf to this scope's cancellation and deadline.
    pub(crate) fn shielded(&self) -> Self {
        let account = self.account.clone();
        Self { account, parent: None, deadline: None, cancelled: false.into() }
    }

    /// On the same account. It stops with this scope, and can also be cancelled alone.
    pub(crate) fn child(self: &Arc<Self>) -> Self {
        Self { parent: Some(self.clone()), ..self.shielded() }
    }

    /// Unique in the process, and the same for derived scopes.
    pub(crate) fn id(&self) -> u64 {
        self.account.id
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether `cancel` was called on this very scope, whatever has become of its parent.
    pub(crate) fn is_cancelled_alone(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::cancelled("the scope was cancelled"));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::deadline_exceeded("the scope's deadline has passed"));
        }
        self.parent.as_ref().map_or(Ok(()), |parent| parent.check())
    }

    pub(crate) fn count(&self, metric: Metric, amount: u64) {
        self.account.counter(metric).fetch_add(amount, Relaxed);
    }

    pub(crate) fn metric(&self, metric: Metric) -> u64 {
        self.account.counter(metric).load(Relaxed)
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.account.reserve(bytes)
    }
}
