//! The Paimon type that each Arrow type stands for in the definition of a table.

use arrow_schema::{DataType as Arrow, Field, Fields, TimeUnit};

use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, DataType, FIELD_ID_KEY, MAX_VECTOR_LENGTH, TypeKind};

/// The fields have no ids yet.
pub(super) fn fields_from_arrow(fields: &Fields) -> Result<Vec<DataField>> {
    let convert = |field: &Field| {
        let data_type = type_of(field).context(|| format!("field '{}'", field.name()))?;
        let description = field.metadata().get("description").cloned();
        Ok(DataField { description, ..DataField::new(-1, field.name(), data_type) })
    };
    fields.iter().map(|field| convert(field)).collect()
}

fn type_of(field: &Field) -> Result<DataType> {
    Ok(DataType { kind: kind_of(field.data_type())?, nullable: field.is_nullable() })
}

/// Gives a type from Arrow its other reading wherever `is_unfit` holds: BYTES for BLOB, and ARRAY
/// for VECTOR. They take the same batches.
pub(super) fn make_plain(kind: &mut TypeKind, is_unfit: fn(&TypeKind) -> bool) {
    if is_unfit(kind) {
        *kind = match &*kind {
            TypeKind::Vector(element, _) => TypeKind::Array(element.clone()),

            _ => TypeKind::BYTES,
        };
    }
    match kind {
        TypeKind::Array(of) => make_plain(&mut of.kind, is_unfit),
        TypeKind::Map(key, value) => {
            [key, value].into_iter().for_each(|of| make_plain(&mut of.kind, is_unfit))
        }
        TypeKind::Row(fields) => {
            fields.iter_mut().for_each(|field| make_plain(&mut field.data_type.kind, is_unfit))
        }
        _ => {}
    }
}

fn digits(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

/// A ROW that we export has field ids, which tells it apart.
fn is_variant(fields: &Fields) -> bool {
    let has_part = |name| {
        fields.find(name).is_some_and(|(_, part)| {
            *part.data_type() == Arrow::Binary && !part.metadata().contains_key(FIELD_ID_KEY)
        })
    };
    fields.len() == 2 && has_part("metadata") && has_part("value")
}

fn kind_of(arrow: &Arrow) -> Result<TypeKind> {
    let unsupported = || Error::unsupported(format_args!("Arrow's {arrow} has no Paimon type"));
    Ok(match arrow {
        Arrow::Boolean => TypeKind::Boolean,
        Arrow::Int8 => TypeKind::TinyInt,
        Arrow::Int16 | Arrow::UInt8 => TypeKind::SmallInt,
        Arrow::Int32 | Arrow::UInt16 => TypeKind::Int,
        Arrow::Int64 | Arrow::UInt32 => TypeKind::BigInt,
        Arrow::UInt64 => TypeKind::Decimal { precision: 20, scale: 0 },
        Arrow::Float16 | Arrow::Float32 => TypeKind::Float,
        Arrow::Float64 => TypeKind::Double,
        &(Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale)) => {
            // Arrow's scale may be negative, or above the precision.
            let (zeros, scale) = (scale.min(0).unsigned_abs(), scale.max(0).unsigned_abs());
            match precision.saturating_add(zeros).max(scale) {
                precision @ 1..=38 => TypeKind::Decimal { precision, scale },
                _ => return Err(unsupported()),
            }
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => TypeKind::STRING,
        Arrow::Binary | Arrow::BinaryView | Arrow::FixedSizeBinary(0) => TypeKind::BYTES,
        Arrow::LargeBinary => TypeKind::Blob,
        &Arrow::FixedSizeBinary(length @ 1..) => TypeKind::Binary(length as u32),
        Arrow::Date32 | Arrow::Date64 => TypeKind::Date,
        &(Arrow::Time32(unit) | Arrow::Time64(unit)) => TypeKind::Time(digits(unit)),
        &Arrow::Timestamp(unit, None) => TypeKind::Timestamp(digits(unit)),
        &Arrow::Timestamp(unit, Some(_)) => TypeKind::TimestampLtz(digits(unit)),
        Arrow::FixedSizeList(item, length @ 1..)
            if *length as u32 <= MAX_VECTOR_LENGTH
                && (item.data_type().is_signed_integer()
                    || matches!(
                        item.data_type(),
                        Arrow::Boolean | Arrow::Float32 | Arrow::Float64
                    )) =>
        {
            TypeKind::Vector(Box::new(type_of(item)?), *length as u32)
        }
        Arrow::List(item)
        | Arrow::LargeList(item)
        | Arrow::ListView(item)
        | Arrow::LargeListView(item)
        | Arrow::FixedSizeList(item, _) => TypeKind::Array(Box::new(type_of(item)?)),
        Arrow::Map(entries, _) => match entries.data_type() {
            // Arrow forces NOT NULL on every key, so that says nothing about the table.
            Arrow::Struct(pair) if pair.len() == 2 => TypeKind::Map(
                Box::new(kind_of(pair[0].data_type())?.nullable()),
                Box::new(type_of(&pair[1])?),
            ),
            _ => return Err(unsupported()),
        },
        Arrow::Struct(fields) if is_variant(fields) => TypeKind::Variant,
        Arrow::Struct(fields) => TypeKind::Row(fields_from_arrow(fields)?),
        Arrow::Dictionary(_, values) => kind_of(values)?,
        Arrow::RunEndEncoded(_, values) => kind_of(values.data_type())?,
        _ => return Err(unsupported()),
    })
}
