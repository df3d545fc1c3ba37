//! The packs that hold the payloads of one bucket's new rows.

use super::data_file::FileLocation;
use crate::blob::{BlobFileWriter, PACK_SUFFIX, PayloadSource};
use crate::error::Result;
use crate::io::FileIo;
use crate::store::FileStore;
use crate::types::BinaryRow;

/// One bucket's packs. Dropping it deletes those that it has not handed over.
pub(super) struct Packs {
    io: FileIo,
    location: Option<FileLocation>,
    /// With the place of their column.
    pub(super) open: Vec<(usize, BlobFileWriter)>,
    created: Vec<String>,
}

impl Packs {
    pub(super) fn new(io: &FileIo) -> Self {
        Self { io: io.clone(), location: None, open: Vec::new(), created: Vec::new() }
    }

    pub(super) fn seal(&mut self) -> Result<()> {
        self.open.drain(..).try_for_each(|(_, pack)| pack.finish().map(drop))
    }

    /// The packs are sealed. From here on only collecting deletes them.
    pub(super) fn hand_over(&mut self) {
        self.created.clear();
    }

    /// Returns the payload's descriptor.
    pub(super) fn add(
        &mut self,
        store: &FileStore,
        address: (&BinaryRow, i32),
        column: usize,
        value: &[u8],
        source: &mut PayloadSource,
    ) -> Result<Vec<u8>> {
        let mut pack = match self.open.iter().position(|(of, _)| *of == column) {
            Some(place) => self.open.swap_remove(place).1,
            None => self.create(store, address)?,
        };
        let descriptor = pack.add(value, source)?.to_bytes();
        if pack.size() >= store.options().blob.target_file_size {
            pack.finish()?;
        } else {
            self.open.push((column, pack));
        }
        Ok(descriptor)
    }

    fn create(&mut self, store: &FileStore, address: (&BinaryRow, i32)) -> Result<BlobFileWriter> {
        let location = match &mut self.location {
            Some(location) => location,
            none => none.insert(FileLocation::of_data(store, address.0, address.1)?),
        };
        let path = location.next(&store.options().write.files.data_prefix, PACK_SUFFIX).path;
        self.created.push(path.clone());
        BlobFileWriter::create(&self.io, &path)
    }
}

impl Drop for Packs {
    fn drop(&mut self) {
        self.open.clear();
        self.created.iter().for_each(|path| self.io.remove_quietly(path));
    }
}
