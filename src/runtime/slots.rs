//! A cache whose hits take no shared lock: each value has a slot of its own, and only filling a
//! slot goes through the budget, which empties others by the clock algorithm.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use super::sync::lock;

pub(crate) struct Slot<T> {
    value: RwLock<Option<Arc<T>>>,
    is_filled: AtomicBool,
    was_used: AtomicBool,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self { value: RwLock::new(None), is_filled: false.into(), was_used: false.into() }
    }
}

impl<T> Slot<T> {
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        if !self.was_used.load(Relaxed) {
            self.was_used.store(true, Relaxed);
        }
        self.value.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Shows the value briefly, which does not count as a use.
    pub(crate) fn peek(&self, look: impl FnOnce(&T)) {
        if let Ok(value) = self.value.try_read() {
            value.as_deref().map(look);
        }
    }

    /// A hint, which does not count as a use.
    pub(crate) fn is_filled(&self) -> bool {
        self.is_filled.load(Relaxed)
    }

    fn replace(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.is_filled.store(value.is_some(), Relaxed);
        std::mem::replace(&mut self.value.write().unwrap_or_else(PoisonError::into_inner), value)
    }
}

trait Occupant: Send + Sync {
    /// Empties the slot, unless it was used since the last try and `spare_used` is set.
    fn evict(&self, spare_used: bool) -> bool;
}

impl<T: Send + Sync> Occupant for Slot<T> {
    fn evict(&self, spare_used: bool) -> bool {
        let is_spared = self.was_used.swap(false, Relaxed) && spare_used;
        if !is_spared {
            self.replace(None);
        }
        !is_spared
    }
}

pub(crate) struct SlotBudget {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    filled: VecDeque<(Weak<dyn Occupant>, usize)>,
    bytes: usize,
    aside: usize,
}

impl SlotBudget {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    /// From the next value on, so much of the capacity stays free.
    pub(super) fn set_aside(&self, bytes: usize) {
        lock(&self.state).aside = bytes;
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// A value larger than the whole budget is not kept.
    pub(crate) fn fill<T: Send + Sync + 'static>(
        &self,
        slot: &Arc<Slot<T>>,
        value: T,
        bytes: usize,
    ) -> Arc<T> {
        let value = Arc::new(value);
        if bytes > self.capacity {
            return value;
        }
        let mut state = lock(&self.state);
        if let Some(raced) = slot.get() {
            return raced;
        }
        let mut reprieves = state.filled.len();
        while state.bytes + state.aside + bytes > self.capacity {
            let Some((oldest, size)) = state.filled.pop_front() else { break };
            if oldest.upgrade().is_none_or(|slot| slot.evict(reprieves > 0)) {
                state.bytes -= size;
            } else {
                reprieves -= 1;
                state.filled.push_back((oldest, size));
            }
        }
        slot.replace(Some(value.clone()));
        // Otherwise what was decoded ahead would leave before all that was ever used.
        slot.was_used.store(true, Relaxed);
        state.filled.push_back((Arc::downgrade(slot) as Weak<dyn Occupant>, bytes));
        state.bytes += bytes;
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_holds_and_spares_what_was_used() {
        let (budget, slots) = (SlotBudget::new(30), [(); 5].map(|()| Arc::new(Slot::default())));
        let filled = || slots.each_ref().map(|slot| slot.is_filled());
        for slot in &slots[..3] {
            budget.fill(slot, (), 10);
        }
        slots[0].get();
        budget.fill(&slots[3], (), 10);
        assert_eq!(filled(), [false, true, true, true, false]);
        slots[1].get();
        budget.fill(&slots[0], (), 10);
        budget.fill(&slots[4], (), 31);
        assert_eq!(filled(), [true, true, false, true, false]);
    }
}
