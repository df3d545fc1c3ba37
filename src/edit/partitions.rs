//! Removing whole partitions without reading their rows.

use crate::error::Result;
use crate::meta::CommitMessage;
use crate::version::{EntryFilter, Version};

/// For each bucket, the removal of all its files.
pub(super) fn partition_removals(
    version: &Version,
    partitions: &EntryFilter,
) -> Result<Vec<CommitMessage>> {
    let mut messages = Vec::new();
    for bucket in version.buckets(partitions) {
        let bucket = bucket?;
        let mut message = CommitMessage::new(bucket.partition, bucket.number, Some(bucket.total));
        message.check_from_snapshot = Some(version.id());
        message.data.deleted_files = bucket.files;
        message.data.deleted_index_files = bucket.indexes;
        messages.push(message);
    }
    Ok(messages)
}
