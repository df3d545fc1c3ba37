//! Parquet's mix of runs and bit-packing, for levels and dictionary ids.

use arrow_buffer::NullBuffer;

use crate::types::put_varint;

/// Shorter runs save little and slow readers down.
const SHORTEST_RUN: usize = 32;
/// Java's readers unpack a whole stretch before they use any of it.
const MOST_PACKED: usize = 4096;

pub(super) fn bit_width(highest: usize) -> usize {
    highest.max(1).ilog2() as usize + 1
}

pub(super) fn put_all(output: &mut Vec<u8>, mut values: &[u16], width: usize) {
    while let Some(first) = values.first() {
        let run = values.iter().take_while(|value| *value == first).count();
        let taken = if run >= SHORTEST_RUN || run == values.len() {
            put_run(output, *first, run, width);
            run
        } else {
            let limit = values.len().min(MOST_PACKED);
            let mut later_groups = (8..limit).step_by(8);
            let count = later_groups.find(|start| starts_run(&values[*start..])).unwrap_or(limit);
            put_packed(output, &values[..count], width);
            count
        };
        values = &values[taken..];
    }
}

fn starts_run(values: &[u16]) -> bool {
    values.first_chunk::<SHORTEST_RUN>().is_some_and(|head| {
        head.iter().fold(0, |difference, value| difference | (value ^ head[0])) == 0
    })
}

pub(super) fn put_run(output: &mut Vec<u8>, value: u16, count: usize, width: usize) {
    put_varint(output, (count << 1) as u64);
    output.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// A validity bitmap is already the packed form of one-bit levels.
pub(super) fn put_bitmap(output: &mut Vec<u8>, nulls: &NullBuffer) {
    if nulls.null_count() == nulls.len() {
        return put_run(output, 0, nulls.len(), 1);
    }
    let groups = nulls.len().div_ceil(8);
    put_varint(output, (groups << 1 | 1) as u64);
    output.extend_from_slice(&nulls.inner().sliced()[..groups]);
}

/// Pads to a whole group of eight, which is harmless only at the end of a page.
fn put_packed(output: &mut Vec<u8>, values: &[u16], width: usize) {
    let groups = values.len().div_ceil(8);
    put_varint(output, (groups << 1 | 1) as u64);
    let start = output.len();
    // Each group is stored as 16 bytes, and the next one overwrites the excess.
    output.resize(start + groups * width + 16, 0);
    let (whole, rest) = values.as_chunks::<8>();
    let padded = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
    let half = |four: &[u16]| four.iter().rfold(0, |bits, value| bits << width | u64::from(*value));
    for (index, group) in whole.iter().chain([&padded]).enumerate() {
        let bits = u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width);
        output[start + index * width..][..16].copy_from_slice(&bits.to_le_bytes());
    }
    output.truncate(start + groups * width);
}
