//! The hash codes of binary rows, computed from columns without building the rows.
//!
//! Murmur3 consumes a row front to back, so each part of it is one pass over one column: the null
//! flags, then every slot, then every value that does not fit its slot.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::DataType as Arrow;

use super::binary_layout::Layout;
use super::binary_row::{HASH_SEED, finish_hash, mix_word};
use super::{DataField, TypeKind, decimal_to_bytes, nanos_per, timestamp_unit};
use crate::error::{Error, Result};
use crate::runtime::vectorized;

/// For each row of the columns, the hash code of the binary row that holds its values.
pub(crate) fn hash_rows(
    fields: &[DataField],
    columns: &[ArrayRef],
    rows: usize,
) -> Result<Vec<i32>> {
    let layout = Layout::row(fields.len());
    let start = Row { hash: HASH_SEED, length: layout.slot(fields.len()) as u32 };
    let mut states = vec![start; rows];
    for word in 0..layout.slot(0) / 4 {
        mix_null_flags(&mut states, columns, word, layout.first_null_bit);
    }
    for (field, column) in fields.iter().zip(columns) {
        mix_slots(&mut states, field, column.as_ref())?;
    }
    for (field, column) in fields.iter().zip(columns) {
        mix_overflow(&mut states, field.kind(), column.as_ref());
    }
    let mut hashes = vec![0; rows];
    for_each_row(&mut hashes, states.iter(), |hash, row| {
        *hash = finish_hash(row.hash, row.length as usize);
    });
    Ok(hashes)
}

#[derive(Clone, Copy)]
struct Row {
    hash: u32,
    length: u32,
}

impl Row {
    fn mix(&mut self, bits: u64) {
        self.hash = mix_word(mix_word(self.hash, bits as u32), (bits >> 32) as u32);
    }

    fn mix_padded(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<8>();
        words.iter().for_each(|word| self.mix(u64::from_le_bytes(*word)));
        if !rest.is_empty() {
            self.mix(short_word(rest));
        }
    }

    /// Takes space at the row's end, and returns its offset in the upper half of a slot.
    fn allocate(&mut self, space: usize) -> u64 {
        let offset = self.length;
        self.length = offset.wrapping_add(space as u32);
        u64::from(offset) << 32
    }
}

fn short_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
}

fn mix_null_flags(states: &mut [Row], columns: &[ArrayRef], word: usize, first_bit: usize) {
    let mut flags = vec![0_u32; states.len()];
    for (bit, column) in (first_bit..).zip(columns).filter(|(bit, _)| bit / 32 == word) {
        let Some(nulls) = column.nulls() else { continue };
        for (flags, is_valid) in flags.iter_mut().zip(nulls) {
            *flags |= u32::from(!is_valid) << (bit % 32);
        }
    }
    for_each_row(states, flags.iter(), |row, flags| row.hash = mix_word(row.hash, *flags));
}

/// Visits each row with its value, which is `None` for a null.
pub(super) fn for_each_value<S, T>(
    states: &mut [S],
    column: &dyn Array,
    values: impl Iterator<Item = T>,
    visit: impl Fn(&mut S, Option<T>),
) {
    match column.nulls() {
        None => for_each_row(states, values, |state, value| visit(state, Some(value))),
        Some(nulls) => (states.iter_mut().zip(values).zip(nulls))
            .for_each(|((state, value), is_valid)| visit(state, is_valid.then_some(value))),
    }
}

/// The oldest x86-64 cannot multiply several 32-bit numbers at once.
fn for_each_row<S, T>(
    states: &mut [S],
    values: impl Iterator<Item = T>,
    visit: impl Fn(&mut S, T),
) {
    vectorized(
        #[inline(always)]
        || states.iter_mut().zip(values).for_each(|(state, value)| visit(state, value)),
    );
}

/// The values of a fixed-width column, as numbers of that width.
pub(crate) fn native_values<T: ArrowNativeType>(column: &dyn Array) -> ScalarBuffer<T> {
    let data = column.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// The values of a string or binary column, and `None` for any other.
pub(super) fn byte_values(column: &dyn Array) -> Option<impl Iterator<Item = &[u8]>> {
    let (offsets, bytes) = match column.data_type() {
        Arrow::Utf8 => column.as_string_opt::<i32>().map(|a| (a.value_offsets(), a.value_data())),
        _ => column.as_binary_opt::<i32>().map(|a| (a.value_offsets(), a.value_data())),
    }?;
    Some(offsets.windows(2).map(|ends| &bytes[ends[0] as usize..ends[1] as usize]))
}

pub(super) fn not_a_key(field: &DataField) -> Error {
    Error::unsupported(format_args!("column '{}' of type {} as a key", field.name, field.kind()))
}

fn mix_slots(states: &mut [Row], field: &DataField, column: &dyn Array) -> Result<()> {
    fn plain<T: ArrowNativeType + Into<u64>>(states: &mut [Row], column: &dyn Array) {
        let values = native_values::<T>(column);
        for_each_value(states, column, values.iter(), |row, value| {
            row.mix(value.map_or(0, |value| (*value).into()));
        });
    }
    let decimals = || column.as_primitive::<Decimal128Type>().values().iter();
    match *field.kind() {
        TypeKind::Boolean => {
            let values = column.as_boolean().values().iter();
            for_each_value(states, column, values, |row, value| {
                row.mix((value == Some(true)).into());
            });
        }
        TypeKind::TinyInt => plain::<u8>(states, column),
        TypeKind::SmallInt => plain::<u16>(states, column),
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) | TypeKind::Float => {
            plain::<u32>(states, column);
        }
        TypeKind::BigInt
        | TypeKind::Double
        | TypeKind::Timestamp(..=3)
        | TypeKind::TimestampLtz(..=3) => plain::<u64>(states, column),
        TypeKind::Decimal { precision: ..=18, .. } => {
            for_each_value(states, column, decimals(), |row, value| {
                row.mix(value.map_or(0, |unscaled| *unscaled as u64));
            });
        }
        TypeKind::Decimal { .. } => for_each_value(states, column, decimals(), |row, value| {
            let digits = value.map_or(0, |value| decimal_to_bytes(*value, &mut [0; 16]).len());
            let offset = row.allocate(16);
            row.mix(offset | digits as u64);
        }),
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            let (values, nanos) = (native_values::<i64>(column), nanos_of_unit(precision));
            for_each_value(states, column, values.iter(), |row, value| {
                let fraction = value.map_or(0, |value| value.rem_euclid(1_000_000 / nanos) * nanos);
                let offset = row.allocate(8);
                row.mix(offset | fraction as u64);
            });
        }
        _ => {
            let values = byte_values(column).ok_or_else(|| not_a_key(field))?;
            for_each_value(states, column, values, |row, value| {
                let slot = value.map_or(0, |bytes| match bytes.len() {
                    length @ ..=7 => short_word(bytes) | (0x80 | length as u64) << 56,
                    length => row.allocate(length.next_multiple_of(8)) | length as u64,
                });
                row.mix(slot);
            });
        }
    }
    Ok(())
}

fn nanos_of_unit(precision: u8) -> i64 {
    nanos_per(timestamp_unit(precision))
}

fn mix_overflow(states: &mut [Row], kind: &TypeKind, column: &dyn Array) {
    match *kind {
        TypeKind::Decimal { precision: 19.., .. } => {
            let values = column.as_primitive::<Decimal128Type>().values().iter();
            for_each_value(states, column, values, |row, value| {
                let (mut buffer, mut space) = ([0; 16], [0; 16]);
                let digits = value.map_or(&[][..], |value| decimal_to_bytes(*value, &mut buffer));
                space[..digits.len()].copy_from_slice(digits);
                row.mix_padded(&space);
            });
        }
        TypeKind::Timestamp(precision @ 4..) | TypeKind::TimestampLtz(precision @ 4..) => {
            let values = native_values::<i64>(column);
            let per_milli = 1_000_000 / nanos_of_unit(precision);
            for_each_value(states, column, values.iter(), |row, value| {
                row.mix(value.map_or(0, |value| value.div_euclid(per_milli) as u64));
            });
        }
        _ => {
            let Some(values) = byte_values(column) else { return };
            for_each_value(states, column, values, |row, value| {
                row.mix_padded(value.filter(|bytes| bytes.len() > 7).unwrap_or_default());
            });
        }
    }
}
