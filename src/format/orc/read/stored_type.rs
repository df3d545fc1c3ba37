//! The Paimon types that ORC's own stand for.

use crate::format::orc::proto::{Kind, Type};
use crate::format::stored_type::Stored;
use crate::types::{MAX_LENGTH, TypeKind};

/// Types are given by their column ids.
pub(super) fn describe(types: &[Type], id: u32) -> Stored<u32> {
    let Some(stored) = types.get(id as usize) else { return Stored::Foreign("no type".into()) };
    let (length, precision, scale) =
        (stored.maximum_length.unwrap_or(MAX_LENGTH), stored.precision(), stored.scale());
    Stored::Scalar(match (stored.kind(), &stored.subtypes[..]) {
        (Kind::List, &[element]) => return Stored::List(element),
        (Kind::Map, &[key, value]) => return Stored::Map(key, value),
        (Kind::Struct, ids) => {
            return Stored::Row(
                stored.field_names.iter().cloned().zip(ids.iter().copied()).collect(),
            );
        }
        (Kind::Boolean, _) => TypeKind::Boolean,
        (Kind::Byte, _) => TypeKind::TinyInt,
        (Kind::Short, _) => TypeKind::SmallInt,
        (Kind::Int, _) => TypeKind::Int,
        (Kind::Long, _) => TypeKind::BigInt,
        (Kind::Float, _) => TypeKind::Float,
        (Kind::Double, _) => TypeKind::Double,
        (Kind::Decimal, _) if (1..=38).contains(&precision) && scale <= precision => {
            TypeKind::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        (Kind::String, _) => TypeKind::STRING,
        (Kind::Varchar, _) => TypeKind::VarChar(length),
        (Kind::Char, _) => TypeKind::Char(length),
        (Kind::Binary, _) => TypeKind::BYTES,
        (Kind::Date, _) => TypeKind::Date,
        (Kind::Timestamp, _) => TypeKind::Timestamp(9),
        (Kind::TimestampInstant, _) => TypeKind::TimestampLtz(9),
        (other, _) => return Stored::Foreign(format!("ORC's {other:?}")),
    })
}
