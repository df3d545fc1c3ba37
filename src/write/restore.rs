//! What a writer must know of a bucket's past before it adds to it.

use ahash::AHashMap;

use crate::error::{Error, Result};
use crate::meta::{Address, POSTPONE_BUCKET, SnapshotMark};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{Bucket, EntryFilter, Version};

/// Whether the rows that a table has decide how new ones are numbered.
pub(super) fn numbers_follow_table(store: &FileStore) -> bool {
    let options = store.options();
    match store.bucket_mode() {
        BucketMode::Unaware | BucketMode::Postpone => false,
        _ => store.has_primary_key() || !options.layout.write_only || options.write.append_ordered,
    }
}

/// Once reading for a few buckets at a time has gone through a version so often, all are read.
const MOST_PASSES: u64 = 4;
/// A guess, to decide whether a whole version fits.
const BYTES_PER_FILE: usize = 2 << 10;

/// Keeps a writer whose batches each bring a new partition from reading the same manifests for each.
#[derive(Default)]
pub(super) struct Restorer {
    version: Option<SnapshotMark>,
    read_entries: u64,
    partitions: Option<AHashMap<BinaryRow, Vec<Bucket>>>,
}

impl Restorer {
    /// Each bucket as `version` has it, with the sequence number of its next row. An overwrite finds
    /// every bucket empty.
    pub(super) fn restore(
        &mut self,
        store: &FileStore,
        version: &Version,
        addresses: Vec<Address>,
        overwrite: bool,
    ) -> Result<Vec<(Bucket, i64)>> {
        let options = store.options();
        let empty = |(partition, number)| Bucket::empty(partition, number, options.layout.bucket);
        let (mut buckets, mut recorded): (Vec<Bucket>, _) =
            (addresses.into_iter().map(empty).collect(), None);
        if let Some(snapshot) =
            version.snapshot().filter(|_| numbers_follow_table(store) && !buckets.is_empty())
        {
            if options.commit.records_max_sequence {
                recorded = snapshot.max_sequence_number()?;
            }
            let record_is_enough = options.layout.write_only && recorded.is_some();
            if !overwrite && !record_is_enough {
                self.fill(store, version, &mut buckets)?;
            }
        }
        let numbered = |bucket: Bucket| {
            let highest = bucket
                .files
                .iter()
                .map(|file| file.max_sequence_number)
                .chain(recorded)
                .fold(-1, i64::max);
            (bucket, highest.saturating_add(1))
        };
        Ok(buckets.into_iter().map(numbered).collect())
    }

    fn fill(&mut self, store: &FileStore, version: &Version, buckets: &mut [Bucket]) -> Result<()> {
        let total = store.options().layout.bucket;
        let partitions =
            EntryFilter::of_partitions(buckets.iter().map(|wanted| wanted.partition.clone()));
        // Once the count can have changed, only the other buckets may show what a partition has.
        let first = buckets
            .first()
            .map(|wanted| wanted.number)
            .filter(|_| total <= 0 || store.schema().id == 0);
        let filter = EntryFilter {
            bucket: first.filter(|first| buckets.iter().all(|it| it.number == *first)),
            ..partitions
        };
        let mut wanted: AHashMap<_, _> =
            buckets.iter_mut().map(|wanted| (wanted.address(), wanted)).collect();
        let mut take = |bucket: &Bucket| {
            if total > 0 && bucket.number != POSTPONE_BUCKET && bucket.total != total {
                return Err(other_bucket_count(store, &bucket.partition, bucket.total));
            }
            if let Some(wanted) = wanted.remove(&bucket.address()) {
                *wanted = bucket.clone();
            }
            Ok(())
        };
        match self.whole_version(store, version, &filter)? {
            Some(all) => filter
                .partitions
                .iter()
                .flatten()
                .filter_map(|it| all.get(it))
                .flatten()
                .try_for_each(take),
            None => version.buckets(&filter).try_for_each(|bucket| take(&bucket?)),
        }
    }

    /// `None` while reading with the filter costs less, or the whole does not fit.
    fn whole_version(
        &mut self,
        store: &FileStore,
        version: &Version,
        filter: &EntryFilter,
    ) -> Result<Option<&AHashMap<BinaryRow, Vec<Bucket>>>> {
        if self.version != Some(version.mark()) {
            *self = Self { version: Some(version.mark()), ..Self::default() };
            return Ok(None);
        }
        if self.partitions.is_none() {
            let everything = EntryFilter::default();
            let all = version.entries_to_read(&everything)?;
            self.read_entries = self.read_entries.saturating_add(version.entries_to_read(filter)?);
            if self.read_entries / MOST_PASSES >= all
                && store.env().has_room_for((all as usize).saturating_mul(BYTES_PER_FILE))
            {
                let mut partitions = AHashMap::<_, Vec<_>>::new();
                for bucket in version.buckets(&everything) {
                    let bucket = bucket?;
                    partitions.entry(bucket.partition.clone()).or_default().push(bucket);
                }
                self.partitions = Some(partitions);
            }
        }
        Ok(self.partitions.as_ref())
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
