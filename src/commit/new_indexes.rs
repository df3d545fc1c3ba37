//! A new global index must still describe the rows that it was built from.

use super::changes::{Changes, conflict};
use crate::error::Result;
use crate::format::RowRanges;
use crate::meta::{FileKind, Snapshot};
use crate::scan::{EntryFilter, live_files, outdates_index};
use crate::store::FileStore;

pub(super) fn check(store: &FileStore, base: &Snapshot, changes: &Changes) -> Result<()> {
    let added = changes.indexes.iter().filter(|entry| entry.kind == FileKind::Add);
    let added: Vec<_> =
        added.filter_map(|entry| Some((entry, entry.file.global_index.as_ref()?))).collect();
    if added.is_empty() {
        return Ok(());
    }
    let filter = EntryFilter { partitions: Some(changes.partitions()), ..EntryFilter::default() };
    let files = live_files(store, base, &filter)?;
    let all = files.iter().chain(changes.of_kind(FileKind::Add));
    let held = RowRanges::union_of(all.filter_map(|entry| entry.file.row_ids().ok()));
    for (entry, index) in added {
        let fault = if held.gaps_within(index.row_ids()).next().is_some() {
            "were removed"
        } else if outdates_index(store, index, &files)? {
            "had the indexed column updated"
        } else {
            continue;
        };
        let reason =
            format_args!("rows of the index {} {fault} by another commit", entry.file.file_name);
        return Err(conflict(store, &entry.partition, entry.bucket, reason));
    }
    Ok(())
}
