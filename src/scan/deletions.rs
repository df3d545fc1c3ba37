//! Finds the deletion vector of each planned file in a snapshot's index manifest.

use std::sync::Arc;

use ahash::HashMap;

use crate::error::Result;
use crate::meta::{
    DataFileMeta, DeletionFile, FileKind, IndexFileMeta, IndexManifestEntry, Snapshot,
};
use crate::store::FileStore;
use crate::types::BinaryRow;

pub(super) struct Deletions<'a> {
    store: &'a FileStore,
    /// `None` in a table without deletion vectors.
    entries: Option<Arc<Vec<IndexManifestEntry>>>,
    /// Positions in `entries`.
    by_bucket: HashMap<(BinaryRow, i32), Vec<usize>>,
}

/// By data file name.
#[derive(Default)]
pub(super) struct BucketDeletions<'a>(Option<HashMap<&'a str, DeletionFile>>);

impl<'a> Deletions<'a> {
    pub(super) fn read(store: &'a FileStore, snapshot: &Snapshot) -> Result<Self> {
        let is_enabled = store.options().layout.deletion_vectors;
        let entries = is_enabled.then(|| store.manifests().index_entries(snapshot)).transpose()?;
        let mut by_bucket: HashMap<_, Vec<_>> = HashMap::default();
        for (position, entry) in entries.iter().flat_map(|entries| entries.iter()).enumerate() {
            if entry.kind == FileKind::Add
                && entry.file.index_type == IndexFileMeta::DELETION_VECTORS
            {
                by_bucket
                    .entry((entry.partition.clone(), entry.bucket))
                    .or_default()
                    .push(position);
            }
        }
        Ok(Self { store, entries, by_bucket })
    }

    pub(super) fn of(&self, partition: &BinaryRow, bucket: i32) -> Result<BucketDeletions<'_>> {
        let Some(entries) = &self.entries else { return Ok(BucketDeletions(None)) };
        let mut files = HashMap::default();
        for position in self.by_bucket.get(&(partition.clone(), bucket)).into_iter().flatten() {
            let index_file = &entries[*position].file;
            files.extend(self.store.paths().deletion_files(partition, bucket, index_file)?);
        }
        Ok(BucketDeletions(Some(files)))
    }
}

impl BucketDeletions<'_> {
    pub(super) fn of_files(
        &self,
        files: &[Arc<DataFileMeta>],
    ) -> Option<Vec<Option<DeletionFile>>> {
        let by_name = self.0.as_ref()?;
        Some(files.iter().map(|file| by_name.get(&*file.file_name).cloned()).collect())
    }
}
