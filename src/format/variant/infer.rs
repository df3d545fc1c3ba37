//! Finds the schema by which to shred a VARIANT column, from some of its values, by Java's rules.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;

use crate::error::Result;
use crate::options::VariantInference;
use crate::types::variant::{Value, Variant};
use crate::types::{DataField, MAX_TYPE_DEPTH, TypeKind};

/// Of one object, the first so many names are counted.
const MOST_FIELDS: usize = 1000;
/// A footer repeats a name for each leaf below it and each row group.
const LONGEST_NAME: usize = 1024;
const MOST_DIGITS: u8 = 38;
const DIGITS_IN_64_BITS: u8 = 18;

/// What all the values at one place have in common.
#[derive(Default)]
enum Shape<'a> {
    /// There were only nulls.
    #[default]
    Unknown,
    Mixed,
    Scalar(TypeKind),
    Exact {
        whole_digits: u8,
        scale: u8,
        are_integers: bool,
    },
    Array(Box<Self>),
    /// With the number of objects that have the field.
    Object(BTreeMap<&'a str, (usize, Self)>),
}

/// `leaves` is how many more the file's VARIANT columns may have, and is lowered by this one's.
pub(crate) fn infer_schema(
    sample: &[ArrayRef],
    options: &VariantInference,
    leaves: &mut usize,
) -> Result<TypeKind> {
    let mut shape = Shape::Unknown;
    let mut count = 0;
    for variants in sample {
        for variant in Variant::rows_of(variants)?.into_iter().flatten() {
            // Each level of a value takes two of a type.
            shape.include(variant, options.depth.min(MAX_TYPE_DEPTH / 2))?;
            count += 1;
        }
    }
    Ok(shape.schema((f64::from(count) * options.least_share).ceil() as usize, leaves))
}

impl<'a> Shape<'a> {
    fn include(&mut self, variant: Variant<'a>, depth: usize) -> Result<()> {
        let value = variant.decode()?;
        if matches!(self, Self::Unknown) {
            *self = Self::like(&value, depth);
        }
        match (&mut *self, value) {
            (Self::Mixed, _) | (_, Value::Null) => {}
            (Self::Object(fields), Value::Object(object)) => {
                for member in object.members()? {
                    let member = member?;
                    // Java cannot read a field with a blank name.
                    let name = str::from_utf8(member.name).ok().filter(|name| {
                        name.len() <= LONGEST_NAME
                            && name.chars().any(|it| it > ' ' && !it.is_whitespace())
                    });
                    let Some(name) = name else { continue };
                    let (count, shape) = fields.entry(name).or_default();
                    *count += 1;
                    shape.include(member.value, depth - 1)?;
                    if fields.len() > MOST_FIELDS {
                        fields.pop_last();
                    }
                }
            }
            (Self::Array(element), Value::Array(list)) => {
                list.elements().try_for_each(|it| element.include(it?, depth - 1))?;
            }
            (
                Self::Exact { whole_digits, scale, are_integers },
                Value::Exact { unscaled, scale: own },
            ) => {
                let digits = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
                *whole_digits = digits.saturating_sub(own).max(*whole_digits);
                *scale = own.max(*scale);
                *are_integers &= own == 0 && i64::try_from(unscaled).is_ok();
            }
            (Self::Scalar(kind), value) if scalar_kind(&value).as_ref() == Some(kind) => {}
            _ => *self = Self::Mixed,
        }
        Ok(())
    }

    /// Before the value is included.
    fn like(value: &Value<'_>, depth: usize) -> Self {
        match value {
            Value::Null => Self::Unknown,
            Value::Object(_) if depth > 0 => Self::Object(BTreeMap::new()),
            Value::Array(_) if depth > 0 => Self::Array(Box::default()),
            Value::Exact { .. } => Self::Exact { whole_digits: 0, scale: 0, are_integers: true },
            other => scalar_kind(other).map_or(Self::Mixed, Self::Scalar),
        }
    }

    /// A field is shredded if at least `least_count` objects have it.
    fn schema(&self, least_count: usize, leaves: &mut usize) -> TypeKind {
        *leaves = leaves.saturating_sub(1);
        let scalar = match *self {
            _ if *leaves == 0 => return TypeKind::Variant,
            Self::Unknown | Self::Mixed => return TypeKind::Variant,
            Self::Array(ref element) => {
                return TypeKind::Array(element.schema(least_count, leaves).nullable().into());
            }
            Self::Object(ref fields) => {
                let mut chosen = Vec::new();
                for (name, (count, shape)) in fields {
                    if *count >= least_count && *leaves > 0 {
                        let kind = shape.schema(least_count, leaves);
                        chosen.push(DataField::new(chosen.len() as i32, *name, kind.nullable()));
                    }
                }
                return TypeKind::Row(chosen);
            }
            Self::Scalar(ref kind) => kind.clone(),
            Self::Exact { are_integers: true, .. } => TypeKind::BigInt,
            Self::Exact { whole_digits, scale, .. } => match whole_digits + scale {
                ..=DIGITS_IN_64_BITS => TypeKind::Decimal { precision: DIGITS_IN_64_BITS, scale },
                digits if digits <= MOST_DIGITS => {
                    TypeKind::Decimal { precision: MOST_DIGITS, scale }
                }
                _ => return TypeKind::Variant,
            },
        };
        *leaves -= 1;
        scalar
    }
}

/// Of the values that Java can shred, other than integers and decimals.
fn scalar_kind(value: &Value<'_>) -> Option<TypeKind> {
    Some(match value {
        Value::Bool(_) => TypeKind::Boolean,
        Value::Float(_) => TypeKind::Float,
        Value::Double(_) => TypeKind::Double,
        Value::Text(_) => TypeKind::STRING,
        Value::Binary(_) => TypeKind::BYTES,
        Value::Date(_) => TypeKind::Date,
        Value::Timestamp { precision: 6, is_instant: true, .. } => TypeKind::TimestampLtz(6),
        Value::Timestamp { precision: 6, .. } => TypeKind::Timestamp(6),
        _ => return None,
    })
}
