//! A caller's array in the one Arrow type of a Paimon type. Nothing is rounded, cut or guessed.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type, Time32MillisecondType};
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeListArray, Int64Array, ListArray, MapArray,
    StructArray, UInt32Array, make_array, new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType as Arrow, FieldRef, Fields, TimeUnit};
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, DataType, TypeKind, nanos_per, native_values};

const NANOS_PER_MILLI: i64 = 1_000_000;
const NANOS_PER_DAY: i64 = 86_400_000 * NANOS_PER_MILLI;

/// Checks NOT NULL inside the values, but not of the values themselves.
pub(crate) fn convert(array: &ArrayRef, kind: &TypeKind) -> Result<ArrayRef> {
    let (array, wanted) = (decode(array)?, kind.to_arrow());
    match (array.data_type(), kind, &wanted) {
        (Arrow::Null, ..) => Ok(new_null_array(&wanted, array.len())),
        (Arrow::Struct(_), TypeKind::Row(fields), Arrow::Struct(arrow_fields)) => {
            convert_struct(array.as_struct(), fields, arrow_fields)
        }
        (Arrow::Struct(_), TypeKind::Variant, Arrow::Struct(arrow_fields)) => {
            let part = |name| DataField::new(0, name, TypeKind::BYTES.not_null());
            convert_struct(array.as_struct(), &[part("metadata"), part("value")], arrow_fields)
        }
        (Arrow::Map(..), TypeKind::Map(key, value), Arrow::Map(entries, _)) => {
            convert_map(&array, key, value, entries)
        }
        (Arrow::Map(..), TypeKind::Multiset(key), Arrow::Map(entries, _)) => {
            convert_map(&array, key, &TypeKind::Int.not_null(), entries)
        }
        (given, TypeKind::Array(element), Arrow::List(field)) => {
            let given = element_of(given).ok_or_else(|| mismatch(given, kind))?;
            convert_list(&cast(&array, &Arrow::List(given))?, element, field)
        }
        (given, TypeKind::Vector(element, _), Arrow::FixedSizeList(field, length)) => {
            let given = element_of(given).ok_or_else(|| mismatch(given, kind))?;
            let vectors = cast(&array, &Arrow::FixedSizeList(given, *length))?;
            convert_vectors(vectors.as_fixed_size_list(), element, field)
        }
        _ => convert_scalar(&array, kind, &wanted),
    }
}

fn mismatch(given: &Arrow, kind: &TypeKind) -> Error {
    let wanted = kind.to_arrow();
    Error::invalid_argument(format_args!(
        "Arrow type {given} does not convert to {kind}; expected {wanted}"
    ))
}

fn invalid(error: ArrowError) -> Error {
    Error::invalid_argument(error)
}

fn cast(array: &ArrayRef, to: &Arrow) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &strict).map_err(invalid)
}

/// Undoes dictionary and run-end encoding.
fn decode(array: &ArrayRef) -> Result<ArrayRef> {
    let mut array = array.clone();
    loop {
        array = match array.data_type() {
            Arrow::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                take(dictionary.values(), dictionary.keys(), None).map_err(invalid)?
            }
            Arrow::RunEndEncoded(_, values) => cast(&array, values.data_type())?,
            _ => return Ok(array),
        };
    }
}

fn convert_scalar(array: &ArrayRef, kind: &TypeKind, wanted: &Arrow) -> Result<ArrayRef> {
    use Arrow::{
        Binary, BinaryView, Date32, Date64, Decimal32, Decimal64, Decimal128, Decimal256,
        FixedSizeBinary, Float16, Float32, Float64, LargeBinary, LargeUtf8, Time32, Time64,
        Timestamp, Utf8, Utf8View,
    };
    match (array.data_type(), wanted) {
        (
            Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale),
            Decimal128(precision, wanted_scale),
        ) => {
            let decimals = cast(array, wanted)?;
            if scale > wanted_scale && cast(&decimals, array.data_type())? != array.clone() {
                return Err(too_fine(kind));
            }
            // Arrow does not hold values to their type's precision.
            let digits = decimals.as_primitive::<Decimal128Type>();
            let limit = 10_u128.pow((*precision).into());
            if digits.values().iter().any(|unscaled| unscaled.unsigned_abs() >= limit) {
                digits.validate_decimal_precision(*precision).map_err(invalid)?;
            }
            Ok(decimals)
        }
        (Time32(from) | Time64(from), Time32(_)) => convert_times(array, *from, kind),
        (given, _) if given == wanted => Ok(array.clone()),
        (given, Decimal128(..)) if given.is_integer() => cast(array, wanted),
        (given, _) if given.is_integer() && wanted.is_integer() => cast(array, wanted),
        (Float16, Float32)
        | (Float16 | Float32, Float64)
        | (LargeUtf8 | Utf8View, Utf8)
        | (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), Binary | LargeBinary) => {
            cast(array, wanted)
        }
        (Timestamp(from, zone), Timestamp(to, utc)) if zone.is_some() == utc.is_some() => {
            change_unit(array, nanos_per(*from), nanos_per(*to), kind)
        }

        (Date64, Date32) => change_unit(array, NANOS_PER_MILLI, NANOS_PER_DAY, kind),
        (given, _) => Err(mismatch(given, kind)),
    }
}

fn convert_times(array: &ArrayRef, unit: TimeUnit, kind: &TypeKind) -> Result<ArrayRef> {
    let times = change_unit(array, nanos_per(unit), NANOS_PER_MILLI, kind)?;
    let day = 0..(NANOS_PER_DAY / NANOS_PER_MILLI) as i32;
    match times
        .as_primitive::<Time32MillisecondType>()
        .iter()
        .flatten()
        .find(|it| !day.contains(it))
    {
        Some(millis) => Err(Error::invalid_argument(format_args!("{millis} ms is no time of day"))),
        None => Ok(times),
    }
}

fn too_fine(kind: &TypeKind) -> Error {
    let reason = if let TypeKind::Time(_) = kind {
        ", since Paimon keeps times in milliseconds"
    } else {
        ""
    };
    Error::invalid_argument(format_args!("a value has digits that {kind} cannot hold{reason}"))
}

/// The units are given as their lengths in nanoseconds.
fn change_unit(array: &ArrayRef, from: i64, to: i64, kind: &TypeKind) -> Result<ArrayRef> {
    let values = match array.data_type().primitive_width() {
        Some(4) => native_values::<i32>(array).iter().map(|value| i64::from(*value)).collect(),
        _ => native_values::<i64>(array),
    };
    let counts = Int64Array::new(values, array.nulls().cloned());
    let out_of_range =
        || Error::invalid_argument(format_args!("a value is outside the range of {kind}"));
    let counts: ArrayRef = Arc::new(if from >= to {
        counts
            .try_unary::<_, Int64Type, _>(|n| n.checked_mul(from / to).ok_or_else(out_of_range))?
    } else {
        let step = to / from;
        counts.try_unary(|n| if n % step == 0 { Ok(n / step) } else { Err(too_fine(kind)) })?
    });
    let wanted = kind.to_arrow();
    let counts = match wanted.primitive_width() {
        Some(4) => cast(&counts, &Arrow::Int32).map_err(|_| out_of_range())?,
        _ => counts,
    };
    Ok(make_array(counts.to_data().into_builder().data_type(wanted).build()?))
}

/// Converts the parts of some values. Parts of a value that is null count for nothing.
fn convert_parts(
    parts: &ArrayRef,
    data_type: &DataType,
    parent_nulls: Option<&NullBuffer>,
) -> Result<ArrayRef> {
    let mut parts = decode(parts)?;
    let hidden = parent_nulls.filter(|nulls| nulls.null_count() > 0);
    if let Some(nulls) = hidden.filter(|_| *parts.data_type() != Arrow::Null) {
        parts = nullif(&parts, &BooleanArray::new(!nulls.inner(), None))?;
    }
    let parts = convert(&parts, &data_type.kind)?;
    if !data_type.nullable && parts.null_count() > hidden.map_or(0, NullBuffer::null_count) {
        return Err(Error::invalid_argument(format_args!("null where the type is {data_type}")));
    }
    Ok(parts)
}

fn convert_struct(
    given: &StructArray,
    fields: &[DataField],
    arrow_fields: &Fields,
) -> Result<ArrayRef> {
    let refuse = || {
        let wanted: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        let given = given.column_names();
        Error::invalid_argument(format_args!("the fields are {given:?}; expected {wanted:?}"))
    };
    if given.num_columns() != fields.len() {
        return Err(refuse());
    }
    let child = |field: &DataField| {
        let child = given.column_by_name(&field.name).ok_or_else(refuse)?;
        convert_parts(child, &field.data_type, given.nulls())
            .context(|| format!("field '{}'", field.name))
    };
    let children = fields.iter().map(child).collect::<Result<_>>()?;
    let (fields, nulls) = (arrow_fields.clone(), given.nulls().cloned());
    Ok(Arc::new(StructArray::try_new_with_length(fields, children, nulls, given.len())?))
}

fn element_of(list: &Arrow) -> Option<FieldRef> {
    match list {
        Arrow::List(element)
        | Arrow::LargeList(element)
        | Arrow::ListView(element)
        | Arrow::LargeListView(element)
        | Arrow::FixedSizeList(element, _) => {
            Some(Arc::new(element.as_ref().clone().with_nullable(true)))
        }
        _ => None,
    }
}

/// Only the elements that some list has, and offsets into them.
fn visible_elements(
    offsets: &OffsetBuffer<i32>,
    nulls: Option<&NullBuffer>,
    elements: &dyn Array,
) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let spans = || {
        offsets.windows(2).enumerate().map(|(row, ends)| match nulls {
            Some(nulls) if nulls.is_null(row) => 0..0,
            _ => ends[0] as u32..ends[1] as u32,
        })
    };
    let visible = OffsetBuffer::<i32>::from_lengths(spans().map(|span| span.len()));
    let (first, count) = (offsets[0], offsets[offsets.len() - 1] - offsets[0]);
    let elements = if visible[visible.len() - 1] == count {
        elements.slice(first as usize, count as usize)
    } else {
        take(elements, &UInt32Array::from_iter_values(spans().flatten()), None)?
    };
    Ok((visible, elements))
}

fn convert_list(lists: &ArrayRef, element: &DataType, field: &FieldRef) -> Result<ArrayRef> {
    let lists = lists.as_list::<i32>();
    let (offsets, elements) = visible_elements(lists.offsets(), lists.nulls(), lists.values())?;
    let elements = convert_parts(&elements, element, None).context(|| "element")?;
    Ok(Arc::new(ListArray::try_new(field.clone(), offsets, elements, lists.nulls().cloned())?))
}

fn convert_vectors(
    vectors: &FixedSizeListArray,
    element: &DataType,
    field: &FieldRef,
) -> Result<ArrayRef> {
    let (length, nulls) = (vectors.value_length(), vectors.nulls().cloned());
    let hidden = nulls.as_ref().map(|nulls| nulls.expand(length as usize));
    let elements =
        convert_parts(vectors.values(), &element.kind.clone().not_null(), hidden.as_ref());
    let elements = elements.context(|| "element")?;
    Ok(Arc::new(FixedSizeListArray::try_new(field.clone(), length, elements, nulls)?))
}

fn convert_map(
    maps: &ArrayRef,
    key: &DataType,
    value: &DataType,
    field: &FieldRef,
) -> Result<ArrayRef> {
    let Arrow::Struct(pair) = field.data_type() else {
        return Err(Error::internal("a map's entries are not a struct"));
    };
    let maps = maps.as_map();
    let (offsets, entries) = visible_elements(maps.offsets(), maps.nulls(), maps.entries())?;
    let (entries, key) = (entries.as_struct(), key.kind.clone().not_null());
    let keys = convert_parts(entries.column(0), &key, None).context(|| "key")?;
    let values = convert_parts(entries.column(1), value, None).context(|| "value")?;
    let entries = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
    Ok(Arc::new(MapArray::try_new(field.clone(), offsets, entries, maps.nulls().cloned(), false)?))
}
