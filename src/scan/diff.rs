//! Pairs the buckets of two states of a table.

use ahash::{HashMap, HashSet};

use super::{DiffSplit, FileSet};
use crate::error::{Error, Result};
use crate::options::{MergeEngineKind, TableOptions};
use crate::store::FileStore;
use crate::version::{Bucket, File, check_key_order, levels_hold_whole_rows, sorted_sections};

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

/// Matches the buckets of two states. Files that cannot tell them apart are left out.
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
        let vectors_of =
            |side: usize| has_vectors[side].then(|| pair[side].deletion_vectors(store)).transpose();
        let vectors = [vectors_of(0)?, vectors_of(1)?];
        let merges = store.has_primary_key() && !is_streaming;
        let identities = [0, 1].map(|side| {
            let vectors = vectors[side].as_ref().filter(|_| merges);
            let files = pair[side].files.iter();
            files
                .map(|file| {
                    (
                        &*file.file_name,
                        (file.level, vectors.and_then(|all| all.get(&*file.file_name))),
                    )
                })
                .collect::<HashMap<_, _>>()
        });
        let differs = |file: &File| {
            identities[0].get(&*file.file_name) != identities[1].get(&*file.file_name)
        };
        let needed = match merges {
            true => needed_to_merge(store, &pair, differs)?,
            false => HashSet::default(),
        };
        let [before, after] = [0, 1].map(|side| {
            let files = pair[side]
                .files
                .iter()
                .filter(|file| differs(file) || needed.contains(&file.file_name));
            FileSet::new(files.cloned().collect(), vectors[side].as_ref())
        });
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

/// The names of the files without which those that differ would give partial or outdated rows.
fn needed_to_merge(
    store: &FileStore,
    pair: &[Bucket; 2],
    differs: impl Fn(&File) -> bool,
) -> Result<HashSet<String>> {
    let files: Vec<_> = pair.iter().flat_map(|bucket| &bucket.files).cloned().collect();
    if !files.iter().any(&differs) {
        return Ok(HashSet::default());
    }
    check_key_order(store, &files)?;
    let mut sections = sorted_sections(&files, store.key_fields())?;
    sections.retain(|section| {
        let (changed, shared): (Vec<_>, Vec<_>) =
            section.iter().flatten().partition(|file| differs(file));
        let newest_shared = shared.iter().map(|file| file.max_sequence_number).max();
        !changed.iter().all(|file| has_final_rows(store.options(), file, newest_shared))
    });
    Ok(sections.iter().flatten().flatten().map(|file| file.file_name.clone()).collect())
}

/// Whether merging with the shared files would leave this one's rows as they are.
fn has_final_rows(options: &TableOptions, file: &File, newest_shared: Option<i64>) -> bool {
    let layout = &options.layout;
    let newest_wins =
        layout.merge_engine == MergeEngineKind::Deduplicate && layout.sequence_fields.is_empty();
    newest_wins && Some(file.min_sequence_number) > newest_shared
        || file.level > 0 && levels_hold_whole_rows(options)
}
