//! Compaction inside a writer, as the writer sees it.

use std::sync::Arc;

use crate::error::Result;
use crate::meta::{Author, DataFileMeta, Increment, SnapshotMark};
use crate::version::Bucket;

pub(crate) trait CompactorFactory: Send + Sync {
    /// An overwrite finds every bucket empty.
    fn create(&self, bucket: &Bucket) -> Result<Box<dyn BucketCompactor>>;
}

/// Called on pool threads, for several buckets at once. Dropping it deletes the files that it has
/// made and not handed over.
pub(crate) trait BucketCompactor: Send {
    /// New level-0 files, oldest first. They stay the writer's to delete.
    fn add_files(&mut self, files: &[Arc<DataFileMeta>]) -> Result<()>;

    /// Starts again from the bucket as others have left it, and deletes what it has not handed over.
    fn reload(&mut self, bucket: &Bucket) -> Result<()>;

    /// What the names of its files are to say from here on.
    fn stamp(&mut self, basis: SnapshotMark, author: Author);

    /// Hands over what has been compacted since the last call.
    fn prepare_commit(&mut self, identifier: i64) -> Result<Increment>;

    /// Whether nothing would be lost by dropping it.
    fn is_idle(&self) -> bool;
}
