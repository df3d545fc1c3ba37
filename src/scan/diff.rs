//! Pairs the buckets of two states of a table.

use ahash::{HashMap, HashSet};

use super::{DiffSplit, FileSet};
use crate::error::{Error, Result};
use crate::store::FileStore;
use crate::version::Bucket;

/// After a rescale a key's two versions lie in different buckets, and would not be compared.
pub(super) fn check_same_bucket_totals(before: &[Bucket], after: &[Bucket]) -> Result<()> {
    let is_fixed = |bucket: &&Bucket| bucket.total > 0;
    let totals: HashMap<_, _> =
        before.iter().filter(is_fixed).map(|b| (&b.partition, b.total)).collect();
    for bucket in after.iter().filter(is_fixed) {
        if let Some(old) = totals.get(&bucket.partition).filter(|old| **old != bucket.total) {
            return Err(Error::unsupported(format_args!(
                "a diff across a change of the bucket count, from {old} to {}",
                bucket.total
            )));
        }
    }
    Ok(())
}

/// One state of a table.
pub(super) struct Side {
    pub(super) buckets: Vec<Bucket>,
    pub(super) has_deletion_vectors: bool,
}

/// Matches the buckets of two states. Files that both have are left out.
pub(super) fn pair_up(
    store: &FileStore,
    snapshot_id: i64,
    [before, after]: [Side; 2],
    is_streaming: bool,
) -> Result<Vec<DiffSplit>> {
    let (mut pairs, mut places) = (Vec::<[Bucket; 2]>::new(), HashMap::default());
    let has_vectors = [before.has_deletion_vectors, after.has_deletion_vectors];
    for (side, buckets) in [(1, after.buckets), (0, before.buckets)] {
        for bucket in buckets {
            let place = *places.entry(bucket.address()).or_insert(pairs.len());
            let empty = || Bucket::empty(bucket.partition.clone(), bucket.number, bucket.total);
            pairs.resize_with(pairs.len().max(place + 1), || [empty(), empty()]);
            pairs[place][side] = bucket;
        }
    }
    let mut splits = Vec::new();
    for pair in pairs {
        let only_in = |side: usize| -> Result<FileSet> {
            let others: HashSet<_> =
                pair[1 - side].files.iter().map(|file| (&file.file_name, file.level)).collect();
            let own = pair[side]
                .files
                .iter()
                .filter(|file| !others.contains(&(&file.file_name, file.level)));
            let vectors =
                has_vectors[side].then(|| pair[side].deletion_vectors(store)).transpose()?;
            Ok(FileSet::new(own.cloned().collect(), vectors.as_ref()))
        };
        let (before, after) = (only_in(0)?, only_in(1)?);
        if !before.files.is_empty() || !after.files.is_empty() {
            let ((partition, bucket), total_buckets) = (pair[1].address(), pair[1].total);
            splits.push(DiffSplit {
                snapshot_id,
                partition,
                bucket,
                total_buckets,
                before,
                after,
                is_streaming,
            });
        }
    }
    Ok(splits)
}
