//! Which field groups of a partition are compacted together.

use std::collections::BTreeSet;
use std::ops::Range;

use super::blobs::Coverage;
use crate::error::{Error, Result};
use crate::meta::DataFileMeta;
use crate::store::FileStore;

pub(super) struct Limits {
    target_size: u64,
    open_file_cost: u64,
    fewest_files: usize,
}

impl Limits {
    pub(super) fn new(store: &FileStore, full: bool) -> Result<Self> {
        let options = store.options();
        let positive = |key, number: u64| match number {
            0 => Err(options.raw.refuse(key, "a positive value")),
            _ => Ok(number),
        };
        let fewest = u64::try_from(options.evolution.fewest_files_per_task).unwrap_or(0);
        let fewest = positive("compaction.min.file-num", fewest)? as usize;
        Ok(Self {
            target_size: positive("target-file-size", options.write.files.target_size(false))?,
            open_file_cost: positive("source.split.open-file-cost", options.scan.open_file_cost)?,
            fewest_files: if full { 2 } else { fewest },
        })
    }
}

/// All that planning needs of a normal or vector file.
pub(super) struct FileSketch {
    pub(super) row_ids: Range<u64>,
    size: u64,
    /// Set for a vector file: the commit that last wrote it.
    vectors_from: Option<i64>,
}

impl FileSketch {
    pub(super) fn of(file: &DataFileMeta) -> Result<Self> {
        let vectors_from = file.is_vector_store().then_some(file.max_sequence_number);
        Ok(Self { row_ids: file.row_ids()?, size: file.file_size, vectors_from })
    }

    pub(super) fn is_normal(&self) -> bool {
        self.vectors_from.is_none()
    }
}

#[derive(Default)]
pub(super) struct Bin {
    pub(super) row_ids: Range<u64>,
    pub(super) files: usize,
    /// Vector files that were written together count as one, and the first of a group as none.
    versions: usize,
    weight: u64,
}

/// The bins that are worth a task, in the order of their row ids.
pub(super) fn fill(files: Vec<FileSketch>, blobs: &Coverage, limits: &Limits) -> Result<Vec<Bin>> {
    let (mut files, mut vectors): (Vec<_>, Vec<_>) =
        files.into_iter().partition(FileSketch::is_normal);
    files.sort_unstable_by_key(|file| (file.row_ids.start, file.row_ids.end));
    vectors.sort_unstable_by_key(|file| file.row_ids.start);
    let (mut bins, mut open, mut previous) = (Vec::new(), Bin::default(), 0..0);
    let mut close = |open: &mut Bin| {
        bins.extend(Some(std::mem::take(open)).filter(|bin| bin.versions >= limits.fewest_files));
    };
    for group in files.chunk_by(|a, b| a.row_ids == b.row_ids) {
        let ids = &group[0].row_ids;
        if ids.start < previous.end {
            return Err(Error::corrupt(format_args!(
                "files have row ids {previous:?} and {ids:?}, which overlap without being equal"
            )));
        }
        let place = |row_id| vectors.partition_point(|file| file.row_ids.start < row_id);
        let vectors = &vectors[place(ids.start)..place(ids.end)];
        let writes = BTreeSet::from_iter(vectors.iter().map(|file| file.vectors_from));
        let weights = group.iter().chain(vectors).map(|file| file.size.max(limits.open_file_cost));
        let weight = weights.fold(0, u64::saturating_add);
        if ids.start > previous.end
            || !blobs.is_even(previous.start..ids.end)
            || weight > limits.target_size
        {
            close(&mut open);
        }
        let start = if open.files == 0 { ids.start } else { open.row_ids.start };
        open.row_ids = start..ids.end;
        open.files += group.len() + vectors.len();
        open.versions += group.len() + writes.len().saturating_sub(1);
        open.weight = open.weight.saturating_add(weight);
        if open.weight > limits.target_size {
            close(&mut open);
        }
        previous = ids.clone();
    }
    close(&mut open);
    Ok(bins)
}
