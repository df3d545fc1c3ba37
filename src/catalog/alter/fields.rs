//! Finding a nested field by its names, and the rules for changing its type.

use super::field_list::{FieldList, missing};
use crate::error::{Error, Result};
use crate::types::cast::Cast;
use crate::types::{DataField, DataType, TypeKind};

/// The type of a field, of an array's `element` or of a map's `value`.
pub(super) fn type_at<'a>(columns: &'a mut FieldList, path: &[String]) -> Result<&'a mut DataType> {
    let (fields, name, parts) = columns.innermost(path)?;
    part_of(fields.get(name)?, parts)
}

fn part_of<'a>(field: &'a mut DataField, parts: &[String]) -> Result<&'a mut DataType> {
    parts.iter().try_fold(&mut field.data_type, |whole, name| {
        match (&mut whole.kind, name.as_str()) {
            (TypeKind::Array(part), "element") | (TypeKind::Map(_, part), "value") => {
                Ok(&mut **part)
            }
            _ => Err(missing(name)),
        }
    })
}

/// The fields of the table or ROW that the path ends in, and its last name.
pub(super) fn siblings<'a, 'p>(
    columns: &'a mut FieldList,
    path: &'p [String],
) -> Result<(&'a mut FieldList, &'p str)> {
    match columns.innermost(path)? {
        (fields, name, []) => Ok((fields, name)),
        (fields, name, [parts @ .., _]) => {
            let parent = &part_of(fields.get(name)?, parts)?.kind;
            Err(Error::invalid_argument(format_args!("{parent} is no ROW")))
        }
    }
}

pub(super) fn field_at<'a>(
    columns: &'a mut FieldList,
    path: &[String],
) -> Result<&'a mut DataField> {
    let (fields, name) = siblings(columns, path)?;
    fields.get(name)
}

/// Old files are not rewritten, so their values must be readable as the new type.
pub(super) fn check_cast(from: &TypeKind, to: &TypeKind, allows_explicit: bool) -> Result<()> {
    let obstacle = match Cast::new(from, to) {
        _ if from == to => return Ok(()),
        Ok(_) if to.is_nested() => "there is no such cast",
        Ok(_) if allows_explicit || is_implicit(from, to) => return Ok(()),
        Ok(_) => "the table has 'disable-explicit-type-casting'",
        Err(_) if from.is_nested() && to.is_nested() => "change its parts one by one",
        Err(_) => "there is no such cast",
    };
    Err(Error::invalid_argument(format_args!("{from} cannot become {to}: {obstacle}")))
}

fn is_implicit(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::{BigInt, Binary, Char, Date, Decimal, Double, Float, Int, SmallInt, Time};
    use TypeKind::{Timestamp, TimestampLtz, TinyInt, VarBinary, VarChar};
    std::mem::discriminant(from) == std::mem::discriminant(to)
        || matches!(
            (from, to),
            (Char(_), VarChar(_))
                | (Binary(_), VarBinary(_))
                | (TinyInt, SmallInt)
                | (TinyInt | SmallInt, Int)
                | (TinyInt | SmallInt | Int, BigInt)
                | (TinyInt | SmallInt | Int | BigInt | Decimal { .. }, Float | Double)
                | (TinyInt | SmallInt | Int | BigInt | Float | Double, Decimal { .. })
                | (Float, Double)
                | (Timestamp(_), Date | Time(_) | TimestampLtz(_))
                | (TimestampLtz(_), Timestamp(_))
        )
}
