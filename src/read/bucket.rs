//! The files of one bucket, with their deletion vectors and the mode of reading them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::mode::ReadMode;
use crate::error::Result;
use crate::format::RowRanges;
use crate::index::DeletionVector;
use crate::meta::{DataFileMeta, DeletionFile, FieldGroup};
use crate::scan::FileSet;
use crate::store::FileStore;
use crate::types::{BatchStream, BinaryRow, DataField, system_fields};
use crate::version::Bucket;

#[derive(Clone)]
pub(crate) enum Deletions {
    Stored(DeletionFile),
    Loaded(Arc<DeletionVector>),
}

/// Cheap to clone. Its streams open a file when they reach it, and close it at its end.
#[derive(Clone)]
pub(crate) struct BucketFiles {
    pub(super) store: Arc<FileStore>,
    pub(super) partition: BinaryRow,
    pub(super) path: Arc<str>,
    deletions: Arc<HashMap<String, Deletions>>,
    /// If set, no other rows of any file are read.
    pub(super) positions: Option<Arc<RowRanges>>,
    pub(super) mode: ReadMode,
}

impl BucketFiles {
    pub(crate) fn new(store: Arc<FileStore>, partition: &BinaryRow, bucket: i32) -> Result<Self> {
        let path = store.paths().bucket_path(partition, bucket)?;
        Ok(Self::at(store, partition, &path))
    }

    /// Applies the bucket's deletion vectors.
    pub(crate) fn of(store: &Arc<FileStore>, bucket: &Bucket) -> Result<Self> {
        let vectors = bucket.deletion_vectors(store)?.into_iter();
        let deletions = Arc::new(
            vectors.map(|(name, place)| (name.to_owned(), Deletions::Stored(place))).collect(),
        );
        Ok(Self { deletions, ..Self::new(store.clone(), &bucket.partition, bucket.number)? })
    }

    pub(super) fn at(store: Arc<FileStore>, partition: &BinaryRow, path: &str) -> Self {
        Self {
            mode: ReadMode::faithful(store.options()),
            store,
            partition: partition.clone(),
            path: path.into(),
            deletions: Arc::default(),
            positions: None,
        }
    }

    pub(crate) fn within(&self, positions: RowRanges) -> Self {
        Self { positions: Some(positions.into()), ..self.clone() }
    }

    pub(super) fn mode(&self) -> ReadMode {
        self.mode
    }

    pub(super) fn in_mode(&self, mode: ReadMode) -> Self {
        Self { mode, ..self.clone() }
    }

    /// For streams of which so many are merged, and so hold their batches side by side.
    pub(crate) fn among(&self, streams: usize) -> Self {
        self.in_mode(self.mode.among(streams.min(self.store.options().read.sort_spill_threshold)))
    }

    pub(crate) fn with_deletions(mut self, file_name: &str, deletions: Deletions) -> Self {
        Arc::make_mut(&mut self.deletions).insert(file_name.to_owned(), deletions);
        self
    }

    pub(super) fn with_deletions_of(self, set: &FileSet) -> Self {
        let stored = set.iter().filter_map(|(file, deletions)| Some((file, deletions?.clone())));
        stored.fold(self, |bucket, (file, at)| {
            bucket.with_deletions(&file.file_name, Deletions::Stored(at))
        })
    }

    pub(super) fn without_deletions(&self) -> Self {
        Self { deletions: Arc::default(), ..self.clone() }
    }

    /// The same files, read under the scope of `store`.
    pub(super) fn under(&self, store: &Arc<FileStore>) -> Cow<'_, Self> {
        if Arc::ptr_eq(&self.store, store) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { store: store.clone(), ..self.clone() })
    }

    /// On remote storage, a copy that begins on these files before its streams reach them.
    pub(crate) fn fetching_ahead(&self, files: &[Arc<DataFileMeta>]) -> Self {
        let files = files.iter().map(|file| (file.path(&self.path), file.file_size));
        match self.store.io().with_upcoming(files) {
            Some(io) => Self { store: self.store.with_io(io), ..self.clone() },
            None => self.clone(),
        }
    }

    pub(super) fn deletion_vector(
        &self,
        file: &DataFileMeta,
    ) -> Result<Option<Arc<DeletionVector>>> {
        Ok(match self.deletions.get(&file.file_name) {
            None => None,
            Some(Deletions::Loaded(vector)) => Some(vector.clone()),
            Some(Deletions::Stored(place)) => {
                Some(Arc::new(DeletionVector::read(self.store.io(), place)?))
            }
        })
    }

    /// The group's deletion vector, for work that is too short to read it each time.
    pub(super) fn cached_deletions(
        &self,
        group: &FieldGroup,
    ) -> Result<Option<Arc<DeletionVector>>> {
        let Some(anchor) = group.anchor() else { return Ok(None) };
        let Some(Deletions::Stored(place)) = self.deletions.get(&anchor.file_name) else {
            return self.deletion_vector(anchor);
        };
        let read =
            || Ok((DeletionVector::read(self.store.io(), place)?, 2 * place.length as usize));
        let key = format!("{} {}", place.path, place.offset);
        self.store.env().cache().get_or_load(&key, read).map(Some)
    }
}

pub(super) fn with_sequence_and_kind(fields: &[DataField]) -> Vec<DataField> {
    [fields, &[system_fields::sequence_number(), system_fields::value_kind()]].concat()
}

pub(super) fn stored_row_bytes(file: &DataFileMeta) -> u64 {
    file.file_size / file.row_count.max(1)
}

/// A stream that is made when it is first polled.
pub(super) fn lazily<T: Send + 'static>(
    open: impl FnOnce() -> Result<BatchStream<T>> + Send + 'static,
) -> BatchStream<T> {
    let opened = std::iter::once_with(open);
    Box::new(
        opened.flat_map(|stream| {
            stream.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }),
    )
}
