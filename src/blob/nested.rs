//! An array or a map within one record of a blob file.
//!
//! After a header come the keys, the payloads, the indexes of their lengths, and the indexes' sizes.

use std::ops::Range;

use bytes::Bytes;

use super::lengths::{self, NULL};
use crate::error::{Error, Result};
use crate::io::InputFile;

const ARRAY_MAGIC: u32 = 0x4142_4342;
const MAP_MAGIC: u32 = 0x4D42_4342;
const VERSION: u8 = 1;
const HEADER_BYTES: u64 = 9;
/// Up to this size, one read of a record beats several of its parts.
const SMALL_RECORD_BYTES: u64 = 32 << 10;

pub(super) fn header(is_map: bool, count: usize) -> Vec<u8> {
    let magic = if is_map { MAP_MAGIC } else { ARRAY_MAGIC };
    [&magic.to_le_bytes()[..], &[VERSION], &(count as u32).to_le_bytes()].concat()
}

pub(super) fn footer(key_lengths: Option<&[i64]>, value_lengths: &[i64]) -> Result<Vec<u8>> {
    let indexes: Vec<_> =
        key_lengths.into_iter().chain([value_lengths]).map(lengths::encode).collect();
    let mut bytes = indexes.concat();
    for index in &indexes {
        bytes.extend(lengths::size_of(index)?);
    }
    Ok(bytes)
}

pub(super) struct Entries {
    /// Empty for an array.
    pub(super) keys: Vec<Bytes>,
    /// Ranges of the file.
    pub(super) values: Vec<Option<Range<u64>>>,
}

/// Reads no large payload.
pub(super) fn read_entries(file: &InputFile, body: Range<u64>, is_map: bool) -> Result<Entries> {
    let is_small = body.end - body.start <= SMALL_RECORD_BYTES;
    let whole = is_small.then(|| file.read(body.clone())).transpose()?;
    let read = |range: Range<u64>| match &whole {
        Some(whole) => {
            Ok(whole.slice((range.start - body.start) as usize..(range.end - body.start) as usize))
        }
        None => file.read(range),
    };
    let data_start = body.start + HEADER_BYTES;
    let back_from = |end: u64, size: u64| {
        let start = end.checked_sub(size).filter(|start| *start >= data_start);
        start.map(|start| start..end).ok_or_else(damaged)
    };

    let sizes_range = back_from(body.end, if is_map { 8 } else { 4 })?;
    let sizes = read(sizes_range.clone())?;
    let sizes: Vec<u32> = sizes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let index_range = back_from(sizes_range.start, sizes.iter().copied().map(u64::from).sum())?;
    let indexes = read(index_range.clone())?;
    let (key_index, value_index) = indexes.split_at(if is_map { sizes[0] as usize } else { 0 });
    let (key_lengths, value_lengths) = (lengths::decode(key_index)?, lengths::decode(value_index)?);
    if read(body.start..data_start)? != header(is_map, value_lengths.len())
        || (is_map && key_lengths.len() != value_lengths.len())
    {
        return Err(damaged());
    }

    let mut unused = data_start..index_range.start;
    let keys = lay_out(&key_lengths, &mut unused)?;
    let key_range = data_start..unused.start;
    let values = lay_out(&value_lengths, &mut unused)?;
    if !unused.is_empty() {
        return Err(damaged());
    }
    let key_bytes = if key_range.is_empty() { Bytes::new() } else { read(key_range)? };
    let key = |range: Option<Range<u64>>| {
        let range = range.ok_or_else(|| Error::unsupported("a null map key, which Arrow lacks"))?;
        Ok(key_bytes.slice((range.start - data_start) as usize..(range.end - data_start) as usize))
    };
    Ok(Entries { keys: keys.into_iter().map(key).collect::<Result<_>>()?, values })
}

/// Takes one range after another from the front of `unused`.
fn lay_out(lengths: &[i64], unused: &mut Range<u64>) -> Result<Vec<Option<Range<u64>>>> {
    let take = |length: &i64| match u64::try_from(*length) {
        Ok(length) if length <= unused.end - unused.start => {
            unused.start += length;
            Ok(Some(unused.start - length..unused.start))
        }
        Err(_) if *length == NULL => Ok(None),
        _ => Err(damaged()),
    };
    lengths.iter().map(take).collect()
}

fn damaged() -> Error {
    Error::corrupt("a record of several BLOBs is damaged")
}
