//! What others have committed since an edit read the table, and the conflicts that this can mean.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::marker::written_names;
use crate::error::{Error, ErrorCode, Result};
use crate::meta::{CommitMessage, ManifestEntry, Snapshot, SnapshotMark};
use crate::store::{Change, FileStore};
use crate::version::{EntryFilter, PastCommit, Version};

/// What has happened to the table since a statement's snapshot.
pub(super) struct Since<'a> {
    pub(super) store: &'a Arc<FileStore>,
    pub(super) read: SnapshotMark,
    pub(super) latest: &'a Version,
    /// As far as the statement's partitions go, unless keys move between those.
    pub(super) commits: Vec<&'a PastCommit>,
}

impl Since<'_> {
    /// The table, pinned to the snapshot that was read.
    pub(super) fn as_read(&self) -> Result<Arc<FileStore>> {
        let snapshot = match self.read.id {
            id if id == self.latest.id() => self.latest.snapshot().cloned(),
            0 => None,
            id => Some(self.store.snapshots().try_get(id)?.ok_or_else(|| is_gone(id))?),
        };
        Ok(self.store.with(Change::Pin(snapshot.map(Arc::new))))
    }

    /// The rest would be applied to a table that has a part of the statement.
    pub(super) fn check_none_committed(&self, messages: &[CommitMessage]) -> Result<()> {
        let own: HashSet<&str> =
            messages.iter().flat_map(|message| written_names(&message.data)).collect();
        for PastCommit { snapshot, files, new_indexes } in &self.commits {
            let indexes = new_indexes.iter().map(|entry| &entry.file.file_name);
            if files
                .iter()
                .map(|entry| &entry.file.file_name)
                .chain(indexes)
                .any(|name| own.contains(&**name))
            {
                return Err(Error::invalid_state(format_args!(
                    "snapshot {} has some of the edit's messages, but not all",
                    snapshot.id
                )));
            }
        }
        Ok(())
    }

    pub(super) fn check_bucket_totals(&self, messages: &[CommitMessage]) -> Result<()> {
        let totals = messages.iter().filter_map(|it| Some((&it.partition, it.total_buckets?)));
        let totals: HashMap<_, _> = totals.filter(|(_, total)| *total > 0).collect();
        for commit in &self.commits {
            let is_rescaled = |entry: &ManifestEntry| {
                entry.total_buckets > 0
                    && totals.get(&entry.partition).is_some_and(|ours| *ours != entry.total_buckets)
            };
            if commit.files.iter().any(is_rescaled) {
                return Err(rival(commit, "changed the number of buckets"));
            }
        }
        Ok(())
    }

    /// The files that would tell what has become of the rows may have expired.
    pub(super) fn explain(&self, error: Error) -> Error {
        let has_moved_on = || {
            self.store
                .snapshots()
                .try_get(self.read.id)
                .is_ok_and(|stored| SnapshotMark::of(stored.as_ref()) != self.read)
        };
        match error.code() {
            ErrorCode::SnapshotExpired => is_gone(self.read.id),
            ErrorCode::NotFound if has_moved_on() => is_gone(self.read.id),
            _ => error,
        }
    }
}

pub(super) fn partitions_of(messages: &[CommitMessage]) -> EntryFilter {
    EntryFilter::of_partitions(messages.iter().map(|message| message.partition.clone()))
}

pub(in crate::edit) fn is_gone(snapshot_id: i64) -> Error {
    Error::conflict(format_args!(
        "snapshot {snapshot_id}, which the edit read, has expired or was rolled back"
    ))
}

pub(super) fn rival(commit: &PastCommit, deed: &str) -> Error {
    let Snapshot { id, commit_user, .. } = &commit.snapshot;
    Error::conflict(format_args!("snapshot {id} of user '{commit_user}' {deed}"))
}

pub(super) fn overlapping_edits(what: &str) -> Error {
    Error::invalid_argument(format_args!(
        "two edits or writers of one commit change the same {what}; give each whole splits, or \
         share one edit among the threads"
    ))
}
