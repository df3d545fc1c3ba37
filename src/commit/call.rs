//! Who commits, and what a user's identifiers say about earlier calls.

use super::changes::Changes;
use super::past::Past;
use super::stored_files::check_files_exist;
use crate::error::{Result, ResultExt};
use crate::meta::{CommitKind, FileKind, ManifestEntry, Snapshot};
use crate::store::FileStore;

/// The identifier of every commit that is not part of a stream.
pub(crate) const BATCH_IDENTIFIER: i64 = i64::MAX;

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) user: &'a str,
    pub(super) identifier: i64,
    /// An earlier call may have published the same.
    pub(super) is_retry: bool,
}

impl Call<'_> {
    pub(super) fn is_batch(&self) -> bool {
        self.identifier == BATCH_IDENTIFIER
    }

    /// Whether this or an earlier checkpoint of the same stream made the snapshot.
    pub(super) fn is_in_stream_of(&self, snapshot: &Snapshot) -> bool {
        !self.is_batch()
            && snapshot.commit_user == self.user
            && snapshot.commit_identifier <= self.identifier
    }

    /// For messages that do not say when they were prepared: after the stream's previous commit.
    pub(super) fn last_snapshot_before(&self, store: &FileStore) -> Result<i64> {
        if self.is_batch() || self.is_retry {
            return Ok(0);
        }
        for snapshot in store.snapshots().newest_first() {
            let snapshot = snapshot?;
            if self.is_in_stream_of(&snapshot) && snapshot.commit_identifier < self.identifier {
                return Ok(snapshot.id);
            }
        }
        Ok(0)
    }

    /// Whether a retry's changes, whose files no snapshot names, are in the table all the same,
    /// because a restarted stream has written a checkpoint again or because they have no files.
    pub(super) fn repeats(
        &self,
        store: &FileStore,
        past: &mut Past,
        data: &Changes,
    ) -> Result<bool> {
        let has_files = !data.is_empty();
        if !self.is_retry || self.is_batch() && (has_files || data.kind != CommitKind::Overwrite) {
            return Ok(false);
        }
        // What the name's owners commit after the writer began may be the work of another job.
        let known_up_to = data
            .bases
            .values()
            .copied()
            .max()
            .filter(|_| !data.stamps.is_empty())
            .unwrap_or(i64::MAX);
        let is_proven_new =
            data.bases.values().copied().min().is_some_and(|since| past.covers(since));
        for snapshot in store.snapshots().newest_first() {
            let snapshot = snapshot?;
            let theirs = snapshot.commit_identifier;
            if snapshot.commit_user != self.user || (theirs == BATCH_IDENTIFIER) != self.is_batch()
            {
                continue;
            } else if self.is_batch() {
                if snapshot.commit_kind == CommitKind::Overwrite
                    && snapshot.delta_record_count <= Some(0)
                {
                    return Ok(true);
                }
            } else if snapshot.id <= known_up_to {
                return Ok(theirs >= self.identifier);
            } else if theirs >= self.identifier && !is_proven_new && !files_exist(store, data)?
                || theirs == self.identifier && has_same_rows(past, snapshot.id, data)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn files_exist(store: &FileStore, data: &Changes) -> Result<bool> {
    Ok(check_files_exist(store, &[data]).optional()?.is_some())
}

/// As far as metadata tells, as when two attempts at one checkpoint overlap.
fn has_same_rows(past: &Past, id: i64, data: &Changes) -> bool {
    let Some(commit) = past.after(id - 1).next().filter(|commit| commit.snapshot.id == id) else {
        return false;
    };
    let is_alike = |a: &ManifestEntry, b: &ManifestEntry| {
        (a.file.row_count, &a.file.value_stats) == (b.file.row_count, &b.file.value_stats)
    };
    let [ours, theirs] = [&data.files, &commit.files].map(|files| {
        let mut added: Vec<_> = files.iter().filter(|entry| entry.kind == FileKind::Add).collect();
        added.sort_by_key(|entry| (&entry.partition, entry.bucket));
        added
    });
    commit.snapshot.commit_kind == data.kind
        && ours.len() == theirs.len()
        && ours.into_iter().zip(theirs).all(|(a, b)| is_alike(a, b))
}
