//! Dynamic buckets. A key stays in the bucket whose index file lists its hash code.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::hash_list::HashList;
use super::spilling_map::SpillingMap;
use super::{Router, Routes, Searches};
use crate::error::{Error, Result, ResultExt};
use crate::index::for_each_hash_piece;
use crate::io::{SpillFile, path};
use crate::meta::{Address, IndexFileMeta, IndexManifestEntry};
use crate::options::DynamicBucketOptions;
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Version;

/// Java keeps bucket numbers in 16 bits.
const MAX_BUCKETS: i32 = i16::MAX as i32;
const LISTS_PER_LIMIT: u64 = 8;
/// A hash code, and the spare room in its list.
const BYTES_PER_NEW_KEY: usize = 6;

/// A partition's number and a hash code, to a bucket.
type BucketMap = SpillingMap<(u32, i32), u16>;

pub(in crate::write) struct HashIndexes {
    router: Router,
    /// An overwrite starts with empty indexes.
    restores: bool,
    partitions: AHashMap<BinaryRow, PartitionIndex>,
    next_number: u32,
    /// Repeats what the lists say, so that keys can be found without going through them.
    buckets: BucketMap,
    /// How many entries of `buckets` may be of partitions that have been forgotten.
    stale_keys: u64,
    stored: StoredIndexes,
    spill: SpillFile,
    /// For the lists.
    memory: Reservation,
}

#[derive(Default)]
struct PartitionIndex {
    /// Never used twice.
    number: u32,
    /// By number.
    buckets: Vec<BucketIndex>,
    /// This writer's buckets below this one are full.
    first_with_room: i32,
    searches: Searches,
}

#[derive(Default)]
struct BucketIndex {
    hashes: HashList,
    has_new_keys: bool,
    restored_file: Option<IndexFileMeta>,
}

/// One index manifest, so that each new partition need not go through it.
#[derive(Default)]
struct StoredIndexes {
    manifest: Option<String>,
    entries: Arc<Vec<IndexManifestEntry>>,
    /// The places of the hash indexes among the entries.
    places: AHashMap<BinaryRow, Vec<usize>>,
}

impl HashIndexes {
    pub(in crate::write) fn new(router: &Router, restores: bool) -> Result<Self> {
        let (env, directory) = (router.store.env(), router.spill_directory());
        Ok(Self {
            router: router.clone(),
            restores,
            partitions: AHashMap::new(),
            next_number: 0,
            buckets: SpillingMap::new(env, directory)?,
            stale_keys: 0,
            stored: StoredIndexes::default(),
            spill: SpillFile::new(env, directory),
            memory: env.reserve(0)?,
        })
    }

    /// Replaces the rows' hash codes by their buckets.
    pub(in crate::write) fn assign(&mut self, routes: &mut Routes) -> Result<()> {
        let Routes { partitions, codes } = routes;
        let mut indexes = Vec::with_capacity(partitions.distinct.len());
        for partition in &partitions.distinct {
            indexes.push(self.partitions.remove(partition).unwrap_or_else(|| self.new_partition()));
        }
        let mut wanted = vec![Vec::new(); indexes.len()];
        if indexes.iter().any(|index| !index.searches.has_all_keys()) {
            partitions
                .of_row
                .iter()
                .zip(&*codes)
                .for_each(|(of, code)| wanted[*of as usize].push(*code));
        }
        let recall = |(index, wanted): (&mut PartitionIndex, Vec<i32>)| {
            index.recall(&self.router.store, wanted, &mut self.buckets)
        };
        indexes
            .iter_mut()
            .zip(wanted)
            .try_for_each(recall)
            .context(|| "the index of dynamic buckets")?;

        let keys = partitions
            .of_row
            .iter()
            .zip(&*codes)
            .map(|(of, code)| (indexes[*of as usize].number, *code));
        let known = self.buckets.with_keys(keys).context(|| "the index of dynamic buckets")?;
        let (options, shares) =
            (&self.router.store.options().write.dynamic_bucket, self.router.shares());
        let before = known.len();
        for (code, partition) in codes.iter_mut().zip(&partitions.of_row) {
            let index = &mut indexes[*partition as usize];
            *code = match known.entry((index.number, *code)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(vacant) => *vacant.insert(index.add(*code, shares, options)?),
            }
            .into();
        }
        let new_bytes = (known.len() - before) * BYTES_PER_NEW_KEY;
        self.partitions.extend(partitions.distinct.iter().cloned().zip(indexes));
        if !self.may_hold(new_bytes) {
            let lists = self.partitions.values_mut().flat_map(|index| &mut index.buckets);
            lists.map(|bucket| &mut bucket.hashes).try_for_each(|list| list.spill(&self.spill))?;
            self.memory.resize(0)?;
        }
        Ok(())
    }

    /// The memory that so many rows would like to have.
    pub(in crate::write) fn growth(&self, rows: usize) -> usize {
        self.buckets.growth(rows)
    }

    /// The bucket's file in the version that its partition was read from.
    pub(in crate::write) fn restored_file(
        &self,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Option<IndexFileMeta> {
        self.partitions.get(partition)?.buckets.get(bucket as usize)?.restored_file.clone()
    }

    pub(in crate::write) fn partitions(&self) -> impl Iterator<Item = &BinaryRow> {
        self.partitions.keys()
    }

    pub(in crate::write) fn lacks_any(&self, partitions: &[BinaryRow]) -> bool {
        self.restores && partitions.iter().any(|partition| !self.partitions.contains_key(partition))
    }

    /// The whole list of each bucket, and whether it has gained keys since the last call.
    pub(in crate::write) fn take_changes(&mut self) -> AHashMap<Address, (&HashList, bool)> {
        let mut changes = AHashMap::new();
        for (partition, index) in &mut self.partitions {
            for (number, bucket) in (0..).zip(&mut index.buckets) {
                let has_new_keys = std::mem::take(&mut bucket.has_new_keys);
                changes.insert((partition.clone(), number), (&bucket.hashes, has_new_keys));
            }
        }
        changes
    }

    pub(in crate::write) fn retain(&mut self, keep: impl Fn(&BinaryRow) -> bool) -> Result<()> {
        let keys =
            |all: &AHashMap<_, PartitionIndex>| all.values().map(PartitionIndex::keys).sum::<u64>();
        let before = keys(&self.partitions);
        self.partitions.retain(|partition, _| keep(partition));
        let kept = keys(&self.partitions);
        self.stale_keys += before - kept;
        if self.stale_keys > kept {
            self.buckets =
                SpillingMap::new(self.router.store.env(), self.router.spill_directory())?;
            self.partitions.values_mut().for_each(|index| index.searches = Searches::default());
            (self.stale_keys, self.spill) = (0, self.spill.sibling());
        }
        self.stored = StoredIndexes::default();
        let buckets = self.partitions.values().flat_map(|index| &index.buckets);
        let held: usize = buckets.map(|bucket| bucket.hashes.memory_bytes()).sum();
        self.memory.resize(held.min(self.memory.bytes()))
    }

    pub(in crate::write) fn load(
        &mut self,
        version: &Version,
        partitions: &[BinaryRow],
    ) -> Result<()> {
        if !self.lacks_any(partitions) {
            return Ok(());
        }
        self.stored.move_to(version)?;
        let (entries, mut missing) = (self.stored.entries.clone(), Vec::new());
        for partition in partitions {
            if !self.partitions.contains_key(partition) {
                let places = self.stored.places.get(partition).into_iter().flatten();
                let files: Vec<_> = places.map(|place| &entries[*place]).collect();
                missing.push((partition.clone(), self.new_partition(), files));
            }
        }
        let counts = missing.iter().flat_map(|(.., files)| files).map(|entry| entry.file.row_count);
        let fits = self.may_hold((counts.fold(0, u64::saturating_add) as usize).saturating_mul(4));
        let (store, spill) = (&self.router.store, Some(&self.spill).filter(|_| !fits));
        let loaded = store.env().map(missing, |(partition, mut index, files)| {
            files.into_iter().try_for_each(|entry| index.restore(store, entry, spill))?;
            Ok((partition, index))
        })?;
        self.partitions.extend(loaded);
        Ok(())
    }

    fn new_partition(&mut self) -> PartitionIndex {
        self.next_number += 1;
        PartitionIndex { number: self.next_number, ..PartitionIndex::default() }
    }

    /// Charges for more bytes in the lists, unless they must go to the disk.
    fn may_hold(&mut self, bytes: usize) -> bool {
        let total = self.memory.bytes().saturating_add(bytes);
        total <= self.router.store.env().limit_over(LISTS_PER_LIMIT)
            && self.memory.resize_or_yield(total).is_ok()
    }
}

impl StoredIndexes {
    fn move_to(&mut self, version: &Version) -> Result<()> {
        let manifest = version.snapshot().and_then(|snapshot| snapshot.index_manifest.clone());
        if manifest != self.manifest {
            *self = Self { manifest, entries: version.indexes()?, places: AHashMap::new() };
            for (place, entry) in self.entries.iter().enumerate() {
                if entry.file.index_type == IndexFileMeta::HASH {
                    self.places.entry(entry.partition.clone()).or_default().push(place);
                }
            }
        }
        Ok(())
    }
}

impl PartitionIndex {
    fn keys(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.hashes.count()).sum()
    }

    fn restore(
        &mut self,
        store: &FileStore,
        entry: &IndexManifestEntry,
        spill: Option<&SpillFile>,
    ) -> Result<()> {
        let path = store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?;
        if !(0..=MAX_BUCKETS).contains(&entry.bucket) {
            let (file, bucket) = (path::printable(&path), entry.bucket);
            return Err(Error::corrupt(format_args!(
                "{file}: there is no dynamic bucket {bucket}"
            )));
        }
        let bucket = bucket_mut(&mut self.buckets, entry.bucket);
        bucket.restored_file = Some(entry.file.clone());
        for_each_hash_piece(store.io(), &path, entry.file.row_count, |piece| {
            bucket.hashes.extend(piece);
            spill.map_or(Ok(()), |file| bucket.hashes.spill(file))
        })
    }

    /// Makes sure that the map has those of the hash codes that a bucket lists.
    fn recall(&mut self, store: &FileStore, wanted: Vec<i32>, map: &mut BucketMap) -> Result<()> {
        if self.searches.has_all_keys() {
            return Ok(());
        }
        let only = self.searches.try_another(wanted.len(), self.keys());
        let only: Option<AHashSet<i32>> = only.then(|| wanted.into_iter().collect());
        let mut found = Vec::new();
        for (number, bucket) in (0..).zip(&self.buckets) {
            bucket.hashes.for_each(|hashes| {
                store.env().check()?;
                found.clear();
                let hashes = hashes.iter().map(|hash| i32::from_be_bytes(*hash));
                found.extend(
                    hashes.filter(|hash| only.as_ref().is_none_or(|only| only.contains(hash))),
                );
                let table = map.with_room(found.len())?;
                found.iter().for_each(|hash| _ = table.insert((self.number, *hash), number));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Gives a new key its bucket.
    fn add(&mut self, hash: i32, shares: i32, options: &DynamicBucketOptions) -> Result<u16> {
        let limit = options.max_buckets.map_or(MAX_BUCKETS, |max| max.min(MAX_BUCKETS));
        let share = (hash % shares).abs();
        let mut number = self.first_with_room.max(share);
        while number < limit
            && bucket_mut(&mut self.buckets, number).hashes.count() >= options.target_rows
        {
            number = number.saturating_add(shares);
        }
        self.first_with_room = number;
        if number >= limit {
            if options.max_buckets.is_none() || share >= limit {
                return Err(Error::invalid_argument(format_args!(
                    "a partition needs more than {limit} buckets; \
                     raise 'dynamic-bucket.target-row-num'"
                )));
            }
            let own_buckets = (limit - share - 1) / shares + 1;
            number = share + (hash / shares).rem_euclid(own_buckets) * shares;
        }
        let bucket = bucket_mut(&mut self.buckets, number);
        bucket.hashes.push(hash);
        bucket.has_new_keys = true;
        Ok(number as u16)
    }
}

fn bucket_mut(buckets: &mut Vec<BucketIndex>, number: i32) -> &mut BucketIndex {
    if buckets.len() <= number as usize {
        buckets.resize_with(number as usize + 1, BucketIndex::default);
    }
    &mut buckets[number as usize]
}
