//! Single values out of and into Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, Time32MillisecondType, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, LargeBinaryArray,
    PrimitiveArray, StringArray, make_array,
};
use arrow_schema::{DataType as Arrow, TimeUnit};

use super::{Datum, TypeKind, nanos_per};
use crate::error::{Error, Result};

/// The array must have the Arrow type of some scalar Paimon type.
pub(crate) fn datum_at(array: &dyn Array, row: usize) -> Result<Datum<'_>> {
    fn at<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
        array.as_primitive::<T>().value(row)
    }
    if array.is_null(row) {
        return Ok(Datum::Null);
    }
    let instant =
        |count: i64, unit| Datum::Timestamp(i128::from(count) * i128::from(nanos_per(unit)));
    Ok(match *array.data_type() {
        Arrow::Boolean => Datum::Bool(array.as_boolean().value(row)),
        Arrow::Int8 => Datum::Int(at::<Int8Type>(array, row).into()),
        Arrow::Int16 => Datum::Int(at::<Int16Type>(array, row).into()),
        Arrow::Int32 => Datum::Int(at::<Int32Type>(array, row).into()),
        Arrow::Int64 => Datum::Int(at::<Int64Type>(array, row)),
        Arrow::Date32 => Datum::Int(at::<Date32Type>(array, row).into()),
        Arrow::Time32(TimeUnit::Millisecond) => {
            Datum::Int(at::<Time32MillisecondType>(array, row).into())
        }
        Arrow::Float32 => Datum::Float(at::<Float32Type>(array, row).into()),
        Arrow::Float64 => Datum::Float(at::<Float64Type>(array, row)),
        Arrow::Decimal128(..) => Datum::Decimal(at::<Decimal128Type>(array, row)),
        Arrow::Timestamp(unit @ TimeUnit::Millisecond, _) => {
            instant(at::<TimestampMillisecondType>(array, row), unit)
        }
        Arrow::Timestamp(unit @ TimeUnit::Microsecond, _) => {
            instant(at::<TimestampMicrosecondType>(array, row), unit)
        }
        Arrow::Timestamp(unit @ TimeUnit::Nanosecond, _) => {
            instant(at::<TimestampNanosecondType>(array, row), unit)
        }
        Arrow::Utf8 => Datum::bytes(array.as_string::<i32>().value(row)),
        Arrow::Binary => Datum::bytes(array.as_binary::<i32>().value(row)),
        Arrow::LargeBinary => Datum::bytes(array.as_binary::<i64>().value(row)),
        ref other => return Err(Error::unsupported(format_args!("{other} as a single value"))),
    })
}

/// An array of the type's Arrow form. Timestamps are rounded down to its unit.
pub(crate) fn array_of(kind: &TypeKind, values: &[Datum<'_>]) -> Result<ArrayRef> {
    fn integers<T>(of: &Values<'_>) -> Result<ArrayRef>
    where
        T: ArrowPrimitiveType<Native: TryFrom<i64>>,
    {
        of.collect::<PrimitiveArray<T>, _>(|value| value.as_int()?.try_into().ok())
    }
    let float =
        |value: &Datum<'_>| if let Datum::Float(value) = value { Some(*value) } else { None };
    let (of, arrow) = (Values { kind, values }, kind.to_arrow());
    let plain = match arrow {
        Arrow::Boolean => of.collect::<BooleanArray, _>(|value| Some(*value == Datum::Bool(true))),
        Arrow::Int8 => integers::<Int8Type>(&of),
        Arrow::Int16 => integers::<Int16Type>(&of),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => integers::<Int32Type>(&of),
        Arrow::Int64 => integers::<Int64Type>(&of),
        Arrow::Float32 => {
            of.collect::<PrimitiveArray<Float32Type>, _>(|value| Some(float(value)? as f32))
        }
        Arrow::Float64 => of.collect::<PrimitiveArray<Float64Type>, _>(float),
        Arrow::Decimal128(..) => of.collect::<PrimitiveArray<Decimal128Type>, _>(|value| {
            if let Datum::Decimal(unscaled) = value { Some(*unscaled) } else { None }
        }),
        Arrow::Timestamp(unit, _) => of.collect::<PrimitiveArray<Int64Type>, _>(|value| {
            let Datum::Timestamp(nanos) = value else { return None };
            nanos.div_euclid(nanos_per(unit).into()).try_into().ok()
        }),
        Arrow::Utf8 => of.collect::<StringArray, _>(|value| str::from_utf8(value.as_bytes()?).ok()),
        Arrow::Binary => of.collect::<BinaryArray, _>(Datum::as_bytes),
        Arrow::LargeBinary => of.collect::<LargeBinaryArray, _>(Datum::as_bytes),
        _ if values.iter().all(Datum::is_null) => {
            return Ok(arrow_array::new_null_array(&arrow, values.len()));
        }
        _ => Err(Error::unsupported(format_args!("{kind} as a single value"))),
    }?;
    if *plain.data_type() == arrow {
        return Ok(plain);
    }
    Ok(make_array(plain.to_data().into_builder().data_type(arrow).build()?))
}

struct Values<'a> {
    kind: &'a TypeKind,
    values: &'a [Datum<'a>],
}

impl<'a> Values<'a> {
    fn collect<A, T>(&self, convert: impl Fn(&'a Datum<'a>) -> Option<T>) -> Result<ArrayRef>
    where
        A: Array + FromIterator<Option<T>> + 'static,
    {
        let one = |value: &'a Datum<'a>| match value {
            Datum::Null => Ok(None),
            _ => convert(value).map(Some).ok_or_else(|| {
                Error::invalid_argument(format_args!("{value:?} does not fit {}", self.kind))
            }),
        };
        Ok(Arc::new(self.values.iter().map(one).collect::<Result<A>>()?))
    }
}
