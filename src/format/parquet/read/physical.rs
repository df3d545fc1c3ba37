//! From the values as Parquet stores them to a Paimon type's Arrow form.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int64Array, PrimitiveArray, make_array};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Decimal128Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimeUnit,
};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit as StoredUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type};

use crate::error::{Error, Result};
use crate::types::{TypeKind, decimal_from_bytes, nanos_per, text_from_binary};

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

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
    use Physical::{BOOLEAN, BYTE_ARRAY, DOUBLE, FIXED_LEN_BYTE_ARRAY, FLOAT, INT32, INT64, INT96};
    let target = kind.to_arrow();
    let array = match array.data_type() {
        Arrow::FixedSizeBinary(_) | Arrow::BinaryView => cast(&array, &Arrow::Binary)?,
        _ => array,
    };
    let converted = match (stored.get_physical_type(), &target) {
        // Paimon writes none, but the files of a format table may hold them.
        (physical @ (INT32 | INT64), _) if is_unsigned(stored) => {
            let unsigned = if physical == INT32 { Arrow::UInt32 } else { Arrow::UInt64 };
            let exact = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(&relabel(array, unsigned)?, &target, &exact)
                .map_err(Error::corrupt)?
        }
        (BOOLEAN, Arrow::Boolean) | (BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY, Arrow::Binary) => array,
        (INT32, Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_)) | (INT64, Arrow::Int64) => array,
        (FLOAT, Arrow::Float32) | (DOUBLE, Arrow::Float64) => array,
        (INT32, Arrow::Int8) => unary::<Int32Type, Int8Type>(&array, |value| value as i8),
        (INT32, Arrow::Int16) => unary::<Int32Type, Int16Type>(&array, |value| value as i16),
        (INT32 | INT64, Arrow::Int8 | Arrow::Int16 | Arrow::Int32 | Arrow::Int64) => {
            let exact = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(&array, &target, &exact).map_err(Error::corrupt)?
        }
        (FLOAT, Arrow::Float64) => cast(&relabel(array, Arrow::Float32)?, &target)?,
        (BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY, Arrow::Utf8) => text_from_binary(array.as_binary())?,
        (BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY, Arrow::LargeBinary) => cast(&array, &target)?,
        (INT32 | INT64 | BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY, Arrow::Decimal128(_, scale)) => {
            rescale(unscaled(array)?, stored, *scale)?
        }
        (INT64, Arrow::Time32(_)) => {
            let per_milli =
                1_000_000 / nanos_per(stored_unit(stored).unwrap_or(TimeUnit::Millisecond));
            unary::<Int64Type, Int32Type>(&array, |value| (value / per_milli) as i32)
        }
        (INT64, Arrow::Timestamp(unit, _)) => {
            // Without an annotation, Java takes microseconds only for precisions 4 to 6.
            let assumed =
                if *unit == TimeUnit::Microsecond { *unit } else { TimeUnit::Millisecond };
            change_unit(array, stored_unit(stored).unwrap_or(assumed), *unit)?
        }
        (INT96, Arrow::Timestamp(unit, _)) => from_int96(array.as_binary(), *unit)?,
        (physical, _) => {
            return Err(Error::corrupt(format_args!("{physical} values cannot be read as {kind}")));
        }
    };
    relabel(converted, target)
}

fn is_unsigned(stored: &Type) -> bool {
    use ConvertedType::{UINT_8, UINT_16, UINT_32, UINT_64};
    matches!(stored.get_basic_info().converted_type(), UINT_8 | UINT_16 | UINT_32 | UINT_64)
}

/// For types whose values have the same bits.
fn relabel(array: ArrayRef, target: Arrow) -> Result<ArrayRef> {
    if *array.data_type() == target {
        return Ok(array);
    }
    Ok(make_array(array.to_data().into_builder().data_type(target).build()?))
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

fn unscaled(array: ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        Arrow::Int32 => unary::<Int32Type, Decimal128Type>(&array, i128::from),
        Arrow::Int64 => unary::<Int64Type, Decimal128Type>(&array, i128::from),
        Arrow::Binary => from_bytes::<Decimal128Type>(array.as_binary(), |bytes| {
            decimal_from_bytes(bytes).ok_or_else(|| Error::corrupt("a decimal is over 128 bits"))
        })?,
        _ => array,
    })
}

/// Files that were migrated into a table may have another scale than its schema.
fn rescale(unscaled: ArrayRef, stored: &Type, scale: i8) -> Result<ArrayRef> {
    let is_decimal = stored.get_basic_info().converted_type() == ConvertedType::DECIMAL;
    match i8::try_from(stored.get_scale()) {
        Ok(stored_scale) if is_decimal && stored_scale != scale => {
            let exact = CastOptions { safe: false, ..CastOptions::default() };
            let decimals = relabel(unscaled, Arrow::Decimal128(38, stored_scale))?;
            cast_with_options(&decimals, &Arrow::Decimal128(38, scale), &exact)
                .map_err(Error::corrupt)
        }
        _ => Ok(unscaled),
    }
}

fn stored_unit(stored: &Type) -> Option<TimeUnit> {
    let info = stored.get_basic_info();
    let annotated = match info.logical_type_ref() {
        Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) => Some(&time.unit),
        _ => None,
    };
    match (annotated, info.converted_type()) {
        (Some(StoredUnit::NANOS), _) => Some(TimeUnit::Nanosecond),
        (Some(StoredUnit::MICROS), _)
        | (_, ConvertedType::TIMESTAMP_MICROS | ConvertedType::TIME_MICROS) => {
            Some(TimeUnit::Microsecond)
        }
        (Some(StoredUnit::MILLIS), _) | (_, ConvertedType::TIMESTAMP_MILLIS) => {
            Some(TimeUnit::Millisecond)
        }
        _ => None,
    }
}

fn change_unit(array: ArrayRef, from: TimeUnit, to: TimeUnit) -> Result<ArrayRef> {
    if from == to {
        return Ok(array);
    }
    let counts: Int64Array = (array.as_primitive::<Int64Type>())
        .try_unary(|count| in_unit(i128::from(count) * i128::from(nanos_per(from)), to))?;
    Ok(Arc::new(counts))
}

/// Nanoseconds of the day, then the Julian day.
fn from_int96(array: &BinaryArray, unit: TimeUnit) -> Result<ArrayRef> {
    from_bytes::<Int64Type>(array, |bytes| {
        let parts = bytes.first_chunk().zip(bytes.last_chunk());
        let (nanos, day) = parts.ok_or_else(|| Error::corrupt("an INT96 value is too short"))?;
        let days = i128::from(i32::from_le_bytes(*day)) - JULIAN_DAY_OF_1970;
        in_unit(days * NANOS_PER_DAY + i128::from(i64::from_le_bytes(*nanos)), unit)
    })
}

fn in_unit(nanos: i128, unit: TimeUnit) -> Result<i64> {
    let count = match unit {
        TimeUnit::Nanosecond => nanos,
        coarser => nanos.div_euclid(nanos_per(coarser).into()),
    };
    i64::try_from(count).map_err(|_| crate::types::timestamp_out_of_range())
}
