//! The rows of a `.blob` file, as descriptors.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, LargeBinaryBuilder};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};

use super::column::nest;
use super::lengths::{self, NULL, PLACEHOLDER};
use super::record::{RECORD_MAGIC, RECORD_TRAILER_BYTES, VERSION, record_of_only};
use super::{Descriptor, map_key, nested};
use crate::error::{Error, Result, ResultExt};
use crate::io::{InputFile, path};
use crate::types::{Datum, TypeKind, array_of};

const FOOTER_BYTES: u64 = 5;
const RECORDS_READ_TOGETHER: usize = 64;

/// What is kept of a file that was closed, so that opening it again reads nothing.
pub(crate) struct ClosedBlobFile(Vec<(u64, i64)>);

impl ClosedBlobFile {
    pub(crate) fn defers_to_older_file(&self, row: usize) -> bool {
        self.0[row].1 == PLACEHOLDER
    }

    pub(crate) fn reopen(self, file: InputFile) -> BlobFile {
        BlobFile { file, records: self.0 }
    }
}

pub(crate) struct BlobFile {
    file: InputFile,
    /// The start and the stored length of each row's record.
    records: Vec<(u64, i64)>,
}

impl BlobFile {
    /// Reads the index.
    pub(crate) fn open(file: InputFile) -> Result<Self> {
        let records = read_index(&file).context(|| path::printable(file.path()))?;
        Ok(Self { file, records })
    }

    pub(crate) fn close(self) -> ClosedBlobFile {
        ClosedBlobFile(self.records)
    }

    /// What its index takes in memory.
    pub(crate) fn byte_size(&self) -> usize {
        size_of_val(&self.records[..])
    }

    pub(crate) fn rows(&self) -> u64 {
        self.records.len() as u64
    }

    pub(crate) fn defers_to_older_file(&self, row: usize) -> bool {
        self.records[row].1 == PLACEHOLDER
    }

    /// The record whose body holds these bytes.
    pub(super) fn record_around(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        // Rows without a record start where the next does, so the last before the bytes is theirs.
        let row = self.records.partition_point(|(start, _)| *start < bytes.start).checked_sub(1)?;
        let body =
            self.body(row).filter(|body| body.start <= bytes.start && bytes.end <= body.end)?;
        Some(record_of_only(&body))
    }

    fn body(&self, row: usize) -> Option<Range<u64>> {
        let (start, length) = self.records[row];
        let end = start + u64::try_from(length).ok()?;
        Some(start + RECORD_MAGIC.len() as u64..end - RECORD_TRAILER_BYTES)
    }
}

fn read_index(file: &InputFile) -> Result<Vec<(u64, i64)>> {
    let damaged = || Error::corrupt("the index of the blob file does not match its size");
    let index_end = file.size().checked_sub(FOOTER_BYTES).ok_or_else(damaged)?;
    let mut footer = [0; FOOTER_BYTES as usize];
    file.read_at(index_end, &mut footer)?;
    let [size @ .., version] = footer;
    if version != VERSION {
        return Err(Error::corrupt(format_args!("the blob file has unknown version {version}")));
    }
    let data_end = index_end.checked_sub(u32::from_le_bytes(size).into()).ok_or_else(damaged)?;
    let (mut records, mut start) = (Vec::new(), 0);
    for length in lengths::decode(&file.read(data_end..index_end)?)? {
        records.push((start, length));
        let possible = RECORD_MAGIC.len() as u64 + RECORD_TRAILER_BYTES..=data_end - start;
        match u64::try_from(length) {
            Ok(length) if possible.contains(&length) => start += length,
            Err(_) if matches!(length, NULL | PLACEHOLDER) => {}
            _ => return Err(damaged()),
        }
    }
    if start == data_end { Ok(records) } else { Err(damaged()) }
}

/// Builds a column of descriptors from rows of blob files.
pub(crate) struct DescriptorColumn<'a> {
    kind: &'a TypeKind,
    values: LargeBinaryBuilder,
    /// The rest is for arrays and maps. Their records are read in groups, since each costs requests.
    unread: Vec<Option<(InputFile, Range<u64>)>>,
    keys: Vec<Datum<'static>>,
    counts: Vec<usize>,
    nulls: NullBufferBuilder,
}

impl<'a> DescriptorColumn<'a> {
    pub(crate) fn new(kind: &'a TypeKind) -> Self {
        let (values, nulls) = (LargeBinaryBuilder::new(), NullBufferBuilder::new(0));
        Self { kind, values, unread: Vec::new(), keys: Vec::new(), counts: Vec::new(), nulls }
    }

    pub(crate) fn push_null(&mut self) {
        match self.kind {
            TypeKind::Blob => self.values.append_null(),
            _ => self.unread.push(None),
        }
    }

    pub(crate) fn push(&mut self, file: &BlobFile, row: usize) -> Result<()> {
        match self.kind {
            TypeKind::Blob => self.push_value(&file.file, file.body(row)),
            _ => self.unread.push(file.body(row).map(|body| (file.file.clone(), body))),
        }
        if self.unread.len() >= RECORDS_READ_TOGETHER { self.read_records() } else { Ok(()) }
    }

    pub(crate) fn finish(mut self) -> Result<ArrayRef> {
        self.read_records()?;
        if i32::try_from(self.values.len()).is_err() {
            return Err(Error::unsupported("over 2^31 BLOBs in a batch"));
        }
        let values = Arc::new(self.values.finish());
        let keys = match self.kind {
            TypeKind::Blob => return Ok(values),
            TypeKind::Map(key, _) => Some(array_of(&key.kind, &self.keys)?),
            _ => None,
        };
        let offsets = OffsetBuffer::from_lengths(self.counts);
        nest(&self.kind.to_arrow(), offsets, keys, values, self.nulls.finish())
    }

    fn read_records(&mut self) -> Result<()> {
        let (records, kind) = (std::mem::take(&mut self.unread), self.kind);
        let read = |(file, body): &(InputFile, Range<u64>)| {
            nested::read_entries(file, body.clone(), matches!(kind, TypeKind::Map(..)))
                .context(|| path::printable(file.path()))
        };
        let read = match records.iter().flatten().find(|(file, _)| file.is_remote()) {
            Some((file, _)) => file.env().map_io(records.iter().flatten(), read)?,
            None => records.iter().flatten().map(read).collect::<Result<_>>()?,
        };
        let mut read = read.into_iter();
        for record in &records {
            self.nulls.append(record.is_some());
            let Some((file, entries)) = record.as_ref().and_then(|(f, _)| Some((f, read.next()?)))
            else {
                self.counts.push(0);
                continue;
            };
            if let TypeKind::Map(key, _) = kind {
                for bytes in &entries.keys {
                    let key = map_key::decode(&key.kind, bytes);
                    self.keys.push(key.context(|| path::printable(file.path()))?);
                }
            }
            self.counts.push(entries.values.len());
            entries.values.into_iter().for_each(|range| self.push_value(file, range));
        }
        Ok(())
    }

    fn push_value(&mut self, file: &InputFile, range: Option<Range<u64>>) {
        self.values.append_option(range.map(|Range { start, end }| {
            let (offset, length) = (start as i64, (end - start) as i64);
            Descriptor { uri: file.path(), offset, length }.to_bytes()
        }));
    }
}
