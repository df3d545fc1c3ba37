//! Gathers files by bucket and divides each bucket into splits, by Java's rules.

use std::sync::Arc;

use ahash::{HashMap, HashSet};

use super::entries::Listed;
use super::field_groups::split_field_groups;
use super::{KeyOrder, Section, check_key_order, is_clustered, sorted_sections};
use crate::error::Result;
use crate::meta::DataFileMeta;
use crate::options::MergeEngineKind;
use crate::store::FileStore;
use crate::types::BinaryRow;

type Files = Vec<Arc<DataFileMeta>>;

pub(super) struct Bucket<F = Arc<DataFileMeta>> {
    pub(super) partition: BinaryRow,
    pub(super) number: i32,
    pub(super) total: i32,
    /// In the order of their commits.
    pub(super) files: Vec<F>,
    /// Those of `files` in which no row passes the filter.
    unmatched: Vec<F>,
}

pub(super) struct Group {
    pub(super) files: Files,
    pub(super) raw_convertible: bool,
}

/// Joins the pieces of each bucket. Buckets are in order of first appearance, unless the options
/// ask for sorted partitions.
pub(super) fn gather<F>(store: &FileStore, pieces: Vec<Bucket<F>>) -> Result<Vec<Bucket<F>>> {
    let mut buckets: Vec<Bucket<F>> = Vec::new();
    let mut indexes = HashMap::default();
    for piece in pieces {
        let index =
            *indexes.entry((piece.partition.clone(), piece.number)).or_insert(buckets.len());
        match buckets.get_mut(index) {
            Some(bucket) => {
                bucket.files.extend(piece.files);
                bucket.unmatched.extend(piece.unmatched);
            }
            None => buckets.push(piece),
        }
    }
    if store.options().scan.sort_partitions {
        let fields = store.partition_fields();
        buckets.iter().try_for_each(|bucket| KeyOrder::new(&bucket.partition, fields).map(drop))?;
        buckets.sort_by(|a, b| {
            KeyOrder::new(&a.partition, fields).ok().cmp(&KeyOrder::new(&b.partition, fields).ok())
        });
    }
    Ok(buckets)
}

impl<F: Clone> Bucket<F> {
    pub(super) fn new(partition: BinaryRow, number: i32, total: i32) -> Self {
        Self { partition, number, total, files: Vec::new(), unmatched: Vec::new() }
    }

    pub(super) fn push(&mut self, file: F, values_may_match: bool) {
        self.unmatched.extend((!values_may_match).then(|| file.clone()));
        self.files.push(file);
    }
}

impl Bucket {
    /// Leaves out the files that cannot contribute to a matching row. All versions of a key lie in
    /// one section, so each section is judged alone.
    pub(super) fn drop_unmatched(&mut self, store: &FileStore) -> Result<()> {
        if self.unmatched.is_empty() {
            return Ok(());
        }
        check_key_order(store, &self.files)?;
        let mut droppable: HashSet<_> = self.unmatched.iter().map(Arc::as_ptr).collect();
        // The other engines build rows that no single file holds.
        let picks_one_version = matches!(
            store.options().layout.merge_engine,
            MergeEngineKind::Deduplicate | MergeEngineKind::FirstRow
        );
        for section in sorted_sections(&self.files, store.key_fields())? {
            let files = section.iter().flatten().map(Arc::as_ptr);
            let none_matches = files.clone().all(|file| droppable.contains(&file));
            if section.len() > 1 && !(picks_one_version && none_matches) {
                files.for_each(|file| _ = droppable.remove(&file));
            }
        }
        self.files.retain(|file| !droppable.contains(&Arc::as_ptr(file)));
        Ok(())
    }
}

/// Groups that can be read independently, each near `source.split.target-size`.
pub(super) fn split_for_batch(store: &FileStore, files: Files) -> Result<Vec<Group>> {
    if store.options().layout.data_evolution {
        return split_field_groups(store, files, None, None);
    }
    if !store.has_primary_key() || are_merged_already(store, &files) {
        let bins = pack_unmerged(store, files);
        return Ok(bins.into_iter().map(|files| Group { files, raw_convertible: true }).collect());
    }
    if files.iter().all(|file| is_clustered(store, file)) {
        let bins = pack(store, files, |file| file.file_size);
        return Ok(bins.into_iter().map(|files| Group { files, raw_convertible: false }).collect());
    }
    check_key_order(store, &files)?;
    let size = |section: &Section| {
        section.iter().flatten().fold(0_u64, |sum, file| sum.saturating_add(file.file_size))
    };
    let bins = pack(store, sorted_sections(&files, store.key_fields())?, size);
    let group = |sections: Vec<Section>| {
        let files: Files = sections.into_iter().flatten().flatten().collect();
        Group { raw_convertible: matches!(&files[..], [only] if has_no_retractions(only)), files }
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

fn are_merged_already(store: &FileStore, files: &Files) -> bool {
    let layout = &store.options().layout;
    let levels_are_disjoint =
        layout.deletion_vectors || layout.merge_engine == MergeEngineKind::FirstRow;
    files.iter().all(|file| file.level != 0 && has_no_retractions(file))
        && (levels_are_disjoint || files.iter().all(|file| file.level == files[0].level))
}

fn has_no_retractions(file: &DataFileMeta) -> bool {
    file.delete_row_count.unwrap_or(0) == 0
}

/// For files that need no merging. Those of an append table are read oldest first.
pub(super) fn pack_unmerged<F: Listed>(store: &FileStore, mut files: Vec<F>) -> Vec<Vec<F>> {
    if !store.has_primary_key() {
        files.sort_by_key(F::min_sequence_number);
    }
    pack(store, files, F::file_size)
}

/// Fills bins in order.
pub(super) fn pack<T>(store: &FileStore, items: Vec<T>, size: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    let options = &store.options().scan;
    let (mut counts, mut weight) = (Vec::<usize>::new(), 0_u64);
    for item in &items {
        let added = size(item).max(options.open_file_cost);
        weight = weight.saturating_add(added);
        match counts.last_mut() {
            Some(count) if weight <= options.split_target_size => *count += 1,
            _ => {
                counts.push(1);
                weight = added;
            }
        }
    }
    let mut items = items.into_iter();
    counts.into_iter().map(|count| items.by_ref().take(count).collect()).collect()
}
