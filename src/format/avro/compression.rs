//! The compression of Avro blocks.

use crate::error::{Error, Result};
use crate::format::Codec;

/// Java holds a block in one array.
const MAX_BLOCK_BYTES: usize = i32::MAX as usize;

/// The names in options and in files, each with the one that is written.
const CODECS: [(&str, Codec, &str); 9] = [
    ("zstd", Codec::CHECKED_ZSTD, "zstandard"),
    ("zstandard", Codec::CHECKED_ZSTD, "zstandard"),
    ("snappy", Codec::Snappy, "snappy"),
    ("deflate", Codec::Deflate, "deflate"),
    ("bzip2", Codec::Bzip2, "bzip2"),
    ("xz", Codec::Xz, "xz"),
    ("null", Codec::None, "null"),
    ("none", Codec::None, "null"),
    ("uncompressed", Codec::None, "null"),
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Compression {
    codec: Codec,
    /// As in a file's header.
    pub(super) name: &'static str,
}

impl Compression {
    pub(crate) const NONE: Self = Self { codec: Codec::None, name: "null" };

    pub(crate) fn named(name: &str, zstd_level: i32) -> Result<Self> {
        Codec::named(&CODECS, "Avro", name, zstd_level).map(|(codec, name)| Self { codec, name })
    }

    pub(super) fn compress(self, input: &[u8]) -> Result<Vec<u8>> {
        if input.len() > MAX_BLOCK_BYTES {
            return Err(Error::invalid_argument(
                "a row is too large for an Avro block, which holds 2 GiB",
            ));
        }
        let mut output = Vec::new();
        self.codec.compress(input, &mut output)?;
        if self.codec == Codec::Snappy {
            output.extend(crc32fast::hash(input).to_be_bytes());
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
    pub(crate) fn new(compression: Compression) -> Self {
        Self { codec: compression.codec, output: Vec::new() }
    }

    pub(crate) fn decompress<'a>(&'a mut self, input: &'a [u8]) -> Result<&'a [u8]> {
        let (body, checksum) = match (self.codec, input.split_last_chunk()) {
            (Codec::None, _) => return Ok(input),
            (Codec::Snappy, Some((body, checksum))) => (body, Some(u32::from_be_bytes(*checksum))),
            _ => (input, None),
        };
        self.codec.decompress(body, MAX_BLOCK_BYTES, &mut self.output)?;
        if checksum.is_some_and(|checksum| checksum != crc32fast::hash(&self.output)) {
            return Err(Error::corrupt("an Avro block fails its checksum"));
        }
        Ok(&self.output)
    }
}
