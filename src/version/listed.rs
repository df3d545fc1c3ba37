//! The forms in which a file can be taken from its manifest.

use std::sync::Arc;

use crate::error::Result;
use crate::meta::{DataFileMeta, EncodedFile, EntryView, FileView};
use crate::store::FileStore;
use crate::types::BinaryView;

pub(crate) type File = Arc<DataFileMeta>;

pub(crate) trait Listed: Clone + Send {
    /// Its memory beside the encoded entry, with its place in a list that may have room to spare.
    const BYTES: usize;

    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self>;
    /// The same for its clones, and for no other file.
    fn address(&self) -> usize;
    fn name(&self) -> &str;
    fn row_count(&self) -> u64;
    fn file_size(&self) -> u64;
    fn min_sequence_number(&self) -> i64;
    fn level(&self) -> i32;
    /// The lowest and the highest.
    fn keys(&self) -> Result<[BinaryView<'_>; 2]>;
    fn may_hold_retractions(&self, store: &FileStore) -> bool;
}

impl Listed for Arc<DataFileMeta> {
    const BYTES: usize = size_of::<DataFileMeta>() + 120;

    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self> {
        entry.to_file(file, share).map(Arc::new)
    }

    fn address(&self) -> usize {
        Arc::as_ptr(self).addr()
    }

    fn name(&self) -> &str {
        &self.file_name
    }

    fn row_count(&self) -> u64 {
        self.row_count
    }

    fn file_size(&self) -> u64 {
        self.file_size
    }

    fn min_sequence_number(&self) -> i64 {
        self.min_sequence_number
    }

    fn level(&self) -> i32 {
        self.level
    }

    fn keys(&self) -> Result<[BinaryView<'_>; 2]> {
        Ok([self.min_key.view(), self.max_key.view()])
    }

    fn may_hold_retractions(&self, store: &FileStore) -> bool {
        store.may_hold_retractions(self)
    }
}

impl Listed for EncodedFile {
    const BYTES: usize = size_of::<Self>() * 3 / 2;

    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self> {
        entry.to_encoded(file, share)
    }

    fn address(&self) -> usize {
        Self::address(self)
    }

    fn name(&self) -> &str {
        Self::name(self)
    }

    fn row_count(&self) -> u64 {
        self.row_count
    }

    fn file_size(&self) -> u64 {
        self.file_size
    }

    fn min_sequence_number(&self) -> i64 {
        self.min_sequence_number
    }

    fn level(&self) -> i32 {
        self.level
    }

    fn keys(&self) -> Result<[BinaryView<'_>; 2]> {
        Self::keys(self)
    }

    fn may_hold_retractions(&self, store: &FileStore) -> bool {
        store.may_file_retract(self.admits_retractions, self.is_compacted, || self.name())
    }
}
