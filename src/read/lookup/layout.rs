//! Which files of a partition may hold a key.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::file::LookupFile;
use crate::error::Result;
use crate::index::read_hash_index;
use crate::meta::IndexFileMeta;
use crate::options::BucketMode;
use crate::predicate::Predicate;
use crate::read::BucketFiles;
use crate::runtime::Slot;
use crate::scan::{DataSplit, ScanSpec, Split, TableScan, sorted_sections};
use crate::store::FileStore;
use crate::types::{BinaryRow, Datum, hash_words};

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
        let plan = TableScan::new(store.clone(), ScanSpec { filter, ..ScanSpec::default() })?
            .next_plan()?;
        let mut grouped = BTreeMap::<_, Vec<Arc<DataSplit>>>::new();
        for split in plan.into_iter().flat_map(|plan| plan.splits) {
            if let Split::Data(split) = split {
                grouped.entry((split.bucket, split.partition.clone())).or_default().push(split);
            }
        }
        let mut totals =
            grouped.values().flatten().map(|split| split.total_buckets.filter(|total| *total > 0));
        let total_buckets =
            totals.next().flatten().filter(|first| totals.all(|total| total == Some(*first)));
        let buckets = grouped.values().map(|splits| {
            let bucket = Bucket::new(store, splits, field_count)?;
            Ok(Bucket { files: bucket.files.under(owner).into_owned(), ..bucket })
        });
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
    pub(super) fn buckets_for(
        &self,
        store: &FileStore,
        key: &[Datum<'_>],
        bucket_key: &[Datum<'_>],
    ) -> Result<Vec<&Bucket>> {
        if let Some(total) = self.total_buckets {
            let number = store.options().write.bucket_function.bucket_of(
                store.bucket_key_fields(),
                bucket_key,
                total,
            )?;
            let from =
                &self.buckets[self.buckets.partition_point(|bucket| bucket.number < number)..];
            return Ok(from.iter().take_while(|bucket| bucket.number == number).collect());
        }
        let hash = hash_words(BinaryRow::from_values(store.key_fields(), key).view().bytes());
        let mut found = Vec::new();
        for bucket in &self.buckets {
            if bucket.hash_index.as_ref().map_or(Ok(true), |index| index.contains(store, hash))? {
                found.push(bucket);
            }
        }
        Ok(found)
    }
}

impl Bucket {
    fn new(store: &Arc<FileStore>, splits: &[Arc<DataSplit>], field_count: usize) -> Result<Self> {
        let DataSplit { partition, bucket: number, bucket_path, .. } = &*splits[0];
        let files = BucketFiles::at(store.clone(), partition, bucket_path);
        let files = splits.iter().fold(files, |files, split| files.with_deletions_of(&split.data));
        let metas =
            splits.iter().flat_map(|split| &split.data.files).filter(|file| file.row_count > 0);
        let mut runs: Vec<Vec<LookupFile>> = Vec::new();
        for section in sorted_sections(&metas.cloned().collect::<Vec<_>>(), store.key_fields())? {
            runs.resize_with(runs.len().max(section.len()), Vec::new);
            for (run, metas) in runs.iter_mut().zip(section) {
                for meta in metas {
                    run.push(LookupFile::new(meta, store.key_fields(), field_count)?);
                }
            }
        }
        Ok(Self {
            files,
            number: *number,
            runs,
            hash_index: HashIndex::of(store, partition, *number)?,
        })
    }

    /// The files whose key range holds the key, newest first.
    pub(super) fn files_for(&self, key: &[Datum<'_>]) -> Vec<&LookupFile> {
        let in_run = self
            .runs
            .iter()
            .filter_map(|run| run.get(run.partition_point(|file| *file.max_key < *key)));
        let mut files: Vec<_> = in_run.filter(|file| *file.min_key <= *key).collect();
        files.sort_unstable_by_key(|file| std::cmp::Reverse(file.meta.max_sequence_number));
        files
    }
}

impl HashIndex {
    fn of(store: &FileStore, partition: &BinaryRow, bucket: i32) -> Result<Option<Self>> {
        let Some(snapshot) =
            store.pinned_snapshot().filter(|_| store.bucket_mode() == BucketMode::Dynamic)
        else {
            return Ok(None);
        };
        let entries = store.manifests().index_entries(snapshot)?;
        let Some(entry) = entries.iter().find(|entry| {
            entry.bucket == bucket
                && entry.partition == *partition
                && entry.file.index_type == IndexFileMeta::HASH
        }) else {
            return Ok(None);
        };
        let path = store.paths().index_file(partition, bucket, &entry.file)?;
        let hashes = store.env().cache().get_or_load(&path, || Ok((Slot::default(), 0)))?;
        Ok(Some(Self { path, count: entry.file.row_count, hashes }))
    }

    fn contains(&self, store: &FileStore, hash: i32) -> Result<bool> {
        let hashes = match self.hashes.get() {
            Some(hashes) => hashes,
            None => {
                let mut hashes = read_hash_index(store.io(), &self.path, self.count)?;
                hashes.sort_unstable();
                store.env().lookup_cache().fill(&self.hashes, hashes, self.count as usize * 4)
            }
        };
        Ok(hashes.binary_search(&hash).is_ok())
    }
}
