//! From the type that a file stores to the one that its table declares.
//!
//! A float, decimal, time or timestamp is rounded to a coarser type of its kind, and a decimal to a
//! float. Every other value is kept exactly, or is an error.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, Int64Array, StringArray, make_array, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType as Arrow, TimeUnit};

use crate::error::{Error, Result};
use crate::types::{nanos_per, native_values, text_from_binary, timestamp_out_of_range};

/// Stands for a UUID among stored types. Other bytes of a fixed length are `Binary`.
pub(super) const UUID: Arrow = Arrow::FixedSizeBinary(16);

/// `wanted` is the Arrow form of a Paimon type.
pub(super) fn convert(values: ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    use Arrow::{
        Binary, Boolean, Date32, Decimal128, Float32, Float64, Int32, LargeBinary, Time32, Time64,
        Timestamp, Utf8,
    };
    let is_number = |arrow: &Arrow| arrow.is_numeric() || *arrow == Boolean;
    match (values.data_type(), wanted) {
        (stored, _) if stored == wanted => Ok(values),
        // Writers make up a type for a column in which they saw no value.
        _ if values.null_count() == values.len() => Ok(new_null_array(wanted, values.len())),
        (Binary, Utf8) => text_from_binary(values.as_binary()),
        (stored, Utf8) if *stored == UUID => Ok(uuids_as_text(&values)),
        (Utf8 | Binary, Binary | LargeBinary)
        | (Int32, Date32 | Time32(_))
        | (Time64(_), Time32(_))
        | (Decimal128(..), Decimal128(..) | Float32 | Float64) => cast(&values, wanted),
        (Float64, Float32) => narrow_floats(&values),
        (stored, Float32 | Float64) if stored.is_floating() => cast(&values, wanted),
        (stored, _) if stored.is_integer() && wanted.is_integer() => cast(&values, wanted),
        (Date32 | Time32(_), _) if wanted.is_integer() => convert(relabel(values, &Int32)?, wanted),
        (&Timestamp(from, _), &Timestamp(to, _)) => change_unit(values, from, to, wanted),
        (Date32, Timestamp(_, None)) => {
            convert(cast(&values, &Timestamp(TimeUnit::Millisecond, None))?, wanted)
        }
        (Boolean, Decimal128(..)) => cast(&cast(&values, &Int32)?, wanted),
        (Decimal128(..), Boolean) => convert(cast_exactly(&values, &Int32)?, wanted),
        (Timestamp(_, None), Date32) => cast_exactly(&values, wanted),
        (stored, _) if is_number(stored) && is_number(wanted) => cast_exactly(&values, wanted),
        (stored, _) => Err(mismatch(stored, wanted)),
    }
}

/// Also to and from text, as Java's ORC reader does.
#[cfg(feature = "orc")]
pub(super) fn convert_with_text(values: ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    let has_spelling = |arrow: &Arrow| {
        arrow.is_numeric()
            || matches!(arrow, Arrow::Boolean | Arrow::Date32 | Arrow::Timestamp(_, None))
    };
    match (values.data_type(), wanted) {
        (Arrow::Utf8, other) | (other, Arrow::Utf8) if has_spelling(other) => cast(&values, wanted),
        _ => convert(values, wanted),
    }
}

pub(super) fn mismatch(stored: impl Display, wanted: impl Display) -> Error {
    Error::corrupt(format_args!("{stored} values cannot be read as {wanted}"))
}

/// For types whose values have the same bits.
pub(super) fn relabel(values: ArrayRef, target: &Arrow) -> Result<ArrayRef> {
    if values.data_type() == target {
        return Ok(values);
    }
    Ok(make_array(values.to_data().into_builder().data_type(target.clone()).build()?))
}

/// Rounds down.
pub(super) fn count_in(unit: TimeUnit, nanos: i128) -> Result<i64> {
    // Dividing 64 bits is several times faster, and nearly always enough.
    match i64::try_from(nanos) {
        Ok(nanos) => Ok(nanos.div_euclid(nanos_per(unit))),
        Err(_) => (nanos.div_euclid(nanos_per(unit).into()).try_into())
            .map_err(|_| timestamp_out_of_range()),
    }
}

fn misfit(values: &ArrayRef, wanted: &Arrow, cause: impl Display) -> Error {
    let stored = values.data_type();
    Error::corrupt(format_args!("a stored {stored} cannot be read as {wanted}: {cause}"))
}

fn cast(values: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(values, wanted, &strict).map_err(|error| misfit(values, wanted, error))
}

fn cast_exactly(values: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    let converted = cast(values, wanted)?;
    match cast(&converted, values.data_type()) {
        Ok(back) if &back == values => Ok(converted),
        _ => Err(misfit(values, wanted, "its value would change")),
    }
}

fn narrow_floats(values: &ArrayRef) -> Result<ArrayRef> {
    let narrow = values.as_primitive::<Float64Type>().try_unary::<_, Float32Type, _>(|wide| {
        match wide as f32 {
            narrow if narrow.is_finite() == wide.is_finite() => Ok(narrow),
            _ => Err(misfit(values, &Arrow::Float32, format_args!("{wide:e} is too large"))),
        }
    });
    Ok(Arc::new(narrow?))
}

fn change_unit(values: ArrayRef, from: TimeUnit, to: TimeUnit, wanted: &Arrow) -> Result<ArrayRef> {
    if from == to {
        return relabel(values, wanted);
    }
    let counts: Int64Array = Int64Array::new(native_values(&values), values.nulls().cloned())
        .try_unary(|count| count_in(to, i128::from(count) * i128::from(nanos_per(from))))?;
    relabel(Arc::new(counts), wanted)
}

fn uuids_as_text(values: &ArrayRef) -> ArrayRef {
    let text = |bytes: Option<&[u8]>| Some(uuid::Uuid::from_slice(bytes?).ok()?.to_string());
    Arc::new(values.as_fixed_size_binary().iter().map(text).collect::<StringArray>())
}
