//! Encodes VARIANT values.

use super::{basic, primitive};

const LONGEST_SHORT_STRING: usize = 63;

/// A field of an object or an element of an array.
#[derive(Clone, Copy)]
pub(super) struct Member {
    /// Unused in arrays.
    pub(super) name_id: usize,
    /// From the start of the container's data.
    pub(super) offset: usize,
}

pub(super) fn put_primitive(output: &mut Vec<u8>, kind: u8, content: &[u8]) {
    output.push(kind << 2 | basic::PRIMITIVE);
    output.extend_from_slice(content);
}

/// In the fewest bytes, as Java does.
pub(super) fn put_integer(output: &mut Vec<u8>, value: i64) {
    let bits = 65 - (value ^ (value >> 63)).leading_zeros();
    let width = bits.div_ceil(8).next_power_of_two();
    let kind = primitive::INT8 + width.ilog2() as u8;
    put_primitive(output, kind, &value.to_le_bytes()[..width as usize]);
}

pub(super) fn put_decimal(output: &mut Vec<u8>, unscaled: i128, scale: u8) {
    let digits = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
    let size = match digits.max(scale) {
        ..=9 => 0,
        10..=18 => 1,
        _ => 2,
    };
    put_primitive(output, primitive::DECIMAL4 + size, &[scale]);
    output.extend_from_slice(&unscaled.to_le_bytes()[..4 << size]);
}

/// `kind` is that of strings or of binary values.
pub(super) fn put_bytes(output: &mut Vec<u8>, kind: u8, value: &[u8]) {
    if kind == primitive::STRING && value.len() <= LONGEST_SHORT_STRING {
        output.push((value.len() as u8) << 2 | basic::SHORT_STRING);
    } else {
        put_primitive(output, kind, &(value.len() as u32).to_le_bytes());
    }
    output.extend_from_slice(value);
}

/// Turns the values from `start` on into an array, or into an object if the members are in the
/// order of their names.
pub(super) fn close_container(
    output: &mut Vec<u8>,
    start: usize,
    basic_type: u8,
    members: &[Member],
) {
    let (data_end, is_large) = (output.len(), members.len() > usize::from(u8::MAX));
    let offset_width = width_for(data_end - start);
    let id_width = width_for(members.iter().map(|member| member.name_id).max().unwrap_or(0));
    let details = match basic_type {
        basic::OBJECT => usize::from(is_large) << 4 | (id_width - 1) << 2,
        _ => usize::from(is_large) << 2,
    };
    output.push(((details | (offset_width - 1)) as u8) << 2 | basic_type);
    put_number(output, members.len(), if is_large { 4 } else { 1 });
    if basic_type == basic::OBJECT {
        members.iter().for_each(|member| put_number(output, member.name_id, id_width));
    }
    for offset in members.iter().map(|member| member.offset).chain([data_end - start]) {
        put_number(output, offset, offset_width);
    }
    output[start..].rotate_left(data_end - start);
}

pub(super) fn put_metadata(output: &mut Vec<u8>, names: &[&[u8]]) {
    let width = width_for(names.iter().map(|name| name.len()).sum::<usize>().max(names.len()));
    output.push(((width - 1) as u8) << 6 | 1);
    put_number(output, names.len(), width);
    let mut end = 0;
    for length in [0].into_iter().chain(names.iter().map(|name| name.len())) {
        end += length;
        put_number(output, end, width);
    }
    names.iter().for_each(|name| output.extend_from_slice(name));
}

fn width_for(highest: usize) -> usize {
    (highest.max(1).ilog2() as usize / 8 + 1).min(4)
}

fn put_number(output: &mut Vec<u8>, value: usize, width: usize) {
    output.extend_from_slice(&value.to_le_bytes()[..width]);
}
