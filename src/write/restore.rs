//! What a writer must know of a bucket's past before it adds to it.

use ahash::AHashMap;

use super::RestoredBucket;
use crate::error::{Error, Result};
use crate::meta::{IndexFileMeta, POSTPONE_BUCKET, Snapshot};
use crate::options::BucketMode;
use crate::scan::{EntryFilter, live_files};
use crate::store::FileStore;
use crate::types::BinaryRow;

pub(super) struct Restored {
    /// 0 if the table is empty, or was not looked at.
    pub(super) snapshot_id: i64,
    /// The highest sequence number of the whole table, where snapshots record it.
    recorded_sequence: Option<i64>,
    /// In the order in which they were asked for.
    pub(super) buckets: Vec<RestoredBucket>,
}

impl Restored {
    pub(super) fn read(
        store: &FileStore,
        addresses: Vec<(BinaryRow, i32)>,
        overwrite: bool,
    ) -> Result<Self> {
        let empty = |(partition, bucket)| {
            let (files, deletion_vector_files) = Default::default();
            RestoredBucket { partition, bucket, files, deletion_vector_files }
        };
        let buckets = addresses.into_iter().map(empty).collect();
        let mut restored = Self { snapshot_id: 0, recorded_sequence: None, buckets };
        let options = store.options();
        let (write_only, uses_record) =
            (options.layout.write_only, options.commit.records_max_sequence);
        let has_no_order = match store.bucket_mode() {
            BucketMode::Unaware | BucketMode::Postpone => true,
            _ => write_only && !store.has_primary_key() && !options.write.append_ordered,
        };
        if has_no_order || overwrite && !uses_record {
            return Ok(restored);
        }
        let Some(snapshot) = store.snapshots().latest()? else { return Ok(restored) };
        restored.snapshot_id = snapshot.id;
        if uses_record {
            restored.recorded_sequence = snapshot.max_sequence_number()?;
        }
        let record_is_enough = write_only && restored.recorded_sequence.is_some();
        if !overwrite && !record_is_enough {
            restored.find_files(store, &snapshot)?;
        }
        Ok(restored)
    }

    pub(super) fn next_sequence(&self, bucket: &RestoredBucket) -> i64 {
        let highest = bucket.files.iter().map(|file| file.max_sequence_number);
        highest.chain(self.recorded_sequence).fold(-1, i64::max).saturating_add(1)
    }

    fn find_files(&mut self, store: &FileStore, snapshot: &Snapshot) -> Result<()> {
        let first_number = self.buckets.first().map(|wanted| wanted.bucket);
        let filter = EntryFilter {
            partitions: Some(self.buckets.iter().map(|wanted| wanted.partition.clone()).collect()),
            bucket: first_number.filter(|first| self.buckets.iter().all(|w| w.bucket == *first)),
            ..EntryFilter::default()
        };
        let mut wanted: AHashMap<(BinaryRow, i32), &mut RestoredBucket> = (self.buckets.iter_mut())
            .map(|wanted| ((wanted.partition.clone(), wanted.bucket), wanted))
            .collect();
        let total = store.options().layout.bucket;
        for entry in live_files(store, snapshot, &filter)? {
            if total > 0 && entry.bucket != POSTPONE_BUCKET && entry.total_buckets != total {
                return Err(other_bucket_count(store, &entry.partition, entry.total_buckets));
            }
            if let Some(bucket) = wanted.get_mut(&(entry.partition, entry.bucket)) {
                bucket.files.push(entry.file);
            }
        }
        if store.options().layout.deletion_vectors {
            for entry in store.manifests().index_entries(snapshot)?.iter() {
                if entry.file.index_type == IndexFileMeta::DELETION_VECTORS
                    && let Some(bucket) = wanted.get_mut(&(entry.partition.clone(), entry.bucket))
                {
                    bucket.deletion_vector_files.push(entry.file.clone());
                }
            }
        }
        Ok(())
    }
}

fn other_bucket_count(store: &FileStore, partition: &BinaryRow, stored: i32) -> Error {
    let subject = match store.paths().partition_names().directory(partition) {
        Ok(name) if !name.is_empty() => format!("partition {name}"),
        _ => "the table".to_owned(),
    };
    Error::invalid_state(format_args!(
        "{subject} has {stored} buckets, but option 'bucket' is {}; overwrite it to rescale it",
        store.options().layout.bucket
    ))
}
