//! Builds Arrow arrays from what a decoder has read.
//!
//! Decoders of formats that store nothing for a null collect only the values that exist, and
//! [`spread`] puts them in their places.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, FixedSizeListArray, ListArray, MapArray, StructArray,
    UInt32Array, make_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_data::ArrayData;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;

use crate::error::{Error, Result};
use crate::types::text_from_binary;

pub(super) fn spread(values: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return Ok(values) };
    if values.is_empty() {
        return Ok(new_null_array(values.data_type(), nulls.len()));
    }
    let mut sources = vec![0; nulls.len()];
    nulls.valid_indices().zip(0..).for_each(|(row, source)| sources[row] = source);
    Ok(take(&values, &UInt32Array::new(sources.into(), Some(nulls)), None)?)
}

pub(super) fn primitives<T: ArrowNativeType>(arrow: &Arrow, values: Vec<T>) -> Result<ArrayRef> {
    let data = ArrayData::builder(arrow.clone()).len(values.len());
    Ok(make_array(data.add_buffer(Buffer::from_vec(values)).build()?))
}

/// An array of any type that is an integer of up to 64 bits underneath.
pub(super) fn integers(arrow: &Arrow, values: Vec<i64>) -> Result<ArrayRef> {
    fn narrowed<T: ArrowNativeType + TryFrom<i64>>(
        arrow: &Arrow,
        wide: &[i64],
    ) -> Result<ArrayRef> {
        if let Some(value) = wide.iter().find(|value| T::try_from(**value).is_err()) {
            return Err(Error::corrupt(format_args!("{value} does not fit {arrow}")));
        }
        primitives(
            arrow,
            wide.iter().map(|value| T::try_from(*value).unwrap_or_default()).collect(),
        )
    }
    match arrow.primitive_width() {
        Some(1) => narrowed::<i8>(arrow, &values),
        Some(2) => narrowed::<i16>(arrow, &values),
        Some(4) => narrowed::<i32>(arrow, &values),
        _ => primitives(arrow, values),
    }
}

/// CORRUPT if one has more digits than the type.
pub(super) fn decimals(arrow: &Arrow, unscaled: Vec<i128>) -> Result<ArrayRef> {
    if let Arrow::Decimal128(precision, _) = *arrow {
        let limit = 10_u128.pow(precision.into());
        if unscaled.iter().any(|value| value.unsigned_abs() >= limit) {
            return Err(Error::corrupt(format_args!("a decimal does not fit {arrow}")));
        }
    }
    primitives(arrow, unscaled)
}

/// Changes the scale of an unscaled decimal, rounding halves away from zero.
pub(super) fn rescale(unscaled: i128, from: i64, to: i8) -> Result<i128> {
    let change = i64::from(to).saturating_sub(from);
    let factor = u32::try_from(change.unsigned_abs()).ok().and_then(|n| 10i128.checked_pow(n));
    let rescaled = factor.and_then(|factor| match change {
        0.. => unscaled.checked_mul(factor),
        _ => Some(unscaled / factor + (unscaled % factor) / (factor / 2)),
    });
    rescaled.ok_or_else(|| Error::corrupt("a decimal is out of range"))
}

/// The offsets of values or lists that lie one after the other.
pub(super) struct Offsets(Vec<i32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    #[cfg(feature = "orc")]
    pub(super) fn from_lengths(lengths: &[i64]) -> Result<Self> {
        let mut offsets = Self::default();
        offsets.0.reserve(lengths.len());
        lengths.iter().try_for_each(|length| offsets.push(*length as usize))?;
        Ok(offsets)
    }

    #[inline]
    pub(super) fn push(&mut self, length: usize) -> Result<()> {
        let end = self.end().checked_add(length).and_then(|end| i32::try_from(end).ok());
        let too_long = || Error::corrupt("the lengths in one batch add up to more than 2 GiB");
        self.0.push(end.ok_or_else(too_long)?);
        Ok(())
    }

    pub(super) fn end(&self) -> usize {
        self.0[self.0.len() - 1] as usize
    }

    /// A text or binary array.
    pub(super) fn of_bytes(self, arrow: &Arrow, data: Vec<u8>) -> Result<ArrayRef> {
        let (offsets, data) = (OffsetBuffer::new(self.0.into()), Buffer::from_vec(data));
        let binary = BinaryArray::try_new(offsets, data, None)?;
        if *arrow == Arrow::Utf8 { text_from_binary(&binary) } else { Ok(cast(&binary, arrow)?) }
    }

    /// A list or fixed-size list of one array's items, or a map of two arrays' keys and values.
    pub(super) fn of_items(self, arrow: &Arrow, mut items: Vec<ArrayRef>) -> Result<ArrayRef> {
        let offsets = OffsetBuffer::new(self.0.into());
        Ok(match arrow {
            Arrow::List(field) => {
                Arc::new(ListArray::try_new(field.clone(), offsets, items.remove(0), None)?)
            }
            Arrow::FixedSizeList(field, size) => {
                if offsets.lengths().any(|length| length != *size as usize) {
                    return Err(Error::corrupt(format_args!("a vector's length is not {size}")));
                }
                Arc::new(FixedSizeListArray::try_new(field.clone(), *size, items.remove(0), None)?)
            }
            Arrow::Map(_, _) if items[0].null_count() > 0 => {
                return Err(Error::unsupported("a null map key, which Arrow cannot hold"));
            }
            Arrow::Map(field, _) => {
                let count = items[0].len();
                let entries = rows(field.data_type(), items, count)?;
                Arc::new(MapArray::try_new(field.clone(), offsets, entries, None, false)?)
            }
            _ => return Err(Error::internal(format_args!("{arrow} has no items"))),
        })
    }
}

pub(super) fn rows(arrow: &Arrow, columns: Vec<ArrayRef>, count: usize) -> Result<StructArray> {
    let Arrow::Struct(fields) = arrow else {
        return Err(Error::internal(format_args!("{arrow} has no fields")));
    };
    Ok(StructArray::try_new_with_length(fields.clone(), columns, None, count)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rescaling_rounds_halves_away_from_zero() {
        let rescaled = [(15, 1, 0), (-15, 1, 0), (-149, 2, 0), (7, 0, 2)]
            .map(|(unscaled, from, to)| rescale(unscaled, from, to).unwrap());
        assert_eq!(rescaled, [2, -2, -1, 700]);
        assert!(rescale(1, i64::MIN, 0).is_err());
    }
}
