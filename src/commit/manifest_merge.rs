//! Keeps a snapshot's manifests few, and drops the entries that cancel out.

use std::collections::{HashMap, HashSet};

use crate::error::{Result, ResultExt};
use crate::meta::{FileKind, ManifestEntry, ManifestFileMeta};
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
    let unsettled_bytes: u64 = unsettled.map(|manifest| manifest.file_size).sum();
    if unsettled_bytes >= options.full_merge_bytes && manifests.len() > 1 {
        return merge_all(store, &manifests, target);
    }
    let (mut merged, mut group, mut group_bytes) = (Vec::new(), Vec::new(), 0);
    for manifest in manifests {
        group_bytes += manifest.file_size;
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
    let entries = store.env().map_io(&group, |manifest| store.manifests().read(manifest))?;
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
    write(store, kept.into_iter().flatten().collect())
}

/// Leaves no DELETE, while holding only the DELETEs and a few manifests' entries.
fn merge_all(
    store: &FileStore,
    manifests: &[ManifestFileMeta],
    target: u64,
) -> Result<Vec<ManifestFileMeta>> {
    let read = |manifest, kind| {
        let mut entries = store.manifests().read(manifest)?;
        entries.retain(|entry| entry.kind == kind);
        Ok(entries)
    };
    let deleting = manifests.iter().filter(|manifest| manifest.deleted_files > 0);
    let deletes = store.env().map_io(deleting, |manifest| read(manifest, FileKind::Delete))?;
    let deleted: HashSet<_> = deletes.iter().flatten().map(ManifestEntry::identity).collect();

    let (mut merged, mut pending, mut pending_bytes) = (Vec::new(), Vec::new(), 0);
    for manifest in manifests {
        let is_settled = !is_unsettled(manifest, target);
        if is_settled && deleted.is_empty() {
            merged.push(manifest.clone());
            continue;
        }
        let mut entries = read(manifest, FileKind::Add)?;
        entries.retain(|entry| !deleted.contains(&entry.identity()));
        if is_settled && entries.len() as u64 == manifest.added_files {
            merged.push(manifest.clone());
            continue;
        }
        let all_entries = (manifest.added_files + manifest.deleted_files).max(1);
        pending_bytes += manifest.file_size / all_entries * entries.len() as u64;
        pending.extend(entries);
        if pending_bytes >= target.saturating_mul(MANIFESTS_PER_WRITE) {
            merged.extend(write(store, pending.iter().collect())?);
            pending.clear();
            pending_bytes = 0;
        }
    }
    merged.extend(write(store, pending.iter().collect())?);
    Ok(merged)
}

fn write(store: &FileStore, entries: Vec<&ManifestEntry>) -> Result<Vec<ManifestFileMeta>> {
    let (options, fields) = (&store.options().commit.manifests, store.partition_fields());
    if !options.sorted || fields.is_empty() {
        return store.manifests().write(entries);
    }
    let name = options.sort_field.as_deref().unwrap_or(&fields[0].name);
    let Some(index) = fields.iter().position(|field| *field.name == *name) else {
        let raw = &store.options().raw;
        return Err(raw.refuse("manifest-sort.partition-field", "a partition column"));
    };
    let mut keyed = Vec::with_capacity(entries.len());
    for entry in entries {
        let value = entry.partition.view().get(index, fields[index].kind());
        keyed.push((value.context(|| &entry.file.file_name)?, entry));
    }
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    store.manifests().write(keyed.into_iter().map(|(_, entry)| entry))
}
