//! Zstandard through contexts that each thread keeps. Making one costs more than a small block.

use std::cell::Cell;
use std::io::Cursor;

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, WriteBuf};

use super::damage::damaged;
use crate::error::{Error, Result};

const OUTPUT_TOO_SMALL: usize = 70_usize.wrapping_neg();
/// High levels make a context grow far beyond this.
const MOST_KEPT_BYTES: usize = 4 << 20;

thread_local! {
    static READING: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
    static WRITING: Cell<Option<CCtx<'static>>> = const { Cell::new(None) };
}

/// The number of bytes, or `None` if the output is too small for them.
pub(super) fn decompress(
    input: &[u8],
    output: &mut (impl WriteBuf + ?Sized),
) -> Result<Option<usize>> {
    let mut context = READING.try_with(Cell::take).ok().flatten().unwrap_or_else(DCtx::create);
    let outcome = context.decompress(output, input);
    _ = READING.try_with(|kept| kept.set(Some(context)));
    match outcome {
        Ok(size) => Ok(Some(size)),
        Err(OUTPUT_TOO_SMALL) => Ok(None),
        Err(code) => Err(damaged(zstd_safe::get_error_name(code))),
    }
}

/// Appends one frame.
pub(super) fn compress(
    input: &[u8],
    level: i32,
    checksum: bool,
    output: &mut Vec<u8>,
) -> Result<()> {
    let mut context = WRITING.try_with(Cell::take).ok().flatten().unwrap_or_else(CCtx::create);
    output.reserve(zstd_safe::compress_bound(input.len()));
    let start = output.len() as u64;
    let mut end = Cursor::new(output);
    end.set_position(start);
    (context.set_parameter(CParameter::CompressionLevel(level)))
        .and_then(|_| context.set_parameter(CParameter::ChecksumFlag(checksum)))
        .and_then(|_| context.compress2(&mut end, input))
        .map_err(|code| Error::internal(zstd_safe::get_error_name(code)))?;
    if context.sizeof() <= MOST_KEPT_BYTES {
        _ = WRITING.try_with(|kept| kept.set(Some(context)));
    }
    Ok(())
}
