//! Writes a `.blob` file or a pack: a record for each row, then an index of their lengths.

use super::lengths::{self, NULL, PLACEHOLDER};
use super::record::{RECORD_MAGIC, RECORD_TRAILER_BYTES, VERSION};
use super::{BlobColumn, Descriptor, PayloadSource, map_keys_of, nested};
use crate::error::Result;
use crate::io::{FileIo, OutputFile};
use crate::types::TypeKind;
/// Smaller writes are gathered up to this size.
const PENDING_BYTES: usize = 64 << 10;

/// Dropping it unfinished discards the file.
pub(crate) struct BlobFileWriter {
    output: OutputFile,
    path: String,
    pending: Vec<u8>,
    checksum: crc32fast::Hasher,
    lengths: Vec<i64>,
}

impl BlobFileWriter {
    pub(crate) fn create(io: &FileIo, path: &str) -> Result<Self> {
        Ok(Self {
            output: io.create(path)?,
            path: path.to_owned(),
            pending: Vec::new(),
            checksum: crc32fast::Hasher::new(),
            lengths: Vec::new(),
        })
    }

    pub(crate) fn size(&self) -> u64 {
        self.output.size() + self.pending.len() as u64
    }

    /// Adds a record of one payload.
    pub(crate) fn add(
        &mut self,
        value: &[u8],
        source: &mut PayloadSource,
    ) -> Result<Descriptor<'_>> {
        let offset = self.size() as i64 + RECORD_MAGIC.len() as i64;
        let length = self.record(|writer| writer.copy(value, source))?;
        Ok(Descriptor { uri: &self.path, offset, length })
    }

    /// Adds a row of a column of type `kind`.
    pub(crate) fn add_row(
        &mut self,
        kind: &TypeKind,
        column: &BlobColumn,
        row: usize,
        source: &mut PayloadSource,
    ) -> Result<()> {
        if column.is_null(row) {
            self.lengths.push(NULL);
            return Ok(());
        }
        if column.is_scalar() {
            return column.values_of(row).try_for_each(|(_, one)| self.add(one, source).map(drop));
        }
        let keys = map_keys_of(kind, column, row)?;
        self.record(|writer| {
            writer.append(&nested::header(keys.is_some(), column.places(row).len()))?;
            keys.iter().flatten().try_for_each(|key| writer.append(key))?;
            let copy = |place| column.value(place).map_or(Ok(NULL), |one| writer.copy(one, source));
            let value_lengths = column.places(row).map(copy).collect::<Result<Vec<_>>>()?;
            let key_lengths: Option<Vec<i64>> =
                keys.map(|keys| keys.iter().map(|key| key.len() as i64).collect());
            writer.append(&nested::footer(key_lengths.as_deref(), &value_lengths)?)
        })
    }

    /// Adds a row that keeps the value which an older file gives it.
    pub(crate) fn add_placeholder(&mut self) {
        self.lengths.push(PLACEHOLDER);
    }

    /// Makes the file durable and returns its size.
    pub(crate) fn finish(mut self) -> Result<u64> {
        let index = lengths::encode(&self.lengths);
        self.output.append(
            &[&self.pending, &index, &lengths::size_of(&index)?[..], &[VERSION]].concat(),
        )?;
        self.output.finish()
    }

    fn record<T>(&mut self, write_body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.size();
        self.checksum.reset();
        self.append(&RECORD_MAGIC)?;
        let outcome = write_body(self)?;
        let length = (self.size() - start + RECORD_TRAILER_BYTES) as i64;
        self.append(&length.to_le_bytes())?;
        self.append(&self.checksum.clone().finalize().to_le_bytes())?;
        self.lengths.push(length);
        Ok(outcome)
    }

    /// Returns the payload's length.
    fn copy(&mut self, value: &[u8], source: &mut PayloadSource) -> Result<i64> {
        let start = self.size();
        source.for_each_chunk(value, |chunk| self.append(chunk))?;
        Ok((self.size() - start) as i64)
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        if self.pending.len() + bytes.len() > PENDING_BYTES && !self.pending.is_empty() {
            self.output.append(&self.pending)?;
            self.pending.clear();
        }
        if bytes.len() > PENDING_BYTES {
            return self.output.append(bytes);
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }
}
