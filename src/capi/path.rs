//! Paths into VARIANT, ROW, ARRAY and MAP columns.

use super::boundary::{Status, Text, produce_handle};
use super::context::set;
use super::predicate::{leaf_operator, paimon_literals, paimon_predicate};
use super::read::paimon_read_context;
use crate::error::{Error, Result};
use crate::predicate::{ColumnPath, Filter};
use crate::types::variant::Conversion;

/// A VARIANT value of another type than the wanted one is cast. If that fails, it is null.
pub const PAIMON_VARIANT_TRY_CAST: i32 = 0;
/// Likewise, but a cast that fails makes the stream fail with INVALID_ARGUMENT. Not for filters.
pub const PAIMON_VARIANT_CAST: i32 = 1;
/// A VARIANT value of another type is null. An integer or decimal is of every such type that holds
/// it without rounding. For scalar types only.
pub const PAIMON_VARIANT_MATCHING: i32 = 2;
/// Gives as VARIANT just the values that `PAIMON_VARIANT_MATCHING` leaves out, so that an engine
/// can cast them by its own rules.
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

/// Adds a column called `name` to the projection, which starts empty. It has what `path` finds in
/// each value of `column`, and null where the path leads nowhere. Such columns follow the table's
/// own, in the order in which they were added.
///
/// A path is `$` and then any of these steps: `.name` or `['name']` to a field of a ROW or of a
/// VARIANT object, or to a map's value; `[0]` to an element; `[*]` to all elements, of which the
/// result is an array. In a map, `[*].key` and `[*].value` lead to all keys or values. Between
/// quotes, a quote is doubled.
///
/// If the path reaches a VARIANT, `data_type` is the SQL type in which its values are wanted, such
/// as "BIGINT", and `conversion` is a `PAIMON_VARIANT` constant. A NULL `data_type` gives any
/// values in the type that they have. A malformed path or type is INVALID_ARGUMENT here, and one
/// that does not fit the column is so in `paimon_read_new`.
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

/// Like `paimon_predicate_new_leaf`, for the values that `paimon_read_context_add_projected_path`
/// would give. With `[*]` in the path, it is true if the test is true for any of them, unknown if
/// the array or map is null, and otherwise false. `data_type` and `literals` may be NULL, as there.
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
