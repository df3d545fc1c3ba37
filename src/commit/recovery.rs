//! Finding out how far a commit with an unknown outcome got.

use super::changes::{Changes, witness};
use super::{BATCH_IDENTIFIER, stored_paths};
use crate::error::{Error, Result};
use crate::meta::{CommitKind, FileKind, ManifestEntry, ManifestFileMeta, Snapshot};
use crate::store::FileStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Nothing,
    /// The new rows are published, but not the compaction.
    Data,
    Everything,
}

/// A stream's identifiers rise, so they decide. All batch commits share one, so their files do.
pub(super) fn progress(
    store: &FileStore,
    user: &str,
    identifier: i64,
    data: &Changes,
    compaction: &Changes,
) -> Result<Progress> {
    let is_batch = identifier == BATCH_IDENTIFIER;
    let (mut progress, mut oldest) = (Progress::Nothing, None);
    for snapshot in store.snapshots().newest_first() {
        let snapshot = &*oldest.insert(snapshot?);
        let theirs = snapshot.commit_identifier;
        if snapshot.commit_user != user || (theirs == BATCH_IDENTIFIER) != is_batch {
            continue;
        }
        if is_batch {
            if !compaction.is_empty() && was_made_from(store, snapshot, compaction)? {
                return Ok(Progress::Everything);
            }
            let has_data = !data.is_empty() || data.kind == CommitKind::Overwrite;
            if has_data && was_made_from(store, snapshot, data)? {
                return Ok(Progress::Data);
            }
        } else if theirs < identifier {
            return Ok(progress);
        } else if theirs > identifier || snapshot.commit_kind == CommitKind::Compact {
            return Ok(Progress::Everything);
        } else {
            progress = Progress::Data;
        }
    }
    match oldest {
        Some(oldest) if progress == Progress::Nothing && oldest.id > Snapshot::FIRST_ID => {
            progress_before(store, oldest, data, compaction)
        }
        _ => Ok(progress),
    }
}

/// Files from an expired snapshot are in the oldest one that remains, in a tag, or deleted.
fn progress_before(
    store: &FileStore,
    oldest: Snapshot,
    data: &Changes,
    compaction: &Changes,
) -> Result<Progress> {
    let tagged = store.tags().all()?.into_iter().map(|(_, tag)| tag.snapshot);
    for snapshot in std::iter::once(oldest).chain(tagged) {
        let manifests = store.manifests().data_manifests(&snapshot)?;
        for (changes, progress) in [(compaction, Progress::Everything), (data, Progress::Data)] {
            if let Some(file) = witness(&changes.files)
                && lists_entry(store, &manifests, file)?
            {
                return Ok(progress);
            }
        }
    }
    Ok(Progress::Nothing)
}

pub(super) fn was_made_from(
    store: &FileStore,
    snapshot: &Snapshot,
    changes: &Changes,
) -> Result<bool> {
    if snapshot.commit_kind != changes.kind {
        return Ok(false);
    }
    let manifests = store.manifests();
    if let Some(file) = witness(&changes.files) {
        return lists_entry(store, &manifests.delta_manifests(snapshot)?, file);
    }
    if !changes.files.is_empty() {
        let delta = manifests.delta_manifests(snapshot)?;
        let delta = delta.iter().map(|file| manifests.read(file)).collect::<Result<Vec<_>>>()?;
        let is_same =
            |a: &ManifestEntry, b: &ManifestEntry| a.kind == b.kind && a.identity() == b.identity();
        return Ok(delta.iter().flatten().any(|entry| is_same(entry, &changes.files[0])));
    }
    if let Some(file) = changes.changelog.first() {
        return lists_entry(store, &manifests.changelog_manifests(snapshot)?, file);
    }
    let stored = manifests.index_entries(snapshot)?;
    Ok(changes.indexes.iter().all(|change| {
        let is_stored = stored.iter().any(|entry| entry.file.file_name == change.file.file_name);
        is_stored == (change.kind == FileKind::Add)
    }))
}

/// Whether the manifests add or delete this file, at any level.
pub(super) fn lists_entry(
    store: &FileStore,
    manifests: &[ManifestFileMeta],
    wanted: &ManifestEntry,
) -> Result<bool> {
    let search = |manifest| {
        let mut found = false;
        store.manifests().open(manifest)?.for_each(|entry| {
            found |=
                entry.bucket == wanted.bucket && entry.file()?.file_name == wanted.file.file_name;
            Ok(())
        })?;
        Ok(found)
    };
    Ok(store.env().map_io(manifests, search)?.contains(&true))
}

/// Old messages may name files that were cleaned up since.
pub(super) fn check_files_exist<'a>(
    store: &FileStore,
    halves: impl IntoIterator<Item = &'a Changes>,
) -> Result<()> {
    let mut paths = Vec::new();
    for changes in halves {
        for entry in changes.of_kind(FileKind::Add).chain(&changes.changelog) {
            paths.extend(stored_paths(store, entry)?);
        }
        for entry in changes.indexes.iter().filter(|entry| entry.kind == FileKind::Add) {
            paths.push(store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?);
        }
    }
    let check = |path: String| match store.io().exists(&path)? {
        true => Ok(()),
        false => Err(Error::not_found(format_args!(
            "{} is gone: the messages were aborted, cleaned up as orphans, or committed before \
             the oldest retained snapshot",
            crate::io::path::printable(&path)
        ))),
    };
    store.env().map_io(paths, check).map(drop)
}
