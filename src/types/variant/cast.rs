//! Casts VARIANT values to other types as Java's `variant_get` does, except that a number which an
//! integer type cannot hold does not wrap around.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as Arrow, Field};

use super::json::to_json;
use super::{NO_NAMES, Value, Variant};
use crate::error::{Error, Result};
use crate::types::cast::Cast;
use crate::types::text::{cast_text, format_value};
use crate::types::{Datum, MAX_LENGTH, TypeKind, array_of, datum_at};

/// Whole numbers below this, and powers of ten up to the exponent, are doubles.
const EXACT_DOUBLES: (u128, u8) = (1 << 53, 22);

impl<'a> Value<'a> {
    /// A scalar in the type that it is cast from.
    pub(super) fn as_datum(&self) -> Option<(Datum<'a>, TypeKind)> {
        Some(match *self {
            Self::Null | Self::Object(_) | Self::Array(_) => return None,
            Self::Bool(value) => (Datum::Bool(value), TypeKind::Boolean),
            Self::Exact { unscaled, scale } => match i64::try_from(unscaled) {
                Ok(whole) if scale == 0 => (Datum::Int(whole), TypeKind::BigInt),
                _ => (Datum::Decimal(unscaled), TypeKind::Decimal { precision: 38, scale }),
            },
            Self::Float(value) => (Datum::Float(value.into()), TypeKind::Float),
            Self::Double(value) => (Datum::Float(value), TypeKind::Double),
            Self::Text(text) => {
                let text = match String::from_utf8_lossy(text) {
                    Cow::Borrowed(valid) => Cow::Borrowed(valid.as_bytes()),
                    Cow::Owned(mended) => Cow::Owned(mended.into_bytes()),
                };
                (Datum::Bytes(text), TypeKind::STRING)
            }
            Self::Binary(bytes) => (Datum::bytes(bytes), TypeKind::BYTES),
            Self::Date(days) => (Datum::Int(days.into()), TypeKind::Date),
            Self::Time(micros) => (Datum::Int(micros.div_euclid(1000)), TypeKind::Time(3)),
            Self::Timestamp { nanos, precision, is_instant } => {
                let kind = if is_instant { TypeKind::TimestampLtz } else { TypeKind::Timestamp };
                (Datum::Timestamp(nanos), kind(precision))
            }
            Self::Uuid(bytes) => {
                (text_datum(uuid::Uuid::from_bytes(bytes).to_string()), TypeKind::STRING)
            }
        })
    }
}

fn text_datum(text: String) -> Datum<'static> {
    Datum::Bytes(text.into_bytes().into())
}

fn integer_bits(kind: &TypeKind) -> Option<u32> {
    match kind {
        TypeKind::TinyInt => Some(8),
        TypeKind::SmallInt => Some(16),
        TypeKind::Int => Some(32),
        TypeKind::BigInt => Some(64),
        _ => None,
    }
}

fn integer_of(whole: i128, bits: u32) -> Option<Datum<'static>> {
    matches!(whole >> (bits - 1), -1 | 0).then_some(Datum::Int(whole as i64))
}

/// The value, if it is of that type already. An integer or decimal is of every such type that
/// holds it without rounding.
pub(crate) fn fitted<'a>(value: &Value<'a>, kind: &TypeKind) -> Option<Datum<'a>> {
    match (value, kind) {
        (&Value::Exact { unscaled, scale }, &TypeKind::Decimal { precision, scale: wanted }) => {
            let scaled = unscaled.checked_mul(10_i128.pow(wanted.checked_sub(scale)?.into()))?;
            (scaled.unsigned_abs() < 10_u128.pow(precision.into()))
                .then_some(Datum::Decimal(scaled))
        }
        (&Value::Exact { unscaled, scale: 0 }, _) => integer_of(unscaled, integer_bits(kind)?),
        (&Value::Text(text), &TypeKind::STRING) => str::from_utf8(text).ok().map(Datum::bytes),
        (Value::Exact { .. } | Value::Text(_) | Value::Time(_) | Value::Uuid(_), _) => None,
        _ => value.as_datum().filter(|(_, own)| own == kind).map(|(datum, _)| datum),
    }
}

/// `None` if a value that is not null has no cast to the scalar type.
fn cast_scalar<'a>(
    variant: Variant<'a>,
    value: &Value<'a>,
    to: &TypeKind,
) -> Result<Option<Datum<'a>>> {
    if let Some(datum) = fitted(value, to) {
        return Ok(Some(datum));
    }
    let is_string = *to == TypeKind::STRING;
    let Some((datum, from)) = value.as_datum() else {
        return is_string.then(|| to_json(variant).map(text_datum)).transpose();
    };
    let (most_digits, most_scale) = EXACT_DOUBLES;
    let cast = match (value, to) {
        _ if is_string => format_value(&datum, &from).ok().map(text_datum),
        (Value::Uuid(_), _) => None,
        (Value::Text(text), _) if to.is_number() => {
            str::from_utf8(text).ok().and_then(|text| cast_text(text, to).ok())
        }
        (&Value::Exact { unscaled, scale }, TypeKind::Double)
            if unscaled.unsigned_abs() < most_digits && scale <= most_scale =>
        {
            Some(Datum::Float(unscaled as f64 / 10_i128.pow(scale.into()) as f64))
        }
        _ if to.is_integer() => {
            let whole = match (value, &datum) {
                (&Value::Exact { unscaled, scale }, _) => {
                    Some(unscaled / 10_i128.pow(scale.into()))
                }
                (_, &Datum::Float(number)) => number.is_finite().then_some(number as i128),
                _ => cast_datum(datum, &from, &TypeKind::BigInt)
                    .and_then(|it| it.as_int())
                    .map(i128::from),
            };
            whole.and_then(|whole| integer_of(whole, integer_bits(to)?))
        }
        _ => cast_datum(datum, &from, to),
    };
    Ok(cast.filter(|datum| !datum.is_null()))
}

fn cast_datum(datum: Datum<'_>, from: &TypeKind, to: &TypeKind) -> Option<Datum<'static>> {
    let cast = Cast::new(from, to).ok()?.apply(&array_of(from, &[datum]).ok()?).ok()?;
    datum_at(&cast, 0).ok().map(Datum::into_owned)
}

/// A value without a cast is an error if `is_strict`, and else null.
pub(super) fn cast_all(
    rows: &[Option<Variant<'_>>],
    to: &TypeKind,
    is_strict: bool,
) -> Result<ArrayRef> {
    let check = |variant: Variant<'_>, value: &Value<'_>| match value {
        Value::Null => Ok(()),
        _ if !is_strict => Ok(()),
        _ => Err(Error::invalid_argument(format_args!(
            "the VARIANT value {:.100} cannot be cast to {to}",
            to_json(variant)?
        ))),
    };
    let objects = || {
        let object = |variant: Variant<'_>| match variant.decode()? {
            Value::Object(_) => Ok(true),
            other => check(variant, &other).map(|()| false),
        };
        rows.iter().map(|row| row.map_or(Ok(false), object)).collect::<Result<NullBuffer>>()
    };
    match (to, to.to_arrow()) {
        (TypeKind::Variant, _) => variant_column(rows),
        (TypeKind::Array(element), _) => {
            map_elements(rows, &check, &|elements| cast_all(elements, &element.kind, is_strict))
        }
        (TypeKind::Row(fields), Arrow::Struct(arrow_fields)) => {
            let nulls = objects()?;
            let columns = fields.iter().map(|field| {
                let members = rows.iter().map(|row| member_of(*row, &field.name));
                cast_all(&members.collect::<Result<Vec<_>>>()?, field.kind(), is_strict)
            });
            let columns = columns.collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(
                arrow_fields,
                columns,
                Some(nulls),
                rows.len(),
            )?))
        }
        (TypeKind::Map(_, value), Arrow::Map(entry, _)) => {
            let (mut names, mut values, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
            for row in rows {
                let before = names.len();
                if let Some(Value::Object(object)) = row.map(Variant::decode).transpose()? {
                    for member in object.members()? {
                        let member = member?;
                        names.extend(Value::Text(member.name).as_datum().map(|(name, _)| name));
                        values.push(Some(member.value));
                    }
                }
                lengths.push(names.len() - before);
            }
            let pairs = vec![
                datum_column(&TypeKind::STRING, &names)?,
                cast_all(&values, &value.kind, is_strict)?,
            ];
            let Arrow::Struct(pair) = entry.data_type().clone() else {
                return Err(Error::internal("a map has no entries"));
            };
            let entries = StructArray::try_new(pair, pairs, None)?;
            Ok(Arc::new(MapArray::try_new(
                entry,
                offsets_of(lengths)?,
                entries,
                Some(objects()?),
                false,
            )?))
        }
        _ => {
            let mut datums = Vec::with_capacity(rows.len());
            for row in rows {
                datums.push(
                    match row.map(|variant| variant.decode().map(|it| (variant, it))).transpose()? {
                        None | Some((_, Value::Null)) => Datum::Null,
                        Some((variant, value)) => match cast_scalar(variant, &value, to)? {
                            Some(datum) => datum,
                            None => check(variant, &value).map(|()| Datum::Null)?,
                        },
                    },
                );
            }
            datum_column(to, &datums)
        }
    }
}

pub(super) fn member_of<'a>(row: Option<Variant<'a>>, name: &str) -> Result<Option<Variant<'a>>> {
    match row.map(Variant::decode).transpose()? {
        Some(Value::Object(object)) => object.get(name.as_bytes()),
        _ => Ok(None),
    }
}

type Convert<'f> = dyn Fn(&[Option<Variant<'_>>]) -> Result<ArrayRef> + 'f;

/// A list of the converted elements for each array. Other values are null if they pass `check`.
pub(super) fn map_elements(
    rows: &[Option<Variant<'_>>],
    check: &dyn Fn(Variant<'_>, &Value<'_>) -> Result<()>,
    convert: &Convert<'_>,
) -> Result<ArrayRef> {
    let mut elements = Vec::new();
    let mut lengths = Vec::with_capacity(rows.len());
    for row in rows {
        let mut length = None;
        if let Some(variant) = *row {
            match variant.decode()? {
                Value::Array(list) => {
                    list.elements().try_for_each(|it| it.map(|it| elements.push(Some(it))))?;
                    length = Some(list.len());
                }
                other => check(variant, &other)?,
            }
        }
        lengths.push(length);
    }
    let nulls = lengths.iter().map(Option::is_some).collect();
    let offsets = offsets_of(lengths.into_iter().map(Option::unwrap_or_default))?;
    let items = convert(&elements)?;
    let field = Field::new("element", items.data_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(field.into(), offsets, items, Some(nulls))?))
}

fn offsets_of(lengths: impl IntoIterator<Item = usize>) -> Result<OffsetBuffer<i32>> {
    let lengths: Vec<usize> = lengths.into_iter().collect();
    check_size(lengths.iter().sum())?;
    Ok(OffsetBuffer::from_lengths(lengths))
}

fn check_size(items: usize) -> Result<()> {
    if items > MAX_LENGTH as usize { Err(Error::column_too_large()) } else { Ok(()) }
}

pub(super) fn datum_column(kind: &TypeKind, datums: &[Datum<'_>]) -> Result<ArrayRef> {
    check_size(datums.iter().filter_map(Datum::as_bytes).map(<[u8]>::len).sum())?;
    array_of(kind, datums)
}

pub(crate) fn binary_column(values: &[Option<&[u8]>]) -> Result<ArrayRef> {
    check_size(values.iter().flatten().map(|value| value.len()).sum())?;
    Ok(Arc::new(values.iter().collect::<BinaryArray>()))
}

/// An object or array keeps all the names of its row.
pub(crate) fn variant_column(rows: &[Option<Variant<'_>>]) -> Result<ArrayRef> {
    let names = rows.iter().map(|row| {
        row.map(|it| if Variant::is_container(it.value) { it.metadata } else { NO_NAMES })
    });
    let values = rows.iter().map(|row| row.map(Variant::own_bytes).transpose());
    let values = binary_column(&values.collect::<Result<Vec<_>>>()?)?;
    let Arrow::Struct(fields) = TypeKind::Variant.to_arrow() else {
        return Err(Error::internal("VARIANT has no parts"));
    };
    let nulls = values.nulls().cloned();
    let columns = vec![binary_column(&names.collect::<Vec<_>>())?, values];
    Ok(Arc::new(StructArray::try_new(fields, columns, nulls)?))
}
