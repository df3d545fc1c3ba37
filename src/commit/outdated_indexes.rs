//! Data evolution: what updates and new row ids do to global indexes.

use std::borrow::Cow;
use std::collections::HashSet;

use super::changes::Changes;
use super::row_ranges::{columns_of, updated_files, vacated_files};
use crate::error::Result;
use crate::meta::{FileKind, IndexManifestEntry, Snapshot};
use crate::options::IndexUpdateAction;
use crate::store::FileStore;
use crate::write::{outdated_column, outdates_index};

/// Refuses the changes or adds the removal of those indexes. Every attempt looks again, since an
/// index may be built while the update runs.
pub(super) fn settle(
    store: &FileStore,
    base: &Snapshot,
    changes: &mut Cow<'_, Changes>,
) -> Result<()> {
    let action = store.options().evolution.index_update_action;
    let renumbered: HashSet<_> =
        vacated_files(store, changes).into_iter().map(|entry| &entry.partition).collect();
    let mut updated = HashSet::new();
    if action != IndexUpdateAction::Ignore {
        for entry in updated_files(store, changes) {
            updated.extend(columns_of(store, entry)?.into_iter().map(|id| (&entry.partition, id)));
        }
    }
    if updated.is_empty() && renumbered.is_empty() {
        return Ok(());
    }
    let removed = changes.indexes.iter().filter(|entry| entry.kind == FileKind::Delete);
    let removed: HashSet<&str> = removed.map(|entry| &*entry.file.file_name).collect();
    let mut outdated = Vec::new();
    let indexes = store.manifests().index_entries(base)?;
    for entry in indexes.iter().filter(|entry| !removed.contains(&*entry.file.file_name)) {
        let Some(index) = &entry.file.global_index else { continue };
        let is_updated = |id| updated.contains(&(&entry.partition, id));
        let column = outdated_column(index, is_updated);
        if let Some(id) = column.filter(|_| action == IndexUpdateAction::Refuse) {
            return Err(outdates_index(store, id));
        } else if column.is_some() || renumbered.contains(&entry.partition) {
            outdated.push(IndexManifestEntry { kind: FileKind::Delete, ..entry.clone() });
        }
    }
    if !outdated.is_empty() {
        changes.to_mut().indexes.extend(outdated);
    }
    Ok(())
}
