//! The Paimon types that Parquet's own stand for.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

use super::footer::is_repeated;
use super::shape::wraps_element;
use crate::format::stored_type::Stored;
use crate::types::{TypeKind, timestamp_unit};

pub(super) fn describe<'a>(stored: &'a Type, wanted: &TypeKind) -> Stored<&'a Type> {
    use ConvertedType::{LIST, MAP, MAP_KEY_VALUE, NONE};
    let foreign =
        || Stored::Foreign(format!("'{}' in a form that Java does not read", stored.name()));
    if is_repeated(stored) {
        return foreign();
    }
    let converted = stored.get_basic_info().converted_type();
    if stored.is_primitive() {
        let name = || match stored.get_basic_info().logical_type_ref() {
            Some(logical) => format!("Parquet's {logical:?}"),
            None => format!("Parquet's {} ({converted})", stored.get_physical_type()),
        };
        return match scalar(stored, wanted) {
            Some(kind)
                if stored.get_physical_type() == Physical::INT64 && is_misread(&kind, wanted) =>
            {
                Stored::Foreign(format!("{kind}, whose unit Java would not convert"))
            }
            Some(kind) => Stored::Scalar(kind),
            None => Stored::Foreign(name()),
        };
    }
    match (converted, stored.get_fields()) {
        (NONE, fields) => Stored::Row(fields.iter().map(|it| (it.name().into(), &**it)).collect()),
        (LIST, [item]) if is_repeated(item) && wraps_element(item) => {
            Stored::List(&item.get_fields()[0])
        }
        (MAP | MAP_KEY_VALUE, [pair]) if is_repeated(pair) && pair.is_group() => {
            match pair.get_fields() {
                [key, value] => Stored::Map(key, value),
                _ => foreign(),
            }
        }
        _ => foreign(),
    }
}

/// Up to six digits, Java takes the counts in a dictionary to be in the table's unit.
fn is_misread(stored: &TypeKind, wanted: &TypeKind) -> bool {
    use TypeKind::{Timestamp, TimestampLtz};
    match (stored, wanted) {
        (Timestamp(stored) | TimestampLtz(stored), Timestamp(wanted) | TimestampLtz(wanted)) => {
            *wanted <= 6 && timestamp_unit(*stored) != timestamp_unit(*wanted)
        }
        _ => false,
    }
}

pub(super) fn scalar(stored: &Type, wanted: &TypeKind) -> Option<TypeKind> {
    use ConvertedType::*;
    use Physical::*;
    let &Type::PrimitiveType { physical_type, type_length, precision, scale, .. } = stored else {
        return None;
    };
    let info = stored.get_basic_info();
    // Readers take the count as it is, whether or not the file says that it is in UTC.
    let timestamp = |digits| match wanted {
        TypeKind::TimestampLtz(_) => TypeKind::TimestampLtz(digits),
        _ => TypeKind::Timestamp(digits),
    };
    Some(match (physical_type, info.converted_type(), info.logical_type_ref()) {
        (_, DECIMAL, _) if (1..=38).contains(&precision) && (0..=precision).contains(&scale) => {
            TypeKind::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        (INT64, _, Some(LogicalType::Timestamp(time))) => timestamp(match time.unit {
            TimeUnit::MILLIS => 3,
            TimeUnit::MICROS => 6,
            TimeUnit::NANOS => 9,
        }),
        (_, NONE, Some(_)) => return None,
        (INT64, TIMESTAMP_MILLIS, _) => timestamp(3),
        (INT64, TIMESTAMP_MICROS, _) => timestamp(6),
        (INT96, ..) => timestamp(9),
        (BOOLEAN, ..) => TypeKind::Boolean,
        (INT32, INT_8, _) => TypeKind::TinyInt,
        (INT32, INT_16, _) => TypeKind::SmallInt,
        (INT32, NONE | INT_32 | UINT_8 | UINT_16, _) => TypeKind::Int,
        (INT32, UINT_32, _) | (INT64, NONE | INT_64, _) => TypeKind::BigInt,
        (INT32, DATE, _) => TypeKind::Date,
        (INT32, TIME_MILLIS, _) => TypeKind::Time(3),
        (FLOAT, ..) => TypeKind::Float,
        (DOUBLE, ..) => TypeKind::Double,
        // No reader heeds a length, and Impala does not say which bytes are text.
        (BYTE_ARRAY, NONE | UTF8 | ENUM | JSON, _) if wanted.is_text() => wanted.clone(),
        (BYTE_ARRAY, UTF8 | ENUM | JSON, _) => TypeKind::STRING,
        (BYTE_ARRAY, NONE, _) => TypeKind::BYTES,
        (FIXED_LEN_BYTE_ARRAY, NONE, _) => TypeKind::Binary(type_length.try_into().ok()?),
        _ => return None,
    })
}
