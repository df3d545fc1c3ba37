//! Keeps a snapshot's manifests few, and drops the entries that cancel out.

use std::collections::{HashMap, HashSet};

use super::manifest_order::sorted;
use crate::error::{ErrorCode, Result};
use crate::meta::{FileKind, ManifestEntry, ManifestFileMeta, NewerFields};
use crate::options::BucketMode;
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// Each write ends in a short manifest, so it should make several.
const MANIFESTS_PER_WRITE: u64 = 8;

pub(super) fn merge(
    store: &FileStore,
    manifests: Vec<ManifestFileMeta>,
) -> Result<Vec<ManifestFileMeta>> {
    let options = &store.options().commit.manifests;
    let target = store.options().metadata.manifest_target_size;
    let unsettled = manifests.iter().filter(|manifest| is_unsettled(manifest, target));
    let unsettled_bytes = unsettled.map(|manifest| manifest.file_size).fold(0, u64::saturating_add);
    if unsettled_bytes >= options.full_merge_bytes && manifests.len() > 1 {
        return merge_all(store, &manifests, target);
    }
    let (mut merged, mut group, mut group_bytes) = (Vec::new(), Vec::new(), 0);
    for manifest in manifests {
        group_bytes = manifest.file_size.saturating_add(group_bytes);
        group.push(manifest);
        if group_bytes >= target {
            merged.extend(merge_neighbours(store, std::mem::take(&mut group))?);
            group_bytes = 0;
        }
    }
    let is_long = group.len() >= options.min_count;
    merged.extend(if is_long { merge_neighbours(store, group)? } else { group });
    Ok(merged)
}

fn is_unsettled(manifest: &ManifestFileMeta, target: u64) -> bool {
    manifest.deleted_files > 0 || manifest.file_size < target
}

/// Keeps each DELETE whose ADD lies in an earlier manifest.
fn merge_neighbours(
    store: &FileStore,
    group: Vec<ManifestFileMeta>,
) -> Result<Vec<ManifestFileMeta>> {
    if group.len() < 2 {
        return Ok(group);
    }
    let opened = store.env().map_io(&group, |manifest| store.manifests().open(manifest))?;
    let mut newer = NewerFields::default();
    let entries = opened.iter().map(|manifest| store.manifests().take_over(manifest, &mut newer));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let (mut kept, mut added_at) = (Vec::new(), HashMap::new());
    for entry in entries.iter().flatten() {
        match (entry.kind, added_at.remove(&entry.identity())) {
            (FileKind::Add, earlier) => {
                added_at.insert(entry.identity(), earlier.unwrap_or(kept.len()));
                kept.extend(earlier.is_none().then_some(Some(entry)));
            }
            (FileKind::Delete, Some(position)) => kept[position] = None,
            (FileKind::Delete, None) => kept.push(Some(entry)),
        }
    }
    Ok(write(store, kept.into_iter().flatten().collect(), &newer)?.unwrap_or(group))
}

/// Leaves no DELETE, while holding only the DELETEs and a few manifests' entries.
fn merge_all(
    store: &FileStore,
    manifests: &[ManifestFileMeta],
    target: u64,
) -> Result<Vec<ManifestFileMeta>> {
    let read_deletes = |manifest| {
        let mut entries = store.manifests().read(manifest)?;
        entries.retain(|entry| entry.kind == FileKind::Delete);
        Ok(entries)
    };
    let deleting = manifests.iter().filter(|manifest| manifest.deleted_files > 0);
    let deletes = store.env().map_io(deleting, read_deletes)?;
    let deleted: HashSet<_> = deletes.iter().flatten().map(ManifestEntry::identity).collect();

    let (mut merged, mut pending, mut pending_bytes) = (Vec::new(), Vec::new(), 0);
    let mut newer = NewerFields::default();
    let give_up = |merged: &[ManifestFileMeta]| {
        let written = merged.iter().filter(|manifest| !manifests.contains(manifest));
        written.for_each(|manifest| store.manifests().remove_quietly(&manifest.file_name));
        Ok(manifests.to_vec())
    };
    for manifest in manifests {
        // Postponed rows are placed in the order of their entries, so none may overtake another.
        let is_settled = !is_unsettled(manifest, target)
            && (pending.is_empty() || store.bucket_mode() != BucketMode::Postpone);
        if is_settled && deleted.is_empty() {
            merged.push(manifest.clone());
            continue;
        }
        let opened = store.manifests().open(manifest)?;
        let mut entries = store.manifests().take_over(&opened, &mut newer)?;
        entries.retain(|entry| entry.kind == FileKind::Add && !deleted.contains(&entry.identity()));
        if is_settled && entries.len() as u64 == manifest.added_files {
            merged.push(manifest.clone());
            continue;
        }
        let all_entries = (manifest.added_files + manifest.deleted_files).max(1);
        pending_bytes += manifest.file_size / all_entries * entries.len() as u64;
        pending.extend(entries);
        if pending_bytes >= target.saturating_mul(MANIFESTS_PER_WRITE) {
            let Some(written) = write(store, pending.iter().collect(), &newer)? else {
                return give_up(&merged);
            };
            merged.extend(written);
            (pending, pending_bytes, newer) = (Vec::new(), 0, NewerFields::default());
        }
    }
    match write(store, pending.iter().collect(), &newer)? {
        Some(written) => Ok([merged, written].concat()),
        None => give_up(&merged),
    }
}

/// `None` if the fields of a newer writer do not allow it.
fn write(
    store: &FileStore,
    entries: Vec<&ManifestEntry>,
    newer: &NewerFields,
) -> Result<Option<Vec<ManifestFileMeta>>> {
    match store.manifests().rewrite(sorted(store, entries)?, newer) {
        Err(error) if error.code() == ErrorCode::Unsupported => {
            let note = format_args!("left manifests unmerged: {error}");
            store.env().log(LogLevel::Warn, "commit", note);
            Ok(None)
        }
        written => written.map(Some),
    }
}
