//! Values as indexes store them. A key is an `Int`, a `Float` or `Bytes`.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{ArrayRef, Int64Array};
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, TimeUnit};

use super::cursor::{Cursor, put_count};
use crate::error::{Error, Result};
use crate::predicate::{Leaf, Test, ValueSet};
use crate::types::{Datum, TypeKind};

pub(super) const BLOOM_FILTER: &str = "bloom-filter";
pub(super) const BITMAP: &str = "bitmap";
pub(super) const BIT_SLICES: &str = "bsi";
pub(super) const RANGE_BITMAP: &str = "range-bitmap";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyType {
    /// Of this many bytes.
    Integer(u64),
    Float,
    Double,
    Bytes,
}

impl KeyType {
    /// `None` if Java has no such index for the type.
    pub(super) fn new(index: &str, kind: &TypeKind) -> Option<Self> {
        use TypeKind::{Timestamp, TimestampLtz};
        Some(match (kind, index) {
            (TypeKind::Boolean, BITMAP | RANGE_BITMAP) | (TypeKind::TinyInt, _) => Self::Integer(1),
            (TypeKind::SmallInt, _) => Self::Integer(2),
            (TypeKind::Int | TypeKind::Date | TypeKind::Time(_), _) => Self::Integer(4),
            (Timestamp(7..) | TimestampLtz(7..), RANGE_BITMAP) => return None,
            (TypeKind::BigInt | Timestamp(_) | TimestampLtz(_), _)
            | (TypeKind::Decimal { precision: ..=18, .. }, RANGE_BITMAP)
            | (TypeKind::Decimal { .. }, BIT_SLICES) => Self::Integer(8),
            (_, BIT_SLICES) => return None,
            (TypeKind::Float, _) => Self::Float,
            (TypeKind::Double, _) => Self::Double,
            (TypeKind::Char(_) | TypeKind::VarChar(_), _)
            | (TypeKind::Binary(_) | TypeKind::VarBinary(_), BLOOM_FILTER) => Self::Bytes,
            _ => return None,
        })
    }

    /// `None` if it varies.
    pub(super) fn width(self) -> Option<u64> {
        match self {
            Self::Integer(width) => Some(width),
            Self::Float => Some(4),
            Self::Double => Some(8),
            Self::Bytes => None,
        }
    }

    /// The integer that stands for a fixed-width key: for a float, its bits.
    pub(super) fn bits(self, key: &Datum<'_>) -> i64 {
        match (key, self) {
            (&Datum::Float(value), Self::Float) => float_bits(value as f32),
            (&Datum::Float(value), _) => double_bits(value),
            _ => key.as_int().unwrap_or_default(),
        }
    }

    pub(super) fn key_with_bits(self, bits: i64) -> Datum<'static> {
        match self {
            Self::Float => Datum::Float(f32::from_bits(bits as u32).into()),
            Self::Double => Datum::Float(f64::from_bits(bits as u64)),
            _ => Datum::Int(bits),
        }
    }

    pub(super) fn read(self, input: &mut Cursor) -> Result<Datum<'_>> {
        if let Some(width) = self.width() {
            return Ok(self.key_with_bits(input.integer(width)?));
        }
        let length = input.count()?;
        Ok(Datum::bytes(input.take(length)?))
    }

    pub(super) fn write(self, out: &mut Vec<u8>, key: &Datum<'_>) {
        if let Some(width) = self.width() {
            return out.extend(&self.bits(key).to_be_bytes()[8 - width as usize..]);
        }
        let bytes = key.as_bytes().unwrap_or_default();
        put_count(out, bytes.len());
        out.extend(bytes);
    }

    pub(super) fn size(self, key: &Datum<'_>) -> usize {
        self.width().map_or(4 + key.as_bytes().map_or(0, <[u8]>::len), |width| width as usize)
    }
}

fn float_bits(value: f32) -> i64 {
    if value.is_nan() { 0x7fc0_0000 } else { (value.to_bits() as i32).into() }
}

fn double_bits(value: f64) -> i64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() as i64 }
}

/// [`KeyType::bits`] of each value of a fixed-width column.
pub(super) fn column_bits(column: &ArrayRef) -> Result<Int64Array> {
    let integers = |column: &ArrayRef| -> Result<Int64Array> {
        Ok(cast(column, &Arrow::Int64)?.as_primitive::<Int64Type>().clone())
    };
    match column.data_type() {
        Arrow::Float32 => Ok(column.as_primitive::<Float32Type>().unary(float_bits)),
        Arrow::Float64 => Ok(column.as_primitive::<Float64Type>().unary(double_bits)),
        Arrow::Date32 | Arrow::Time32(_) => integers(&cast(column, &Arrow::Int32)?),
        Arrow::Timestamp(TimeUnit::Nanosecond, _) => {
            Ok(integers(column)?.unary(|nanos| nanos.div_euclid(1000)))
        }
        Arrow::Decimal128(..) => column.as_primitive::<Decimal128Type>().try_unary(|unscaled| {
            let too_wide = |_| Error::invalid_argument("a decimal's digits exceed 64 bits");
            unscaled.try_into().map_err(too_wide)
        }),
        _ => integers(column),
    }
}

/// A test of keys that holds wherever the leaf holds for the values. Keys stop at microseconds.
pub(super) fn leaf_over_keys(leaf: &Leaf) -> Option<Cow<'_, Leaf>> {
    let precision = match leaf.kind {
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => precision,
        TypeKind::Boolean | TypeKind::Decimal { .. } => 0,
        _ => return Some(Cow::Borrowed(leaf)),
    };
    let key = |value: &Datum<'_>| {
        let number = match *value {
            Datum::Bool(value) => value.into(),
            Datum::Decimal(unscaled) => unscaled,
            Datum::Timestamp(nanos) => {
                nanos.div_euclid(if precision > 3 { 1000 } else { 1_000_000 })
            }
            _ => return None,
        };
        number.try_into().ok().map(Datum::Int)
    };
    let coarse = precision > 6;
    let test = match &leaf.test {
        Test::In(_) if coarse && leaf.negated => Test::Null,
        Test::In(set) => {
            Test::In(ValueSet::new(set.values().iter().map(key).collect::<Option<_>>()?))
        }
        Test::Below(bound) | Test::AtMost(bound) if coarse && leaf.negated => {
            Test::Below(key(bound)?)
        }
        Test::Below(bound) if !coarse => Test::Below(key(bound)?),
        Test::Below(bound) | Test::AtMost(bound) => Test::AtMost(key(bound)?),
        other => other.clone(),
    };
    Some(Cow::Owned(Leaf { test, kind: TypeKind::BigInt, ..leaf.clone() }))
}
