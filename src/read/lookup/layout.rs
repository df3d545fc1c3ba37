//! Which files of a partition may hold a key.

use std::sync::Arc;

use super::file::LookupFile;
use crate::error::Result;
use crate::index::read_hash_index;
use crate::options::BucketMode;
use crate::predicate::Predicate;
use crate::read::BucketFiles;
use crate::runtime::Slot;
use crate::scan::{ScanSpec, TableScan};
use crate::store::FileStore;
use crate::types::{BinaryWriter, Datum, hash_words};
use crate::version::{self, sorted_sections};

/// The buckets that a batch scan with the filter would read.
pub(super) struct Layout {
    buckets: Vec<Bucket>,
    /// The bucket count, if all files were written with the same one.
    total_buckets: Option<i32>,
}

pub(super) struct Bucket {
    pub(super) files: BucketFiles,
    number: i32,
    /// Each is in key order.
    runs: Vec<Vec<LookupFile>>,
    hash_index: Option<HashIndex>,
}

struct HashIndex {
    path: String,
    count: u64,
    /// In ascending order.
    hashes: Arc<Slot<Vec<i32>>>,
}

impl Layout {
    /// The store is pinned to a snapshot. Only `owner` is kept, so that no caller's scope is.
    pub(super) fn plan(
        store: &Arc<FileStore>,
        owner: &Arc<FileStore>,
        filter: Option<Predicate>,
        field_count: usize,
    ) -> Result<Self> {
        let mut stored = TableScan::new(store.clone(), ScanSpec { filter, ..ScanSpec::default() })?
            .visible_buckets()?;
        stored.sort_by_key(|bucket| (bucket.number, bucket.partition.clone()));
        let mut totals = stored.iter().map(|bucket| Some(bucket.total).filter(|total| *total > 0));
        let total_buckets =
            totals.next().flatten().filter(|first| totals.all(|total| total == Some(*first)));
        let buckets = stored.iter().map(|bucket| Bucket::new(owner, bucket, field_count));
        Ok(Self { buckets: buckets.collect::<Result<_>>()?, total_buckets })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (&Bucket, &LookupFile)> {
        let buckets = self.buckets.iter();
        buckets.flat_map(|bucket| bucket.runs.iter().flatten().map(move |file| (bucket, file)))
    }

    /// `key` is the stored key, and `bucket_key` the values that choose a fixed bucket.
    pub(super) fn buckets_for<'a>(
        &'a self,
        store: &FileStore,
        key: &[Datum<'_>],
        bucket_key: &[Datum<'_>],
        found: &mut Vec<&'a Bucket>,
    ) -> Result<()> {
        found.clear();
        if let Some(total) = self.total_buckets {
            let number = store.options().write.bucket_function.bucket_of(
                store.bucket_key_fields(),
                bucket_key,
                total,
            )?;
            let from =
                &self.buckets[self.buckets.partition_point(|bucket| bucket.number < number)..];
            found.extend(from.iter().take_while(|bucket| bucket.number == number));
            return Ok(());
        }
        let hash = hash_words(BinaryWriter::row_of(store.key_fields(), key).bytes());
        for bucket in &self.buckets {
            if bucket.hash_index.as_ref().map_or(Ok(true), |index| index.contains(store, hash))? {
                found.push(bucket);
            }
        }
        Ok(())
    }
}

impl Bucket {
    fn new(store: &Arc<FileStore>, stored: &version::Bucket, field_count: usize) -> Result<Self> {
        let metas = stored.files.iter().filter(|file| file.row_count > 0);
        let mut runs: Vec<Vec<LookupFile>> = Vec::new();
        for section in sorted_sections(&metas.cloned().collect::<Vec<_>>(), store.key_fields())? {
            runs.resize_with(runs.len().max(section.len()), Vec::new);
            for (run, metas) in runs.iter_mut().zip(section) {
                for meta in metas {
                    run.push(LookupFile::new(meta, store.key_fields(), field_count)?);
                }
            }
        }
        // Mostly a key's files then need no sorting.
        runs.sort_by_cached_key(|run| {
            std::cmp::Reverse(run.iter().map(|file| file.meta.max_sequence_number).max())
        });
        Ok(Self {
            files: BucketFiles::of(store, stored)?,
            number: stored.number,
            runs,
            hash_index: HashIndex::of(store, stored)?,
        })
    }

    /// The files whose key range holds the key, newest first.
    pub(super) fn files_for<'a>(&'a self, key: &[Datum<'_>], files: &mut Vec<&'a LookupFile>) {
        let in_run =
            |run: &'a Vec<LookupFile>| run.get(run.partition_point(|file| *file.max_key < *key));
        files.clear();
        files.extend(self.runs.iter().filter_map(in_run).filter(|file| *file.min_key <= *key));
        files.sort_unstable_by_key(|file| std::cmp::Reverse(file.meta.max_sequence_number));
    }
}

impl HashIndex {
    fn of(store: &FileStore, bucket: &version::Bucket) -> Result<Option<Self>> {
        let Some(file) = bucket.hash_index().filter(|_| store.bucket_mode() == BucketMode::Dynamic)
        else {
            return Ok(None);
        };
        let path = store.paths().index_file(&bucket.partition, bucket.number, file)?;
        let hashes = store.env().cache().get_or_load(&path, || Ok((Slot::default(), 0)))?;
        Ok(Some(Self { path, count: file.row_count, hashes }))
    }

    fn contains(&self, store: &FileStore, hash: i32) -> Result<bool> {
        let hashes = match self.hashes.get() {
            Some(hashes) => hashes,
            None => {
                let mut hashes = read_hash_index(store.io(), &self.path, self.count)?;
                hashes.sort_unstable();
                store.env().lookup_cache().memory().fill(
                    &self.hashes,
                    hashes,
                    self.count as usize * 4,
                )
            }
        };
        Ok(hashes.binary_search(&hash).is_ok())
    }
}
