//! The files of a data split. Those of a table without row ids stay as their manifests encode them
//! until something looks at them, which most splits of a large plan meet only on a worker.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::FileSet;
use crate::meta::{DeletionFile, EncodedFile};
use crate::runtime::Reservation;

type Encoded<'a> = (&'a [EncodedFile], Option<&'a [Option<DeletionFile>]>);

#[derive(Clone, Debug)]
pub(crate) struct SplitFiles {
    encoded: Vec<EncodedFile>,
    /// Of those. See [`FileSet`].
    deletion_files: Option<Vec<Option<DeletionFile>>>,
    decoded: OnceLock<FileSet>,
    /// The charge for the files that were planned together.
    _memory: Option<Arc<Reservation>>,
}

impl SplitFiles {
    /// Files of a snapshot's state, which have no row ids.
    pub(super) fn encoded(
        encoded: Vec<EncodedFile>,
        deletion_files: Option<Vec<Option<DeletionFile>>>,
    ) -> Self {
        Self { encoded, deletion_files, decoded: OnceLock::new(), _memory: None }
    }

    pub(super) fn charged_to(self, memory: Option<Arc<Reservation>>) -> Self {
        Self { _memory: memory, ..self }
    }

    /// What [`Self::encoded`] was given, if that made it.
    pub(super) fn as_encoded(&self) -> Option<Encoded<'_>> {
        self.is_encoded().then_some((&self.encoded, self.deletion_files.as_deref()))
    }

    fn is_encoded(&self) -> bool {
        !self.encoded.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        if self.is_encoded() { self.encoded.len() } else { self.files.len() }
    }

    pub(super) fn row_count(&self) -> u64 {
        self.sizes().fold(0, |sum, (rows, _)| sum.saturating_add(rows))
    }

    pub(super) fn byte_size(&self) -> u64 {
        self.sizes().fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
    }

    fn sizes(&self) -> impl Iterator<Item = (u64, u64)> {
        let decoded = if self.is_encoded() { &[][..] } else { &self.files[..] };
        let encoded = self.encoded.iter().map(|file| (file.row_count, file.file_size));
        encoded.chain(decoded.iter().map(|file| (file.row_count, file.file_size)))
    }
}

impl From<FileSet> for SplitFiles {
    fn from(set: FileSet) -> Self {
        Self { encoded: Vec::new(), deletion_files: None, decoded: set.into(), _memory: None }
    }
}

impl Deref for SplitFiles {
    type Target = FileSet;

    fn deref(&self) -> &FileSet {
        self.decoded.get_or_init(|| FileSet {
            files: self.encoded.iter().map(|file| Arc::new(file.decode())).collect(),
            deletion_files: self.deletion_files.clone(),
        })
    }
}

impl PartialEq for SplitFiles {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
