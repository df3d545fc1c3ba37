//! Divides the compaction that a table needs into tasks that do not touch each other's files.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::merge_tree::Goal;
use super::spec::{CompactSpec, Purpose};
use super::task::{Work, input_of};
use super::{
    CompactTask, File, GlobalIndex, adoption, append, cluster, field_groups, materialize, pk_index,
    postponed, rescale,
};
use crate::commit::unmerged_manifest_bytes;
use crate::error::{Error, Result};
use crate::meta::{CommitMessage, POSTPONE_BUCKET};
use crate::options::{BucketMode, Operation};
use crate::store::FileStore;
use crate::version::{Bucket, Version};

pub(super) fn check_supported(store: &FileStore) -> Result<()> {
    let (layout, stored) = (&store.options().layout, &store.schema().options);
    if layout.data_evolution || stored.has_value("data-evolution.enabled", "true") {
        field_groups::check_options(store)?;
    } else if !layout.row_tracking && stored.has_value("row-tracking.enabled", "true") {
        return Err(store.options().raw.refuse("row-tracking.enabled", "true, as in the table"));
    }
    store.check(Operation::Compact)?;
    pk_index::check(store)?;
    // Better now than when the files are written.
    store.check(Operation::Commit)
}

/// Plans on the latest snapshot. With data evolution, it gives only the first round of a long job.
pub(crate) fn plan(store: &FileStore, spec: &CompactSpec) -> Result<Vec<CompactTask>> {
    match spec.purpose {
        Purpose::Manifests | Purpose::Adoption { .. } if spec.partition_filter.is_some() => {
            return Err(Error::invalid_argument(
                "merging manifests and adopting files take no partition filter",
            ));
        }
        Purpose::Manifests | Purpose::Adoption { .. } | Purpose::Index { .. } => {}
        _ => check_supported(store)?,
    }
    let options = store.options();
    if spec.purpose == Purpose::Files && options.layout.data_evolution {
        let first = field_groups::rounds(store, spec)?.into_iter().next();
        return first.map_or(Ok(Vec::new()), |round| field_groups::tasks(store, spec, &round));
    }
    let version = Version::latest(store)?;
    let mut tasks = match &spec.purpose {
        Purpose::Files if cluster::is_incremental(store) => {
            cluster::incremental_tasks(store, &version, spec)?
        }
        Purpose::Files => compaction_tasks(store, &version, spec)?,
        Purpose::Clustering { columns, strategy } => {
            cluster::tasks(store, &version, spec, columns, *strategy)?
        }
        Purpose::Rescaling(buckets) => rescale::tasks(store, &version, spec, *buckets)?,
        Purpose::Deletions => materialize::tasks(store, &version, spec)?,
        Purpose::Manifests => {
            store.check(Operation::Commit)?;
            let work = |bytes| Work::Manifests { user: spec.commit_user.clone(), bytes };
            let task = |bytes| CompactTask::new(store, work(bytes), Vec::new());
            Vec::from_iter(unmerged_manifest_bytes(store)?.map(task))
        }
        Purpose::Adoption { paths, partition } => adoption::tasks(store, paths, partition)?,
        Purpose::Index { column, index_type } => {
            GlobalIndex::new(store, column, index_type, spec.partition_filter.clone())?
                .tasks(store, &version)?
        }
    };
    for input in tasks.iter_mut().flat_map(|task| &mut task.inputs) {
        input.check_from_snapshot = Some(version.id());
    }
    tasks.sort_by_cached_key(|task| {
        (Reverse(task.input_bytes()), task.inputs.first().map(CommitMessage::address))
    });
    Ok(tasks)
}

fn compaction_tasks(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
) -> Result<Vec<CompactTask>> {
    let (mut inputs, mut placed, mut waiting) = (Vec::new(), HashMap::new(), HashMap::new());
    spec.for_each_bucket(store, version, |bucket| {
        if bucket.number == POSTPONE_BUCKET {
            waiting.insert(bucket.partition.clone(), bucket);
        } else {
            inputs.extend(due_inputs(store, &bucket, spec.full)?);
            placed.insert(bucket.partition, bucket.total);
        }
        Ok(())
    })?;
    // Placing rows compacts the buckets that they go to, so no other task may.
    inputs.retain(|input| !waiting.contains_key(&input.partition));
    for mut bucket in waiting.into_values() {
        bucket.total =
            postponed::bucket_count(store, &bucket.files, placed.get(&bucket.partition).copied())?;
        inputs.push(input_of(&bucket, bucket.files.clone(), Vec::new()));
    }
    let task = |input| CompactTask::new(store, Work::Compact { full: spec.full }, vec![input]);
    Ok(inputs.into_iter().map(task).collect())
}

fn due_inputs(store: &FileStore, bucket: &Bucket, full: bool) -> Result<Vec<CommitMessage>> {
    let (files, index_files) = (&bucket.files, bucket.dependent_index_files());
    if store.bucket_mode() == BucketMode::Unaware {
        let packs = append::packs(store, files, &index_files, full).into_iter();
        return Ok(packs.map(|pack| input_of(bucket, pack.files, pack.index_files)).collect());
    }
    let vectors = bucket.deletion_vectors(store)?;
    let has_deletions = |file: &File| vectors.contains_key(&*file.file_name);
    let is_due = if store.has_primary_key() {
        let goal = if full { Goal::Full } else { Goal::usual(store, files) };
        goal.is_due(store, files, files.iter().any(has_deletions))?
            || !pk_index::Backlog::of(store, files, &index_files)?.is_empty()
    } else {
        !append::stretches(store, files, full, has_deletions).is_empty()
    };
    Ok(Vec::from_iter(is_due.then(|| input_of(bucket, files.clone(), index_files))))
}
