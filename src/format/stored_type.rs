//! Whether a column of a foreign file can stand for one of a table.
//!
//! Our readers convert more than others do. The rules here admit only what Java reads as we do.

use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, TypeKind};

/// One level of a format's own type `T`.
pub(super) enum Stored<T> {
    Scalar(TypeKind),
    List(T),
    Map(T, T),
    Row(Vec<(String, T)>),
    /// Paimon has no such type. The text names it.
    Foreign(String),
}

/// See [`super::DataFile::stored_type`]. `describe` is also given the wanted type, which settles
/// what the file leaves open. The recursion follows that, so it ends whatever the file says.
pub(super) fn stored_type<T>(
    stored: T,
    wanted: &TypeKind,
    describe: &impl Fn(T, &TypeKind) -> Stored<T>,
) -> Result<TypeKind> {
    let inner = |stored, wanted| Ok::<_, Error>(stored_type(stored, wanted, describe)?.nullable());
    let misfit = |found: &dyn std::fmt::Display| {
        Err(Error::invalid_argument(format_args!("the file has {found}, but the table {wanted}")))
    };
    match (describe(stored, wanted), wanted) {
        (Stored::Scalar(kind), _) if stands_for(&kind, wanted) => Ok(kind),
        (Stored::Scalar(kind), _) => misfit(&kind),
        (Stored::List(element), TypeKind::Array(of)) => {
            Ok(TypeKind::Array(inner(element, &of.kind)?.into()))
        }
        (Stored::Map(key, value), TypeKind::Map(keys, values)) => {
            Ok(TypeKind::Map(inner(key, &keys.kind)?.into(), inner(value, &values.kind)?.into()))
        }
        (Stored::Row(mut stored), TypeKind::Row(fields)) => {
            let names: Vec<_> = stored.iter().map(|(name, _)| name.clone()).collect();
            let mut found = Vec::new();
            for field in fields {
                let Some(at) = stored.iter().position(|(name, _)| *name == field.name) else {
                    break;
                };
                let data_type = inner(stored.swap_remove(at).1, field.kind());
                let data_type = data_type.context(|| format!("field '{}'", field.name))?;
                found.push(DataField { data_type, ..field.clone() });
            }
            if found.len() < fields.len() || !stored.is_empty() {
                return misfit(&format_args!("the fields {names:?}"));
            }
            Ok(TypeKind::Row(found))
        }
        (Stored::List(_), _) => misfit(&"a list"),
        (Stored::Map(..), _) => misfit(&"a map"),
        (Stored::Row(_), _) => misfit(&"a struct"),
        (Stored::Foreign(name), _) => misfit(&name),
    }
}

/// Provided that the values fit.
fn stands_for(stored: &TypeKind, wanted: &TypeKind) -> bool {
    use TypeKind::*;
    match (stored, wanted) {
        (TinyInt | SmallInt | Int | BigInt, TinyInt | SmallInt | Int | BigInt)
        | (Float, Double)
        | (Time(_), Time(_))
        | (Timestamp(_), Timestamp(_))
        | (TimestampLtz(_), TimestampLtz(_))
        | (Binary(_) | VarBinary(_), VarBinary(_))
        | (VarBinary(_), Binary(_)) => true,
        (Decimal { scale, .. }, Decimal { scale: wanted, .. }) => scale == wanted,
        (Char(length) | VarChar(length), VarChar(wanted)) => length <= wanted,
        _ => stored == wanted,
    }
}
