//! The indexes of a blob file: lengths as zigzag varints of their differences.

use crate::error::{Error, Result, ResultExt};
use crate::types::{put_varint, take_varint, unzigzag, zigzag};

pub(super) const NULL: i64 = -1;
/// The row keeps the value that an older file gives it.
pub(super) const PLACEHOLDER: i64 = -2;

pub(super) fn encode(lengths: &[i64]) -> Vec<u8> {
    let (mut bytes, mut previous) = (Vec::new(), 0);
    for length in lengths {
        let step = length - std::mem::replace(&mut previous, *length);
        put_varint(&mut bytes, zigzag(step));
    }
    bytes
}

pub(super) fn decode(mut bytes: &[u8]) -> Result<Vec<i64>> {
    let (mut lengths, mut length) = (Vec::new(), 0_i64);
    while !bytes.is_empty() {
        let step = take_varint(&mut bytes).context(|| "an index of BLOB lengths")?;
        length = length.wrapping_add(unzigzag(step));
        lengths.push(length);
    }
    Ok(lengths)
}

/// The stored size of an index.
pub(super) fn size_of(index: &[u8]) -> Result<[u8; 4]> {
    let size = i32::try_from(index.len());
    Ok(size.map_err(|_| Error::unsupported("an index of over 2 GB in a blob file"))?.to_le_bytes())
}
