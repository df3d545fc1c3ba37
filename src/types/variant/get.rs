//! Follows a path through VARIANT values.

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_cast::cast;

use super::cast::{cast_all, datum_column, map_elements, member_of};
use super::path::{Conversion, Segment, VariantPath};
use super::{Value, Variant, fitted, variant_column};
use crate::error::Result;
use crate::types::{Datum, TypeKind};

impl VariantPath {
    /// The type of what is given for a value at the end of the path.
    pub(crate) fn value_kind(&self) -> &TypeKind {
        if self.conversion == Conversion::Others { &TypeKind::Variant } else { &self.kind }
    }

    /// Null where the path leads nowhere.
    pub(crate) fn get(&self, variants: &dyn Array) -> Result<ArrayRef> {
        self.follow(Variant::rows_of(variants)?, &self.segments)
    }

    fn follow(&self, mut rows: Vec<Option<Variant<'_>>>, segments: &[Segment]) -> Result<ArrayRef> {
        for (place, segment) in segments.iter().enumerate() {
            match segment {
                Segment::Key(name) => {
                    rows.iter_mut()
                        .try_for_each(|row| member_of(*row, name).map(|it| *row = it))?;
                }
                Segment::Index(index) => {
                    for row in &mut rows {
                        *row = match row.map(Variant::decode).transpose()? {
                            Some(Value::Array(list)) if *index < list.len() => {
                                Some(list.get(*index)?)
                            }
                            _ => None,
                        };
                    }
                }
                Segment::Each => {
                    let rest = &segments[place + 1..];
                    return map_elements(&rows, &|_, _| Ok(()), &|it| {
                        self.follow(it.to_vec(), rest)
                    });
                }
            }
        }
        self.convert(rows)
    }

    fn convert(&self, mut rows: Vec<Option<Variant<'_>>>) -> Result<ArrayRef> {
        match self.conversion {
            Conversion::TryCast => cast_all(&rows, &self.kind, false),
            Conversion::Cast => cast_all(&rows, &self.kind, true),
            Conversion::Matching => {
                let datums = rows.iter().map(|row| {
                    let value = row.map(Variant::decode).transpose()?;
                    Ok(value.and_then(|value| fitted(&value, &self.kind)).unwrap_or(Datum::Null))
                });
                datum_column(&self.kind, &datums.collect::<Result<Vec<_>>>()?)
            }
            Conversion::Others => {
                for row in &mut rows {
                    let value = row.map(Variant::decode).transpose()?.unwrap_or(Value::Null);
                    if matches!(value, Value::Null) || fitted(&value, &self.kind).is_some() {
                        *row = None;
                    }
                }
                variant_column(&rows)
            }
        }
    }

    /// The result for a column of the values at the end of the path, if there is a short way.
    pub(crate) fn of_typed(&self, values: &ArrayRef, kind: &TypeKind) -> Result<Option<ArrayRef>> {
        let casts = matches!(self.conversion, Conversion::Cast | Conversion::TryCast);
        let converted = match kind {
            _ if *kind == self.kind => values.clone(),
            _ if kind.is_integer() && self.kind.is_integer() => {
                cast(values, &self.kind.to_arrow())?
            }
            _ if kind.is_integer() && self.kind == TypeKind::Double && casts => {
                cast(values, &self.kind.to_arrow())?
            }
            _ => return Ok(None),
        };
        Ok(match self.conversion {
            _ if converted.null_count() > values.null_count() => None,
            Conversion::Others => Some(new_null_array(&TypeKind::Variant.to_arrow(), values.len())),
            _ => Some(converted),
        })
    }
}
