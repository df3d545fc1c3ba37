//! Compaction inside a writer, as the writer sees it.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::meta::{Author, DataFileMeta, Increment, SnapshotMark};
use crate::version::Bucket;

pub(crate) trait CompactorFactory: Send + Sync {
    /// An overwrite finds every bucket empty.
    fn create(&self, bucket: &Bucket) -> Result<Box<dyn BucketCompactor>>;
}

/// One bucket's part in a call that hands files over.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checkpoint {
    pub(crate) identifier: i64,
    /// Whether the writer has handed files over before, and so is likely to do so again.
    pub(crate) is_repeated: bool,
    pub(crate) has_new_files: bool,
    /// Whether something that was handed over before has not been seen committed.
    pub(crate) awaits_commits: bool,
}

/// Called on pool threads, for several buckets at once. Between calls it may have a job in the
/// background. Dropping it stops that, and deletes the files that it has made and not handed over.
pub(crate) trait BucketCompactor: Send {
    /// New level-0 files, oldest first. They stay the writer's to delete.
    fn add_files(&mut self, files: &[Arc<DataFileMeta>]) -> Result<()>;

    /// Starts again from the bucket as others have left it, and deletes what it has not handed over.
    fn reload(&mut self, bucket: &Bucket) -> Result<()>;

    /// What the names of its files are to say from here on.
    fn stamp(&mut self, basis: SnapshotMark, author: Author);

    /// Hands over what has been compacted since the last call, and may begin a job.
    fn prepare_commit(&mut self, checkpoint: Checkpoint) -> Result<Increment>;

    /// Returns once no job is holding memory. One that has not begun never will.
    fn await_job(&mut self);

    /// Whether a job has ended in an error that the caller should hear of.
    fn has_failed(&mut self) -> bool;

    /// The work is then due again.
    fn take_failure(&mut self) -> Option<Error>;

    /// Whether nothing would be lost by dropping it.
    fn is_idle(&self) -> bool;
}
