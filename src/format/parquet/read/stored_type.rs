//! The Paimon type of a stored group that no schema describes, as inside a shredded VARIANT.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use crate::error::{Error, Result};
use crate::types::{DataField, TypeKind};

/// Java shreds up to 50 levels of a value, and each takes two groups.
const MAX_DEPTH: usize = 104;

pub(super) fn type_of(stored: &Type, depth: usize) -> Result<TypeKind> {
    if depth > MAX_DEPTH {
        return Err(Error::unsupported("VARIANT shredded more than 50 levels deep"));
    } else if stored.is_primitive() {
        return leaf_type(stored);
    }
    if stored.get_basic_info().converted_type() == ConvertedType::LIST
        && let [items] = stored.get_fields()
        && items.is_group()
        && let [element] = items.get_fields()
    {
        return Ok(TypeKind::Array(Box::new(type_of(element, depth + 1)?.nullable())));
    }
    let field = |child: &TypePtr| {
        Ok(DataField::new(0, child.name(), type_of(child, depth + 1)?.nullable()))
    };
    Ok(TypeKind::Row(stored.get_fields().iter().map(field).collect::<Result<_>>()?))
}

fn leaf_type(stored: &Type) -> Result<TypeKind> {
    use ConvertedType::{DATE, DECIMAL, INT_8, INT_16, INT_32, INT_64, NONE, UTF8};
    let info = stored.get_basic_info();
    Ok(match (stored.get_physical_type(), info.converted_type(), info.logical_type_ref()) {
        (Physical::INT64, _, Some(LogicalType::Timestamp(timestamp))) => {
            let precision = if timestamp.unit == TimeUnit::MILLIS { 3 } else { 6 };
            match timestamp.is_adjusted_to_u_t_c {
                true => TypeKind::TimestampLtz(precision),
                false => TypeKind::Timestamp(precision),
            }
        }
        (_, DECIMAL, _) if (1..=38).contains(&stored.get_precision()) => {
            let (precision, scale) = (stored.get_precision() as u8, stored.get_scale() as u8);
            TypeKind::Decimal { precision, scale }
        }
        (Physical::BOOLEAN, ..) => TypeKind::Boolean,
        (Physical::INT32, DATE, _) => TypeKind::Date,
        (Physical::INT32, INT_8 | INT_16 | INT_32 | NONE, _) => TypeKind::Int,
        (Physical::INT64, INT_64, _) | (Physical::INT64, NONE, None) => TypeKind::BigInt,
        (Physical::INT96, ..) => TypeKind::Timestamp(6),
        (Physical::FLOAT, ..) => TypeKind::Float,
        (Physical::DOUBLE, ..) => TypeKind::Double,
        (Physical::BYTE_ARRAY, UTF8, _) => TypeKind::STRING,
        (Physical::BYTE_ARRAY, NONE, None) => TypeKind::BYTES,
        (physical, _, logical) => {
            return Err(Error::unsupported(format_args!(
                "VARIANT shredded as {physical} ({logical:?})"
            )));
        }
    })
}
