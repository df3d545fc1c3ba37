//! Data evolution: compaction keeps deleted rows, so their vectors move to its new files.
//!
//! That happens at the commit, because one index file may serve the groups of many tasks, and
//! because rows may be deleted while the tasks run.

use std::borrow::Cow;
use std::collections::HashMap;

use super::changes::Changes;
use crate::error::Result;
use crate::meta::{
    CommitKind, CommitMessage, DataFileMeta, FileKind, IndexFileMeta, IndexManifestEntry, Snapshot,
};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::write::{DeletionEdit, remove_new_files};

/// The index files written for one attempt. Dropping it deletes them.
pub(super) struct MovedDeletions<'a> {
    store: &'a FileStore,
    messages: Vec<CommitMessage>,
}

impl<'a> MovedDeletions<'a> {
    /// Completes a compaction, unless its author has moved the vectors already, as Java does.
    pub(super) fn add(
        store: &'a FileStore,
        base: Option<&Snapshot>,
        changes: &mut Cow<'_, Changes>,
    ) -> Result<Self> {
        let mut moved = Self { store, messages: Vec::new() };
        let applies = store.options().layout.data_evolution
            && changes.kind == CommitKind::Compact
            && changes
                .indexes
                .iter()
                .all(|of| of.file.index_type != IndexFileMeta::DELETION_VECTORS);
        let Some(base) = base.filter(|_| applies) else { return Ok(moved) };
        let moves = destinations(changes)?;
        let mut affected: HashMap<&BinaryRow, Vec<IndexFileMeta>> = HashMap::new();
        let indexes = store.manifests().index_entries(base)?;
        for IndexManifestEntry { partition, file, .. } in indexes.iter() {
            if file
                .deletion_vectors
                .iter()
                .flatten()
                .any(|of| moves.contains_key(&*of.data_file_name))
            {
                affected.entry(partition).or_default().push(file.clone());
            }
        }
        for (partition, files) in affected {
            let mut edit = DeletionEdit::load(store, partition, 0, &files)?;
            for (name, vector) in edit.vectors.clone() {
                let Some((new_name, shift)) = moves.get(&*name) else { continue };
                edit.forget(&name);
                edit.delete_rows(
                    new_name,
                    &vector.iter().map(|at| at.saturating_add(*shift)).collect(),
                );
            }
            let mut message = CommitMessage::new(partition.clone(), 0, None);
            edit.store(store, partition, 0, &mut message.compact)?;
            moved.messages.push(message);
        }
        for message in &moved.messages {
            changes.to_mut().add(message, store.options().layout.bucket, &message.compact);
        }
        Ok(moved)
    }

    /// A snapshot has, or may have, the files.
    pub(super) fn keep(mut self) {
        self.messages.clear();
    }
}

/// For each removed file, the new file that has its rows, and where in that they start.
fn destinations(changes: &Changes) -> Result<HashMap<&str, (&str, u64)>> {
    let normal = |kind| {
        let files = changes.of_kind(kind).map(|entry| &*entry.file);
        files.filter(|file: &&DataFileMeta| file.is_normal() && file.first_row_id.is_some())
    };
    let added = normal(FileKind::Add).map(|file| Ok((file.row_ids()?, &*file.file_name)));
    let mut added = added.collect::<Result<Vec<_>>>()?;
    added.sort_unstable_by_key(|(ids, _)| ids.start);
    let mut moves = HashMap::new();
    for file in normal(FileKind::Delete) {
        let ids = file.row_ids()?;
        let new = added[..added.partition_point(|(new, _)| new.start <= ids.start)].last();
        if let Some((new, name)) = new.filter(|(new, _)| ids.end <= new.end) {
            moves.insert(&*file.file_name, (*name, ids.start - new.start));
        }
    }
    Ok(moves)
}

impl Drop for MovedDeletions<'_> {
    fn drop(&mut self) {
        self.messages.iter().for_each(|message| remove_new_files(self.store, message));
    }
}
