//! Whole-file compression, with Hadoop's suffixes and framing.

use std::io::{self, BufRead, BufReader, Read, Write};

use crate::error::{Error, Result};
use crate::io::{InputFile, Stretch, try_zeroed};

const INPUT_BYTES: usize = 256 << 10;
/// Hadoop's decoders take up to 256 KiB.
const WRITTEN_BLOCK_BYTES: usize = 128 << 10;
const MAX_BLOCK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Gzip,
    Bzip2,
    Deflate,
    Zstd,
    Snappy,
    Lz4,
}

/// Each with its name in options, and its suffix.
const CODECS: [(Codec, &str, &str); 6] = [
    (Codec::Gzip, "gzip", ".gz"),
    (Codec::Bzip2, "bzip2", ".bz2"),
    (Codec::Deflate, "deflate", ".deflate"),
    (Codec::Zstd, "zstd", ".zst"),
    (Codec::Snappy, "snappy", ".snappy"),
    (Codec::Lz4, "lz4", ".lz4"),
];

impl Codec {
    pub(super) fn named(name: &str) -> Result<Self> {
        match CODECS.iter().find(|(_, known, _)| *known == name) {
            Some((codec, ..)) => Ok(*codec),
            None if name == "none" => Ok(Self::None),
            None => Err(Error::unsupported(format_args!("the compression '{name}' of text files"))),
        }
    }

    /// Decompresses as the file's suffix says.
    pub(super) fn open(file: InputFile) -> Result<Box<dyn Read + Send>> {
        let path = file.path().to_ascii_lowercase();
        let codec = CODECS.iter().find(|(.., suffix)| path.ends_with(suffix));
        let whole = Stretch { lane: 0, bytes: 0..file.size(), period: 0..1 << 32 };
        let stored = StoredBytes { file: file.expecting(|| Ok(vec![whole]))?, offset: 0 };
        let buffered = |stored| BufReader::with_capacity(INPUT_BYTES, stored);
        Ok(match codec.map_or(Self::None, |(codec, ..)| *codec) {
            Self::None => Box::new(stored),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(stored))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(stored))),
            Self::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(buffered(stored))),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(stored))?),
            codec @ (Self::Snappy | Self::Lz4) => Box::new(BlockReader {
                codec,
                input: buffered(stored),
                announced: 0,
                chunk: io::Cursor::default(),
            }),
        })
    }

    pub(super) fn compressor(self, zstd_level: i32) -> Result<Box<dyn Compressor>> {
        let (out, level) = (Vec::new(), flate2::Compression::default());
        Ok(match self {
            Self::Gzip => Box::new(flate2::write::GzEncoder::new(out, level)),
            Self::Bzip2 => Box::new(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())),
            Self::Deflate => Box::new(flate2::write::ZlibEncoder::new(out, level)),
            Self::Zstd => Box::new(zstd::Encoder::new(out, zstd_level)?),
            Self::None | Self::Snappy | Self::Lz4 => Box::new(BlockWriter { codec: self, out }),
        })
    }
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

/// A block is its plain length, then chunks that each start with their compressed length.
struct BlockReader {
    codec: Codec,
    input: BufReader<StoredBytes>,
    /// The plain bytes that the block still owes.
    announced: usize,
    chunk: io::Cursor<Vec<u8>>,
}

fn damaged() -> Error {
    Error::corrupt("the file is damaged or cut short, or lacks Hadoop's block framing")
}

impl BlockReader {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.input.read_exact(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged(),
            _ => error.into(),
        })
    }

    fn length(&mut self) -> Result<usize> {
        let mut bytes = [0; 4];
        self.fill(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn next_chunk(&mut self) -> Result<Vec<u8>> {
        let length = Some(self.length()?).filter(|n| *n <= MAX_BLOCK_BYTES).ok_or_else(damaged)?;
        let mut stored = try_zeroed(length as u64)?;
        self.fill(&mut stored)?;
        // Neither codec shrinks anything by more than this factor.
        let mut plain = try_zeroed(self.announced.min(MAX_BLOCK_BYTES).min(length * 256) as u64)?;
        let filled = match self.codec {
            Codec::Snappy => snap::raw::Decoder::new().decompress(&stored, &mut plain).ok(),
            _ => lz4_flex::block::decompress_into(&stored, &mut plain).ok(),
        };
        plain.truncate(filled.ok_or_else(damaged)?);
        self.announced -= plain.len();
        Ok(plain)
    }
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() {
            if self.announced > 0 {
                self.chunk = io::Cursor::new(self.next_chunk()?);
            } else if self.input.fill_buf()?.is_empty() {
                break;
            } else {
                self.announced = self.length()?;
            }
        }
        self.chunk.read(buffer)
    }
}

/// Compresses into memory.
pub(super) trait Compressor: Write + Send {
    /// What is ready to be stored. The caller empties it.
    fn output(&mut self) -> &mut Vec<u8>;

    fn rest(self: Box<Self>) -> io::Result<Vec<u8>>;
}

macro_rules! compressors {
    ($($encoder:ty),*) => {$(
        impl Compressor for $encoder {
            fn output(&mut self) -> &mut Vec<u8> {
                self.get_mut()
            }

            fn rest(self: Box<Self>) -> io::Result<Vec<u8>> {
                self.finish()
            }
        }
    )*};
}

compressors!(
    flate2::write::GzEncoder<Vec<u8>>,
    flate2::write::ZlibEncoder<Vec<u8>>,
    bzip2::write::BzEncoder<Vec<u8>>,
    zstd::Encoder<'static, Vec<u8>>
);

struct BlockWriter {
    codec: Codec,
    out: Vec<u8>,
}

impl Write for BlockWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let plain = &bytes[..bytes.len().min(WRITTEN_BLOCK_BYTES)];
        let chunk = match self.codec {
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(plain)?,
            Codec::Lz4 => lz4_flex::block::compress(plain),
            _ => return self.out.write(bytes),
        };
        self.out.extend([plain.len(), chunk.len()].iter().flat_map(|n| (*n as u32).to_be_bytes()));
        self.out.extend(chunk);
        Ok(plain.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Compressor for BlockWriter {
    fn output(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }

    fn rest(self: Box<Self>) -> io::Result<Vec<u8>> {
        Ok(self.out)
    }
}
