//! Dividing a snapshot's manifests so that its buckets need not all be held at once.

use crate::meta::ManifestFileMeta;
use crate::store::FileStore;
use crate::types::{Datum, TypeKind};

/// Fewer would leave threads idle.
pub(super) const FILES_AT_A_TIME: u64 = 100_000;

/// Groups of manifests that share no partition, each in the order of the snapshot.
pub(super) fn by_partition(
    store: &FileStore,
    manifests: Vec<ManifestFileMeta>,
) -> Vec<Vec<ManifestFileMeta>> {
    let Some(stage_of) = stage_numbers(store, &manifests) else { return vec![manifests] };
    let mut stages = vec![Vec::new(); stage_of.iter().max().map_or(0, |last| last + 1)];
    for (manifest, stage) in manifests.into_iter().zip(stage_of) {
        stages[stage].push(manifest);
    }
    stages
}

/// `None` unless all manifests bound the first partition column in an order that writers share.
fn stage_numbers(store: &FileStore, manifests: &[ManifestFileMeta]) -> Option<Vec<usize>> {
    use TypeKind::{BigInt, Date, Int, SmallInt, TinyInt, VarChar};
    let kind = store.partition_fields().first()?.kind();
    if !matches!(kind, TinyInt | SmallInt | Int | BigInt | Date | VarChar(_)) {
        return None;
    }
    let mut ranges = Vec::new();
    for (place, manifest) in manifests.iter().enumerate() {
        let stats = manifest.partition_stats.view().ok()?;
        let [min, max] = [stats.min, stats.max]
            .map(|row| row.get(0, kind).ok().filter(|bound| !bound.is_null()));
        let (min, max) = min.zip(max).filter(|(min, max)| min <= max)?;
        // Null sorts first.
        ranges.push((if stats.null_count(0) == Some(0) { min } else { Datum::Null }, max, place));
    }
    ranges.sort_unstable();
    let (mut numbers, mut stage, mut files, mut end) =
        (vec![0; manifests.len()], 0, 0_u64, Datum::Null);
    for (min, max, place) in ranges {
        if files >= FILES_AT_A_TIME && min > end {
            (stage, files) = (stage + 1, 0);
        }
        numbers[place] = stage;
        files = files.saturating_add(manifests[place].added_files);
        end = end.max(max);
    }
    Some(numbers)
}
