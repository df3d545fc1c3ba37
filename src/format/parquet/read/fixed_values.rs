//! [`Values`] for numbers and booleans, and the choice of an implementation for a column.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use super::byte_values::ByteValues;
use super::data_page::PageValues;
use super::physical::value_width;
use super::values::{Choice, Values, check_indices, spread, too_few_values};
use crate::error::{Error, Result};
use crate::format::Charge;

pub(super) fn values_for(column: &ColumnDescriptor) -> Box<dyn Values> {
    // Widening while copying saves decimals a pass.
    match (column.physical_type(), column.converted_type() == ConvertedType::DECIMAL) {
        (Physical::BOOLEAN, _) => Box::new(Flags(BooleanBufferBuilder::new(0))),
        (Physical::INT32, true) => fixed::<Decimal128Type, 4>(|x| i32::from_le_bytes(x).into()),
        (Physical::INT64, true) => fixed::<Decimal128Type, 8>(|x| i64::from_le_bytes(x).into()),
        (Physical::INT32 | Physical::FLOAT, _) => fixed::<Int32Type, 4>(i32::from_le_bytes),
        (Physical::INT64 | Physical::DOUBLE, _) => fixed::<Int64Type, 8>(i64::from_le_bytes),
        (Physical::BYTE_ARRAY, _) => Box::new(ByteValues::new(None)),
        (Physical::INT96 | Physical::FIXED_LEN_BYTE_ARRAY, _) => {
            Box::new(ByteValues::new(Some(value_width(column))))
        }
    }
}

/// For a decimal that is stored as an integer, and stays one.
pub(super) fn unscaled_values(column: &ColumnDescriptor) -> Box<dyn Values> {
    match column.physical_type() {
        Physical::INT32 => fixed::<Int32Type, 4>(i32::from_le_bytes),
        _ => fixed::<Int64Type, 8>(i64::from_le_bytes),
    }
}

struct Fixed<T: ArrowPrimitiveType, F, const WIDTH: usize> {
    convert: F,
    /// As stored, since few entries of a large one may ever be wanted.
    dictionary: Vec<u8>,
    values: Vec<T::Native>,
}

fn fixed<T: ArrowPrimitiveType, const WIDTH: usize>(
    convert: impl Fn([u8; WIDTH]) -> T::Native + Send + 'static,
) -> Box<dyn Values> {
    Box::new(Fixed::<T, _, WIDTH> { convert, dictionary: Vec::new(), values: Vec::new() })
}

impl<T, F, const WIDTH: usize> Values for Fixed<T, F, WIDTH>
where
    T: ArrowPrimitiveType,
    F: Fn([u8; WIDTH]) -> T::Native + Send,
{
    fn set_dictionary(&mut self, mut padded: Vec<u8>, length: usize, count: usize) -> Result<()> {
        if count > length / WIDTH {
            return Err(too_few_values());
        }
        padded.truncate(count * WIDTH);
        self.dictionary = padded;
        Ok(())
    }

    fn start_array(&mut self, rows: usize, memory: &mut Charge) -> Result<()> {
        memory.grow(rows * size_of::<T::Native>())?;
        self.values = Vec::with_capacity(rows);
        Ok(())
    }

    fn append(&mut self, page: PageValues<'_>, choice: Choice<'_>, _: &mut Charge) -> Result<()> {
        match page {
            PageValues::Plain { padded, length } => {
                let stored = padded[..length].as_chunks().0;
                if choice.span().end > stored.len() {
                    return Err(too_few_values());
                }
                choice.copy(stored, &mut self.values, &self.convert);
            }
            PageValues::Indices(indices) => {
                let (dictionary, convert) = (self.dictionary.as_chunks().0, &self.convert);
                check_indices(&indices[choice.span()], dictionary.len())?;
                choice.copy(indices, &mut self.values, |index| convert(dictionary[index as usize]));
            }
        }
        Ok(())
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut values = std::mem::take(&mut self.values);
        if let Some(nulls) = &nulls {
            // One more value, for trailing nulls to read.
            values.push(T::Native::default());
            values = spread(nulls, 0, |place, _| values[place]);
        }
        Ok(Arc::new(PrimitiveArray::<T>::try_new(values.into(), nulls)?))
    }
}

struct Flags(BooleanBufferBuilder);

impl Values for Flags {
    fn set_dictionary(&mut self, _: Vec<u8>, _: usize, _: usize) -> Result<()> {
        Err(Error::unsupported("a dictionary of booleans"))
    }

    fn start_array(&mut self, rows: usize, memory: &mut Charge) -> Result<()> {
        memory.grow(rows / 8)?;
        self.0 = BooleanBufferBuilder::new(rows);
        Ok(())
    }

    fn append(&mut self, page: PageValues<'_>, choice: Choice<'_>, _: &mut Charge) -> Result<()> {
        let bits = match page {
            PageValues::Plain { padded, length } if choice.span().end <= length * 8 => padded,
            _ => return Err(too_few_values()),
        };
        match choice {
            Choice::Range(range) => self.0.append_packed_range(range, bits),
            Choice::Places(places) => {
                places
                    .iter()
                    .for_each(|at| self.0.append(bits[*at as usize / 8] >> (at % 8) & 1 == 1));
            }
        }
        Ok(())
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut flags = self.0.finish();
        if let Some(nulls) = &nulls {
            flags = spread(nulls, 0, |place, is_valid| is_valid && flags.value(place)).into();
        }
        Ok(Arc::new(BooleanArray::new(flags, nulls)))
    }
}
