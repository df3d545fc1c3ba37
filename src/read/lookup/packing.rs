//! Flat values in a form from which any one can be read alone, in little room.
//!
//! The bytes are a code for each row, if the values come from a dictionary, then a number for each
//! value, then the bytes of strings. Codes and numbers have 0, 1, 2, 4, 8 or 16 bytes each.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer};
use arrow_schema::DataType as Arrow;

use crate::merge::bounds;
use crate::types::{Datum, nanos_per, native_values};

/// The widest number.
const ALIGNMENT: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub(super) code_width: Option<usize>,
    pub(super) numbers_start: usize,
    pub(super) width: usize,
    pub(super) has_nulls: bool,
    pub(super) values: Values,
}

#[derive(Clone, Copy)]
pub(super) enum Values {
    /// Each number is a distance from `base`. If there are nulls, they are the zeros.
    Numbers { base: i128, unit: Unit },
    /// Each number is twice the value's start, plus one for a null. One more follows the last.
    Bytes { start: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Bool,
    Int,
    Decimal,
    Nanos(i64),
    BitsOfFloat,
    BitsOfDouble,
}

/// The three parts of the bytes.
pub(super) struct Packed {
    pub(super) packing: Packing,
    pub(super) parts: [Buffer; 3],
}

impl Unit {
    /// `None` for a type that is no number.
    pub(super) fn of(data_type: &Arrow) -> Option<Self> {
        Some(match data_type {
            Arrow::Boolean => Self::Bool,
            Arrow::Int8 | Arrow::Int16 | Arrow::Int32 | Arrow::Int64 => Self::Int,
            Arrow::Date32 | Arrow::Time32(_) => Self::Int,
            Arrow::Decimal128(..) => Self::Decimal,
            Arrow::Timestamp(unit, _) => Self::Nanos(nanos_per(*unit)),
            Arrow::Float32 => Self::BitsOfFloat,
            Arrow::Float64 => Self::BitsOfDouble,
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn datum(self, number: i128) -> Datum<'static> {
        match self {
            Self::Bool => Datum::Bool(number != 0),
            Self::Int => Datum::Int(number as i64),
            Self::Decimal => Datum::Decimal(number),
            Self::Nanos(per_count) => Datum::Timestamp(number * i128::from(per_count)),
            Self::BitsOfFloat => Datum::Float(f32::from_bits(number as u32).into()),
            Self::BitsOfDouble => Datum::Float(f64::from_bits(number as u64)),
        }
    }
}

/// `codes` give each row's place among the values. `None` for a type that is not flat.
pub(super) fn pack(values: &ArrayRef, codes: Option<&[u16]>) -> Option<Packed> {
    let (code_width, codes) = codes.map(packed_codes).unzip();
    let codes = codes.unwrap_or_else(no_bytes);
    let nulls = values.nulls().filter(|nulls| nulls.null_count() > 0);
    let (width, numbers, bytes, values) = match values.data_type() {
        Arrow::Utf8 | Arrow::Binary => {
            let data = values.to_data();
            let offsets = &data.buffer::<i32>(0)[..=values.len()];
            let (first, size) = (offsets[0], (offsets[values.len()] - offsets[0]) as usize);
            let (width, numbers) = packed_offsets(offsets, nulls);
            let start = codes.len() + numbers.len();
            let bytes = data.buffers()[1].slice_with_length(first as usize, size);
            (width, numbers, bytes, Values::Bytes { start })
        }
        other => {
            let unit = Unit::of(other)?;
            let (base, width, numbers) = match other.primitive_width() {
                None => {
                    let flags = values.as_boolean().values().iter().map(i8::from);
                    distances(&flags.collect::<Vec<_>>(), nulls)
                }
                Some(1) => distances(&native_values::<i8>(values), nulls),
                Some(2) => distances(&native_values::<i16>(values), nulls),
                Some(4) => distances(&native_values::<i32>(values), nulls),
                Some(8) => distances(&native_values::<i64>(values), nulls),
                Some(_) => distances(&native_values::<i128>(values), nulls),
            };
            (width, numbers, no_bytes(), Values::Numbers { base, unit })
        }
    };
    let (numbers_start, has_nulls) = (codes.len(), nulls.is_some());
    let packing = Packing { code_width, numbers_start, width, has_nulls, values };
    Some(Packed { packing, parts: [codes, numbers, bytes] })
}

fn no_bytes() -> Buffer {
    Buffer::from_vec(Vec::<u8>::new())
}

fn packed_codes(codes: &[u16]) -> (usize, Buffer) {
    let highest = codes.iter().fold(0, |bits, code| bits | code);
    let padded = codes.len().next_multiple_of(ALIGNMENT);
    narrowed(codes, padded, highest.into(), None, u128::from)
}

fn packed_offsets(offsets: &[i32], nulls: Option<&NullBuffer>) -> (usize, Buffer) {
    let twice = |offset: i32| u128::from(2 * (offset - offsets[0]) as u32);
    let highest = twice(offsets[offsets.len() - 1]) + 1;
    narrowed(offsets, offsets.len(), highest, nulls.map(|nulls| (nulls, Mark::LowestBit)), twice)
}

fn distances<T>(values: &[T], nulls: Option<&NullBuffer>) -> (i128, usize, Buffer)
where
    T: ArrowNativeType + Ord + Into<i128>,
{
    let (least, most) = if values.is_empty() { Default::default() } else { bounds(values) };
    // No decimal is the lowest 128-bit number, so only what lies under a null can be.
    let base = least.into().saturating_sub(nulls.is_some().into());
    let distance = |value: T| value.into().wrapping_sub(base) as u128;
    let nulls = nulls.map(|nulls| (nulls, Mark::Zero));
    let (width, numbers) = narrowed(values, values.len(), distance(most), nulls, distance);
    (base, width, numbers)
}

/// How a number tells of a null.
#[derive(Clone, Copy)]
enum Mark {
    Zero,
    LowestBit,
}

/// `count` numbers, of which those after the values are zero, and their width.
fn narrowed<T: Copy>(
    values: &[T],
    count: usize,
    highest: u128,
    nulls: Option<(&NullBuffer, Mark)>,
    number: impl Fn(T) -> u128,
) -> (usize, Buffer) {
    macro_rules! in_type {
        ($type:ty) => {{
            let mut numbers = Vec::with_capacity(count);
            numbers.extend(values.iter().map(|value| (number(*value) as $type).to_le()));
            numbers.resize(count, 0);
            if let Some((nulls, mark)) = nulls {
                for row in (!nulls.inner()).set_indices() {
                    numbers[row] = match mark {
                        Mark::Zero => 0,
                        Mark::LowestBit => numbers[row] | <$type>::to_le(1),
                    };
                }
            }
            (size_of::<$type>(), Buffer::from_vec(numbers))
        }};
    }
    match u128::BITS - highest.leading_zeros() {
        0 => (0, no_bytes()),
        1..=8 => in_type!(u8),
        9..=16 => in_type!(u16),
        17..=32 => in_type!(u32),
        33..=64 => in_type!(u64),
        _ => in_type!(u128),
    }
}
