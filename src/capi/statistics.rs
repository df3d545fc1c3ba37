//! Facts for an engine's optimizer.

use super::arrow_export::{ArrowArrayStream, produce_stream};
use super::boundary::{Status, Text, if_known, produce, produce_handle, required, texts};
use super::context::set;
use super::owned::paimon_strings;
use super::plan::{paimon_split, splits_of};
use super::read::paimon_read;
use super::scan::paimon_scan_context;
use super::split::single;
use super::table::{paimon_table, table_of};
use crate::scan::{Split, TopN};
use crate::table::{analyze, statistics};

/// Tells from metadata alone what the read would give for these splits together. The stream has one
/// row:
///
/// - `rows` (int64) and `rows_exact` (boolean).
/// - `columns`, a struct with a member for each column of the read. Each is a struct of `min`,
///   `min_exact`, `max`, `max_exact`, `nulls`, `nulls_exact` and `distinct`.
///
/// `min` and `max` have the column's type, without encodings. A value that is not exact is a bound,
/// or null if none is known: `min` is a lower bound, and the others are upper bounds. An exact
/// `min` or `max` is null if the column has no value. `distinct` is an estimate from the last
/// `paimon_table_analyze`, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_get_statistics(
    read: Option<&paimon_read>,
    splits: *const Option<&paimon_split>,
    split_count: usize,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        let read = &required(read, "read")?.0;
        // SAFETY: the caller passes that many handles.
        let splits = unsafe { splits_of(splits, split_count) }?;
        statistics(&**read, &splits).map(single)
    })
}

/// The names of the columns by which `paimon_read_split` gives this split's rows in ascending
/// order, the most significant first. The list is empty if the rows may come in any order.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_list_sort_columns(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        required(read, "read")?.0.sort_order(&required(split, "split")?.0).map(paimon_strings::new)
    })
}

/// Stores the number of buckets in the split's partition, and returns true, if that number is
/// fixed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_bucket_count(
    split: Option<&paimon_split>,
    out: Option<&mut i32>,
) -> bool {
    if_known(split, out, |split| {
        match split.0.plain() {
            Split::Data(split) => split.total_buckets,
            Split::Diff(split) => Some(split.total_buckets),
            _ => None,
        }
        .filter(|count| *count > 0)
    })
}

/// For `ORDER BY column LIMIT rows`. A batch plan then has its most promising splits first. Unless
/// a filter must be tested on rows, it also leaves out the files that hold none of the first `rows`
/// rows and no row that ties with them. Reads still give more rows, in no order, so you must sort
/// them and apply the limit. If the context also has a limit, `paimon_scan_new` is
/// INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_top_n(
    context: Option<&mut paimon_scan_context>,
    column: Text,
    descending: bool,
    nulls_first: bool,
    rows: u64,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        settings.top_n = Some(TopN {
            column: column.get("column")?.to_owned(),
            is_descending: descending,
            nulls_first,
            rows,
        });
        Ok(())
    })
}

/// Reads the table, and commits its numbers of rows, distinct values and nulls, as Java's ANALYZE
/// does. `names` are the columns to count, or NULL for all that are neither nested nor BLOBs. `out`
/// gets the new snapshot's id. A table without a snapshot is INVALID_STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_analyze(
    table: Option<&paimon_table>,
    names: *const Text,
    name_count: usize,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        // SAFETY: the caller passes that many names.
        let names =
            (!names.is_null()).then(|| unsafe { texts(names, name_count, "names") }).transpose()?;
        analyze(&**table_of(table)?, names.as_deref())
    })
}
