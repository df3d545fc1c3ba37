//! Compaction inside a writer, as the writer sees it.

use std::sync::Arc;

use crate::error::Result;
use crate::meta::{DataFileMeta, Increment, IndexFileMeta};
use crate::types::BinaryRow;

/// A bucket as the writer found it. An overwrite finds every bucket empty.
pub(crate) struct RestoredBucket {
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    pub(crate) files: Vec<Arc<DataFileMeta>>,
    pub(crate) deletion_vector_files: Vec<IndexFileMeta>,
}

pub(crate) trait CompactorFactory: Send + Sync {
    fn create(&self, bucket: &RestoredBucket) -> Result<Box<dyn BucketCompactor>>;
}

/// Called on pool threads, for several buckets at once. Dropping it deletes the files that it has
/// made and not handed over.
pub(crate) trait BucketCompactor: Send {
    /// New level-0 files, oldest first. They stay the writer's to delete.
    fn add_files(&mut self, files: &[Arc<DataFileMeta>]) -> Result<()>;

    /// Hands over what has been compacted since the last call.
    fn prepare_commit(&mut self, identifier: i64) -> Result<Increment>;

    /// Whether nothing would be lost by dropping it.
    fn is_idle(&self) -> bool;
}
