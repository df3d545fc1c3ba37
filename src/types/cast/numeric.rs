//! Casts among booleans, integers, floats and decimals, by way of the widest type of each family.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, make_array,
};
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;

use crate::error::Result;
use crate::types::TypeKind;
use crate::types::text::number::{parse_decimal, write_decimal};
use crate::types::text::{format_double, not_a_value};

pub(super) fn convert(column: &ArrayRef, from: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    match *from {
        TypeKind::Float | TypeKind::Double => {
            from_doubles(cast(column, &Arrow::Float64)?.as_primitive(), to)
        }
        TypeKind::Decimal { precision, scale } => {
            from_decimals(column.as_primitive(), precision, scale, to)
        }
        _ => from_integers(cast(column, &Arrow::Int64)?.as_primitive(), to),
    }
}

pub(super) fn from_integers(values: &Int64Array, to: &TypeKind) -> Result<ArrayRef> {
    Ok(match to {
        TypeKind::Boolean => Arc::new(BooleanArray::from_unary(values, |x| x != 0)),
        TypeKind::TinyInt => Arc::new(values.unary::<_, Int8Type>(|x| x as i8)),
        TypeKind::SmallInt => Arc::new(values.unary::<_, Int16Type>(|x| x as i16)),
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) => {
            relabel(&values.unary::<_, Int32Type>(|x| x as i32), to)?
        }
        TypeKind::Float => Arc::new(values.unary::<_, Float32Type>(|x| x as f32)),
        TypeKind::Double => Arc::new(values.unary::<_, Float64Type>(|x| x as f64)),
        TypeKind::Decimal { .. } => from_decimals(&values.unary(i128::from), 19, 0, to)?,
        _ => relabel(values, to)?,
    })
}

fn from_doubles(values: &Float64Array, to: &TypeKind) -> Result<ArrayRef> {
    match *to {
        TypeKind::Float => Ok(Arc::new(values.unary::<_, Float32Type>(|x| x as f32))),
        TypeKind::Double => Ok(Arc::new(values.clone())),
        TypeKind::Decimal { precision, scale } => {
            // Java rounds the printed digits, not the binary value.
            let decimal = |value: Option<f64>| {
                let Some(text) = value.map(format_double) else { return Ok(None) };
                parse_decimal(&text, precision, scale).ok_or_else(|| not_a_value(&text, to))
            };
            relabel(&values.iter().map(decimal).collect::<Result<Decimal128Array>>()?, to)
        }
        TypeKind::BigInt => Ok(Arc::new(values.unary::<_, Int64Type>(|x| x as i64))),
        // Saturates at 32 bits, and only then wraps.
        _ => from_integers(&values.unary(|x| i64::from(x as i32)), to),
    }
}

fn from_decimals(
    values: &Decimal128Array,
    precision: u8,
    scale: u8,
    to: &TypeKind,
) -> Result<ArrayRef> {
    let power = |digits: u8| 10i128.pow(digits.into());
    let one = power(scale);
    match *to {
        TypeKind::Decimal { precision: digits, scale: wanted } => {
            let (step, limit) = (power(wanted.abs_diff(scale)), power(digits).unsigned_abs());
            let rescale = |x: i128| match wanted >= scale {
                true => x.checked_mul(step),
                false => x.checked_add(step / 2 * x.signum()).map(|away| away / step),
            };
            let fitting = |x| rescale(x).filter(|x| x.unsigned_abs() < limit);
            relabel(&values.unary_opt::<_, Decimal128Type>(fitting), to)
        }
        // Java divides doubles up to 18 digits, and rounds correctly above.
        TypeKind::Float | TypeKind::Double if precision <= 18 => {
            from_doubles(&values.unary(|x| x as f64 / one as f64), to)
        }
        TypeKind::Float | TypeKind::Double => {
            let nearest = |x| {
                let mut text = String::new();
                write_decimal(&mut text, x, scale);
                text.parse().ok()
            };
            from_doubles(&values.unary_opt(nearest), to)
        }
        _ => from_integers(&values.unary(|x| (x / one) as i64), to),
    }
}

/// The same buffers under the Arrow type of `kind`.
fn relabel(column: &dyn Array, kind: &TypeKind) -> Result<ArrayRef> {
    Ok(make_array(column.to_data().into_builder().data_type(kind.to_arrow()).build()?))
}
