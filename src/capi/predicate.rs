//! Literals and predicates.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_import::{import_array, take_array};
use super::boundary::{Status, Text, destroy, guard, items, produce_handle, required, texts};
use crate::error::{Error, Result};
use crate::predicate::{Filter, Literal, Operator};

/// `column = literal`.
pub const PAIMON_OP_EQUAL: i32 = 1;
/// `column <> literal`.
pub const PAIMON_OP_NOT_EQUAL: i32 = 2;
/// `column < literal`.
pub const PAIMON_OP_LESS: i32 = 3;
/// `column <= literal`.
pub const PAIMON_OP_LESS_OR_EQUAL: i32 = 4;
/// `column > literal`.
pub const PAIMON_OP_GREATER: i32 = 5;
/// `column >= literal`.
pub const PAIMON_OP_GREATER_OR_EQUAL: i32 = 6;
/// `column IN (literals)`.
pub const PAIMON_OP_IN: i32 = 7;
/// `column NOT IN (literals)`.
pub const PAIMON_OP_NOT_IN: i32 = 8;
/// `column IS NULL`. Takes no literal.
pub const PAIMON_OP_IS_NULL: i32 = 9;
/// `column IS NOT NULL`. Takes no literal.
pub const PAIMON_OP_IS_NOT_NULL: i32 = 10;
/// The text starts with the literal.
pub const PAIMON_OP_STARTS_WITH: i32 = 11;
/// The text ends with the literal.
pub const PAIMON_OP_ENDS_WITH: i32 = 12;
/// The text contains the literal.
pub const PAIMON_OP_CONTAINS: i32 = 13;
/// `column LIKE literal`, with `%` and `_`, and `\` as the escape.
pub const PAIMON_OP_LIKE: i32 = 14;
/// All of one or more predicates.
pub const PAIMON_OP_AND: i32 = 101;
/// Any of one or more predicates.
pub const PAIMON_OP_OR: i32 = 102;
/// The negation of exactly one predicate.
pub const PAIMON_OP_NOT: i32 = 103;

/// A list of constants for a predicate. One thread at a time.
pub struct paimon_literals(pub(super) Vec<Literal>);

/// A filter on rows, not yet tied to a table. Nulls follow SQL. Shared between threads.
pub struct paimon_predicate(pub(super) Filter);

fn append(
    literals: Option<&mut paimon_literals>,
    make: impl FnOnce() -> Result<Literal>,
) -> Status {
    guard(|| {
        required(literals, "literals")?.0.push(make()?);
        Ok(())
    })
}

/// Makes an empty list.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_new(out: Option<&mut *mut paimon_literals>) -> Status {
    produce_handle(out, || Ok(paimon_literals(Vec::new())))
}

/// Appends NULL, which compares as unknown with everything.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_null(literals: Option<&mut paimon_literals>) -> Status {
    append(literals, || Ok(Literal::Null))
}

/// Appends a BOOLEAN.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_bool(
    literals: Option<&mut paimon_literals>,
    value: bool,
) -> Status {
    append(literals, || Ok(Literal::Bool(value)))
}

/// Appends an integer, for a column of any width.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_int64(
    literals: Option<&mut paimon_literals>,
    value: i64,
) -> Status {
    append(literals, || Ok(Literal::Int(value)))
}

/// Appends a DOUBLE or a widened FLOAT. As in Java, NaN equals itself and is above all numbers,
/// and -0.0 is below 0.0.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_double(
    literals: Option<&mut paimon_literals>,
    value: f64,
) -> Status {
    append(literals, || Ok(Literal::Float(value)))
}

/// Appends the DECIMAL `(high * 2^64 + low) / 10^scale`. A scale outside -38 to 38 is
/// INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_decimal(
    literals: Option<&mut paimon_literals>,
    high: i64,
    low: u64,
    scale: i32,
) -> Status {
    append(literals, || match scale {
        -38..=38 => {
            let unscaled = i128::from(high) << 64 | i128::from(low);
            Ok(Literal::Decimal { unscaled, scale: scale as i8 })
        }
        _ => Err(Error::invalid_argument(format_args!("the scale {scale} is not in -38 to 38"))),
    })
}

/// Appends `size` bytes of UTF-8 text, which need no terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_literals_append_string(
    literals: Option<&mut paimon_literals>,
    data: *const std::ffi::c_char,
    size: usize,
) -> Status {
    append(literals, || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(data.cast::<u8>(), size, "data") }?;
        str::from_utf8(bytes).map_err(|_| Error::invalid_argument("the literal is not UTF-8"))?;
        Ok(Literal::Bytes(bytes.to_vec()))
    })
}

/// Appends a binary value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_literals_append_binary(
    literals: Option<&mut paimon_literals>,
    data: *const u8,
    size: usize,
) -> Status {
    // SAFETY: the caller passes that many bytes.
    append(literals, || Ok(Literal::Bytes(unsafe { items(data, size, "data") }?.to_vec())))
}

/// Appends a DATE, in days since 1970-01-01.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_date(
    literals: Option<&mut paimon_literals>,
    days: i32,
) -> Status {
    append(literals, || Ok(Literal::Date(days)))
}

/// Appends a TIME, in nanoseconds of the day.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_time(
    literals: Option<&mut paimon_literals>,
    nanos: i64,
) -> Status {
    append(literals, || Ok(Literal::Time(nanos)))
}

/// Appends the TIMESTAMP `seconds + nanos / 10^9` after 1970-01-01 00:00: in UTC for a column
/// with a local time zone, and on the wall clock otherwise.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_timestamp(
    literals: Option<&mut paimon_literals>,
    seconds: i64,
    nanos: i64,
) -> Status {
    let nanos = i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    append(literals, || Ok(Literal::Timestamp(nanos)))
}

/// Appends every element of an Arrow array, which is moved. A nested type is UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_append_arrow(
    literals: Option<&mut paimon_literals>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
) -> Status {
    guard(|| {
        let array = import_array(schema, take_array(array)?, true)?;
        required(literals, "literals")?.0.extend(Literal::from_array(&array)?);
        Ok(())
    })
}

/// Frees a list. Predicates have their own copies.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_literals_destroy(literals: Option<Box<paimon_literals>>) {
    destroy(literals);
}

pub(super) fn leaf_operator(op: i32) -> Result<Operator> {
    Ok(match op {
        PAIMON_OP_EQUAL => Operator::Equal,
        PAIMON_OP_NOT_EQUAL => Operator::NotEqual,
        PAIMON_OP_LESS => Operator::Less,
        PAIMON_OP_LESS_OR_EQUAL => Operator::LessOrEqual,
        PAIMON_OP_GREATER => Operator::Greater,
        PAIMON_OP_GREATER_OR_EQUAL => Operator::GreaterOrEqual,
        PAIMON_OP_IN => Operator::In,
        PAIMON_OP_NOT_IN => Operator::NotIn,
        PAIMON_OP_IS_NULL => Operator::IsNull,
        PAIMON_OP_IS_NOT_NULL => Operator::IsNotNull,
        PAIMON_OP_STARTS_WITH => Operator::StartsWith,
        PAIMON_OP_ENDS_WITH => Operator::EndsWith,
        PAIMON_OP_CONTAINS => Operator::Contains,
        PAIMON_OP_LIKE => Operator::Like,
        _ => return Err(Error::invalid_argument(format_args!("{op} is no operator on a column"))),
    })
}

/// Tests one column. `path` is the column's name, followed by the names of fields inside it, so a
/// dot in a name is no separator. `literals` may be NULL for none; the wrong number of them is
/// INVALID_ARGUMENT. Names and types are checked when a scan or read is made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_predicate_new_leaf(
    op: i32,
    path: *const Text,
    path_length: usize,
    literals: Option<&paimon_literals>,
    out: Option<&mut *mut paimon_predicate>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many names.
        let path = unsafe { texts(path, path_length, "path") }?;
        let literals = literals.map(|literals| literals.0.clone()).unwrap_or_default();
        Filter::leaf(leaf_operator(op)?, path, literals).map(paimon_predicate)
    })
}

/// Combines predicates with `PAIMON_OP_AND`, `_OR` or `_NOT`. More than 64 levels (AND in AND, or
/// OR in OR, is one) or 100,000 leaves are INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_predicate_new_compound(
    op: i32,
    children: *const Option<&paimon_predicate>,
    child_count: usize,
    out: Option<&mut *mut paimon_predicate>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many handles.
        let children = unsafe { items(children, child_count, "children") }?.iter();
        let filters = children.map(|child| Ok(required(*child, "children")?.0.clone()));
        let filters: Vec<Filter> = filters.collect::<Result<_>>()?;
        match (op, filters.as_slice()) {
            (PAIMON_OP_AND, _) => Filter::and(filters),
            (PAIMON_OP_OR, _) => Filter::or(filters),
            (PAIMON_OP_NOT, [only]) => Ok(only.clone().negate()),
            (PAIMON_OP_NOT, _) => Err(Error::invalid_argument("NOT takes exactly one predicate")),
            _ => Err(Error::invalid_argument(format_args!("{op} is not AND, OR or NOT"))),
        }
        .map(paimon_predicate)
    })
}

/// Frees a predicate. Whatever it was given to has its own reference.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_predicate_destroy(predicate: Option<Box<paimon_predicate>>) {
    destroy(predicate);
}
