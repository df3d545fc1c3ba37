//! Reads and their contexts.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_export::{ArrowArrayStream, produce_schema, produce_stream};
use super::arrow_import::{import_batch, take_array};
use super::boundary::{Status, Text, destroy, produce_handle, required, texts};
use super::context::{assign, set, set_branch, set_option};
use super::plan::{paimon_plan, paimon_split, splits_of};
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::error::Error;
use crate::scan::Plan;
use crate::table::{Read, ReadContext};

/// The settings of reads, reusable. One thread at a time.
pub struct paimon_read_context(pub(super) ReadContext);

/// Turns splits into Arrow streams. Shared between threads; each stream is for one at a time.
pub struct paimon_read(pub(super) Box<dyn Read>);

fn inner(context: Option<&mut paimon_read_context>) -> Option<&mut ReadContext> {
    context.map(|context| &mut context.0)
}

/// Makes a context that reads every row and column.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_new(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_read_context>,
) -> Status {
    produce_handle(out, || Ok(paimon_read_context(ReadContext::new(table_of(table)?.clone()))))
}

/// Reads only these columns, in this order. With none, batches have just a row count. It replaces
/// the whole projection, with any fields and paths that were added.
///
/// Two more names tell where each row is stored: `__paimon_file_path` (STRING) and
/// `__paimon_row_index` (BIGINT, from 0). They are UNSUPPORTED where a row may come from several
/// files, as with partial update, aggregation and data evolution, and also with fallback branches,
/// real-time rows and incremental reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_context_set_projection(
    context: Option<&mut paimon_read_context>,
    names: *const Text,
    name_count: usize,
) -> Status {
    set(inner(context), |settings| {
        // SAFETY: the caller passes that many names.
        let names = unsafe { texts(names, name_count, "names") }?;
        settings.projection = Some(names.into_iter().map(|name| vec![name]).collect());
        settings.paths.clear();
        Ok(())
    })
}

/// Adds a column, or a field inside one, to the projection, which starts empty. `path` leads
/// through rows, also those in arrays and map values. The column keeps its shape, with only the
/// added fields, in the order of their first mention.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_context_add_projected_field(
    context: Option<&mut paimon_read_context>,
    path: *const Text,
    path_length: usize,
) -> Status {
    set(inner(context), |settings| {
        // SAFETY: the caller passes that many names.
        let path = unsafe { texts(path, path_length, "path") }?;
        settings.projection.get_or_insert_default().push(path);
        Ok(())
    })
}

/// Returns just the rows for which the filter is true. It may name columns that are not
/// projected. NULL removes the filter.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_filter(
    context: Option<&mut paimon_read_context>,
    filter: Option<&paimon_predicate>,
) -> Status {
    assign(inner(context), |settings| settings.filter = filter.map(|filter| filter.0.clone()))
}

/// With false, the filter only skips what is cheap to skip, and you must apply it again. The
/// default is true. With a limit, filtering is always exact.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_exact_filter(
    context: Option<&mut paimon_read_context>,
    exact: bool,
) -> Status {
    assign(inner(context), |settings| settings.inexact = !exact)
}

/// With false, the names in the projection and the filter match in any letter case, and one that
/// matches two columns is INVALID_ARGUMENT. The default is true.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_case_sensitive(
    context: Option<&mut paimon_read_context>,
    case_sensitive: bool,
) -> Status {
    assign(inner(context), |settings| settings.ignore_case = !case_sensitive)
}

/// With true, batches have an int8 column `_VALUE_KIND`: 0 is +I, 1 is -U, 2 is +U and 3 is -D.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_row_kinds(
    context: Option<&mut paimon_read_context>,
    row_kinds: bool,
) -> Status {
    assign(inner(context), |settings| settings.row_kinds = row_kinds)
}

/// With true, the default, `paimon_read_split` gives the merged rows of a primary-key table in the
/// order of their keys. With false it may give them in any order, which is often much faster. The
/// changes of a streaming scan always keep their order.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_ordered(
    context: Option<&mut paimon_read_context>,
    ordered: bool,
) -> Status {
    assign(inner(context), |settings| settings.unordered = !ordered)
}

/// No batch will have more rows than this. The default is the option `read.batch-size`. Zero is
/// INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_batch_size(
    context: Option<&mut paimon_read_context>,
    rows: usize,
) -> Status {
    set(inner(context), |settings| {
        if rows == 0 {
            return Err(Error::invalid_argument("the batch size must be at least 1"));
        }
        settings.batch_rows = Some(rows.min(i32::MAX as usize));
        Ok(())
    })
}

/// Ends each stream after this many rows.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_limit(
    context: Option<&mut paimon_read_context>,
    rows: u64,
) -> Status {
    assign(inner(context), |settings| settings.limit = Some(rows))
}

/// Sets an option that only tunes this read. Options are never merged again: `paimon_read_new`
/// refuses one that differs from the table's, or would change its layout, storage or snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_option(
    context: Option<&mut paimon_read_context>,
    key: Text,
    value: Text,
) -> Status {
    set_option(inner(context), key, value)
}

/// Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_read_new`
/// refuses any name but the table's. NULL or a blank name chooses nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_branch(
    context: Option<&mut paimon_read_context>,
    branch: Text,
) -> Status {
    set_branch(inner(context), branch)
}

/// Frees a context. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_destroy(context: Option<Box<paimon_read_context>>) {
    destroy(context);
}

/// Validates and copies the context. A projection or filter that does not fit the table's
/// columns, and an option or branch that contradicts the table, are INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_new(
    context: Option<&paimon_read_context>,
    out: Option<&mut *mut paimon_read>,
) -> Status {
    produce_handle(out, || required(context, "context")?.0.new_read().map(paimon_read))
}

/// The schema of every stream of this read.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_export_schema(
    read: Option<&paimon_read>,
    out: Option<&mut FFI_ArrowSchema>,
) -> Status {
    produce_schema(out, || Ok(required(read, "read")?.0.arrow_schema()))
}

/// Streams the rows of one split of this table, in order. Files open as the stream reaches them,
/// so a missing or damaged one may fail `get_next` and not this call.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_split(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        let read = &required(read, "read")?.0;
        Ok((read.arrow_schema(), read.read_split(&required(split, "split")?.0)?))
    })
}

/// Streams several splits, which the runtime's threads read in parallel. Batches come in any
/// order, except that the splits of a change stream keep theirs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_splits(
    read: Option<&paimon_read>,
    splits: *const Option<&paimon_split>,
    split_count: usize,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        let read = &required(read, "read")?.0;
        // SAFETY: the caller passes that many handles.
        let splits = unsafe { splits_of(splits, split_count) }?;
        Ok((read.arrow_schema(), read.read_splits(splits)?))
    })
}

/// `paimon_read_splits` for all splits of a plan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_plan(
    read: Option<&paimon_read>,
    plan: Option<&paimon_plan>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        let (read, plan) = (&required(read, "read")?.0, required(plan, "plan")?);
        Ok((read.arrow_schema(), read.read_splits(plan.plan.splits.clone())?))
    })
}

/// Cuts a split into pieces of about `rows` stored rows, so that several threads or machines can
/// share it. `out` gets a new plan, whose splits are the pieces: read or serialize each like any
/// other. A split that cannot be cut is its own only piece. The call may read the footers of large
/// files, and leaves out what this read's filters rule out, so the plan may be empty. A `rows` of 0
/// is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_divide(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    rows: u64,
    out: Option<&mut *mut paimon_plan>,
) -> Status {
    produce_handle(out, || {
        let (read, split) = (&required(read, "read")?.0, &required(split, "split")?.0);
        if rows == 0 {
            return Err(Error::invalid_argument("a piece must have at least 1 row"));
        }
        let snapshot_id = Some(split.snapshot_id()).filter(|id| *id > 0);
        Ok(paimon_plan::new(Plan {
            snapshot_id,
            splits: read.divide(split, rows)?,
            needs_row_filter: true,
            ..Plan::default()
        }))
    })
}

/// Streams single rows of these splits, whatever the read's filters say. `array` is a struct array
/// with the columns `__paimon_file_path` and `__paimon_row_index`, as an earlier read of the splits
/// gave them, and is moved. The stream has one row for each of its rows, in the same order. A row
/// that lies in none of the splits is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_fetch(
    read: Option<&paimon_read>,
    splits: *const Option<&paimon_split>,
    split_count: usize,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    let addresses = take_array(array);
    produce_stream(out, || {
        let addresses = import_batch(schema, addresses?, true)?;
        let read = &required(read, "read")?.0;
        // SAFETY: the caller passes that many handles.
        let splits = unsafe { splits_of(splits, split_count) }?;
        Ok((read.arrow_schema(), read.fetch(&splits, &addresses)?))
    })
}

/// Frees a read. Its streams live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_destroy(read: Option<Box<paimon_read>>) {
    destroy(read);
}
