//! Whole-file compression, with Hadoop's suffixes.

use std::io::{self, BufReader, Read};

use crate::error::Result;
use crate::format::Codec;
use crate::io::{InputFile, Stretch};

const INPUT_BYTES: usize = 256 << 10;

/// With their suffixes. The last one fits every name.
const CODECS: [(&str, Codec, &str); 7] = [
    ("gzip", Codec::Gzip, ".gz"),
    ("bzip2", Codec::Bzip2, ".bz2"),
    ("deflate", Codec::Zlib, ".deflate"),
    ("zstd", Codec::CHECKED_ZSTD, ".zst"),
    ("snappy", Codec::Snappy, ".snappy"),
    ("lz4", Codec::Lz4, ".lz4"),
    ("none", Codec::None, ""),
];

pub(super) fn codec_named(name: &str, zstd_level: i32) -> Result<Codec> {
    Codec::named(&CODECS, "text", name, zstd_level).map(|(codec, _)| codec)
}

/// Decompresses as the file's suffix says.
pub(super) fn open(file: InputFile) -> Result<Box<dyn Read + Send>> {
    let path = file.path().to_ascii_lowercase();
    let entry = CODECS.iter().find(|(.., suffix)| path.ends_with(suffix));
    let whole = Stretch { lane: 0, bytes: 0..file.size(), period: 0..1 << 32 };
    let stored = StoredBytes { file: file.expecting(|| Ok(vec![whole]))?, offset: 0 };
    let codec = entry.map_or(Codec::None, |(_, codec, _)| *codec);
    codec.decompressor(BufReader::with_capacity(INPUT_BYTES, stored))
}

struct StoredBytes {
    file: InputFile,
    offset: u64,
}

impl Read for StoredBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.file.size() - self.offset).min(buffer.len() as u64) as usize;
        if length > 0 {
            self.file.read_at(self.offset, &mut buffer[..length])?;
        }
        self.offset += length as u64;
        Ok(length)
    }
}
