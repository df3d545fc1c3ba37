//! The content of a dynamic bucket's index file, in memory or on the local disk.

use bytes::Bytes;

use crate::error::Result;
use crate::io::{SpillFile, SpilledBytes};
use crate::meta::IndexFileMeta;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::write::data_file::FileLocation;

const HASH_BYTES: usize = size_of::<i32>();
/// What is read from the local disk at a time.
const TRANSFER_BYTES: usize = 64 << 10;

/// It does not rely on the file that it came from, which may be deleted while the writer lives.
#[derive(Default)]
pub(in crate::write) struct HashList {
    spilled: Vec<(SpilledBytes, usize)>,
    held: Vec<Bytes>,
    added: Vec<u8>,
    count: u64,
}

impl HashList {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn push(&mut self, hash: i32) {
        self.added.extend_from_slice(&hash.to_be_bytes());
        self.count += 1;
    }

    /// Takes a piece of an index file.
    pub(super) fn extend(&mut self, piece: Bytes) {
        self.count += (piece.len() / HASH_BYTES) as u64;
        self.held.push(piece);
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.held.iter().map(Bytes::len).sum::<usize>() + self.added.capacity()
    }

    pub(super) fn spill(&mut self, file: &SpillFile) -> Result<()> {
        let added = Bytes::from(std::mem::take(&mut self.added));
        for piece in self.held.drain(..).chain([added]).filter(|piece| !piece.is_empty()) {
            let region = file.region(piece.len() as u64)?;
            region.write(0, &piece)?;
            self.spilled.push((region, piece.len()));
        }
        Ok(())
    }

    /// A few thousand at a time, as they are stored.
    pub(super) fn for_each(
        &self,
        mut visit: impl FnMut(&[[u8; HASH_BYTES]]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        for (region, size) in &self.spilled {
            for start in (0..*size).step_by(TRANSFER_BYTES) {
                buffer.resize(TRANSFER_BYTES.min(size - start), 0);
                region.read(start as u64, &mut buffer)?;
                visit(buffer.as_chunks().0)?;
            }
        }
        let held = self.held.iter().map(|piece| &piece[..]).chain([&self.added[..]]);
        held.flat_map(|piece| piece.chunks(TRANSFER_BYTES))
            .try_for_each(|piece| visit(piece.as_chunks().0))
    }

    /// Makes a new index file.
    pub(in crate::write) fn write(
        &self,
        store: &FileStore,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Result<IndexFileMeta> {
        let file = FileLocation::of_indexes(store, partition, bucket)?.next("index-", "");
        let write = || {
            let mut output = store.io().create(&file.path)?;
            self.for_each(|hashes| output.append(hashes.as_flattened()))?;
            output.finish()
        };
        Ok(IndexFileMeta {
            index_type: IndexFileMeta::HASH.to_owned(),
            file_size: write().inspect_err(|_| store.io().remove_quietly(&file.path))?,
            file_name: file.name,
            row_count: self.count,
            external_path: file.is_external.then_some(file.path),
            ..IndexFileMeta::default()
        })
    }
}
