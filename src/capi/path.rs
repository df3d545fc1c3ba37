//! Paths into VARIANT, ROW, ARRAY and MAP columns.

use super::boundary::{Status, Text, produce_handle};
use super::context::set;
use super::predicate::{leaf_operator, paimon_literals, paimon_predicate};
use super::read::paimon_read_context;
use crate::error::{Error, Result};
use crate::predicate::{ColumnPath, Filter};
use crate::types::variant::Conversion;

/// A `conversion`, which says what becomes of a VARIANT value that does not have the wanted type.
/// With this one it is cast, and is null if the cast fails.
pub const PAIMON_VARIANT_TRY_CAST: i32 = 0;
/// A VARIANT value of another type is cast, and the stream fails with INVALID_ARGUMENT if the cast
/// does. Filters do not take it.
pub const PAIMON_VARIANT_CAST: i32 = 1;
/// A VARIANT value of another type is null. An integer or decimal matches each integer or decimal
/// type that holds it without rounding. The wanted type must not be nested.
pub const PAIMON_VARIANT_MATCHING: i32 = 2;
/// Gives a VARIANT column of just the values that `PAIMON_VARIANT_MATCHING` turns into null.
/// Project both to get matching values quickly, and to cast the others by your engine's own rules.
pub const PAIMON_VARIANT_OTHERS: i32 = 3;

fn column_path(column: Text, path: Text, data_type: Text, conversion: i32) -> Result<ColumnPath> {
    let conversion = match conversion {
        PAIMON_VARIANT_TRY_CAST => Conversion::TryCast,
        PAIMON_VARIANT_CAST => Conversion::Cast,
        PAIMON_VARIANT_MATCHING => Conversion::Matching,
        PAIMON_VARIANT_OTHERS => Conversion::Others,
        other => return Err(Error::invalid_argument(format_args!("{other} is no conversion"))),
    };
    let data_type = data_type.optional("data_type")?;
    ColumnPath::new(column.get("column")?, path.get("path")?, data_type, conversion)
}

/// Adds a column called `name` to the projection, which starts empty. For each row it has what
/// `path` finds inside `column`, or null if it finds nothing. Such columns follow the table's own,
/// in the order in which they were added.
///
/// A path is `$` and then any of these steps:
///
/// - `.name` or `['name']`: a field of a ROW or of a VARIANT object, or a map's value for that key.
///   Between quotes, a quote is doubled.
/// - `[0]`: one element of an array.
/// - `[*]`: all elements, which makes the result an array. In a map, `[*].key` and `[*].value` give
///   all keys or values.
///
/// If the path reaches a VARIANT, `data_type` is the SQL type in which you want its values, such as
/// "BIGINT", and `conversion` is a `PAIMON_VARIANT_*` constant. Otherwise, or to get values in the
/// type that they have, pass NULL and `PAIMON_VARIANT_TRY_CAST`. A malformed path or type is
/// INVALID_ARGUMENT at once. One that does not fit the column makes `paimon_read_new`
/// INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_add_projected_path(
    context: Option<&mut paimon_read_context>,
    name: Text,
    column: Text,
    path: Text,
    data_type: Text,
    conversion: i32,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        let path = column_path(column, path, data_type, conversion)?;
        settings.paths.push((name.get("name")?.to_owned(), path));
        settings.projection.get_or_insert_default();
        Ok(())
    })
}

/// Like `paimon_predicate_new_leaf`, but tests what `path` finds inside `column`.
/// `paimon_read_context_add_projected_path` explains `path`, `data_type` and `conversion`. With
/// `[*]` in the path, the predicate is true if the test is true for any element, unknown if the
/// array or map is null, and otherwise false. `data_type` may be NULL, and so may `literals` for an
/// operator that takes none.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_predicate_new_path_leaf(
    op: i32,
    column: Text,
    path: Text,
    data_type: Text,
    conversion: i32,
    literals: Option<&paimon_literals>,
    out: Option<&mut *mut paimon_predicate>,
) -> Status {
    produce_handle(out, || {
        let path = column_path(column, path, data_type, conversion)?;
        let literals = literals.map(|literals| literals.0.clone()).unwrap_or_default();
        Filter::path_leaf(leaf_operator(op)?, path, literals).map(paimon_predicate)
    })
}
