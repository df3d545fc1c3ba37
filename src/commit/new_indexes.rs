//! A new global index must still describe the rows that it was built from, and be their only one.

use std::collections::HashSet;

use super::changes::{Changes, conflict};
use crate::error::Result;
use crate::format::RowRanges;
use crate::meta::{FileKind, IndexFileMeta, Snapshot};
use crate::store::FileStore;
use crate::version::{EntryFilter, Version};

pub(super) fn check(store: &FileStore, base: &Snapshot, changes: &Changes) -> Result<()> {
    let added = changes.indexes.iter().filter(|entry| entry.kind == FileKind::Add);
    let added: Vec<_> =
        added.filter_map(|entry| Some((entry, entry.file.global_index.as_ref()?))).collect();
    // The indexes of primary-key tables have the same metadata, but no row ids.
    if added.is_empty() || !store.options().layout.data_evolution {
        return Ok(());
    }
    let (version, mut files) = (Version::at(store, base), Vec::new());
    for bucket in version.buckets(&EntryFilter::of_partitions(changes.partitions())) {
        files.extend(bucket?.files);
    }
    let all = files.iter().chain(changes.of_kind(FileKind::Add).map(|entry| &entry.file));
    let held = RowRanges::union_of(all.filter_map(|file| file.row_ids().ok()));
    let removed = changes.indexes.iter().filter(|entry| entry.kind == FileKind::Delete);
    let removed: HashSet<_> = removed.map(|entry| &entry.file.file_name).collect();
    let stored = store.manifests().index_entries(base)?;
    let staying: Vec<_> =
        stored.iter().filter(|it| !removed.contains(&it.file.file_name)).collect();
    let stale = version.stale_indexes();
    for (entry, index) in added {
        let fault = if held.gaps_within(index.row_ids()).next().is_some() {
            "were removed"
        } else if stale.is_updated(&entry.file, &files)? {
            "had the indexed column updated"
        } else if staying.iter().any(|old| rivals(&old.file, &entry.file)) {
            "were indexed"
        } else {
            continue;
        };
        let reason =
            format_args!("rows of the index {} {fault} by another commit", entry.file.file_name);
        return Err(conflict(store, &entry.partition, entry.bucket, reason));
    }
    Ok(())
}

/// The files of a column's index agree on its other columns, and share no row.
fn rivals(a: &IndexFileMeta, b: &IndexFileMeta) -> bool {
    let (Some(ours), Some(theirs)) = (&a.global_index, &b.global_index) else { return false };
    let overlap = ours.row_range_start <= theirs.row_range_end
        && theirs.row_range_start <= ours.row_range_end;
    (ours.index_field_id, &a.index_type) == (theirs.index_field_id, &b.index_type)
        && (overlap || ours.extra_field_ids != theirs.extra_field_ids)
}
