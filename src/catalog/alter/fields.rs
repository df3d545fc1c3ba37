//! Finding a nested field by its names, and the rules for changing its type.

use super::Position;
use crate::error::{Error, Result};
use crate::types::cast::Cast;
use crate::types::{DataField, DataType, TypeKind};

fn missing(name: &str) -> Error {
    Error::not_found(format_args!("there is no field '{name}'"))
}

pub(super) fn index_of(fields: &[DataField], name: &str) -> Result<usize> {
    fields.iter().position(|field| field.name == name).ok_or_else(|| missing(name))
}

pub(super) fn check_free(fields: &[DataField], name: &str) -> Result<()> {
    match index_of(fields, name) {
        Ok(_) => Err(Error::already_exists(format_args!("there is a field '{name}' already"))),
        Err(_) => Ok(()),
    }
}

/// Where a field that is not among `fields` goes.
pub(super) fn index_for(fields: &[DataField], position: &Position) -> Result<usize> {
    match position {
        Position::First => Ok(0),
        Position::Last => Ok(fields.len()),
        Position::Before(name) => index_of(fields, name),
        Position::After(name) => Ok(index_of(fields, name)? + 1),
    }
}

fn split_last(path: &[String]) -> Result<(&String, &[String])> {
    path.split_last().ok_or_else(|| Error::invalid_argument("a column's path is empty"))
}

/// The type of a field, of an array's `element` or of a map's `value`.
pub(super) fn type_at<'a>(
    columns: &'a mut [DataField],
    path: &[String],
) -> Result<&'a mut DataType> {
    split_last(path)?;
    let mut found = &mut columns[index_of(columns, &path[0])?].data_type;
    for name in &path[1..] {
        found = match (&mut found.kind, name.as_str()) {
            (TypeKind::Row(fields), _) => {
                let index = index_of(fields, name)?;
                &mut fields[index].data_type
            }
            (TypeKind::Array(part), "element") | (TypeKind::Map(_, part), "value") => part,
            _ => return Err(missing(name)),
        };
    }
    Ok(found)
}

/// The fields of the table or ROW that the path ends in, and its last name.
pub(super) fn siblings<'a, 'p>(
    columns: &'a mut Vec<DataField>,
    path: &'p [String],
) -> Result<(&'a mut Vec<DataField>, &'p str)> {
    let (name, parent) = split_last(path)?;
    if parent.is_empty() {
        return Ok((columns, name));
    }
    match &mut type_at(columns, parent)?.kind {
        TypeKind::Row(fields) => Ok((fields, name)),
        other => Err(Error::invalid_argument(format_args!("{other} is no ROW"))),
    }
}

pub(super) fn field_at<'a>(
    columns: &'a mut Vec<DataField>,
    path: &[String],
) -> Result<&'a mut DataField> {
    let (fields, name) = siblings(columns, path)?;
    let index = index_of(fields, name)?;
    Ok(&mut fields[index])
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
