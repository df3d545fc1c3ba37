//! Divides a bucket into splits, by Java's rules.

use std::sync::Arc;

use ahash::HashMap;

use super::field_groups::split_field_groups;
use super::packing::{Group, pack};
use crate::error::Result;
use crate::meta::DataFileMeta;
use crate::options::MergeEngineKind;
use crate::store::FileStore;
use crate::version::{
    Bucket, KeyOrder, Listed, Section, check_key_order, is_clustered, sorted_sections,
};

type Files = Vec<Arc<DataFileMeta>>;

/// Groups that can be read independently, each near `source.split.target-size`.
pub(super) fn split_for_batch(store: &FileStore, files: Files) -> Result<Vec<Group>> {
    if store.options().layout.data_evolution {
        return split_field_groups(store, files, None, None);
    }
    split_whole_files(store, files)
}

/// [`split_for_batch`], where each file has all the columns of its rows.
pub(super) fn split_whole_files<F: Listed>(
    store: &FileStore,
    files: Vec<F>,
) -> Result<Vec<Group<F>>> {
    if !store.has_primary_key() || are_merged_already(store, &files) {
        let bins = pack_unmerged(store, files);
        return Ok(bins.into_iter().map(|files| Group { files, raw_convertible: true }).collect());
    }
    if files.iter().all(|file| is_clustered(store, file)) {
        let bins = pack(store, files, F::file_size);
        return Ok(bins.into_iter().map(|files| Group { files, raw_convertible: false }).collect());
    }
    check_key_order(store, &files)?;
    let size = |section: &Section<F>| {
        section.iter().flatten().fold(0_u64, |sum, file| sum.saturating_add(file.file_size()))
    };
    let bins = pack(store, sorted_sections(&files, store.key_fields())?, size);
    let group = |sections: Vec<Section<F>>| {
        let files: Vec<F> = sections.into_iter().flatten().flatten().collect();
        Group {
            raw_convertible: matches!(&files[..], [only] if !only.may_hold_retractions(store)),
            files,
        }
    };
    Ok(bins.into_iter().map(group).collect())
}

/// Like [`split_for_batch`], but each key's changes are read in the order of their commits.
pub(super) fn split_in_order(store: &FileStore, files: Files) -> Result<Vec<Group>> {
    let order: HashMap<_, _> = files.iter().map(Arc::as_ptr).zip(0_usize..).collect();
    let mut groups = split_for_batch(store, files)?;
    for group in &mut groups {
        group.files.sort_by_key(|file| order.get(&Arc::as_ptr(file)));
    }
    Ok(groups)
}

fn are_merged_already(store: &FileStore, files: &[impl Listed]) -> bool {
    let layout = &store.options().layout;
    let levels_are_disjoint =
        layout.deletion_vectors || layout.merge_engine == MergeEngineKind::FirstRow;
    files.iter().all(|file| file.level() != 0 && !file.may_hold_retractions(store))
        && (levels_are_disjoint || files.iter().all(|file| file.level() == files[0].level()))
}

/// For files that need no merging. Those of an append table are read oldest first.
fn pack_unmerged<F: Listed>(store: &FileStore, mut files: Vec<F>) -> Vec<Vec<F>> {
    if !store.has_primary_key() {
        files.sort_by_key(F::min_sequence_number);
    }
    pack(store, files, F::file_size)
}

/// Sorts by partition if the options ask for that.
pub(super) fn in_plan_order<F>(
    store: &FileStore,
    mut buckets: Vec<Bucket<F>>,
) -> Result<Vec<Bucket<F>>> {
    if store.options().scan.sort_partitions {
        let fields = store.partition_fields();
        buckets.iter().try_for_each(|bucket| KeyOrder::new(&bucket.partition, fields).map(drop))?;
        buckets.sort_by(|a, b| {
            KeyOrder::new(&a.partition, fields).ok().cmp(&KeyOrder::new(&b.partition, fields).ok())
        });
    }
    Ok(buckets)
}
