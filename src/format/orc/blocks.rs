//! The compression of ORC streams, which are cut into blocks with a three-byte header each.

use crate::error::{Error, Result};
use crate::format::Codec;

pub(super) const HEADER_BYTES: usize = 3;
/// The most that a header can state.
const MAX_BLOCK_BYTES: u64 = 1 << 23;
const USUAL_BLOCK_BYTES: usize = 256 << 10;
/// Java limits a block's stored size too, and a Zstandard frame may be longer than its content.
pub(super) const WRITTEN_BLOCK_BYTES: usize = USUAL_BLOCK_BYTES - (1 << 10);

/// With their numbers in files.
const CODECS: [(&str, Codec, u32); 6] = [
    ("zstd", Codec::CHECKED_ZSTD, 5),
    ("snappy", Codec::Snappy, 2),
    ("zlib", Codec::Deflate, 1),
    ("lz4", Codec::Lz4, 4),
    ("lzo", Codec::Lzo, 3),
    ("none", Codec::None, 0),
];
/// Read only.
const BROTLI: u32 = 6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocks {
    codec: Codec,
    /// Of the codec.
    pub(super) number: u32,
    /// The most that a block holds once decompressed.
    pub(super) size: usize,
}

impl Blocks {
    pub(super) fn stored(number: u32, size: Option<u64>) -> Result<Self> {
        let codec = match CODECS.iter().find(|(.., known)| *known == number) {
            Some((_, codec, _)) => *codec,
            None if number == BROTLI => Codec::Brotli,
            None => return Err(Error::unsupported(format_args!("ORC compression {number}"))),
        };
        let size = size.map_or(USUAL_BLOCK_BYTES, |size| size.min(MAX_BLOCK_BYTES) as usize);
        Ok(Self { codec, number, size })
    }

    pub(super) fn named(codec: &str, zstd_level: i32) -> Result<Self> {
        let (codec, number) = Codec::named(&CODECS, "ORC", codec, zstd_level)?;
        Ok(Self { codec, number, size: USUAL_BLOCK_BYTES })
    }

    /// Without compression there are no blocks.
    pub(super) fn are_used(&self) -> bool {
        self.codec != Codec::None
    }

    pub(super) fn decompress(&self, block: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::with_capacity(self.size.min(USUAL_BLOCK_BYTES));
        self.codec.decompress(block, self.size, &mut output).map(|()| output)
    }

    /// Appends `input` as blocks.
    pub(super) fn compress(&self, input: &[u8], output: &mut Vec<u8>) -> Result<()> {
        if !self.are_used() {
            return self.codec.compress(input, output);
        }
        let mut compressed = Vec::new();
        for block in input.chunks(WRITTEN_BLOCK_BYTES) {
            compressed.clear();
            self.codec.compress(block, &mut compressed)?;
            // ORC has no checksum but that of a Zstandard frame, which is worth a few bytes.
            let is_original =
                compressed.len() >= block.len() && !matches!(self.codec, Codec::Zstd { .. });
            let stored = if is_original { block } else { &compressed };
            let header = (stored.len() as u32) << 1 | u32::from(is_original);
            output.extend_from_slice(&header.to_le_bytes()[..HEADER_BYTES]);
            output.extend_from_slice(stored);
        }
        Ok(())
    }
}
