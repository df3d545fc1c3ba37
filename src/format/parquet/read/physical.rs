//! From the values as Parquet stores them to a Paimon type's Arrow form.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float16Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryArray, PrimitiveArray};
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, TimeUnit};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit as StoredUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type};

use crate::error::{Error, Result};
use crate::format::conversion::{UUID, convert, count_in, relabel};
use crate::types::{NANOS_PER_DAY, TypeKind, decimal_from_bytes};

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const DECIMAL_LIMIT: u128 = 10_u128.pow(38);

/// The size of one PLAIN value, or 0 if it has none.
pub(super) fn value_width(column: &ColumnDescriptor) -> usize {
    match column.physical_type() {
        Physical::BOOLEAN | Physical::BYTE_ARRAY => 0,
        Physical::INT32 | Physical::FLOAT => 4,
        Physical::INT64 | Physical::DOUBLE => 8,
        Physical::INT96 => 12,
        Physical::FIXED_LEN_BYTE_ARRAY => column.type_length().max(0) as usize,
    }
}

/// `array` holds the values of the primitive `stored` as booleans, integers, floats (or their
/// bits), widened decimals or bytes.
pub(super) fn to_logical(array: ArrayRef, stored: &Type, kind: &TypeKind) -> Result<ArrayRef> {
    let wanted = kind.to_arrow();
    convert(as_annotated(array, stored, &wanted)?, &wanted)
}

/// The values in the Arrow type that says what they mean. `wanted` settles what the file leaves
/// open.
pub(super) fn as_annotated(array: ArrayRef, stored: &Type, wanted: &Arrow) -> Result<ArrayRef> {
    use ConvertedType::{
        DATE, DECIMAL, INT_8, INT_16, INTERVAL, TIME_MILLIS, UINT_8, UINT_16, UINT_32, UINT_64,
    };
    use Physical::{BYTE_ARRAY, DOUBLE, FIXED_LEN_BYTE_ARRAY, FLOAT, INT32, INT64, INT96};
    let array = match array.data_type() {
        Arrow::FixedSizeBinary(_) | Arrow::BinaryView => cast(&array, &Arrow::Binary)?,
        _ => array,
    };
    let info = stored.get_basic_info();
    match (stored.get_physical_type(), info.converted_type(), wanted) {
        (BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY, _, Arrow::Binary | Arrow::LargeBinary) => Ok(array),
        (_, DECIMAL, _) => decimals(array, stored),
        (INT32, INT_8, Arrow::Int8) => {
            Ok(unary::<Int32Type, Int8Type>(&array, |value| value as i8))
        }
        (INT32, INT_16, Arrow::Int16) => {
            Ok(unary::<Int32Type, Int16Type>(&array, |value| value as i16))
        }
        (INT32, UINT_8 | UINT_16 | UINT_32, _) => relabel(array, &Arrow::UInt32),
        (INT32, DATE, _) => relabel(array, &Arrow::Date32),
        (INT32, TIME_MILLIS, _) => relabel(array, &Arrow::Time32(TimeUnit::Millisecond)),
        (INT64, UINT_64, _) => relabel(array, &Arrow::UInt64),
        (INT64, ..) => relabel(array, &meaning_of_int64(stored, wanted)),
        (INT96, _, Arrow::Timestamp(unit, _)) => from_int96(array.as_binary(), *unit),
        (INT96, ..) => from_int96(array.as_binary(), TimeUnit::Nanosecond),
        (FLOAT, ..) => relabel(array, &Arrow::Float32),
        (DOUBLE, ..) => relabel(array, &Arrow::Float64),
        (FIXED_LEN_BYTE_ARRAY, INTERVAL, _) => Err(Error::unsupported("Parquet's INTERVAL type")),
        (FIXED_LEN_BYTE_ARRAY, ..) => match info.logical_type_ref() {
            Some(LogicalType::Uuid) => cast(&array, &UUID).map_err(Error::corrupt),
            Some(LogicalType::Float16) => from_bytes::<Float16Type>(array.as_binary(), |bytes| {
                let bytes = bytes.try_into().map_err(Error::corrupt)?;
                Ok(<Float16Type as ArrowPrimitiveType>::Native::from_le_bytes(bytes))
            }),
            _ => Ok(array),
        },
        _ => Ok(array),
    }
}

fn meaning_of_int64(stored: &Type, wanted: &Arrow) -> Arrow {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond};
    let unit = |stored: &StoredUnit| match stored {
        StoredUnit::MILLIS => Millisecond,
        StoredUnit::MICROS => Microsecond,
        StoredUnit::NANOS => Nanosecond,
    };
    let utc = || Some("UTC".into());
    let info = stored.get_basic_info();
    match (info.logical_type_ref(), info.converted_type(), wanted) {
        (Some(LogicalType::Timestamp(time)), ..) => {
            Arrow::Timestamp(unit(&time.unit), time.is_adjusted_to_u_t_c.then(utc).flatten())
        }
        (Some(LogicalType::Time(time)), ..) => Arrow::Time64(unit(&time.unit)),
        (_, ConvertedType::TIMESTAMP_MILLIS, _) => Arrow::Timestamp(Millisecond, utc()),
        (_, ConvertedType::TIMESTAMP_MICROS, _) => Arrow::Timestamp(Microsecond, utc()),
        (_, ConvertedType::TIME_MICROS, _) => Arrow::Time64(Microsecond),
        // Without an annotation, Java takes microseconds only for precisions 4 to 6.
        (.., Arrow::Timestamp(Microsecond, _)) => wanted.clone(),
        (.., Arrow::Timestamp(..)) => Arrow::Timestamp(Millisecond, None),
        _ => Arrow::Int64,
    }
}

fn unary<S: ArrowPrimitiveType, T: ArrowPrimitiveType>(
    array: &ArrayRef,
    convert: impl Fn(S::Native) -> T::Native,
) -> ArrayRef {
    Arc::new(array.as_primitive::<S>().unary::<_, T>(convert))
}

fn from_bytes<T: ArrowPrimitiveType>(
    array: &BinaryArray,
    convert: impl Fn(&[u8]) -> Result<T::Native>,
) -> Result<ArrayRef> {
    let value = |bytes: Option<&[u8]>| bytes.map_or(Ok(T::Native::default()), &convert);
    let values = array.iter().map(value).collect::<Result<Vec<_>>>()?;
    Ok(Arc::new(PrimitiveArray::<T>::try_new(values.into(), array.nulls().cloned())?))
}

fn decimals(array: ArrayRef, stored: &Type) -> Result<ArrayRef> {
    let unscaled = match array.data_type() {
        Arrow::Int32 => unary::<Int32Type, Decimal128Type>(&array, i128::from),
        Arrow::Int64 => unary::<Int64Type, Decimal128Type>(&array, i128::from),
        Arrow::Binary => from_bytes::<Decimal128Type>(array.as_binary(), |bytes| {
            let value =
                decimal_from_bytes(bytes).filter(|value| value.unsigned_abs() < DECIMAL_LIMIT);
            value.ok_or_else(|| Error::unsupported("a decimal of over 38 digits"))
        })?,
        _ => array,
    };
    match (stored.get_precision().min(38), stored.get_scale()) {
        (precision, scale @ ..=38) => {
            relabel(unscaled, &Arrow::Decimal128(precision as u8, scale as i8))
        }
        _ => Err(Error::unsupported("a decimal of over 38 digits")),
    }
}

/// Nanoseconds of the day, then the Julian day.
fn from_int96(array: &BinaryArray, unit: TimeUnit) -> Result<ArrayRef> {
    let counts = from_bytes::<Int64Type>(array, |bytes| {
        let parts = bytes.first_chunk().zip(bytes.last_chunk());
        let (nanos, day) = parts.ok_or_else(|| Error::corrupt("an INT96 value is too short"))?;
        let days = i128::from(i32::from_le_bytes(*day)) - JULIAN_DAY_OF_1970;
        count_in(unit, days * NANOS_PER_DAY + i128::from(i64::from_le_bytes(*nanos)))
    })?;
    relabel(counts, &Arrow::Timestamp(unit, None))
}
