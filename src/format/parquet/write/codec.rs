//! The compression of pages.

use std::io::Read;

use parquet::basic::CompressionCodec;

use crate::error::{Error, Result};
use crate::format::zstd;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Snappy,
    Gzip,
    Lz4,
    Zstd { level: i32 },
}

impl Codec {
    pub(super) fn from_name(name: &str, zstd_level: i32) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "none" | "uncompressed" => Self::None,
            "snappy" => Self::Snappy,
            "gzip" => Self::Gzip,
            "lz4" | "lz4_raw" => Self::Lz4,
            "zstd" => Self::Zstd { level: zstd_level },
            _ => {
                return Err(Error::unsupported(format_args!(
                    "Parquet compression '{name}'; use zstd, snappy, gzip, lz4 or none"
                )));
            }
        })
    }

    pub(super) fn stored(self) -> CompressionCodec {
        match self {
            Self::None => CompressionCodec::UNCOMPRESSED,
            Self::Snappy => CompressionCodec::SNAPPY,
            Self::Gzip => CompressionCodec::GZIP,
            // Readers disagree about the framing of the older LZ4 codec.
            Self::Lz4 => CompressionCodec::LZ4_RAW,
            Self::Zstd { .. } => CompressionCodec::ZSTD,
        }
    }
}

/// Keeps its buffer from page to page.
#[derive(Default)]
pub(super) struct Compressor {
    output: Vec<u8>,
}

impl Compressor {
    pub(super) fn compress<'a>(&'a mut self, codec: Codec, input: &'a [u8]) -> Result<&'a [u8]> {
        let output = &mut self.output;
        output.clear();
        let length = match codec {
            Codec::None => return Ok(input),
            Codec::Snappy => {
                output.resize(snap::raw::max_compress_len(input.len()), 0);
                snap::raw::Encoder::new().compress(input, output).map_err(Error::internal)?
            }
            Codec::Gzip => flate2::bufread::GzEncoder::new(input, flate2::Compression::default())
                .read_to_end(output)?,
            Codec::Lz4 => {
                output.resize(lz4_flex::block::get_maximum_output_size(input.len()), 0);
                lz4_flex::block::compress_into(input, output).map_err(Error::internal)?
            }
            Codec::Zstd { level } => {
                zstd::compress_into(input, level, output)?;
                output.len()
            }
        };
        Ok(&output[..length])
    }
}
