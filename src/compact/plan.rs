//! Divides the compaction that a table needs into tasks that do not touch each other's files.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::merge_tree::Goal;
use super::{CompactTask, File, append, field_groups, postponed};
use crate::commit::PartitionTime;
use crate::error::Result;
use crate::meta::{CommitMessage, IndexFileMeta, POSTPONE_BUCKET, Snapshot};
use crate::options::BucketMode;
use crate::predicate::Predicate;
use crate::scan::{EntryFilter, live_files};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::write::check_file_options;

#[derive(Clone, Default)]
pub(crate) struct CompactSpec {
    /// Compact as far as possible, rather than only what the table's options find due.
    pub(crate) full: bool,
    /// On partition columns.
    pub(crate) partition_filter: Option<Predicate>,
}

/// A partition's buckets by number, each described as the input of a task.
type Buckets = BTreeMap<i32, CommitMessage>;

pub(super) fn check_supported(store: &FileStore) -> Result<()> {
    let (layout, stored) = (&store.options().layout, &store.schema().options);
    if layout.data_evolution || stored.has_value("data-evolution.enabled", "true") {
        field_groups::check_options(store)?;
    } else if !layout.row_tracking && stored.has_value("row-tracking.enabled", "true") {
        return Err(store.options().raw.refuse("row-tracking.enabled", "true, as in the table"));
    }
    check_file_options(store, "compaction")?;
    store.options().compaction.check_supported()
}

/// Plans on the latest snapshot. With data evolution, it gives only the first round of a long job.
pub(crate) fn plan(store: &FileStore, spec: &CompactSpec) -> Result<Vec<CompactTask>> {
    check_supported(store)?;
    if store.options().layout.data_evolution {
        let first = field_groups::rounds(store, spec)?.into_iter().next();
        return first.map_or(Ok(Vec::new()), |round| field_groups::tasks(store, spec, &round));
    }
    let Some(snapshot) = store.snapshots().latest()? else { return Ok(Vec::new()) };
    let mut inputs = Vec::new();
    for (partition, mut buckets) in live_buckets(store, &snapshot, spec)? {
        if is_left_to_expire(store, &partition)? {
            continue;
        }
        // Placing rows compacts the buckets that they go to, so no other task may.
        if let Some(mut waiting) = buckets.remove(&POSTPONE_BUCKET) {
            let count = postponed::bucket_count(store, &waiting.data.new_files, buckets.values())?;
            waiting.total_buckets = Some(count);
            inputs.push(waiting);
            continue;
        }
        for bucket in buckets.into_values() {
            add_inputs(store, bucket, spec.full, &mut inputs)?;
        }
    }
    let table = store.paths().branch_root();
    let task = |input| CompactTask { input, full: spec.full, table: table.to_owned() };
    let mut tasks: Vec<CompactTask> = inputs.into_iter().map(task).collect();
    tasks.sort_by_cached_key(|task| std::cmp::Reverse(task.input_bytes()));
    Ok(tasks)
}

/// Only a time in the partition's values is sure to stay expired.
pub(super) fn is_left_to_expire(store: &FileStore, partition: &BinaryRow) -> Result<bool> {
    let retention = &store.options().retention.partitions;
    let applies = store.options().compaction.skip_expired_partitions
        && retention.strategy == "values-time"
        && !store.partition_fields().is_empty();
    let Some(lifetime) = retention.lifetime.filter(|_| applies) else { return Ok(false) };
    let time = PartitionTime::new(store)?.of(partition)?;
    let age = time.and_then(|time| (chrono::Local::now().naive_local() - time).to_std().ok());
    Ok(age.is_some_and(|age| age > lifetime))
}

fn live_buckets(
    store: &FileStore,
    snapshot: &Snapshot,
    spec: &CompactSpec,
) -> Result<HashMap<BinaryRow, Buckets>> {
    let filter =
        EntryFilter { partition_filter: spec.partition_filter.clone(), ..EntryFilter::default() };
    let mut partitions: HashMap<BinaryRow, Buckets> = HashMap::new();
    for entry in live_files(store, snapshot, &filter)? {
        let buckets = partitions.entry(entry.partition.clone()).or_default();
        let bucket = buckets.entry(entry.bucket).or_insert_with(|| CommitMessage {
            check_from_snapshot: Some(snapshot.id),
            ..CommitMessage::new(entry.partition, entry.bucket, Some(entry.total_buckets))
        });
        bucket.data.new_files.push(entry.file);
    }
    for entry in store.manifests().index_entries(snapshot)?.iter() {
        let bucket =
            partitions.get_mut(&entry.partition).and_then(|all| all.get_mut(&entry.bucket));
        if let Some(bucket) = bucket
            && entry.file.index_type == IndexFileMeta::DELETION_VECTORS
        {
            bucket.data.new_index_files.push(entry.file.clone());
        }
    }
    Ok(partitions)
}

fn add_inputs(
    store: &FileStore,
    mut bucket: CommitMessage,
    full: bool,
    inputs: &mut Vec<CommitMessage>,
) -> Result<()> {
    if store.bucket_mode() == BucketMode::Unaware {
        let all = std::mem::take(&mut bucket.data);
        for pack in append::packs(store, &all.new_files, &all.new_index_files, full) {
            let mut input = bucket.clone();
            (input.data.new_files, input.data.new_index_files) = (pack.files, pack.index_files);
            inputs.push(input);
        }
        return Ok(());
    }
    let (files, index_files) = (&bucket.data.new_files, &bucket.data.new_index_files);
    let vectors = index_files.iter().flat_map(|file| file.deletion_vectors.iter().flatten());
    let with_deletions: HashSet<&String> = vectors.map(|vector| &vector.data_file_name).collect();
    let has_deletions = |file: &File| with_deletions.contains(&file.file_name);
    let is_due = if store.has_primary_key() {
        let goal = if full { Goal::Full } else { Goal::usual(store) };
        goal.is_due(store, files, files.iter().any(has_deletions))?
    } else {
        !append::stretches(store, files, full, has_deletions).is_empty()
    };
    inputs.extend(is_due.then_some(bucket));
    Ok(())
}
