//! What one snapshot adds and removes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::meta::{
    Address, CommitKind, CommitMessage, DataFileMeta, FileKind, Increment, IndexFileMeta,
    IndexManifestEntry, ManifestEntry,
};
use crate::store::FileStore;
use crate::types::BinaryRow;

#[derive(Clone, Default)]
pub(super) struct Changes {
    pub(super) kind: CommitKind,
    pub(super) files: Vec<ManifestEntry>,
    pub(super) changelog: Vec<ManifestEntry>,
    pub(super) indexes: Vec<IndexManifestEntry>,
    /// The snapshot in which its writer found each bucket, where the messages tell.
    pub(super) read_at: HashMap<Address, i64>,
}

impl Changes {
    pub(super) fn new(kind: CommitKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// The new data and the compaction of some messages.
    pub(super) fn collect(store: &FileStore, messages: &[CommitMessage]) -> Result<(Self, Self)> {
        let (mut data, mut compaction) =
            (Self::new(CommitKind::Append), Self::new(CommitKind::Compact));
        for message in messages {
            let (found, expected) =
                (message.partition.view().len(), store.partition_fields().len());
            if found != expected {
                return Err(Error::invalid_argument(format_args!(
                    "a commit message has {found} partition values, but the table has {expected}"
                )));
            }
            let total_buckets = message.total_buckets.unwrap_or(store.options().layout.bucket);
            data.add(message, total_buckets, &message.data);
            compaction.add(message, total_buckets, &message.compact);
        }
        let changes_vectors =
            |entry: &IndexManifestEntry| entry.file.index_type == IndexFileMeta::DELETION_VECTORS;
        if data.of_kind(FileKind::Delete).next().is_some()
            || data.indexes.iter().any(changes_vectors)
        {
            data.kind = CommitKind::Overwrite;
        }
        Ok((data, compaction))
    }

    pub(super) fn add(
        &mut self,
        message: &CommitMessage,
        total_buckets: i32,
        increment: &Increment,
    ) {
        let (partition, bucket) = (&message.partition, message.bucket);
        let entry = |kind, file: &Arc<DataFileMeta>| {
            let (partition, file) = (partition.clone(), file.clone());
            ManifestEntry { kind, partition, bucket, total_buckets, file }
        };
        let index = |kind, file: &IndexFileMeta| IndexManifestEntry {
            kind,
            partition: partition.clone(),
            bucket,
            file: file.clone(),
        };
        let (add, delete) = (FileKind::Add, FileKind::Delete);
        self.files.extend(increment.deleted_files.iter().map(|file| entry(delete, file)));
        self.files.extend(increment.new_files.iter().map(|file| entry(add, file)));
        self.changelog.extend(increment.changelog_files.iter().map(|file| entry(add, file)));
        self.indexes.extend(increment.deleted_index_files.iter().map(|file| index(delete, file)));
        self.indexes.extend(increment.new_index_files.iter().map(|file| index(add, file)));
        if let Some(snapshot) = message.check_from_snapshot.filter(|_| !increment.is_empty()) {
            let earliest = self.read_at.entry((partition.clone(), bucket)).or_insert(snapshot);
            *earliest = snapshot.min(*earliest);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.changelog.is_empty() && self.indexes.is_empty()
    }

    pub(super) fn of_kind(&self, kind: FileKind) -> impl Iterator<Item = &ManifestEntry> {
        self.files.iter().filter(move |entry| entry.kind == kind)
    }

    pub(super) fn partitions(&self) -> HashSet<BinaryRow> {
        let of_indexes = self.indexes.iter().map(|entry| &entry.partition);
        self.files.iter().map(|entry| &entry.partition).chain(of_indexes).cloned().collect()
    }

    pub(super) fn net_rows(&self) -> i64 {
        count_rows(self.of_kind(FileKind::Add)) - count_rows(self.of_kind(FileKind::Delete))
    }
}

pub(super) fn count_rows<'a>(entries: impl IntoIterator<Item = &'a ManifestEntry>) -> i64 {
    entries.into_iter().fold(0, |rows, entry| rows.saturating_add_unsigned(entry.file.row_count))
}

/// The CONFLICT error for a bucket.
pub(super) fn conflict(
    store: &FileStore,
    partition: &BinaryRow,
    bucket: i32,
    reason: impl std::fmt::Display,
) -> Error {
    let place = store.paths().relative_bucket_path(partition, bucket);
    Error::conflict(reason).context(place.unwrap_or_else(|_| format!("bucket {bucket}")))
}

/// A file that exists only through a delta, and so shows whether a table has taken it in.
pub(super) fn witness(delta: &[ManifestEntry]) -> Option<&ManifestEntry> {
    let deleted = delta.iter().filter(|entry| entry.kind == FileKind::Delete);
    let deleted: HashSet<&str> = deleted.map(|entry| &*entry.file.file_name).collect();
    delta.iter().find(|entry| !deleted.contains(&*entry.file.file_name))
}
