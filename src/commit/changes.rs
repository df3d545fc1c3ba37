//! What one snapshot adds and removes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::meta::{
    Address, Author, CommitKind, CommitMessage, DataFileMeta, FileKind, Increment, IndexFileMeta,
    IndexManifestEntry, ManifestEntry, Stamp,
};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Bucket;

#[derive(Clone, Default)]
pub(super) struct Changes {
    pub(super) kind: CommitKind,
    pub(super) files: Vec<ManifestEntry>,
    pub(super) changelog: Vec<ManifestEntry>,
    pub(super) indexes: Vec<IndexManifestEntry>,
    /// The snapshot in which its writer found each bucket, where the messages tell.
    pub(super) read_at: HashMap<Address, i64>,
    /// The snapshot whose state each bucket's changes were made for, where messages or names tell.
    pub(super) bases: HashMap<Address, i64>,
    /// Of the new files, each with its schema id if it has one.
    pub(super) stamps: HashSet<(Stamp, Option<i64>)>,
}

impl Changes {
    pub(super) fn new(kind: CommitKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// The new data and the compaction of some messages.
    pub(super) fn collect<'a>(
        store: &FileStore,
        messages: impl IntoIterator<Item = &'a CommitMessage>,
    ) -> Result<(Self, Self)> {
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
        let changes_vectors = |entry: &IndexManifestEntry| entry.file.holds_deletions();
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
        if increment.is_empty() {
            return;
        }
        let lower = |known: &mut HashMap<Address, i64>, id: i64| {
            known
                .entry(message.address())
                .and_modify(|earliest| *earliest = id.min(*earliest))
                .or_insert(id);
        };
        // A writer follows its bucket while a compaction runs, and hands that over only if it has
        // seen nothing else happen there. So it answers for a later snapshot than the names tell.
        let is_vouched_for =
            self.kind == CommitKind::Compact && message.check_from_snapshot.is_some();
        for (name, schema_id) in increment.written_names() {
            if let Some(stamp) = Stamp::of(name) {
                if !is_vouched_for {
                    lower(&mut self.bases, stamp.basis.id);
                }
                // Messages before version 14 have no room for it.
                if stamp.author.has_read_basis && message.check_from_snapshot.is_none() {
                    lower(&mut self.read_at, stamp.basis.id);
                }
                self.stamps.insert((stamp, schema_id));
            }
        }
        if let Some(id) = message.check_from_snapshot {
            lower(&mut self.read_at, id);
            lower(&mut self.bases, id);
        }
    }

    pub(super) fn authors(&self) -> impl Iterator<Item = Author> {
        self.stamps.iter().map(|(stamp, _)| stamp.author)
    }

    /// The files that are added or deleted in each bucket.
    pub(super) fn buckets(&self, kind: FileKind) -> Vec<Bucket> {
        Bucket::of_entries(self.of_kind(kind))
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
