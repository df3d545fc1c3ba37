//! The deletion vectors of one bucket, while they are being changed.

use std::collections::HashMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::retire_index_file;
use crate::error::Result;
use crate::index::DeletionVector;
use crate::io::path;
use crate::meta::{Increment, IndexFileMeta};
use crate::store::FileStore;
use crate::types::BinaryRow;

#[derive(Clone, Default)]
pub(crate) struct DeletionEdit {
    /// By the name of the data file.
    pub(crate) vectors: HashMap<String, Arc<DeletionVector>>,
    /// The index files that held the vectors when they were last stored.
    stored_in: Vec<IndexFileMeta>,
    changed: bool,
}

impl DeletionEdit {
    pub(crate) fn load(
        store: &FileStore,
        partition: &BinaryRow,
        bucket: i32,
        index_files: &[IndexFileMeta],
    ) -> Result<Self> {
        let mut places = Vec::new();
        for file in index_files {
            places.extend(store.paths().deletion_files(partition, bucket, file)?);
        }
        let vectors = store.env().map_io(places, |(name, place)| {
            Ok((name.to_owned(), Arc::new(DeletionVector::read(store.io(), &place)?)))
        })?;
        let vectors = vectors.into_iter().collect();
        Ok(Self { vectors, stored_in: index_files.to_vec(), changed: false })
    }

    pub(crate) fn delete_rows(&mut self, file_name: &str, positions: &RoaringTreemap) {
        let vector = self.vectors.entry(file_name.to_owned()).or_default();
        **Arc::make_mut(vector) |= positions;
        self.changed = true;
    }

    pub(crate) fn forget(&mut self, file_name: &str) {
        self.changed |= self.vectors.remove(file_name).is_some();
    }

    /// If anything changed, replaces the old index files with one that has every vector left.
    pub(crate) fn store(
        &mut self,
        store: &FileStore,
        partition: &BinaryRow,
        bucket: i32,
        changes: &mut Increment,
    ) -> Result<()> {
        if !self.changed {
            return Ok(());
        }
        let mut stored_in = Vec::new();
        if !self.vectors.is_empty() {
            let directory = store.paths().index_directory(partition, bucket)?;
            let path = path::join(&directory, &store.file_names().next("index-", ""));
            let vectors = self.vectors.iter().map(|(name, vector)| (name.as_str(), &**vector));
            let wide = store.options().compaction.wide_deletion_vectors;
            let written = DeletionVector::write_file(store.io(), &path, vectors, wide);
            stored_in.push(written.inspect_err(|_| store.io().remove_quietly(&path))?);
        }
        changes.new_index_files.extend_from_slice(&stored_in);
        for old in std::mem::replace(&mut self.stored_in, stored_in) {
            retire_index_file(store, partition, bucket, changes, old);
        }
        self.changed = false;
        Ok(())
    }
}
