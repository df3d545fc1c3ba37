//! Page decompression into a buffer that the caller reuses.

use std::fmt::Display;
use std::io::Read;

use parquet::basic::Compression;

use crate::error::{Error, Result};
use crate::format::zstd;

/// The data must fill `output` exactly.
pub(super) fn decompress(codec: Compression, input: &[u8], output: &mut [u8]) -> Result<()> {
    if output.is_empty() {
        return Ok(());
    }
    let size = match codec {
        Compression::UNCOMPRESSED => {
            if input.len() == output.len() {
                output.copy_from_slice(input);
            }
            input.len()
        }
        Compression::ZSTD(_) => zstd_size(zstd::decompress(input, output))?,
        Compression::SNAPPY => {
            snap::raw::Decoder::new().decompress(input, output).map_err(damaged)?
        }
        Compression::GZIP(_) => {
            flate2::bufread::MultiGzDecoder::new(input).read_exact(output).map_err(damaged)?;
            output.len()
        }
        Compression::LZ4_RAW => lz4_flex::decompress_into(input, output).map_err(damaged)?,
        // Java frames these blocks as Hadoop does; some other writers do not.
        Compression::LZ4 => match hadoop_lz4(input, output) {
            Some(size) => size,
            None => lz4_flex::decompress_into(input, output).map_err(damaged)?,
        },
        Compression::LZO => return Err(Error::unsupported("Parquet compressed with LZO")),
        Compression::BROTLI(_) => return Err(Error::unsupported("Parquet compressed with Brotli")),
    };
    check_size(size, output.len())
}

/// Replaces the content of `output`, which has room for the `size` bytes that must result.
pub(super) fn decompress_zstd_over(input: &[u8], size: usize, output: &mut Vec<u8>) -> Result<()> {
    output.clear();
    check_size(zstd_size(zstd::decompress(input, output))?, size)
}

fn zstd_size(outcome: Result<Option<usize>>) -> Result<usize> {
    outcome.map_err(damaged)?.ok_or_else(|| damaged("it is longer than its header says"))
}

fn check_size(found: usize, expected: usize) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(damaged(format_args!("{found} bytes for {expected} expected"))),
    }
}

/// Each frame is its whole size and then compressed blocks, each after its own size.
fn hadoop_lz4(mut input: &[u8], output: &mut [u8]) -> Option<usize> {
    fn size(input: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    }
    let mut filled = 0;
    while !input.is_empty() {
        let frame_end = filled + size(&mut input)?;
        while filled < frame_end {
            let length = size(&mut input)?;
            let target = output.get_mut(filled..frame_end)?;
            filled += lz4_flex::decompress_into(input.split_off(..length)?, target).ok()?;
        }
    }
    Some(filled)
}

fn damaged(cause: impl Display) -> Error {
    Error::corrupt(format_args!("a page does not decompress: {cause}"))
}
