//! Data evolution: neighbouring field groups become one file, and every row keeps its id.

mod bins;
mod blobs;
mod rewrite;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::spec::is_left_to_expire;
use super::task::Work;
use super::{CompactSpec, CompactTask, File};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{CommitMessage, DataFileMeta, SimpleStats};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{Bucket, Version};
use bins::{Bin, FileSketch, Limits};
use blobs::{BlobBin, BlobSketch, Coverage};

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

    let mut partitions: HashMap<BinaryRow, Sketches> = HashMap::new();
    Version::latest(store)?.for_each_piece(
        &spec.entry_filter(),
        None,
        |Bucket { partition, files, .. }| {
            let sketches = partitions.entry(partition).or_default();
            files.iter().try_for_each(|file| sketches.add(store, file).map(drop))
        },
    )?;
    let mut bins = Vec::new();
    for (partition, sketches) in partitions {
        if !is_left_to_expire(store, &partition)? {
            let (normal, blobs) = sketches.into_bins(store, &limits)?;
            bins.extend(normal.into_iter().map(|bin| (bin.row_ids, bin.files)));
            bins.extend(blobs.into_iter().map(|bin| (bin.group, bin.files.len())));
        }
    }
    bins.sort_unstable_by_key(|(row_ids, _)| row_ids.start);
    let (mut rounds, mut files) = (Vec::<RowRanges>::new(), FILES_PER_ROUND);
    for of_group in bins.chunk_by(|a, b| a.0 == b.0) {
        if files >= FILES_PER_ROUND {
            rounds.push(RowRanges::default());
            files = 0;
        }
        files += of_group.iter().map(|(_, files)| files).sum::<usize>();
        rounds.last_mut().into_iter().for_each(|round| round.push(of_group[0].0.clone()));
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

    let mut partitions: HashMap<BinaryRow, Vec<File>> = HashMap::new();
    Version::latest(store)?.for_each_piece(
        &spec.entry_filter(),
        Some(round),
        |Bucket { partition, files, .. }| {
            let kept = partitions.entry(partition).or_default();
            kept.extend(files.iter().map(|file| without_statistics(file)));
            Ok(())
        },
    )?;
    let mut tasks = Vec::new();
    for (partition, mut files) in partitions {
        files.sort_by_key(|file| file.first_row_id);
        let (mut sketches, mut sketched) = (Sketches::default(), Vec::new());
        for file in files {
            sketched.extend(sketches.add(store, &file)?.then_some(file));
        }
        let (blob_files, files): (Vec<_>, Vec<_>) = sketched.into_iter().partition(|f| f.is_blob());
        let mut add_task = |files: Vec<File>| {
            let mut input = CommitMessage::new(partition.clone(), 0, None);
            input.data.new_files = files;
            tasks.push(CompactTask::new(store, Work::Compact { full: spec.full }, vec![input]));
        };
        let (normal, blobs) = sketches.into_bins(store, &limits)?;
        for bin in normal {
            let first = files.partition_point(|f| f.first_row_id < Some(bin.row_ids.start as i64));
            let of_bin = files.get(first..first + bin.files);
            add_task(of_bin.ok_or_else(|| Error::internal("a bin lost its files"))?.to_vec());
        }
        for bin in blobs {
            add_task(bin.files.iter().map(|place| blob_files[*place].clone()).collect());
        }
    }
    tasks.sort_by_cached_key(|task| std::cmp::Reverse(task.input_bytes()));
    Ok(tasks)
}

pub(super) fn rewrite(store: &Arc<FileStore>, input: &CommitMessage) -> Result<CommitMessage> {
    match &input.data.new_files[..] {
        files @ [_, _, ..] if files.iter().all(|file| file.is_blob()) => {
            blobs::rewrite(store, input)
        }
        _ => rewrite::rewrite(store, input),
    }
}

/// The files of one partition.
#[derive(Default)]
struct Sketches {
    /// With the vector files.
    normal: Vec<FileSketch>,
    blobs: Vec<BlobSketch>,
    /// The row ids of all blob files, by their column.
    covered: HashMap<i32, Vec<Range<u64>>>,
}

impl Sketches {
    /// Returns whether the file is a candidate.
    fn add(&mut self, store: &FileStore, file: &DataFileMeta) -> Result<bool> {
        if !file.is_blob() {
            self.normal.push(FileSketch::of(file)?);
            return Ok(true);
        }
        for id in file.written_fields(&*store.schema_by_id(file.schema_id)?)?.column_ids() {
            self.covered.entry(id).or_default().push(file.row_ids()?);
        }
        Ok(BlobSketch::of(store, file)?.map(|sketch| self.blobs.push(sketch)).is_some())
    }

    fn into_bins(self, store: &FileStore, limits: &Limits) -> Result<(Vec<Bin>, Vec<BlobBin>)> {
        let present = self.normal.iter().filter(|it| it.is_normal() && !self.blobs.is_empty());
        let mut groups: Vec<Range<u64>> = present.map(|file| file.row_ids.clone()).collect();
        let normal = bins::fill(self.normal, &Coverage::new(self.covered), limits)?;
        groups.extend(normal.iter().map(|bin| bin.row_ids.clone()));
        groups.sort_unstable_by_key(|ids| (ids.start, std::cmp::Reverse(ids.end)));
        groups.dedup_by(|later, earlier| later.end <= earlier.end);
        Ok((normal, blobs::fill(&self.blobs, &groups, store.options().blob.target_file_size)))
    }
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
