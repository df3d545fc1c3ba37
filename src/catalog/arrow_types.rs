//! The Paimon type that each Arrow type stands for in the definition of a table.

use arrow::datatypes::{DataType as Arrow, Field, Fields, TimeUnit};

use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, DataType, FIELD_ID_KEY, TypeKind};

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
        Arrow::Int16 => TypeKind::SmallInt,
        Arrow::Int32 => TypeKind::Int,
        Arrow::Int64 => TypeKind::BigInt,
        Arrow::Float32 => TypeKind::Float,
        Arrow::Float64 => TypeKind::Double,
        &(Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale)) => match u8::try_from(scale) {
            Ok(scale) if (1..=38).contains(&precision) && scale <= precision => {
                TypeKind::Decimal { precision, scale }
            }
            _ => return Err(unsupported()),
        },
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => TypeKind::STRING,
        Arrow::Binary | Arrow::BinaryView => TypeKind::BYTES,
        Arrow::LargeBinary => TypeKind::Blob,
        &Arrow::FixedSizeBinary(length @ 1..) => TypeKind::Binary(length as u32),
        Arrow::Date32 | Arrow::Date64 => TypeKind::Date,
        &(Arrow::Time32(unit) | Arrow::Time64(unit)) => TypeKind::Time(digits(unit)),
        &Arrow::Timestamp(unit, None) => TypeKind::Timestamp(digits(unit)),
        &Arrow::Timestamp(unit, Some(_)) => TypeKind::TimestampLtz(digits(unit)),
        Arrow::FixedSizeList(item, length @ 1..)
            if item.data_type().is_signed_integer()
                || matches!(item.data_type(), Arrow::Boolean | Arrow::Float32 | Arrow::Float64) =>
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
