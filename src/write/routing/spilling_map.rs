//! A map that moves to the local disk when it outgrows its share of the memory.
//!
//! The newest entries are in a hash table. A full table becomes a sorted run, and runs of about
//! one size are merged, so that there are few. Callers work on the table, after saying which keys
//! they are about to ask for.

use std::hash::Hash;

use ahash::{AHashMap, RandomState};

use crate::error::Result;
use crate::io::{SpillFile, SpilledBytes};
use crate::runtime::{Env, Reservation};

/// What finding a key reads of a run.
const BLOCK_ENTRIES: usize = 128;
const BLOCKS_PER_TRANSFER: usize = 16;
/// A table takes up to half as much again while it grows, and twice as much while it is sorted.
const TABLES_PER_LIMIT: u64 = 8;
const FILTERS_PER_LIMIT: u64 = 6;

/// A value with one size on disk.
pub(crate) trait Fixed: Copy {
    const BYTES: usize;
    fn put(self, out: &mut Vec<u8>);
    /// From the start of the bytes.
    fn get(bytes: &[u8]) -> Self;
}

macro_rules! fixed_integers {
    ($($integer:ty),*) => {$(
        impl Fixed for $integer {
            const BYTES: usize = size_of::<Self>();

            fn put(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_ne_bytes());
            }

            fn get(bytes: &[u8]) -> Self {
                bytes.first_chunk().map_or(0, |word| Self::from_ne_bytes(*word))
            }
        }
    )*};
}
fixed_integers!(u16, i32, u32, u64);

impl<A: Fixed, B: Fixed> Fixed for (A, B) {
    const BYTES: usize = A::BYTES + B::BYTES;

    fn put(self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn get(bytes: &[u8]) -> Self {
        (A::get(bytes), B::get(&bytes[A::BYTES..]))
    }
}

pub(crate) struct SpillingMap<K, V> {
    env: Env,
    /// Stays empty: each run lies in a sibling, whose disk space goes with it.
    place: SpillFile,
    table: AHashMap<K, V>,
    memory: Reservation,
    /// Oldest first. A later entry hides an earlier one.
    runs: Vec<Run<K>>,
}

impl<K: Fixed + Ord + Hash, V: Fixed> SpillingMap<K, V> {
    pub(crate) fn new(env: &Env, directory: Option<&str>) -> Result<Self> {
        Ok(Self {
            env: env.clone(),
            place: SpillFile::new(env, directory),
            table: AHashMap::new(),
            memory: env.reserve(0)?,
            runs: Vec::new(),
        })
    }

    /// The memory that so many more entries would like to have.
    pub(super) fn growth(&self, entries: usize) -> usize {
        let wanted = self.table.len() + entries;
        let bytes = Self::table_bytes(wanted);
        let may_grow = bytes <= self.env.limit_over(TABLES_PER_LIMIT);
        if wanted <= self.table.capacity() {
            0
        } else if may_grow {
            bytes
        } else {
            self.memory.bytes()
        }
    }

    /// The table, with room for so many more entries. It may lack any of the earlier ones.
    pub(super) fn with_room(&mut self, entries: usize) -> Result<&mut AHashMap<K, V>> {
        let wanted = self.table.len() + entries;
        if wanted > self.table.capacity() {
            let (old, mut new) = (self.memory.bytes(), Self::table_bytes(wanted));
            if new > self.env.limit_over(TABLES_PER_LIMIT)
                || self.memory.resize_or_yield(old + new).is_err()
            {
                self.spill()?;
                if entries <= self.table.capacity() {
                    return Ok(&mut self.table);
                }
                (self.table, new) = (AHashMap::new(), Self::table_bytes(entries));
                self.memory.resize(new)?;
            }
            self.table.reserve(entries);
            self.memory.resize(new)?;
        }
        Ok(&mut self.table)
    }

    /// The table, with the entries of these keys and room for those that have none.
    pub(crate) fn with_keys(
        &mut self,
        keys: impl ExactSizeIterator<Item = K>,
    ) -> Result<&mut AHashMap<K, V>> {
        self.with_room(keys.len())?;
        if !self.runs.is_empty() {
            let mut missing: Vec<K> = keys.filter(|key| !self.table.contains_key(key)).collect();
            missing.sort_unstable();
            missing.dedup();
            for run in self.runs.iter().rev() {
                self.env.check()?;
                missing = run.find(missing, &mut self.table)?;
            }
        }
        Ok(&mut self.table)
    }

    /// Takes over the entries of another map, which hide those of this one.
    pub(super) fn cover_with(&mut self, newer: Self) -> Result<()> {
        if !newer.runs.is_empty() {
            self.spill()?;
            self.runs.extend(newer.runs);
        }
        insert_all(self.with_room(newer.table.len())?, newer.table);
        Ok(())
    }

    fn table_bytes(entries: usize) -> usize {
        (entries * 8 / 7).next_power_of_two() * (size_of::<(K, V)>() + 1)
    }

    /// Empties the table, which keeps its capacity.
    fn spill(&mut self) -> Result<()> {
        if self.table.is_empty() {
            return Ok(());
        }
        // Spilling is the answer to a refusal, so it cannot wait for one to be lifted.
        let _sorted = self.env.reserve(self.table.len() * size_of::<(K, V)>()).ok();
        let mut newest: Vec<(K, V)> = self.table.drain().collect();
        newest.sort_unstable_by_key(|entry| entry.0);
        let (mut count, mut merged) = (newest.len(), Vec::new());
        while let Some(mut run) = self.runs.pop_if(|run| run.count <= count * 2) {
            count += run.count;
            run.filter = None;
            merged.push(run);
        }
        let filters = self.runs.iter().flat_map(|run| &run.filter).map(|it| it.memory.bytes());
        let room = self.env.limit_over(FILTERS_PER_LIMIT).saturating_sub(filters.sum());
        let mut writer = Run {
            bytes: self.place.sibling().region((count * <(K, V)>::BYTES) as u64)?,
            count: 0,
            _memory: self.env.reserve(count.div_ceil(BLOCK_ENTRIES) * size_of::<K>())?,
            first_keys: Vec::with_capacity(count.div_ceil(BLOCK_ENTRIES)),
            // A part is left for the runs to come.
            filter: Filter::new(&self.env, count.min(room / 4 * 3)),
        };
        newest.reverse();
        let in_memory = Cursor { run: None, next_block: 0, rest: newest };
        let on_disk =
            merged.iter().map(|run| Cursor { run: Some(run), next_block: 0, rest: Vec::new() });
        writer.fill(&self.env, std::iter::once(in_memory).chain(on_disk).collect())?;
        self.runs.push(writer);
        Ok(())
    }
}

/// Unlike `extend`, it never reserves more than the entries take.
fn insert_all<K: Eq + Hash, V>(table: &mut AHashMap<K, V>, entries: AHashMap<K, V>) {
    entries.into_iter().for_each(|(key, value)| _ = table.insert(key, value));
}

/// Entries in the order of their keys, which are distinct.
struct Run<K> {
    bytes: SpilledBytes,
    count: usize,
    /// Of each block.
    first_keys: Vec<K>,
    _memory: Reservation,
    filter: Option<Filter>,
}

impl<K: Fixed + Ord + Hash> Run<K> {
    /// Copies the entries of the sorted keys to the table, and returns the keys that have none.
    fn find<V: Fixed>(&self, keys: Vec<K>, table: &mut AHashMap<K, V>) -> Result<Vec<K>> {
        let (mut missing, mut block, mut loaded) = (Vec::new(), Vec::new(), None);
        for key in keys {
            let may_have = self.filter.as_ref().is_none_or(|filter| filter.may_have(key));
            let place = may_have.then(|| self.first_keys.partition_point(|first| *first <= key));
            let Some(number) = place.and_then(|after| after.checked_sub(1)) else {
                missing.push(key);
                continue;
            };
            if loaded.replace(number) != Some(number) {
                block = self.read::<V>(number, 1)?;
            }
            match block.binary_search_by_key(&key, |entry| entry.0) {
                Ok(place) => _ = table.insert(key, block[place].1),
                Err(_) => missing.push(key),
            }
        }
        Ok(missing)
    }

    /// Nothing past the last block.
    fn read<V: Fixed>(&self, first_block: usize, blocks: usize) -> Result<Vec<(K, V)>> {
        let (size, start) = (<(K, V)>::BYTES, self.count.min(first_block * BLOCK_ENTRIES));
        let mut bytes = vec![0; (self.count - start).min(blocks * BLOCK_ENTRIES) * size];
        self.bytes.read((start * size) as u64, &mut bytes)?;
        Ok(bytes.chunks_exact(size).map(Fixed::get).collect())
    }

    /// Merges the sources, of which the first that has a key counts.
    fn fill<V: Fixed>(&mut self, env: &Env, mut sources: Vec<Cursor<'_, K, V>>) -> Result<()> {
        let (mut pending, mut written) = (Vec::new(), 0);
        loop {
            sources.iter_mut().try_for_each(Cursor::refill)?;
            let heads = sources.iter().filter_map(|source| source.rest.last().copied());
            let Some((key, value)) = heads.min_by_key(|entry| entry.0) else { break };
            sources.iter_mut().for_each(|source| _ = source.rest.pop_if(|entry| entry.0 == key));
            if self.count.is_multiple_of(BLOCK_ENTRIES * BLOCKS_PER_TRANSFER) {
                env.check()?;
                self.bytes.write(written, &pending)?;
                written += pending.len() as u64;
                pending.clear();
            }
            self.first_keys.extend(self.count.is_multiple_of(BLOCK_ENTRIES).then_some(key));
            self.filter.iter_mut().for_each(|filter| filter.add(key));
            (key, value).put(&mut pending);
            self.count += 1;
        }
        self.bytes.write(written, &pending)
    }
}

struct Cursor<'a, K, V> {
    run: Option<&'a Run<K>>,
    next_block: usize,
    /// In descending order.
    rest: Vec<(K, V)>,
}

impl<K: Fixed + Ord + Hash, V: Fixed> Cursor<'_, K, V> {
    fn refill(&mut self) -> Result<()> {
        if self.rest.is_empty()
            && let Some(run) = self.run
        {
            self.rest = run.read(self.next_block, BLOCKS_PER_TRANSFER)?;
            self.rest.reverse();
            self.next_block += BLOCKS_PER_TRANSFER;
            self.run = self.run.filter(|_| !self.rest.is_empty());
        }
        Ok(())
    }
}

/// A Bloom filter that keeps each key's bits in one word. It spares new keys the disk.
struct Filter {
    words: Vec<u64>,
    hasher: RandomState,
    memory: Reservation,
}

impl Filter {
    fn new(env: &Env, bytes: usize) -> Option<Self> {
        let memory = env.reserve(bytes).ok().filter(|_| bytes >= size_of::<u64>())?;
        Some(Self { words: vec![0; bytes / size_of::<u64>()], hasher: RandomState::new(), memory })
    }

    fn bits_of(&self, key: impl Hash) -> (usize, u64) {
        let hash = self.hasher.hash_one(key);
        let word = (u128::from(hash) * self.words.len() as u128) >> 64;
        (word as usize, [0, 6, 12].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63)))
    }

    fn add(&mut self, key: impl Hash) {
        let (word, bits) = self.bits_of(key);
        self.words[word] |= bits;
    }

    fn may_have(&self, key: impl Hash) -> bool {
        let (word, bits) = self.bits_of(key);
        self.words[word] & bits == bits
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::runtime::{Metric, Scope, ScopeConfig};

    #[test]
    fn it_answers_as_a_hash_map_does_however_often_it_spills() {
        let config = ScopeConfig { memory_limit: Some(64 << 10), ..ScopeConfig::default() };
        let env = crate::tests::support::env().with_scope(Arc::new(Scope::new(config)));
        let new_map = || SpillingMap::<u32, u64>::new(&env, None).unwrap();
        let (mut map, mut model, mut random) =
            (new_map(), AHashMap::new(), fastrand::Rng::with_seed(1));
        for round in 0..400 {
            let keys: Vec<u32> = (0..random.usize(..200)).map(|_| random.u32(..20_000)).collect();
            let table = map.with_keys(keys.iter().copied()).unwrap();
            keys.iter()
                .for_each(|key| assert_eq!(table.insert(*key, round), model.insert(*key, round)));
            if round % 100 == 50 {
                let mut newer = new_map();
                for key in (0..round as u32 * 4).map(|key| key * 7) {
                    newer.with_room(1).unwrap().insert(key, u64::MAX);
                    model.insert(key, u64::MAX);
                }
                map.cover_with(newer).unwrap();
            }
        }
        assert!((1..10).contains(&map.runs.len()));
        drop(map);
        assert_eq!(env.scope().metric(Metric::MemoryReserved), 0);
    }
}
