//! The records of a manifest of any kind, and the values that all kinds have.

use std::sync::Arc;

use bytes::Bytes;

use super::newer::{NewerFields, Originals, Widening};
use super::schemas::Layout;
use crate::error::{Error, Result};
use crate::format::avro::{
    BLOCK_BYTES, Compression, ContainerReader, ContainerWriter, Decoder, Decompressor, Resolver,
};
use crate::meta::FileKind;

/// Decompressed, and in our own layout whoever wrote them.
#[derive(Default)]
pub(super) struct Records {
    blocks: Vec<RecordBlock>,
    count: usize,
    pub(super) originals: Originals,
}

struct RecordBlock {
    bytes: Bytes,
    /// Where each record ends.
    ends: Vec<usize>,
}

impl Records {
    pub(super) fn read(file: &[u8], layout: &Layout) -> Result<Self> {
        let mut reader = ContainerReader::new(file)?;
        let resolver = layout.resolver_from(reader.schema_json())?;
        let (mut decompressor, mut records) = (Decompressor::new(reader.codec()), Self::default());
        while let Some(block) = reader.next_block()? {
            records.push_block(
                &resolver,
                decompressor.decompress(&block.compressed)?,
                block.records,
            )?;
        }
        if !records.originals.records.is_empty() {
            records.originals.schema_json = reader.schema_json().to_vec();
        }
        Ok(records)
    }

    pub(super) fn push_block(
        &mut self,
        resolver: &Resolver,
        stored: &[u8],
        count: usize,
    ) -> Result<()> {
        if count > stored.len() {
            return Err(Error::corrupt("a block is too short for its records"));
        }
        // Each field that the writer did not know yet adds a byte.
        let (mut input, mut bytes, mut ends) = (Decoder::new(stored), Vec::new(), Vec::new());
        bytes.try_reserve_exact(stored.len() + count * 8).map_err(Error::memory_limit)?;
        ends.try_reserve_exact(count).map_err(Error::memory_limit)?;
        for position in self.count..self.count + count {
            let rest = input.rest();
            if resolver.convert(&mut input, &mut bytes)? {
                let record = &rest[..rest.len() - input.rest().len()];
                self.originals.records.push((position, record.to_vec()));
            }

            ends.push(bytes.len());
        }
        if !input.rest().is_empty() {
            return Err(Error::corrupt("a block is too long for its records"));
        }
        self.blocks.push(RecordBlock { bytes: bytes.into(), ends });
        self.count += count;
        Ok(())
    }

    /// `ends` are those of the records in `bytes`.
    pub(super) fn of_block(bytes: Vec<u8>, ends: Vec<usize>) -> Self {
        let count = ends.len();
        Self { blocks: vec![RecordBlock { bytes: bytes.into(), ends }], count, ..Self::default() }
    }

    /// Neither may have originals.
    pub(super) fn append(&mut self, later: Self) {
        self.count += later.count;
        self.blocks.extend(later.blocks);
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    /// In memory.
    pub(super) fn size(&self) -> usize {
        let blocks = self.blocks.iter().map(|block| block.bytes.len() + block.ends.len() * 16);
        blocks.sum::<usize>() + self.originals.size()
    }

    /// Each record, with the block that it is part of.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], &Bytes)> {
        self.blocks.iter().flat_map(|RecordBlock { bytes, ends }| {
            let mut start = 0;
            ends.iter().map(move |end| (&bytes[std::mem::replace(&mut start, *end)..*end], bytes))
        })
    }

    pub(super) fn decode<T>(self, decode: fn(&mut Decoder<'_>) -> Result<T>) -> Result<Decoded<T>> {
        let entries = self.iter().map(|(record, _)| decode(&mut Decoder::new(record)));
        let entries = Arc::new(entries.collect::<Result<_>>()?);
        Ok(Decoded { entries, originals: self.originals })
    }
}

/// A manifest list or an index manifest.
pub(super) struct Decoded<T> {
    pub(super) entries: Arc<Vec<T>>,
    pub(super) originals: Originals,
}

/// An Avro file that is cut off between two blocks looks whole, so its size is the only evidence.
pub(super) fn check_size(file: &[u8], expected: Option<u64>) -> Result<()> {
    match expected {
        Some(size) if (file.len() as u64) < size => {
            Err(Error::corrupt(format_args!("it has {} of {size} bytes", file.len())))
        }
        _ => Ok(()),
    }
}

/// Builds a file in memory.
pub(super) struct RecordsWriter<'a> {
    widening: Option<Widening<'a>>,
    container: ContainerWriter<Vec<u8>>,
    block: Vec<u8>,
    records_in_block: usize,
    flushed_size: usize,
}

impl<'a> RecordsWriter<'a> {
    pub(super) fn new(
        schema_json: &str,
        codec: Compression,
        newer: &'a NewerFields,
    ) -> Result<Self> {
        let widening = newer.widening(schema_json)?;
        let schema_json = widening.as_ref().map_or(schema_json, |wide| &wide.schema_json);
        let container = ContainerWriter::new(Vec::new(), schema_json, codec)?;
        Ok(Self { widening, container, block: Vec::new(), records_in_block: 0, flushed_size: 0 })
    }

    pub(super) fn push(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.block.len();
        encode(&mut self.block);
        if let Some(widening) = &self.widening {
            let own = self.block.split_off(start);
            widening.convert(&own, &mut self.block)?;
        }
        self.records_in_block += 1;
        if self.block.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Before compression.
    pub(super) fn encoded_size(&self) -> usize {
        self.flushed_size + self.block.len()
    }

    pub(super) fn is_widened(&self) -> bool {
        self.widening.is_some()
    }

    /// Without the open block.
    pub(super) fn file_size(&self) -> u64 {
        self.container.output().len() as u64
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>> {
        self.flush()?;
        Ok(self.container.into_output())
    }

    fn flush(&mut self) -> Result<()> {
        self.container.write_block(std::mem::take(&mut self.records_in_block), &self.block)?;
        self.flushed_size += self.block.len();
        self.block.clear();
        Ok(())
    }
}

#[inline(always)]
pub(super) fn check_version(input: &mut Decoder<'_>, expected: i32) -> Result<()> {
    match input.int()? {
        version if version == expected => Ok(()),
        version => Err(Error::unsupported(format_args!("manifest format version {version}"))),
    }
}

#[inline(always)]
pub(super) fn file_kind(input: &mut Decoder<'_>) -> Result<FileKind> {
    match input.long()? {
        0 => Ok(FileKind::Add),
        1 => Ok(FileKind::Delete),
        kind => Err(Error::corrupt(format_args!("unknown entry kind {kind}"))),
    }
}

#[inline(always)]
pub(super) fn unsigned(input: &mut Decoder<'_>) -> Result<u64> {
    input.long()?.try_into().map_err(|_| Error::corrupt("a size or count is negative"))
}

/// A negative count means unknown, as null does.
#[inline(always)]
pub(super) fn optional_count(input: &mut Decoder<'_>) -> Result<Option<u64>> {
    Ok(input.optional_long()?.and_then(|count| count.try_into().ok()))
}

pub(super) fn text(input: &mut Decoder<'_>) -> Result<String> {
    input.string().map(str::to_owned)
}

pub(super) fn texts(input: &mut Decoder<'_>) -> Result<Vec<String>> {
    input.array(text)
}
