//! Keeps a snapshot's manifests few, and drops the entries that cancel out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::manifest_order::sorted;
use crate::error::{ErrorCode, Result};
use crate::meta::{FileKind, Manifest, ManifestEntry, ManifestFileMeta, NewerFields};
use crate::options::BucketMode;
use crate::runtime::{LogLevel, Reservation};
use crate::store::FileStore;

/// Each write ends in a short manifest, so it should make several.
const MANIFESTS_PER_WRITE: u64 = 8;
/// A decoded entry and its place in a table, beside its encoded bytes.
const BYTES_PER_ENTRY: u64 = 700;

/// The size of the latest snapshot's manifests that [`merge_manifests`] would join, if any.
pub(crate) fn unmerged_manifest_bytes(store: &FileStore) -> Result<Option<u64>> {
    let Some(latest) = store.snapshots().latest()? else { return Ok(None) };
    let mut manifests = store.manifests().data_manifests(&latest)?;
    manifests.retain(|it| is_unsettled(it, store.options().metadata.manifest_target_size));
    let is_due = manifests.len() > 1 || manifests.iter().any(|it| it.deleted_files > 0);
    Ok(is_due.then(|| manifests.iter().map(|it| it.file_size).fold(0, u64::saturating_add)))
}

pub(super) fn merge(
    store: &FileStore,
    manifests: Vec<ManifestFileMeta>,
) -> Result<Vec<ManifestFileMeta>> {
    let options = &store.options().commit.manifests;
    let target = store.options().metadata.manifest_target_size;
    let unsettled = manifests.iter().filter(|manifest| is_unsettled(manifest, target));
    let unsettled_bytes = unsettled.map(|manifest| manifest.file_size).fold(0, u64::saturating_add);
    if unsettled_bytes >= options.full_merge_bytes && manifests.len() > 1 {
        let mut merged = Vec::new();
        let outcome = merge_all(store, &manifests, target, &mut merged);
        if let Ok(true) = outcome {
            return Ok(merged);
        }
        let written = merged.iter().filter(|manifest| !manifests.contains(manifest));
        written.for_each(|manifest| store.manifests().remove_quietly(&manifest.file_name));
        match outcome {
            Err(error) if error.code() == ErrorCode::MemoryLimit => {}
            outcome => return outcome.map(|_| manifests),
        }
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

fn decoded_bytes(entries: u64) -> usize {
    entries.saturating_mul(BYTES_PER_ENTRY) as usize
}

fn entry_count(manifest: &ManifestFileMeta) -> u64 {
    manifest.added_files + manifest.deleted_files
}

/// Merging can wait, so it leaves room for work that cannot.
fn charge(memory: &mut Reservation, bytes: usize) -> Result<()> {
    memory.resize_or_yield(memory.bytes().saturating_add(bytes))
}

/// With the charge for its encoded entries.
fn open(store: &FileStore, manifest: &ManifestFileMeta) -> Result<(Arc<Manifest>, Reservation)> {
    let mut memory = store.env().reserve(0)?;
    if store.env().is_memory_limited() {
        // Only decoding tells how wide the entries are.
        store
            .manifests()
            .for_each_part(manifest, |part| charge(&mut memory, part.memory_size()))?;
    }
    let opened = store.manifests().open(manifest)?;
    memory.resize(opened.memory_size())?;
    Ok((opened, memory))
}

/// Into one, or into several if they do not fit in memory together.
fn merge_neighbours(
    store: &FileStore,
    mut group: Vec<ManifestFileMeta>,
) -> Result<Vec<ManifestFileMeta>> {
    if group.len() < 2 {
        return Ok(group);
    }
    match merge_group(store, &group) {
        Err(error) if error.code() == ErrorCode::MemoryLimit => {
            let later = group.split_off(group.len() / 2);
            Ok([merge_neighbours(store, group)?, merge_neighbours(store, later)?].concat())
        }
        merged => Ok(merged?.unwrap_or(group)),
    }
}

/// Keeps each DELETE whose ADD lies in an earlier manifest.
fn merge_group(
    store: &FileStore,
    group: &[ManifestFileMeta],
) -> Result<Option<Vec<ManifestFileMeta>>> {
    let mut memory = store.env().reserve(0)?;
    group
        .iter()
        .try_for_each(|manifest| charge(&mut memory, decoded_bytes(entry_count(manifest))))?;
    let opened = store.env().map_io(group, |manifest| open(store, manifest))?;
    let mut newer = NewerFields::default();
    let entries =
        opened.iter().map(|(manifest, _)| store.manifests().take_over(manifest, &mut newer));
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
    write(store, kept.into_iter().flatten().collect(), &newer)
}

/// Leaves no DELETE, while holding only the DELETEs and a few manifests' entries. Returns
/// whether it could.
fn merge_all(
    store: &FileStore,
    manifests: &[ManifestFileMeta],
    target: u64,
    merged: &mut Vec<ManifestFileMeta>,
) -> Result<bool> {
    let (env, mut of_deletes) = (store.env(), store.env().reserve(0)?);
    manifests
        .iter()
        .try_for_each(|manifest| charge(&mut of_deletes, decoded_bytes(manifest.deleted_files)))?;
    // It is better to give up now than midway.
    charge(
        &mut env.reserve(0)?,
        decoded_bytes(manifests.iter().map(entry_count).fold(0, u64::max)),
    )?;
    let read_deletes = |manifest| {
        let (mut entries, mut memory) = (Vec::new(), env.reserve(0)?);
        store.manifests().for_each_part(manifest, |part| {
            let deletes = part.only(|entry| Ok(entry.kind == FileKind::Delete))?;
            charge(&mut memory, deletes.memory_size())?;
            entries.extend(deletes.entries()?);
            Ok(())
        })?;
        Ok((entries, memory))
    };
    let deleting = manifests.iter().filter(|manifest| manifest.deleted_files > 0);
    let deletes = env.map_io(deleting, read_deletes)?;
    let deleted: HashSet<_> =
        deletes.iter().flat_map(|(entries, _)| entries).map(ManifestEntry::identity).collect();

    let (mut pending, mut pending_bytes, mut charges) = (Vec::new(), 0, Vec::new());
    let mut newer = NewerFields::default();

    for manifest in manifests {
        // Postponed rows are placed in the order of their entries, so none may overtake another.
        let is_settled = !is_unsettled(manifest, target)
            && (pending.is_empty() || store.bucket_mode() != BucketMode::Postpone);
        if is_settled && deleted.is_empty() {
            merged.push(manifest.clone());
            continue;
        }
        let (opened, mut memory) = open(store, manifest)?;
        charge(&mut memory, decoded_bytes(entry_count(manifest)))?;
        let mut entries = store.manifests().take_over(&opened, &mut newer)?;
        entries.retain(|entry| entry.kind == FileKind::Add && !deleted.contains(&entry.identity()));
        if is_settled && entries.len() as u64 == manifest.added_files {
            merged.push(manifest.clone());
            continue;
        }
        let all_entries = (manifest.added_files + manifest.deleted_files).max(1);
        pending_bytes += manifest.file_size / all_entries * entries.len() as u64;
        pending.extend(entries);
        charges.push(memory);
        let held: usize = charges.iter().map(Reservation::bytes).sum();
        if pending_bytes >= target.saturating_mul(MANIFESTS_PER_WRITE) || held > env.limit_over(4) {
            let Some(written) = write(store, pending.iter().collect(), &newer)? else {
                return Ok(false);
            };
            merged.extend(written);
            charges.clear();
            (pending, pending_bytes, newer) = (Vec::new(), 0, NewerFields::default());
        }
    }
    Ok(write(store, pending.iter().collect(), &newer)?
        .map(|written| merged.extend(written))
        .is_some())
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
