//! Facts for an engine's optimizer.

use super::arrow_export::{ArrowArrayStream, produce_stream};
use super::boundary::{Status, Text, produce, produce_handle, required, texts};
use super::context::set;
use super::owned::paimon_strings;
use super::plan::{paimon_plan, paimon_split};
use super::read::paimon_read;
use super::scan::paimon_scan_context;
use super::split::{if_known, single};
use super::table::{paimon_table, table_of};
use crate::scan::{Split, TopN};
use crate::table::{analyze, statistics};

/// What metadata tells of the rows that the read gives for the plan, as a stream of one row:
///
/// - `rows` (int64) and `rows_exact` (boolean).
/// - `columns`, a struct with a member for each column of the read. Each is a struct of `min`,
///   `min_exact`, `max`, `max_exact`, `nulls`, `nulls_exact` and `distinct`.
///
/// `min` and `max` have the column's type, without encodings. What is not exact is a bound, from
/// above for the counts, or null if none is known. An exact `min` or `max` is null if there is no
/// value. `distinct` is an estimate from the last ANALYZE, or null.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_plan_statistics(
    read: Option<&paimon_read>,
    plan: Option<&paimon_plan>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        statistics(&*required(read, "read")?.0, &required(plan, "plan")?.plan.splits).map(single)
    })
}

/// `paimon_read_plan_statistics` for one split.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_split_statistics(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        statistics(&*required(read, "read")?.0, std::slice::from_ref(&required(split, "split")?.0))
            .map(single)
    })
}

/// The names of the columns by which `paimon_read_split` gives this split's rows in ascending order.
/// There are none if the rows may come in any order.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_sort_order(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        required(read, "read")?.0.sort_order(&required(split, "split")?.0).map(paimon_strings::new)
    })
}

/// Stores the number of buckets that the split's partition has, and returns true, if it is fixed.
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

/// Says that only the first `rows` rows in the order of `column` are wanted, with those that tie
/// with them. A batch plan then has its most promising splits first and, unless a filter must be
/// tested on rows, leaves out files that hold none of them. You still sort and cut. A scan with a
/// limit too is INVALID_ARGUMENT.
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

/// Reads the table, and commits the numbers of its rows, distinct values and nulls as Java's ANALYZE
/// does. `names` are the columns, or NULL for all that are not nested or BLOBs. `out` gets the new
/// snapshot's id. A table without a snapshot is INVALID_STATE.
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
