//! Dynamic buckets. A key stays in the bucket whose index file lists its hash code.

use std::collections::hash_map::Entry;

use ahash::AHashMap;

use super::{Router, Routes};
use crate::error::{Error, Result, ResultExt};
use crate::index::read_hash_index;
use crate::io::{PutMode, path};
use crate::meta::{IndexFileMeta, IndexManifestEntry};
use crate::options::DynamicBucketOptions;
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Version;
use crate::write::data_file::FileLocation;

/// Java keeps bucket numbers in 16 bits.
const MAX_BUCKETS: i32 = i16::MAX as i32;
const BYTES_PER_SLOT: usize = size_of::<(i32, u16)>() + 1;

pub(in crate::write) struct HashIndexes {
    router: Router,
    /// An overwrite starts with empty indexes.
    restores: bool,
    partitions: AHashMap<BinaryRow, PartitionIndex>,
    memory: Reservation,
}

#[derive(Default)]
struct PartitionIndex {
    bucket_of: AHashMap<i32, u16>,
    /// By number.
    buckets: Vec<BucketIndex>,
    /// This writer's buckets below this one are full.
    first_with_room: i32,
}

#[derive(Clone, Default)]
struct BucketIndex {
    keys: u64,
    has_new_keys: bool,
    restored_file: Option<IndexFileMeta>,
}

impl HashIndexes {
    pub(in crate::write) fn new(router: &Router, restores: bool) -> Result<Self> {
        let memory = router.store.env().reserve(0)?;
        Ok(Self { router: router.clone(), restores, partitions: AHashMap::new(), memory })
    }

    /// Replaces the rows' hash codes by their buckets.
    pub(in crate::write) fn assign(&mut self, routes: &mut Routes) -> Result<()> {
        let distinct = &routes.partitions.distinct;

        let take = |partition| self.partitions.remove(partition).unwrap_or_default();
        let mut indexes: Vec<PartitionIndex> = distinct.iter().map(take).collect();
        let (options, shares) =
            (&self.router.store.options().write.dynamic_bucket, self.router.shares());
        for (code, partition) in routes.codes.iter_mut().zip(&routes.partitions.of_row) {
            *code = indexes[*partition as usize].assign(*code, shares, options)?;
        }
        self.partitions.extend(distinct.iter().cloned().zip(indexes));
        Ok(())
    }

    pub(in crate::write) fn reserve_memory(&mut self) -> Result<()> {
        let slots: usize = self.partitions.values().map(|index| index.bucket_of.capacity()).sum();
        self.memory.resize(slots * BYTES_PER_SLOT).context(|| "the index of dynamic buckets")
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

    /// The whole new index file of each bucket that has gained keys since the last call.
    pub(in crate::write) fn take_changes(&mut self) -> AHashMap<(BinaryRow, i32), Vec<u8>> {
        let mut changes = AHashMap::new();
        for (partition, index) in &mut self.partitions {
            let start = |bucket: &mut BucketIndex| {
                let has_changed = std::mem::take(&mut bucket.has_new_keys);
                has_changed.then(|| Vec::with_capacity(bucket.keys as usize * 4))
            };
            let mut files: Vec<Option<Vec<u8>>> = index.buckets.iter_mut().map(start).collect();
            if files.iter().all(Option::is_none) {
                continue;
            }
            for (hash, bucket) in &index.bucket_of {
                if let Some(file) = &mut files[usize::from(*bucket)] {
                    file.extend_from_slice(&hash.to_be_bytes());
                }
            }
            let named =
                |(bucket, file): (i32, Option<_>)| Some(((partition.clone(), bucket), file?));
            changes.extend((0..).zip(files).filter_map(named));
        }
        changes
    }

    pub(in crate::write) fn retain(&mut self, keep: impl Fn(&BinaryRow) -> bool) -> Result<()> {
        self.partitions.retain(|partition, _| keep(partition));
        self.reserve_memory()
    }

    pub(in crate::write) fn load(
        &mut self,
        version: &Version,
        partitions: &[BinaryRow],
    ) -> Result<()> {
        let missing =
            partitions.iter().filter(|partition| !self.partitions.contains_key(partition));
        let mut missing: AHashMap<&BinaryRow, Vec<&IndexManifestEntry>> =
            missing.map(|partition| (partition, Vec::new())).collect();
        if missing.is_empty() || !self.restores {
            return Ok(());
        }
        let store = &self.router.store;
        let entries = version.indexes()?;
        for entry in entries.iter().filter(|entry| entry.file.index_type == IndexFileMeta::HASH) {
            if let Some(files) = missing.get_mut(&entry.partition) {
                files.push(entry);
            }
        }
        let loaded = store.env().map(missing, |(partition, files)| {
            let mut index = PartitionIndex::default();
            files.into_iter().try_for_each(|entry| index.restore(store, entry))?;
            Ok((partition.clone(), index))
        })?;
        self.partitions.extend(loaded);
        Ok(())
    }
}

impl PartitionIndex {
    fn restore(&mut self, store: &FileStore, entry: &IndexManifestEntry) -> Result<()> {
        let path = store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?;
        if !(0..=MAX_BUCKETS).contains(&entry.bucket) {
            let (file, bucket) = (path::printable(&path), entry.bucket);
            return Err(Error::corrupt(format_args!(
                "{file}: there is no dynamic bucket {bucket}"
            )));
        }
        let hashes = read_hash_index(store.io(), &path, entry.file.row_count)?;
        let number = entry.bucket as u16;
        self.bucket_of.extend(hashes.iter().map(|hash| (*hash, number)));
        let bucket = bucket_mut(&mut self.buckets, entry.bucket);
        (bucket.keys, bucket.restored_file) = (hashes.len() as u64, Some(entry.file.clone()));
        Ok(())
    }

    fn assign(&mut self, hash: i32, shares: i32, options: &DynamicBucketOptions) -> Result<i32> {
        let vacant = match self.bucket_of.entry(hash) {
            Entry::Occupied(known) => return Ok((*known.get()).into()),
            Entry::Vacant(vacant) => vacant,
        };
        let limit = options.max_buckets.map_or(MAX_BUCKETS, |max| max.min(MAX_BUCKETS));
        let share = (hash % shares).abs();
        let mut number = self.first_with_room.max(share);
        while number < limit && bucket_mut(&mut self.buckets, number).keys >= options.target_rows {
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
        vacant.insert(number as u16);
        let bucket = bucket_mut(&mut self.buckets, number);
        (bucket.keys, bucket.has_new_keys) = (bucket.keys + 1, true);
        Ok(number)
    }
}

fn bucket_mut(buckets: &mut Vec<BucketIndex>, number: i32) -> &mut BucketIndex {
    if buckets.len() <= number as usize {
        buckets.resize(number as usize + 1, BucketIndex::default());
    }
    &mut buckets[number as usize]
}

pub(in crate::write) fn write_hash_index(
    store: &FileStore,
    partition: &BinaryRow,
    bucket: i32,
    hashes: Vec<u8>,
) -> Result<IndexFileMeta> {
    let file = FileLocation::of_indexes(store, partition, bucket)?.next("index-", "");
    let size = hashes.len() as u64;
    let written = store.io().put(&file.path, hashes, PutMode::Fresh);
    written.inspect_err(|_| store.io().remove_quietly(&file.path))?;
    Ok(IndexFileMeta {
        index_type: IndexFileMeta::HASH.to_owned(),
        file_name: file.name,
        file_size: size,
        row_count: size / 4,
        external_path: file.is_external.then_some(file.path),
        ..IndexFileMeta::default()
    })
}
