//! The compression of pages.

use parquet::basic::{Compression, CompressionCodec};

use crate::error::{Error, Result};
use crate::format::codec::{Codec, hadoop};

/// Pages have a checksum of their own. Readers disagree about the framing of the older LZ4 codec.
const WRITTEN: [(&str, Codec, CompressionCodec); 7] = [
    ("zstd", Codec::ZSTD, CompressionCodec::ZSTD),
    ("snappy", Codec::Snappy, CompressionCodec::SNAPPY),
    ("gzip", Codec::Gzip, CompressionCodec::GZIP),
    ("lz4", Codec::Lz4, CompressionCodec::LZ4_RAW),
    ("lz4_raw", Codec::Lz4, CompressionCodec::LZ4_RAW),
    ("none", Codec::None, CompressionCodec::UNCOMPRESSED),
    ("uncompressed", Codec::None, CompressionCodec::UNCOMPRESSED),
];

/// With what the footer calls it.
pub(super) fn codec_named(name: &str, zstd_level: i32) -> Result<(Codec, CompressionCodec)> {
    Codec::named(&WRITTEN, "Parquet", name, zstd_level)
}

/// The data must fill `output` exactly.
pub(super) fn decompress(stored: Compression, input: &[u8], output: &mut [u8]) -> Result<()> {
    let codec = match stored {
        _ if output.is_empty() => return Ok(()),
        // Java frames these blocks as Hadoop does; some other writers do not.
        Compression::LZ4 if hadoop::fill(Codec::Lz4, input, output) => return Ok(()),
        Compression::LZ4 | Compression::LZ4_RAW => Codec::Lz4,
        Compression::UNCOMPRESSED => Codec::None,
        Compression::ZSTD(_) => Codec::ZSTD,
        Compression::SNAPPY => Codec::Snappy,
        Compression::GZIP(_) => Codec::Gzip,
        Compression::BROTLI(_) => Codec::Brotli,
        Compression::LZO => return Err(Error::unsupported("Parquet compressed with LZO")),
    };
    codec.fill(input, output)
}
