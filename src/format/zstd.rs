//! Zstandard through contexts that each thread keeps. Making one costs more than a small block.

use std::cell::Cell;

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, SafeResult, WriteBuf};

use crate::error::{Error, Result};

const OUTPUT_TOO_SMALL: usize = 70_usize.wrapping_neg();
/// High levels make a context grow far beyond this.
const MOST_KEPT_BYTES: usize = 4 << 20;

thread_local! {
    static READING: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
    static WRITING: Cell<Option<CCtx<'static>>> = const { Cell::new(None) };
}

/// The number of bytes, or `None` if the output is too small for them.
pub(crate) fn decompress(
    input: &[u8],
    output: &mut (impl WriteBuf + ?Sized),
) -> Result<Option<usize>> {
    let mut context = READING.try_with(Cell::take).ok().flatten().unwrap_or_else(DCtx::create);
    let outcome = context.decompress(output, input);
    _ = READING.try_with(|kept| kept.set(Some(context)));
    match outcome {
        Ok(size) => Ok(Some(size)),
        Err(OUTPUT_TOO_SMALL) => Ok(None),
        Err(code) => Err(Error::corrupt(zstd_safe::get_error_name(code))),
    }
}

pub(crate) fn compress(input: &[u8], level: i32) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    compress_into(input, level, &mut output).map(|()| output)
}

/// Replaces the output's content.
pub(crate) fn compress_into(input: &[u8], level: i32, output: &mut Vec<u8>) -> Result<()> {
    compress_by(input, output, |context, output| context.compress(output, input, level))
}

/// Every decoder verifies the checksum, so a flipped bit cannot pass for other content.
pub(crate) fn compress_with_checksum(input: &[u8], level: i32) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    compress_by(input, &mut output, |context, output| {
        context.set_parameter(CParameter::CompressionLevel(level))?;
        context.set_parameter(CParameter::ChecksumFlag(true))?;
        context.compress2(output, input)
    })?;
    Ok(output)
}

fn compress_by(
    input: &[u8],
    output: &mut Vec<u8>,
    compress: impl FnOnce(&mut CCtx<'static>, &mut Vec<u8>) -> SafeResult,
) -> Result<()> {
    let mut context = WRITING.try_with(Cell::take).ok().flatten().unwrap_or_else(CCtx::create);
    output.clear();
    output.reserve(zstd_safe::compress_bound(input.len()));
    let outcome = compress(&mut context, output);
    if context.sizeof() <= MOST_KEPT_BYTES {
        _ = WRITING.try_with(|kept| kept.set(Some(context)));
    }
    outcome.map(drop).map_err(|code| Error::internal(zstd_safe::get_error_name(code)))
}
