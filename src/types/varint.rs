//! Integers in groups of seven bits, lowest first, as several file formats store them.

use std::ops::{BitOr, Shl};

use crate::error::{Error, Result};

#[inline]
pub(crate) fn put_varint(out: &mut Vec<u8>, value: u64) {
    put_wide_varint(out, value.into());
}

#[inline(always)]
pub(crate) fn put_wide_varint(out: &mut Vec<u8>, mut value: u128) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// A `u64` or `u128` from any source of bytes.
#[inline(always)]
pub(crate) fn read_varint<T>(mut next_byte: impl FnMut() -> Result<u8>) -> Result<T>
where
    T: From<u8> + BitOr<Output = T> + Shl<usize, Output = T>,
{
    let (mut value, mut shift) = (T::from(0), 0);
    while shift < 8 * size_of::<T>() {
        let byte = next_byte()?;
        value = value | T::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
    Err(Error::corrupt("a variable-length integer is too long"))
}

/// From the front of a slice.
#[inline(always)]
pub(crate) fn take_varint(input: &mut &[u8]) -> Result<u64> {
    let cut_short = || Error::corrupt("the data ends inside a variable-length integer");
    read_varint(|| input.split_off_first().copied().ok_or_else(cut_short))
}

/// Moves the sign to the lowest bit, so that small negative numbers are short too.
#[inline(always)]
pub(crate) fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline(always)]
pub(crate) fn unzigzag(stored: u64) -> i64 {
    (stored >> 1) as i64 ^ -((stored & 1) as i64)
}
