//! The files that list the hash codes of a dynamic bucket's keys.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::io::{FileIo, path};

/// `count` is the row count in the index manifest.
pub(crate) fn read_hash_index(io: &FileIo, file: &str, count: u64) -> Result<Vec<i32>> {
    let mut hashes = Vec::new();
    for_each_hash_piece(io, file, count, |piece| {
        hashes.extend(piece.as_chunks().0.iter().map(|hash| i32::from_be_bytes(*hash)));
        Ok(())
    })?;
    Ok(hashes)
}

/// The file's bytes, a step at a time. Each piece holds whole hash codes.
pub(crate) fn for_each_hash_piece(
    io: &FileIo,
    file: &str,
    count: u64,
    mut visit: impl FnMut(Bytes) -> Result<()>,
) -> Result<()> {
    let (size, step) = (count.saturating_mul(4), io.env().step_bytes() as u64 / 4 * 4);
    let check = |found: u64| match found == size {
        true => Ok(()),
        false => {
            Err(Error::corrupt(format_args!("{}: not {count} hash codes", path::printable(file))))
        }
    };
    let _piece = io.env().reserve(size.min(step) as usize)?;
    if size <= step {
        let content = io.read(file, None)?;
        return check(content.len() as u64).and_then(|()| visit(content));
    }
    let input = io.open(file, None)?;
    check(input.size())?;
    (0..size)
        .step_by(step as usize)
        .try_for_each(|start| visit(input.read(start..size.min(start + step))?))
}
