//! The indexes of a blob file: lengths as zigzag varints of their differences.

use crate::error::{Error, Result};
use crate::types::put_varint;

pub(super) const NULL: i64 = -1;
/// The row keeps the value that an older file gives it.
pub(super) const PLACEHOLDER: i64 = -2;

pub(super) fn encode(lengths: &[i64]) -> Vec<u8> {
    let (mut bytes, mut previous) = (Vec::new(), 0);
    for length in lengths {
        let step = length - std::mem::replace(&mut previous, *length);
        put_varint(&mut bytes, (step << 1 ^ step >> 63) as u64);
    }
    bytes
}

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<i64>> {
    let mut previous = 0_i64;
    let length = |varint: &[u8]| {
        if varint.len() > 10 || varint.last().is_some_and(|last| *last >= 0x80) {
            return Err(Error::corrupt("an index of BLOB lengths is damaged"));
        }
        let zigzag = varint.iter().rev().fold(0, |high, byte| high << 7 | u64::from(byte & 0x7f));
        previous = previous.wrapping_add((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        Ok(previous)
    };
    bytes.split_inclusive(|byte| *byte < 0x80).map(length).collect()
}

/// The stored size of an index.
pub(super) fn size_of(index: &[u8]) -> Result<[u8; 4]> {
    let size = i32::try_from(index.len());
    Ok(size.map_err(|_| Error::unsupported("an index of over 2 GB in a blob file"))?.to_le_bytes())
}
