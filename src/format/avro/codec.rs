//! The compression of Avro blocks.

use std::io::Read;

use crate::error::{Error, Result};
use crate::format::zstd;
use crate::io::try_resize;

/// Java holds a block in one array.
const MAX_BLOCK_BYTES: usize = i32::MAX as usize;
/// No Snappy input grows by more than this factor.
const MAX_SNAPPY_RATIO: usize = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Null,
    Deflate,
    Snappy,
    Bzip2,
    Xz,
    Zstandard { level: i32 },
}

impl Codec {
    /// Takes the name in a file's header, or the value of a compression option.
    pub(crate) fn from_name(name: &str, zstd_level: i32) -> Result<Self> {
        Ok(match name.trim().to_ascii_lowercase().as_str() {
            "null" | "none" | "uncompressed" => Self::Null,
            "deflate" => Self::Deflate,
            "snappy" => Self::Snappy,
            "bzip2" => Self::Bzip2,
            "xz" => Self::Xz,
            "zstd" | "zstandard" => Self::Zstandard { level: zstd_level },
            _ => return Err(Error::unsupported(format_args!("Avro codec '{name}'"))),
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Deflate => "deflate",
            Self::Snappy => "snappy",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstandard { .. } => "zstandard",
        }
    }

    pub(super) fn compress(self, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        match self {
            Self::Null => output.extend_from_slice(input),
            Self::Deflate => {
                let level = flate2::Compression::default();
                flate2::bufread::DeflateEncoder::new(input, level).read_to_end(&mut output)?;
            }
            Self::Snappy => {
                output = snap::raw::Encoder::new().compress_vec(input).map_err(Error::internal)?;
                output.extend(crc32fast::hash(input).to_be_bytes());
            }
            Self::Bzip2 => {
                let level = bzip2::Compression::best();
                bzip2::bufread::BzEncoder::new(input, level).read_to_end(&mut output)?;
            }
            Self::Xz => {
                liblzma::bufread::XzEncoder::new(input, 6).read_to_end(&mut output)?;
            }
            Self::Zstandard { level } => output = zstd::compress_with_checksum(input, level)?,
        }
        Ok(output)
    }
}

/// Keeps its buffer from block to block.
pub(crate) struct Decompressor {
    codec: Codec,
    output: Vec<u8>,
}

impl Decompressor {
    pub(crate) fn new(codec: Codec) -> Self {
        Self { codec, output: Vec::new() }
    }

    pub(crate) fn decompress<'a>(&'a mut self, input: &'a [u8]) -> Result<&'a [u8]> {
        self.output.clear();
        let outcome = match self.codec {
            Codec::Null => return Ok(input),
            Codec::Deflate => self.drain(flate2::bufread::DeflateDecoder::new(input)),
            Codec::Bzip2 => self.drain(bzip2::bufread::BzDecoder::new(input)),
            Codec::Xz => self.drain(liblzma::bufread::XzDecoder::new(input)),
            Codec::Snappy => self.snappy(input),
            Codec::Zstandard { .. } => self.zstandard(input),
        };
        outcome.map_err(|error| error.context(format_args!("{} block", self.codec.name())))?;
        Ok(&self.output)
    }

    fn drain(&mut self, decoder: impl Read) -> Result<()> {
        let read = decoder.take(MAX_BLOCK_BYTES as u64).read_to_end(&mut self.output);
        if read.map_err(Error::corrupt)? == MAX_BLOCK_BYTES { Err(too_large()) } else { Ok(()) }
    }

    fn snappy(&mut self, input: &[u8]) -> Result<()> {
        let (body, checksum) =
            input.split_last_chunk().ok_or_else(|| Error::corrupt("too short"))?;
        let length = snap::raw::decompress_len(body).map_err(Error::corrupt)?;
        if length > body.len().saturating_mul(MAX_SNAPPY_RATIO) {
            return Err(too_large());
        }
        try_resize(&mut self.output, length)?;
        snap::raw::Decoder::new().decompress(body, &mut self.output).map_err(Error::corrupt)?;
        if crc32fast::hash(&self.output) != u32::from_be_bytes(*checksum) {
            return Err(Error::corrupt("wrong checksum"));
        }
        Ok(())
    }

    /// Java's frames do not state their size. Retrying with a larger buffer, which is then kept,
    /// is faster than streaming through a window.
    fn zstandard(&mut self, input: &[u8]) -> Result<()> {
        let mut capacity = self.output.capacity().max(96 << 10);
        loop {
            self.output.try_reserve_exact(capacity).map_err(Error::memory_limit)?;
            match zstd::decompress(input, &mut self.output)? {
                Some(_) => return Ok(()),
                None if capacity >= MAX_BLOCK_BYTES => return Err(too_large()),
                None => capacity = (capacity * 4).min(MAX_BLOCK_BYTES),
            }
        }
    }
}

fn too_large() -> Error {
    Error::corrupt("it expands to an impossible size")
}
