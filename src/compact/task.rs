//! A piece of a compaction job, which any process that has the table can run.

use serde::{Deserialize, Serialize};

use super::File;
use super::adoption::Original;
use super::bucket::total_bytes;
use super::index_work::IndexWork;
use crate::meta::{CommitMessage, IndexFileMeta, POSTPONE_BUCKET};
use crate::options::SortStrategy;
use crate::store::FileStore;
use crate::version::Bucket;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CompactTask {
    pub(crate) work: Work,
    /// For each bucket that it reads: the snapshot that was planned on, and as `data` the files to
    /// work on. For postponed rows, `total_buckets` is the number of buckets that they go to.
    pub(crate) inputs: Vec<CommitMessage>,
    /// Tells the table and branch, so that a task is not run on another.
    pub(crate) table: String,
}

/// What a task does. Its JSON is part of the task's bytes, so no name here may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Work {
    /// Of one bucket.
    Compact { full: bool },
    /// Of one bucket. The columns are given by their ids.
    Cluster { columns: Vec<i32>, strategy: SortStrategy, level: i32 },
    /// Of one bucket. Its files all have deleted rows, unless the table has a primary key.
    Materialize,
    /// Of all buckets of one partition.
    Rescale { buckets: i32 },
    /// Of no bucket.
    Manifests { user: String, bytes: u64 },
    /// Of no bucket.
    Adopt { files: Vec<Original> },
    /// Of one bucket, whose input lists no data file.
    Index(IndexWork),
}

impl CompactTask {
    pub(super) fn new(store: &FileStore, work: Work, inputs: Vec<CommitMessage>) -> Self {
        Self { work, inputs, table: store.paths().branch_root().to_owned() }
    }

    /// The size of the files that it works on, for scheduling.
    pub(crate) fn input_bytes(&self) -> u64 {
        match &self.work {
            Work::Manifests { bytes, .. } => *bytes,
            Work::Index(work) => work.bytes,
            Work::Adopt { files } => {
                files.iter().map(|file| file.size).fold(0, u64::saturating_add)
            }
            _ => total_bytes(self.inputs.iter().flat_map(|input| &input.data.new_files)),
        }
    }

    /// The input whose postponed rows it moves into buckets.
    pub(super) fn postponed_input(&self) -> Option<&CommitMessage> {
        self.inputs.first().filter(|input| input.bucket == POSTPONE_BUCKET)
    }
}

pub(super) fn input_of(
    bucket: &Bucket,
    files: Vec<File>,
    index_files: Vec<IndexFileMeta>,
) -> CommitMessage {
    let mut input = CommitMessage::new(bucket.partition.clone(), bucket.number, Some(bucket.total));
    (input.data.new_files, input.data.new_index_files) = (files, index_files);
    input
}
