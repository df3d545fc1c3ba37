//! Pairs the buckets of two states of a table.

use std::sync::Arc;

use ahash::{HashMap, HashSet};

use super::DiffSplit;
use super::splitter::Bucket;
use crate::error::{Error, Result};
use crate::meta::DataFileMeta;

/// Matches the buckets of two states. Files that both have are left out.
pub(super) fn pair_up(
    snapshot_id: i64,
    before: Vec<Bucket>,
    after: Vec<Bucket>,
    is_streaming: bool,
) -> Vec<DiffSplit> {
    let mut splits: Vec<DiffSplit> = Vec::new();
    let mut indexes = HashMap::default();
    for (is_after, bucket) in
        (after.into_iter().map(|b| (true, b))).chain(before.into_iter().map(|b| (false, b)))
    {
        let Bucket { partition, number, total, files, .. } = bucket;
        let index = *indexes.entry((partition.clone(), number)).or_insert(splits.len());
        if index == splits.len() {
            let (before, after) = Default::default();
            splits.push(DiffSplit {
                snapshot_id,
                partition,
                bucket: number,
                total_buckets: total,
                before,
                after,
                is_streaming,
            });
        }
        let split = &mut splits[index];
        if is_after { split.after.files = files } else { split.before.files = files }
    }
    for DiffSplit { before, after, .. } in &mut splits {
        let identity = |file: &Arc<DataFileMeta>| (file.file_name.clone(), file.level);
        let [in_before, in_after] =
            [&before, &after].map(|side| side.files.iter().map(identity).collect::<HashSet<_>>());
        before.files.retain(|file| !in_after.contains(&identity(file)));
        after.files.retain(|file| !in_before.contains(&identity(file)));
    }
    splits.retain(|split| !split.before.files.is_empty() || !split.after.files.is_empty());
    splits
}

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
