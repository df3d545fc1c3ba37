//! The compression algorithms. Each format has its own names for them, and its own framing.

mod compressor;
mod damage;
pub(super) mod hadoop;
#[cfg(feature = "orc")]
mod lzo;
mod stream;
pub(super) mod strided;
mod zstd;

use std::io::{Read, Write};

use crate::error::{Error, Result};
use crate::io::try_resize;
use damage::{damaged, too_long};

pub(super) use compressor::Compressor;

/// Neither Snappy nor LZ4 shrinks anything by more than this factor.
const MAX_BLOCK_RATIO: usize = 256;
/// Enough for the blocks of most writers.
const FIRST_ZSTD_GUESS: usize = 96 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    None,
    /// Without a header, unlike `Zlib` and `Gzip`.
    Deflate,
    Zlib,
    Gzip,
    Snappy,
    Lz4,
    #[cfg(feature = "orc")]
    Lzo,
    Bzip2,
    Xz,
    /// Only read.
    Brotli,
    /// Every decoder verifies a checksum that is there.
    Zstd {
        level: i32,
        checksum: bool,
    },
}

impl Codec {
    /// Decompresses any Zstandard frame.
    pub(crate) const ZSTD: Self = Self::Zstd { level: 0, checksum: false };
    pub(super) const CHECKED_ZSTD: Self = Self::Zstd { level: 0, checksum: true };

    /// The entry of a format's table for a name in any letter case.
    pub(super) fn named<T: Copy>(
        table: &[(&str, Self, T)],
        format: &str,
        name: &str,
        zstd_level: i32,
    ) -> Result<(Self, T)> {
        match table.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name.trim())) {
            Some(&(_, Self::Zstd { checksum, .. }, stored)) => {
                Ok((Self::Zstd { level: zstd_level, checksum }, stored))
            }
            Some(&(_, codec, stored)) => Ok((codec, stored)),
            None => {
                let known: Vec<&str> = table.iter().map(|(known, ..)| *known).collect();
                Err(Error::unsupported(format_args!(
                    "{format} compression '{name:.40}'; use one of {}",
                    known.join(", ")
                )))
            }
        }
    }

    /// Appends to `output`.
    pub(crate) fn compress(self, input: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let start = output.len();
        let length = match self {
            Self::Snappy => {
                output.resize(start + snap::raw::max_compress_len(input.len()), 0);
                let mut encoder = snap::raw::Encoder::new();
                encoder.compress(input, &mut output[start..]).map_err(Error::internal)?
            }
            Self::Lz4 => {
                output.resize(start + lz4_flex::block::get_maximum_output_size(input.len()), 0);
                lz4_flex::compress_into(input, &mut output[start..]).map_err(Error::internal)?
            }
            _ => {
                match self {
                    Self::None => output.extend_from_slice(input),
                    #[cfg(feature = "orc")]
                    Self::Lzo => lzo::compress(input, output),
                    Self::Zstd { level, checksum } => {
                        zstd::compress(input, level, checksum, output)?
                    }
                    _ => {
                        let mut compressor = self.compressor()?;
                        compressor.write_all(input)?;
                        output.extend(compressor.rest()?);
                    }
                }
                return Ok(());
            }
        };
        output.truncate(start + length);
        Ok(())
    }

    /// Like [`Self::compress`]. At the quick levels of Zstandard, speed is what the user asks for.
    pub(super) fn compress_numbers(
        self,
        input: &[u8],
        numbers: strided::Numbers,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        match self {
            Self::Zstd { level: level @ ..=3, checksum: false }
                if strided::compress(input, numbers, level, output)? =>
            {
                Ok(())
            }
            _ => self.compress(input, output),
        }
    }

    /// For data whose size is known: it must fill `output` exactly.
    pub(crate) fn fill(self, input: &[u8], output: &mut [u8]) -> Result<()> {
        match (self.decompress_into(input, output)?, output.len()) {
            (found, expected) if found == expected => Ok(()),
            (found, expected) => {
                Err(damaged(format_args!("{found} bytes for {expected} expected")))
            }
        }
    }

    /// Gives the number of bytes, which must fit.
    fn decompress_into(self, input: &[u8], mut output: &mut [u8]) -> Result<usize> {
        match self {
            Self::None if input.len() <= output.len() => Ok(output.write(input)?),
            Self::Snappy => snap::raw::Decoder::new().decompress(input, output).map_err(damaged),
            Self::Lz4 => lz4_flex::decompress_into(input, output).map_err(damaged),
            Self::Zstd { .. } if strided::expand(input, output).is_some() => Ok(output.len()),
            Self::Zstd { .. } => zstd::decompress(input, output)?.ok_or_else(too_long),
            _ => {
                let copied = std::io::copy(&mut self.decompressor(input)?, &mut output);
                copied.map(|length| length as usize).map_err(damaged)
            }
        }
    }

    /// Replaces the content of `output` by at most `limit` bytes. Its spare capacity is used first.
    pub(crate) fn decompress(self, input: &[u8], limit: usize, output: &mut Vec<u8>) -> Result<()> {
        output.clear();
        match self {
            Self::Snappy | Self::Lz4 => {
                let stated = snap::raw::decompress_len(input).ok().filter(|_| self == Self::Snappy);
                let most = limit.min(input.len().saturating_mul(MAX_BLOCK_RATIO));
                try_resize(output, stated.map_or(most, |stated| stated.min(most)))?;
                let length = self.decompress_into(input, output)?;
                output.truncate(length);
            }
            #[cfg(feature = "orc")]
            Self::Lzo => *output = lzo::decompress(input)?,
            // Java's frames do not state their size. Retrying with a larger buffer, which is then
            // kept, is faster than streaming through a window.
            Self::Zstd { .. } => {
                let mut room = output.capacity().max(FIRST_ZSTD_GUESS).min(limit);
                loop {
                    output.try_reserve_exact(room).map_err(Error::memory_limit)?;
                    match zstd::decompress(input, output)? {
                        Some(_) => break,
                        None if room == limit => return Err(too_long()),
                        None => room = room.saturating_mul(4).min(limit),
                    }
                }
            }
            _ => {
                let mut limited = self.decompressor(input)?.take(limit as u64 + 1);
                limited.read_to_end(output).map_err(damaged)?;
            }
        }
        if output.len() > limit { Err(too_long()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;

    #[test]
    fn every_codec_restores_its_blocks_and_keeps_to_the_limit() {
        use Codec::{Bzip2, Deflate, Gzip, Lz4, Snappy, Xz, Zlib};
        let mut codecs = vec![Codec::None, Deflate, Zlib, Gzip, Snappy, Lz4, Bzip2, Xz];
        codecs.extend([
            Codec::CHECKED_ZSTD,
            #[cfg(feature = "orc")]
            Codec::Lzo,
        ]);
        let mut random = fastrand::Rng::with_seed(1);
        for (codec, pieces) in codecs.into_iter().flat_map(|it| [1, 3, 40].map(|n| (it, n))) {
            let mut plain = Vec::new();
            for _ in 0..pieces {
                let (length, alphabet) = (1 << random.u8(..11), 1 << random.u8(..8));
                plain.extend((0..random.usize(1..=length)).map(|_| random.u8(..alphabet)));
            }
            let (mut stored, mut output) = (vec![7], Vec::new());
            codec.compress(&plain, &mut stored).unwrap();
            codec.decompress(&stored[1..], plain.len(), &mut output).unwrap();
            assert_eq!((stored[0], &output), (7, &plain), "{codec:?}");
            let error = codec.decompress(&stored[1..], plain.len() - 1, &mut output).unwrap_err();
            assert_eq!(error.code(), ErrorCode::Corrupt, "{codec:?}");
        }
    }
}
