//! What a writer did to one bucket.

use std::collections::HashSet;
use std::sync::Arc;

use super::{DataFileMeta, IndexFileMeta};
use crate::types::BinaryRow;

/// A partition and a bucket number.
pub(crate) type Address = (BinaryRow, i32);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CommitMessage {
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    pub(crate) total_buckets: Option<i32>,
    /// Goes into the APPEND or OVERWRITE snapshot.
    pub(crate) data: Increment,
    /// Goes into the COMPACT snapshot.
    pub(crate) compact: Increment,
    /// The snapshot that the writer read, after which other commits may conflict.
    pub(crate) check_from_snapshot: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Increment {
    pub(crate) new_files: Vec<Arc<DataFileMeta>>,
    pub(crate) deleted_files: Vec<Arc<DataFileMeta>>,
    pub(crate) changelog_files: Vec<Arc<DataFileMeta>>,
    pub(crate) new_index_files: Vec<IndexFileMeta>,
    pub(crate) deleted_index_files: Vec<IndexFileMeta>,
}

impl CommitMessage {
    pub(crate) fn new(partition: BinaryRow, bucket: i32, total_buckets: Option<i32>) -> Self {
        let (data, compact) = Default::default();
        Self { partition, bucket, total_buckets, data, compact, check_from_snapshot: None }
    }

    pub(crate) fn address(&self) -> Address {
        (self.partition.clone(), self.bucket)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.data.is_empty() && self.compact.is_empty()
    }
}

impl Increment {
    /// The data and changelog files that were made for it. A file that only changes its level is
    /// listed as both deleted and new, and belongs to an earlier commit.
    pub(crate) fn written_files(&self) -> impl Iterator<Item = &Arc<DataFileMeta>> {
        let moved: HashSet<_> = self.deleted_files.iter().map(|file| &file.file_name).collect();
        self.new_files
            .iter()
            .filter(move |file| !moved.contains(&file.file_name))
            .chain(&self.changelog_files)
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The files that were made for it, index files too, with the schema id of those that have one.
    pub(crate) fn written_names(&self) -> impl Iterator<Item = (&str, Option<i64>)> {
        let indexes = self.new_index_files.iter().map(|file| (&*file.file_name, None));
        self.written_files().map(|file| (&*file.file_name, Some(file.schema_id))).chain(indexes)
    }
}
