//! What both kinds of global index are made of: varints, checksummed blocks and row bitmaps.

use std::ops::Range;

use bytes::Bytes;
use roaring::RoaringTreemap;

use crate::error::{Error, Result};
use crate::format::Codec;
use crate::io::{InputFile, OutputFile, try_zeroed};
use crate::options::BlockCodec;
use crate::types::{put_varint, take_varint};

const TRAILER_BYTES: u64 = 5;
/// LZ4 blocks start with their stored and their whole size.
const LZ4_HEADER_BYTES: usize = 8;

pub(super) struct Input<'a>(pub(super) &'a [u8]);

impl<'a> Input<'a> {
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    pub(super) fn word<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| cut_short())
    }

    pub(super) fn varint(&mut self) -> Result<u64> {
        take_varint(&mut self.0)
    }

    pub(super) fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.varint()?;
        self.take(length as usize)
    }

    /// An offset and a length.
    pub(super) fn extent(&mut self) -> Result<Range<u64>> {
        let start = self.varint()?;
        Ok(start..start.saturating_add(self.varint()?))
    }
}

pub(super) fn cut_short() -> Error {
    Error::corrupt("the index is cut short")
}

pub(super) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub(super) fn put_extent(out: &mut Vec<u8>, extent: &Range<u64>) {
    put_varint(out, extent.start);
    put_varint(out, extent.end - extent.start);
}

pub(super) fn read_tail(file: &InputFile, length: u64) -> Result<Bytes> {
    file.read(file.size().checked_sub(length).ok_or_else(cut_short)?..file.size())
}

/// The extent leaves out the trailer: the codec's number, and a checksum of the block and that.
pub(super) fn read_block(file: &InputFile, extent: &Range<u64>) -> Result<Bytes> {
    let whole = file.read(extent.start..extent.end.saturating_add(TRAILER_BYTES))?;
    let (checked, checksum) = whole.split_last_chunk().ok_or_else(cut_short)?;
    if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
        return Err(Error::corrupt("a block of the index fails its checksum"));
    }
    let (codec, stored) = checked.split_last().ok_or_else(cut_short)?;
    if *codec == BlockCodec::None as u8 {
        return Ok(whole.slice_ref(stored));
    }
    let mut input = Input(stored);
    let mut block = try_zeroed(input.varint()?.min(i32::MAX as u64))?;
    let codec = if *codec == BlockCodec::Zstd as u8 {
        Codec::ZSTD
    } else if *codec == BlockCodec::Lz4 as u8 {
        input.take(LZ4_HEADER_BYTES)?;
        Codec::Lz4
    } else {
        return Err(Error::unsupported("a global index compressed with LZO or an unknown codec"));
    };
    codec.fill(input.0, &mut block).map(|()| block.into())
}

pub(super) fn decode_rows(bytes: &[u8]) -> Result<RoaringTreemap> {
    RoaringTreemap::deserialize_from(bytes).map_err(Error::corrupt)
}

pub(super) fn encode_rows(mut rows: RoaringTreemap) -> Result<Vec<u8>> {
    rows.optimize();
    let mut bytes = Vec::with_capacity(rows.serialized_size());
    rows.serialize_into(&mut bytes)?;
    Ok(bytes)
}

/// Buffers, since a bitmap index is written in many tiny pieces.
pub(super) struct Sink {
    file: OutputFile,
    pending: Vec<u8>,
    codec: BlockCodec,
    level: i32,
}

impl Sink {
    pub(super) fn new(file: OutputFile, codec: BlockCodec, level: i32) -> Self {
        Self { file, pending: Vec::new(), codec, level }
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.file.size() + self.pending.len() as u64;
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 1 << 20 {
            self.file.append(&self.pending)?;
            self.pending.clear();
        }
        Ok(start..start + bytes.len() as u64)
    }

    /// As in Java, a block is compressed only if that saves an eighth.
    pub(super) fn put_block(&mut self, block: &[u8]) -> Result<Range<u64>> {
        let mut stored = Vec::new();
        put_varint(&mut stored, block.len() as u64);
        match self.codec {
            BlockCodec::None => {}
            BlockCodec::Zstd => {
                Codec::Zstd { level: self.level, checksum: false }.compress(block, &mut stored)?
            }
            BlockCodec::Lz4 => {
                let mut packed = Vec::new();
                Codec::Lz4.compress(block, &mut packed)?;
                stored.extend(
                    [packed.len(), block.len()].map(|size| (size as u32).to_le_bytes()).concat(),
                );
                stored.extend(packed);
            }
        }
        if self.codec != BlockCodec::None && stored.len() < block.len() - block.len() / 8 {
            stored.push(self.codec as u8);
        } else {
            // With room for the checksum, since growing would double a block of any size.
            stored.clear();
            stored.reserve_exact(block.len() + 5);
            stored.extend_from_slice(block);
            stored.push(BlockCodec::None as u8);
        }
        stored.extend(crc32fast::hash(&stored).to_le_bytes());
        self.put(&stored).map(|whole| whole.start..whole.end - TRAILER_BYTES)
    }

    pub(super) fn finish(mut self) -> Result<u64> {
        self.file.append(&self.pending)?;
        self.file.finish()
    }
}

pub(super) trait KeyWriter {
    /// Returns the size of the open block.
    fn add(&mut self, sink: &mut Sink, key: &[u8], rows: &[u64]) -> Result<usize>;
    fn end_block(&mut self, sink: &mut Sink) -> Result<()>;
    fn finish(&mut self, sink: &mut Sink, null_rows: RoaringTreemap) -> Result<()>;
}
