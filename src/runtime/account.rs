//! A scope's counters, and the memory that is charged to it.
//!
//! Memory is reserved before it is allocated, and how far a request may fill the scope depends on
//! what its holder would do without:
//!
//! | Up to | The holder | Asks with |
//! |---|---|---|
//! | a half | goes without, or opens no further run or thread | `reserve_spare`, `has_room_for` |
//! | three quarters | spills or flushes | `resize_or_yield` |
//! | the limit | takes a smaller [step](super::Pace), or else fails | `reserve`, `resize`, `grow` |
//!
//! A host does not tell its limit. It is asked for the headroom too, which it gets back at once,
//! and work is sized by its last refusal.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::Metric;
use super::sync::lock;
use crate::error::{Error, Result};

/// However little a host grants, work is not sized for less.
const LEAST_ASSUMED_LIMIT: u64 = 1 << 20;
/// Each grant raises the assumed limit by this fraction, since a host's shortage may pass.
const RECOVERY: u64 = 512;

/// The host's own books.
pub(crate) trait MemoryAccountant: Send + Sync {
    fn reserve(&self, bytes: usize) -> bool;
    fn release(&self, bytes: usize);
}

/// Holds memory that only saves time, and gives it up when something else needs it.
pub(crate) trait Evictable: Send + Sync {
    /// Called from inside a refused reservation, so it must not reserve.
    fn evict(&self);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    Spare,
    Yielding,
    Needed,
}

pub(super) struct Account {
    pub(super) id: u64,
    limit: u64,
    /// `limit`, or less after the host has refused.
    assumed_limit: AtomicU64,
    host: Option<Arc<dyn MemoryAccountant>>,
    /// Held while the host is asked, so that headroom on its way back never costs another thread a refusal.
    asking: Mutex<()>,
    metrics: [AtomicU64; Metric::ALL.len()],
    evictable: Mutex<Vec<Weak<dyn Evictable>>>,
    /// The part of the reserved bytes that only saves time.
    spare: AtomicU64,
}

impl Account {
    pub(super) fn new(limit: Option<u64>, host: Option<Arc<dyn MemoryAccountant>>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            limit: limit.unwrap_or(u64::MAX),
            assumed_limit: limit.unwrap_or(u64::MAX).into(),
            host,
            asking: Mutex::default(),
            metrics: std::array::from_fn(|_| AtomicU64::new(0)),
            evictable: Mutex::default(),
            spare: AtomicU64::new(0),
        }
    }

    pub(super) fn counter(&self, metric: Metric) -> &AtomicU64 {
        &self.metrics[metric as usize]
    }

    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { account: self.clone(), bytes: 0, is_spare: false };
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    /// What work is sized for.
    pub(super) fn limit(&self) -> u64 {
        self.assumed_limit.load(Relaxed)
    }

    pub(super) fn is_limited(&self) -> bool {
        self.limit < u64::MAX || self.host.is_some()
    }

    /// Without spare memory, which makes way when it must.
    pub(super) fn in_use(&self) -> u64 {
        self.counter(Metric::MemoryReserved).load(Relaxed).saturating_sub(self.spare.load(Relaxed))
    }

    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        let total = self.in_use().saturating_add(bytes as u64);
        total <= self.limit() / 2 && self.ask_host(0, bytes.saturating_add(total as usize))
    }

    /// Takes `bytes` from the host, if there is one, provided that it would grant `headroom` more.
    fn ask_host(&self, bytes: usize, headroom: usize) -> bool {
        let asked = bytes.saturating_add(headroom);
        let Some(host) = self.host.as_ref().filter(|_| asked > 0) else { return true };
        let _alone = lock(&self.asking);
        if !host.reserve(asked) {
            // The reserved bytes include `bytes`.
            let refused =
                self.counter(Metric::MemoryReserved).load(Relaxed).saturating_add(headroom as u64);
            self.assumed_limit.fetch_min(refused.max(LEAST_ASSUMED_LIMIT), Relaxed);
            return false;
        }
        if headroom > 0 {
            host.release(headroom);
        }
        let assumed = self.limit();
        if assumed < self.limit {
            self.assumed_limit
                .store(assumed.saturating_add(assumed / RECOVERY).min(self.limit), Relaxed);
        }
        true
    }

    /// Evicts nothing, and leaves half of the limit to what cannot do without.
    pub(super) fn reserve_spare(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        self.charge_within(Tier::Spare, bytes).ok()?;
        self.spare.fetch_add(bytes as u64, Relaxed);
        Some(Reservation { account: self.clone(), bytes, is_spare: true })
    }

    pub(super) fn offer(&self, holder: Weak<dyn Evictable>) {
        if self.is_limited() {
            let mut holders = lock(&self.evictable);
            if holders.len() == holders.capacity() {
                holders.retain(|holder| holder.strong_count() > 0);
            }
            holders.push(holder);
        }
    }

    /// The newest holder goes first, since its bytes are needed last.
    fn charge(&self, tier: Tier, bytes: usize) -> Result<()> {
        loop {
            let Err(refusal) = self.charge_within(tier, bytes) else { return Ok(()) };
            let newest = {
                let mut holders = lock(&self.evictable);
                std::iter::from_fn(|| holders.pop()).find_map(|holder| holder.upgrade())
            };
            newest.ok_or(refusal)?.evict();
        }
    }

    fn charge_within(&self, tier: Tier, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let limit = match tier {
            Tier::Spare => self.limit() / 2,
            Tier::Yielding => self.limit() / 4 * 3,
            Tier::Needed => self.limit,
        };
        let reserved = self.counter(Metric::MemoryReserved);
        let grow = |held: u64| held.checked_add(bytes as u64).filter(|total| *total <= limit);
        let before = reserved.fetch_update(Relaxed, Relaxed, grow).map_err(|held| {
            Error::memory_limit(format_args!(
                "{bytes} more bytes on top of {held} would pass the scope's limit of {}",
                if tier == Tier::Needed { limit } else { self.limit() }
            ))
        })?;
        let headroom = if tier == Tier::Needed { 0 } else { (before as usize + bytes) / 3 };
        if !self.ask_host(bytes, headroom) {
            reserved.fetch_sub(bytes as u64, Relaxed);
            return Err(Error::memory_limit(format_args!("the host refused {bytes} more bytes")));
        }
        self.counter(Metric::MemoryPeak).fetch_max(before + bytes as u64, Relaxed);
        Ok(())
    }

    fn refund(&self, bytes: usize) {
        if let Some(host) = &self.host {
            host.release(bytes);
        }
        self.counter(Metric::MemoryReserved).fetch_sub(bytes as u64, Relaxed);
    }
}

/// Bytes charged to a scope until this is dropped, on any thread.
pub(crate) struct Reservation {
    account: Arc<Account>,
    bytes: usize,
    is_spare: bool,
}

impl Reservation {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// On MEMORY_LIMIT the reservation stays as it was. Shrinking never fails.
    pub(crate) fn resize(&mut self, bytes: usize) -> Result<()> {
        self.resize_within(Tier::Needed, bytes)
    }

    pub(crate) fn grow(&mut self, bytes: usize) -> Result<()> {
        self.resize(self.bytes.saturating_add(bytes))
    }

    /// For a holder that answers a refusal by spilling or flushing. It is refused a quarter
    /// before the limit, which leaves room for doing that, and for work that has no other way.
    pub(crate) fn resize_or_yield(&mut self, bytes: usize) -> Result<()> {
        self.resize_within(Tier::Yielding, bytes)
    }

    fn resize_within(&mut self, tier: Tier, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            self.account.charge(tier, bytes - self.bytes)?;
        } else if bytes < self.bytes {
            self.account.refund(self.bytes - bytes);
        }
        if self.is_spare {
            self.account.spare.fetch_add((bytes as u64).wrapping_sub(self.bytes as u64), Relaxed);
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl std::fmt::Debug for Reservation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} reserved bytes", self.bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        _ = self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Evictable for Mutex<Option<Reservation>> {
        fn evict(&self) {
            lock(self).take();
        }
    }

    #[test]
    fn spare_memory_takes_half_at_most_and_yields_before_a_refusal() {
        let account = Arc::new(Account::new(Some(100), None));
        let holder: Arc<dyn Evictable> = Arc::new(Mutex::new(account.reserve_spare(50)));
        account.offer(Arc::downgrade(&holder));
        assert!(account.reserve_spare(1).is_none());

        let needed = account.reserve(100).unwrap();
        assert!(account.reserve(1).is_err());
        drop(needed);
        assert_eq!(account.counter(Metric::MemoryReserved).load(Relaxed), 0);
        assert_eq!(account.counter(Metric::MemoryPeak).load(Relaxed), 100);
    }

    #[test]
    fn work_widens_up_to_half_and_holders_yield_at_three_quarters() {
        let account = Arc::new(Account::new(Some(100), None));
        let spare = account.reserve_spare(20);
        let mut held = account.reserve(30).unwrap();
        assert!(account.has_room_for(20) && !account.has_room_for(21));
        drop(spare);
        assert!(held.resize_or_yield(76).is_err() && held.bytes() == 30);
        held.resize_or_yield(75).unwrap();
        held.grow(25).unwrap();
        assert_eq!(account.in_use(), 100);
    }

    impl MemoryAccountant for Mutex<usize> {
        fn reserve(&self, bytes: usize) -> bool {
            let mut free = lock(self);
            free.checked_sub(bytes).map(|left| *free = left).is_some()
        }

        fn release(&self, bytes: usize) {
            *lock(self) += bytes;
        }
    }

    #[test]
    fn asking_for_headroom_costs_no_other_thread_its_memory() {
        let account = Arc::new(Account::new(None, Some(Arc::new(Mutex::new(100_usize)))));
        std::thread::scope(|threads| {
            threads.spawn(|| (0..100_000).for_each(|_| _ = account.has_room_for(50)));
            (0..100_000).for_each(|_| drop(account.reserve(1).unwrap()));
        });
    }

    #[test]
    fn a_host_keeps_headroom_and_its_refusal_sizes_the_work_for_a_while() {
        let host = Arc::new(Mutex::new(8_usize << 20));
        let account = Arc::new(Account::new(None, Some(host.clone())));
        let mut held = account.reserve(0).unwrap();
        held.resize_or_yield(6 << 20).unwrap();
        assert_eq!((*lock(&host), account.limit()), (2 << 20, u64::MAX));
        assert!(held.resize_or_yield(7 << 20).is_err());
        assert!((8 << 20..10 << 20).contains(&account.limit()));
        held.resize(8 << 20).unwrap();
        drop(held);
        (0..2000).for_each(|_| drop(account.reserve(1)));
        assert!(account.limit() > 100 << 20 && *lock(&host) == 8 << 20);
    }
}
