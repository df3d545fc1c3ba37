//! Parquet's PLAIN encoding.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType as Arrow, TimeUnit};

use super::schema::decimal_width;
use crate::error::{Error, Result};
use crate::format::arrays::ByteValues;
use crate::types::native_values;

const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// Appends the values of an array without nulls.
pub(super) fn put_values(output: &mut Vec<u8>, array: &dyn Array) -> Result<()> {
    match *array.data_type() {
        Arrow::Boolean => {
            let bits = array.as_boolean().values().sliced();
            output.extend_from_slice(&bits[..array.len().div_ceil(8)]);
        }
        Arrow::Int8 => put_each(output, array, |value: i8| i32::from(value).to_le_bytes()),
        Arrow::Int16 => put_each(output, array, |value: i16| i32::from(value).to_le_bytes()),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) | Arrow::Float32 => {
            put_each(output, array, u32::to_le_bytes);
        }
        Arrow::Timestamp(TimeUnit::Nanosecond, _) => put_each(output, array, int96),
        Arrow::Int64 | Arrow::Timestamp(..) | Arrow::Float64 => {
            put_each(output, array, u64::to_le_bytes);
        }
        Arrow::Decimal128(..=9, _) => {
            put_each(output, array, |value: i128| (value as i32).to_le_bytes());
        }
        Arrow::Decimal128(..=18, _) => {
            put_each(output, array, |value: i128| (value as i64).to_le_bytes());
        }
        Arrow::Decimal128(precision, _) => {
            let unused = 16 - decimal_width(precision);
            for value in &native_values::<i128>(array) {
                output.extend_from_slice(&value.to_be_bytes()[unused..]);
            }
        }
        ref other => {
            let unexpected = || Error::internal(format_args!("{other} in a Parquet leaf"));
            let values = ByteValues::of(array).ok_or_else(unexpected)?;
            put_all_bytes(output, &values);
        }
    }
    Ok(())
}

/// Short values are copied as one block of fixed size, which needs no call.
fn put_all_bytes(output: &mut Vec<u8>, values: &ByteValues<'_>) {
    const BLOCK: usize = 48;
    let mut at = output.len();
    output.resize(at + values.total_bytes() + 4 * values.len() + BLOCK, 0);
    for row in 0..values.len() {
        let (onwards, length) = values.onwards(row);
        let (prefix, target) = output[at..].split_at_mut(4);
        prefix.copy_from_slice(&(length as u32).to_le_bytes());
        match (onwards.first_chunk::<BLOCK>(), target.first_chunk_mut()) {
            (Some(block), Some(target)) if length <= BLOCK => *target = *block,
            _ => target[..length].copy_from_slice(&onwards[..length]),
        }
        at += 4 + length;
    }
    output.truncate(at);
}

#[inline]
pub(super) fn put_bytes(output: &mut Vec<u8>, value: &[u8]) {
    output.extend_from_slice(&(value.len() as u32).to_le_bytes());
    output.extend_from_slice(value);
}

fn put_each<T: ArrowNativeType, const WIDTH: usize>(
    output: &mut Vec<u8>,
    array: &dyn Array,
    stored: impl Fn(T) -> [u8; WIDTH],
) {
    output.extend(native_values::<T>(array).iter().flat_map(|value| stored(*value)));
}

fn int96(nanos: i64) -> [u8; 12] {
    let day = (nanos.div_euclid(NANOS_PER_DAY) + JULIAN_DAY_OF_1970) as i32;
    let mut stored = [0; 12];
    stored[..8].copy_from_slice(&nanos.rem_euclid(NANOS_PER_DAY).to_le_bytes());
    stored[8..].copy_from_slice(&day.to_le_bytes());
    stored
}
