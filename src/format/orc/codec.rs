//! The compression of ORC streams, which are cut into blocks with a three-byte header each.

use std::io::Read;

use orc_rust::proto::CompressionKind;

use crate::error::{Error, Result, catch_panic};
use crate::format::zstd;

pub(super) const HEADER_BYTES: usize = 3;
/// The most that a header can state.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

#[derive(Clone, Copy, Debug)]
pub(super) struct Codec {
    pub(super) kind: CompressionKind,
    /// The most that a block holds once decompressed.
    pub(super) block_bytes: usize,
    zstd_level: i32,
}

impl Codec {
    pub(super) fn stored(kind: Option<i32>, block_bytes: Option<u64>) -> Result<Self> {
        let kind = CompressionKind::try_from(kind.unwrap_or(0))
            .map_err(|unknown| Error::unsupported(format_args!("ORC compression {}", unknown.0)))?;
        let block_bytes = block_bytes.unwrap_or(256 << 10).min(MAX_BLOCK_BYTES) as usize;
        Ok(Self { kind, block_bytes, zstd_level: 0 })
    }

    pub(super) fn from_name(name: &str, zstd_level: i32) -> Result<Self> {
        let kind = CompressionKind::from_str_name(&name.to_ascii_uppercase()).ok_or_else(|| {
            Error::unsupported(format_args!(
                "ORC compression '{name}'; use zstd, snappy, zlib, lz4, lzo or none"
            ))
        })?;
        Ok(Self { kind, block_bytes: 256 << 10, zstd_level })
    }

    /// Without compression there are no blocks.
    pub(super) fn has_blocks(&self) -> bool {
        self.kind != CompressionKind::None
    }

    pub(super) fn decompress(&self, block: &[u8]) -> Result<Vec<u8>> {
        let limit = self.block_bytes;
        let too_large = || Error::corrupt("it expands beyond the file's block size");
        let output = match self.kind {
            CompressionKind::None => Ok(block.to_vec()),
            CompressionKind::Zlib => {
                let mut output = Vec::new();
                let mut input = flate2::bufread::DeflateDecoder::new(block).take(limit as u64 + 1);
                input.read_to_end(&mut output).map(|_| output).map_err(Error::corrupt)
            }
            CompressionKind::Snappy => match snap::raw::decompress_len(block) {
                Ok(length) if length > limit => Err(too_large()),
                _ => snap::raw::Decoder::new().decompress_vec(block).map_err(Error::corrupt),
            },
            CompressionKind::Lzo => {
                catch_panic(|| lzokay_native::decompress_all(block, None).map_err(Error::corrupt))
                    .map_err(Error::corrupt)
            }
            CompressionKind::Lz4 => {
                lz4_flex::block::decompress(block, limit).map_err(Error::corrupt)
            }
            CompressionKind::Zstd => {
                let mut output = Vec::with_capacity(limit);
                zstd::decompress(block, &mut output)
                    .and_then(|size| size.map(|_| output).ok_or_else(too_large))
            }
        };
        let output =
            output.and_then(|all| if all.len() > limit { Err(too_large()) } else { Ok(all) });
        output.map_err(|error| error.context(format_args!("{} block", self.kind.as_str_name())))
    }

    /// Appends `input` as blocks.
    pub(super) fn compress(&self, input: &[u8], output: &mut Vec<u8>) -> Result<()> {
        for block in input.chunks(self.block_bytes) {
            let compressed = match self.kind {
                CompressionKind::None => {
                    output.extend_from_slice(block);
                    continue;
                }
                CompressionKind::Zlib => {
                    let (mut compressed, level) = (Vec::new(), flate2::Compression::default());
                    flate2::bufread::DeflateEncoder::new(block, level)
                        .read_to_end(&mut compressed)?;
                    compressed
                }
                CompressionKind::Snappy => {
                    snap::raw::Encoder::new().compress_vec(block).map_err(Error::internal)?
                }
                CompressionKind::Lzo => lzokay_native::compress(block).map_err(Error::internal)?,
                CompressionKind::Lz4 => lz4_flex::block::compress(block),
                CompressionKind::Zstd => zstd::compress(block, self.zstd_level)?,
            };
            let is_original = compressed.len() >= block.len();
            let stored = if is_original { block } else { &compressed };
            let header = (stored.len() as u32) << 1 | u32::from(is_original);
            output.extend_from_slice(&header.to_le_bytes()[..HEADER_BYTES]);
            output.extend_from_slice(stored);
        }
        Ok(())
    }
}
