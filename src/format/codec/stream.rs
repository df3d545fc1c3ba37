//! Compressing and decompressing data that arrives in pieces. Snappy and LZ4, which know only whole
//! blocks, get Hadoop's framing.

use std::io::{self, BufRead, Read};

use flate2::{bufread, write};

use super::compressor::Compressor;
use super::{Codec, hadoop};
use crate::error::{Error, Result};

const BROTLI_BUFFER_BYTES: usize = 32 << 10;
const XZ_LEVEL: u32 = 6;

impl Codec {
    pub(in crate::format) fn decompressor<'a>(
        self,
        input: impl BufRead + Send + 'a,
    ) -> Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::None => Box::new(input),
            Self::Deflate => Box::new(bufread::DeflateDecoder::new(input)),
            Self::Zlib => Box::new(bufread::ZlibDecoder::new(input)),
            Self::Gzip => Box::new(bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Xz => Box::new(liblzma::bufread::XzDecoder::new(input)),
            Self::Brotli => {
                Box::new(brotli_decompressor::Decompressor::new(input, BROTLI_BUFFER_BYTES))
            }
            Self::Zstd { .. } => Box::new(zstd::Decoder::with_buffer(input)?),
            _ => Box::new(hadoop::Reader::new(self, input)),
        })
    }

    pub(in crate::format) fn compressor(self) -> Result<Box<dyn Compressor>> {
        let (out, usual) = (Vec::new(), flate2::Compression::default());
        Ok(match self {
            Self::None => Box::new(out),
            Self::Deflate => Box::new(write::DeflateEncoder::new(out, usual)),
            Self::Zlib => Box::new(write::ZlibEncoder::new(out, usual)),
            Self::Gzip => Box::new(write::GzEncoder::new(out, usual)),
            Self::Bzip2 => Box::new(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())),
            Self::Xz => Box::new(liblzma::write::XzEncoder::new(out, XZ_LEVEL)),
            Self::Brotli => return Err(Error::unsupported("compressing with Brotli")),
            Self::Zstd { level, checksum } => {
                let mut encoder = zstd::Encoder::new(out, level)?;
                encoder.include_checksum(checksum)?;
                Box::new(encoder)
            }
            _ => Box::new(hadoop::Writer::new(self)),
        })
    }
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
    write::DeflateEncoder<Vec<u8>>,
    write::ZlibEncoder<Vec<u8>>,
    write::GzEncoder<Vec<u8>>,
    bzip2::write::BzEncoder<Vec<u8>>,
    liblzma::write::XzEncoder<Vec<u8>>,
    zstd::Encoder<'static, Vec<u8>>
);
