//! Java's casts, a column at a time. Their rules are not Arrow's: integers wrap, strings are cut
//! and padded, and a decimal that is too large becomes null.

mod nested;
mod numeric;
mod strings;
mod temporal;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};

use super::{DataField, MAX_LENGTH, TypeKind};
use crate::error::{Error, Result, ResultExt};

type Kernel = fn(&ArrayRef, &TypeKind, &TypeKind) -> Result<ArrayRef>;

#[derive(Clone, Debug)]
pub(crate) struct Cast {
    from: TypeKind,
    to: TypeKind,
    kernel: Kernel,
}

impl Cast {
    /// UNSUPPORTED where Java has no cast. Rows, arrays and maps are not cast to their own kind
    /// as wholes: `read::evolution` matches their parts.
    pub(crate) fn new(from: &TypeKind, to: &TypeKind) -> Result<Self> {
        let kernel = kernel(from, to)
            .ok_or_else(|| Error::unsupported(format_args!("a cast from {from} to {to}")))?;
        Ok(Self { from: from.clone(), to: to.clone(), kernel })
    }

    pub(crate) fn apply(&self, column: &ArrayRef) -> Result<ArrayRef> {
        (self.kernel)(column, &self.from, &self.to)
    }
}

/// A column's default value as an array of one row.
pub(crate) fn default_value(field: &DataField) -> Result<Option<ArrayRef>> {
    let Some(text) = field.default_value.as_deref() else { return Ok(None) };
    let unquoted = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let text: ArrayRef = Arc::new(StringArray::from(vec![unquoted.unwrap_or(text)]));
    let value = cast(&text, &TypeKind::STRING, field.kind());
    value.map(Some).context(|| format!("default value of column '{}'", field.name))
}

fn cast(column: &ArrayRef, from: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    Cast::new(from, to)?.apply(column)
}

fn kernel(from: &TypeKind, to: &TypeKind) -> Option<Kernel> {
    use TypeKind::{Array, Map, Row, Timestamp, TimestampLtz};
    use TypeKind::{BigInt, Boolean, Date, Int, Time};
    let (integer, number) = (TypeKind::is_integer, TypeKind::is_number);
    let binary = |kind: &TypeKind| matches!(kind, TypeKind::Binary(_) | TypeKind::VarBinary(_));
    let temporal =
        |kind: &TypeKind| matches!(kind, Date | Time(_) | Timestamp(_) | TimestampLtz(_));
    let string = &TypeKind::STRING;
    Some(match (from, to) {
        _ if from == to => |column, _, _| Ok(column.clone()),
        _ if (number(from) || *from == Boolean) && number(to) => numeric::convert,
        (_, Boolean) if integer(from) => numeric::convert,
        (Int | BigInt | Date | Time(_), Timestamp(_) | TimestampLtz(_)) => temporal::convert,
        (Timestamp(_) | TimestampLtz(_), _) if temporal(to) || matches!(to, Int | BigInt) => {
            temporal::convert
        }
        _ if from.is_text() && to.is_text() => strings::fit_text,
        _ if (from.is_text() || binary(from)) && binary(to) => strings::fit_binary,
        _ if (number(from) || *from == Boolean || binary(from)) && to.is_text() => strings::format,
        (_, TypeKind::VarChar(MAX_LENGTH)) if temporal(from) => strings::format,
        _ if from.is_text() && (number(to) || temporal(to) || *to == Boolean) => strings::parse,
        (Array(_) | Map(..) | Row(_), _) if to.is_text() => {
            from.children().iter().try_for_each(|part| kernel(&part.kind, string).map(drop))?;
            nested::format
        }
        (_, Array(_) | Map(..) | Row(_)) if from.is_text() => {
            to.children().iter().try_for_each(|part| kernel(string, &part.kind).map(drop))?;
            nested::parse
        }
        _ => return None,
    })
}
