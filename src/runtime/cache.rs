//! A least-recently-used cache of values decoded from immutable files, bounded in bytes.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::sync::lock;
use crate::error::Result;

/// Charged on top of each value, so that many tiny ones are bounded too.
const ENTRY_OVERHEAD_BYTES: usize = 160;

/// The space in which nothing is kept.
pub(super) const UNCACHED: u64 = u64::MAX;

type Key = (u64, TypeId, Arc<str>);

pub(super) struct Cache {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    entries: HashMap<Key, Entry>,
    by_last_use: BTreeMap<u64, Key>,
    clock: u64,
    bytes: usize,
}

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    last_use: u64,
}

impl Cache {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    pub(super) fn space(&self, space: u64) -> CacheSpace<'_> {
        CacheSpace { cache: self, space }
    }
}

/// The entries of one file system, since two may hold different files at the same path.
/// Keys must never name two contents: paths with a UUID qualify, `snapshot-3` does not.
pub(crate) struct CacheSpace<'a> {
    cache: &'a Cache,
    space: u64,
}

impl CacheSpace<'_> {
    pub(crate) fn get<T: Any + Send + Sync>(&self, key: &str) -> Option<Arc<T>> {
        let key = (self.space, TypeId::of::<T>(), Arc::from(key));
        let state = &mut *lock(&self.cache.state);
        let entry = state.entries.get_mut(&key)?;
        state.clock += 1;
        let key = state.by_last_use.remove(&entry.last_use)?;
        entry.last_use = state.clock;
        state.by_last_use.insert(state.clock, key);
        entry.value.clone().downcast().ok()
    }

    /// The largest value that is kept.
    pub(crate) fn most_bytes(&self) -> usize {
        self.cache.capacity / 4
    }

    pub(crate) fn insert<T: Any + Send + Sync>(&self, key: &str, value: Arc<T>, bytes: usize) {
        let bytes = bytes + key.len() + ENTRY_OVERHEAD_BYTES;
        if bytes > self.most_bytes() || self.space == UNCACHED {
            return;
        }
        let key = (self.space, TypeId::of::<T>(), Arc::from(key));
        let state = &mut *lock(&self.cache.state);
        state.remove(&key);
        while state.bytes + bytes > self.cache.capacity {
            let Some((_, oldest)) = state.by_last_use.pop_first() else { break };
            state.remove(&oldest);
        }
        state.clock += 1;
        state.bytes += bytes;
        state.by_last_use.insert(state.clock, key.clone());
        state.entries.insert(key, Entry { value, bytes, last_use: state.clock });
    }

    /// `load` gives the value and its size in memory. Racing callers may each load it.
    pub(crate) fn get_or_load<T: Any + Send + Sync>(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let (value, bytes) = load()?;
        let value = Arc::new(value);
        self.insert(key, value.clone(), bytes);
        Ok(value)
    }
}

impl State {
    fn remove(&mut self, key: &Key) {
        if let Some(entry) = self.entries.remove(key) {
            self.by_last_use.remove(&entry.last_use);
            self.bytes -= entry.bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_are_apart_and_share_one_bound() {
        let cache = Cache::new(4 * (1000 + 1 + ENTRY_OVERHEAD_BYTES));
        for space in 0..4 {
            cache.space(space).insert("k", Arc::new(space), 1000);
        }
        assert_eq!(cache.space(0).get::<u64>("k").as_deref(), Some(&0));
        cache.space(4).insert("k", Arc::new(4_u64), 1000);
        let kept = (0..5).map(|space| cache.space(space).get::<u64>("k").map(|value| *value));
        assert_eq!(kept.collect::<Vec<_>>(), [Some(0), None, Some(2), Some(3), Some(4)]);
    }
}
