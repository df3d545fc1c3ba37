//! Parquet's hybrid of repeated and bit-packed runs.

use arrow_buffer::BooleanBufferBuilder;

use super::thrift::Input;
use crate::error::{Error, Result};
use crate::io::try_resize;

enum Run {
    Repeated {
        value: u32,
        count: usize,
    },
    /// Groups of eight values, from a byte offset.
    Packed {
        start: usize,
        count: usize,
    },
}

/// Calls `visit` for the runs that hold the first `count` values, which lie in `bytes`.
fn for_each_run(
    bytes: &[u8],
    width: usize,
    count: usize,
    mut visit: impl FnMut(Run),
) -> Result<()> {
    let mut input = Input { rest: bytes };
    let mut missing = count;
    while missing > 0 {
        let header = input.varint()?;
        let length = (header >> 1).min(u32::MAX.into()) as usize;
        let count = missing.min(if header & 1 == 1 { length * 8 } else { length });
        if header & 1 == 1 {
            let start = bytes.len() - input.rest.len();
            // Only the last run can be cut short, and its padding may be missing.
            input.take((count * width).div_ceil(8))?;
            visit(Run::Packed { start, count });
        } else {
            let stored = input.take(width.div_ceil(8))?;
            let value = stored.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte));
            visit(Run::Repeated { value, count });
        }
        missing -= count;
    }
    Ok(())
}

/// Tells which of `count` levels are the `highest`. Gives `None` if all are, the usual case.
pub(super) fn decode_flags(
    bytes: &[u8],
    count: usize,
    highest: u8,
) -> Result<Option<BooleanBufferBuilder>> {
    let width = (u8::BITS - highest.leading_zeros()) as usize;
    let mut flags = None;
    let mut leading_ones = 0;
    let mut packed = Vec::new();
    for_each_run(bytes, width, count, |run| {
        if let (None, Run::Repeated { value, count }) = (&flags, &run)
            && *value == u32::from(highest)
        {
            leading_ones += count;
            return;
        }
        let flags = flags.get_or_insert_with(|| {
            let mut flags = BooleanBufferBuilder::new(count);
            flags.append_n(leading_ones, true);
            flags
        });
        match run {
            Run::Repeated { value, count } => flags.append_n(count, value >= u32::from(highest)),
            Run::Packed { start, count } if width == 1 => {
                flags.append_packed_range(0..count, &bytes[start..]);
            }
            Run::Packed { start, count } => {
                let groups = bytes[start..].chunks(width).take(count.div_ceil(8));
                packed.clear();
                packed.extend(groups.map(|group| flags_of(group, width, highest)));
                flags.append_packed_range(0..count, &packed);
            }
        }
    })?;
    Ok(flags)
}

/// Of eight packed levels.
#[inline]
fn flags_of(group: &[u8], width: usize, highest: u8) -> u8 {
    let levels = group.iter().rfold(0_u64, |levels, byte| levels << 8 | u64::from(*byte));
    let is_highest =
        |place: usize| levels >> (place * width) & ((1 << width) - 1) == u64::from(highest);
    (0..8).fold(0, |flags, place| flags | u8::from(is_highest(place)) << place)
}

/// Decodes `count` dictionary indices from the first `length` bytes of a padded buffer.
pub(super) fn decode_indices(
    padded: &[u8],
    length: usize,
    count: usize,
    indices: &mut Vec<u32>,
) -> Result<()> {
    let width = if length == 0 { 0 } else { usize::from(padded[0]) };
    let unpack = UNPACKERS.get(width).ok_or_else(|| Error::corrupt("indices are too wide"))?;
    // A packed run writes whole groups.
    try_resize(indices, count + 8)?;
    let mut filled = 0;
    for_each_run(&padded[1..length.max(1)], width, count, |run| match run {
        Run::Repeated { value, count } => {
            indices[filled..filled + count].fill(value);
            filled += count;
        }
        Run::Packed { start, count } => {
            unpack(&padded[1 + start..], &mut indices[filled..filled + count.next_multiple_of(8)]);
            filled += count;
        }
    })?;
    indices.truncate(count);
    Ok(())
}

fn unpack<const WIDTH: usize>(padded: &[u8], values: &mut [u32]) {
    for (index, group) in values.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let bytes = &padded[index * WIDTH..][..WIDTH + 8];
        for (place, value) in group.iter_mut().enumerate() {
            let bit = place * WIDTH;
            *value = (word_at(bytes, bit / 8) >> (bit % 8) & ((1 << WIDTH) - 1)) as u32;
        }
    }
}

#[inline(always)]
pub(super) fn word_at(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word.copy_from_slice(&bytes[at..at + 8]);
    u64::from_le_bytes(word)
}

macro_rules! unpackers {
    ($($width:literal)*) => { [$(unpack::<$width>,)*] };
}

type Unpacker = fn(&[u8], &mut [u32]);

static UNPACKERS: [Unpacker; 33] = unpackers!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
);
