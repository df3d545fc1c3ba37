//! What a writer must know of a bucket's past before it adds to it.

use ahash::AHashMap;

use crate::error::{Error, Result};
use crate::meta::{POSTPONE_BUCKET, Snapshot};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{Bucket, EntryFilter, Version};

pub(super) struct Restored {
    /// 0 if the table is empty, or was not looked at.
    pub(super) snapshot_id: i64,
    /// The highest sequence number of the whole table, where snapshots record it.
    recorded_sequence: Option<i64>,
    /// In the order in which they were asked for.
    pub(super) buckets: Vec<Bucket>,
}

impl Restored {
    pub(super) fn read(
        store: &FileStore,
        addresses: Vec<(BinaryRow, i32)>,
        overwrite: bool,
    ) -> Result<Self> {
        let empty =
            |(partition, number)| Bucket::empty(partition, number, store.options().layout.bucket);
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

    fn find_files(&mut self, store: &FileStore, snapshot: &Snapshot) -> Result<()> {
        let first_number = self.buckets.first().map(|wanted| wanted.number);
        let filter = EntryFilter {
            bucket: first_number.filter(|first| self.buckets.iter().all(|w| w.number == *first)),
            ..EntryFilter::of_partitions(self.buckets.iter().map(|wanted| wanted.partition.clone()))
        };
        let mut wanted: AHashMap<_, _> =
            self.buckets.iter_mut().map(|wanted| (wanted.address(), wanted)).collect();
        let total = store.options().layout.bucket;
        for bucket in Version::at(store, snapshot).buckets(&filter) {
            let bucket = bucket?;
            if total > 0 && bucket.number != POSTPONE_BUCKET && bucket.total != total {
                return Err(other_bucket_count(store, &bucket.partition, bucket.total));
            }
            if let Some(wanted) = wanted.remove(&bucket.address()) {
                *wanted = bucket;
            }
        }
        Ok(())
    }

    pub(super) fn next_sequence(&self, bucket: &Bucket) -> i64 {
        let highest = bucket.files.iter().map(|file| file.max_sequence_number);
        highest.chain(self.recorded_sequence).fold(-1, i64::max).saturating_add(1)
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
