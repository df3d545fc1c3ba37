//! Data evolution: neighbouring field groups become one file, and every row keeps its id.

mod bins;
mod rewrite;

use std::collections::HashMap;
use std::sync::Arc;

pub(super) use rewrite::rewrite;

use super::{CompactSpec, CompactTask, File};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{CommitMessage, DataFileMeta, SimpleStats};
use crate::scan::{EntryFilter, visit_live_files};
use crate::store::FileStore;
use crate::types::BinaryRow;
use bins::{FileSketch, Limits};

/// The tasks of one commit hold about this many files.
const FILES_PER_ROUND: usize = 100_000;

/// What the files mean depends on these, so a compaction must see them as they are stored.
const FIXED_OPTIONS: [&str; 8] = [
    "row-tracking.enabled",
    "data-evolution.enabled",
    "deletion-vectors.enabled",
    "bucket",
    "blob-field",
    "blob-descriptor-field",
    "blob.stored-descriptor-fields",
    "blob-view-field",
];

pub(super) fn check_options(store: &FileStore) -> Result<()> {
    let (raw, stored) = (&store.options().raw, &store.schema().options);
    for key in FIXED_OPTIONS {
        if raw.text(key).is_some_and(|value| !stored.has_value(key, value)) {
            return Err(raw.refuse(key, "the table's own value in a compaction"));
        }
    }
    if store.options().evolution.rewrite_row_ids {
        let key = "data-evolution.compaction.rewrite-row-ids";
        return Err(raw.refuse(key, "false, since compaction never renumbers rows"));
    }
    Limits::new(store, false).map(drop)
}

/// The row ids to compact in each round. Of each file only its range and size are held.
pub(super) fn rounds(store: &FileStore, spec: &CompactSpec) -> Result<Vec<RowRanges>> {
    let limits = Limits::new(store, spec.full)?;
    let Some(snapshot) = store.snapshots().latest()? else { return Ok(Vec::new()) };
    let mut partitions: HashMap<BinaryRow, Vec<FileSketch>> = HashMap::new();
    visit_live_files(store, &snapshot, &entry_filter(spec), None, |partition, files| {
        let sketches = partitions.entry(partition).or_default();
        for file in files.iter().filter(|file| !file.is_blob()) {
            sketches.push(FileSketch::of(file)?);
        }
        Ok(())
    })?;
    let mut bins = Vec::new();
    for (partition, sketches) in partitions {
        if !super::plan::is_left_to_expire(store, &partition)? {
            bins.extend(bins::fill(sketches, &limits)?);
        }
    }
    bins.sort_unstable_by_key(|bin| bin.row_ids.start);
    let (mut rounds, mut files) = (Vec::<RowRanges>::new(), FILES_PER_ROUND);
    for bin in bins {
        if files >= FILES_PER_ROUND {
            rounds.push(RowRanges::default());
            files = 0;
        }
        files += bin.files;
        rounds.last_mut().into_iter().for_each(|round| round.push(bin.row_ids.clone()));
    }
    Ok(rounds)
}

/// The tasks of one round, on the snapshot that is the latest by now.
pub(super) fn tasks(
    store: &FileStore,
    spec: &CompactSpec,
    round: &RowRanges,
) -> Result<Vec<CompactTask>> {
    let limits = Limits::new(store, spec.full)?;
    let Some(snapshot) = store.snapshots().latest()? else { return Ok(Vec::new()) };
    let mut partitions: HashMap<BinaryRow, Vec<File>> = HashMap::new();
    visit_live_files(store, &snapshot, &entry_filter(spec), Some(round), |partition, files| {
        let kept = partitions.entry(partition).or_default();
        for file in files.iter().filter(|file| !file.is_blob()) {
            kept.push(without_statistics(file));
        }
        Ok(())
    })?;
    let mut tasks = Vec::new();
    for (partition, mut files) in partitions {
        files.sort_by_key(|file| file.first_row_id);
        let sketches = files.iter().map(|file| FileSketch::of(file)).collect::<Result<_>>()?;
        for bin in bins::fill(sketches, &limits)? {
            let first = files.partition_point(|f| f.first_row_id < Some(bin.row_ids.start as i64));
            let mut input = CommitMessage::new(partition.clone(), 0, None);
            input.data.new_files = (files.get(first..first + bin.files))
                .ok_or_else(|| Error::internal("a bin lost its files"))?
                .to_vec();
            let table = store.paths().branch_root().to_owned();
            tasks.push(CompactTask { input, full: spec.full, table });
        }
    }
    tasks.sort_by_cached_key(|task| std::cmp::Reverse(task.input_bytes()));
    Ok(tasks)
}

fn entry_filter(spec: &CompactSpec) -> EntryFilter {
    EntryFilter { partition_filter: spec.partition_filter.clone(), ..EntryFilter::default() }
}

/// A copy that holds on to none of its manifest's bytes.
fn without_statistics(file: &DataFileMeta) -> File {
    Arc::new(DataFileMeta {
        min_key: BinaryRow::EMPTY,
        max_key: BinaryRow::EMPTY,
        key_stats: SimpleStats::EMPTY,
        value_stats: SimpleStats::EMPTY,
        value_stats_cols: Some(Vec::new()),
        embedded_index: file.embedded_index.as_deref().map(|index| index.to_vec().into()),
        ..file.clone()
    })
}
