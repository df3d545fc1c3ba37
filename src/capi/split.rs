//! Splits for engines that schedule, ship or read them on their own.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_schema::SchemaRef;

use super::arrow_export::{ArrowArrayStream, produce_array, produce_schema, produce_stream};
use super::boundary::{Status, access, if_known, items, produce_handle, required};
use super::owned::{paimon_buffer, paimon_strings};
use super::plan::{paimon_plan, paimon_split};
use super::table::{paimon_table, table_of};
use crate::error::Result;
use crate::scan::Split;
use crate::store::FileStore;
use crate::table::split;
use crate::types::{Batch, BatchStream, arrow_schema};

fn split_of(split: Option<&paimon_split>) -> Result<&Split> {
    Ok(&required(split, "split")?.0)
}

fn store_of<'a>(table: Option<&'a paimon_table>, operation: &str) -> Result<&'a FileStore> {
    table_of(table)?.store_of_splits(operation)
}

pub(super) fn single((schema, batch): (SchemaRef, Batch)) -> (SchemaRef, BatchStream) {
    (schema, Box::new(std::iter::once(Ok(batch))))
}

/// Stores the number of rows in the plan that match the scan's filter, and returns true, if
/// metadata alone gives it exactly. With a limit, it counts only the splits that were kept.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_exact_row_count(
    plan: Option<&paimon_plan>,
    out: Option<&mut u64>,
) -> bool {
    if_known(plan, out, |plan| plan.plan.exact_row_count())
}

/// Stores the number of rows that a read without a filter returns, and returns true, if metadata
/// alone gives it exactly.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_exact_row_count(
    split: Option<&paimon_split>,
    out: Option<&mut u64>,
) -> bool {
    if_known(split, out, |split| split.0.exact_row_count())
}

/// The snapshot that the split was planned from.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_snapshot_id(split: Option<&paimon_split>) -> i64 {
    access(split, |split| split.0.snapshot_id())
}

/// The split's partition as a stream of one row, with a column for each partition key.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_partition_values(
    split: Option<&paimon_split>,
    table: Option<&paimon_table>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        split::partition_values(store_of(table, "partition values")?, split_of(split)?).map(single)
    })
}

/// The split's partition as text: each key, followed by its value as the directory spells it
/// without escapes. A null is the table's `partition.default-name`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_partition_spec(
    split: Option<&paimon_split>,
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let spec = split::partition_spec(store_of(table, "partition values")?, split_of(split)?);
        spec.map(paimon_strings::new)
    })
}

/// The branch that the split was planned from. It is the table's own unless the table has
/// `scan.fallback-branch` or `scan.primary-branch`. The splits of such a table are never raw.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_branch(
    split: Option<&paimon_split>,
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let table = table_of(table)?.as_file_store("a split's branch")?;
        Ok(paimon_buffer::new(table.branch_of(split_of(split)?)?.to_owned()))
    })
}

/// Writes the bytes of Java's `DataSplit.serialize`, in `version` 8 or 9, or 0 for the newest.
/// Other versions are UNSUPPORTED. With `framed` they are those of Java's `SplitSerializer`. The
/// splits of a diff and of a streamed overwrite have only that form, and are always framed.
/// Those of format tables and of system tables that list metadata are for this library alone.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_serialize(
    split: Option<&paimon_split>,
    version: i32,
    framed: bool,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || split_of(split)?.serialize(version, framed).map(paimon_buffer::new))
}

/// Reads a split that we or Java serialized, framed or not, of versions 1 to 9. Damaged bytes are
/// CORRUPT; an unknown version or kind of split is UNSUPPORTED. The split names files to read, so
/// take it only from a planner that you trust.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_split_deserialize(
    data: *const u8,
    size: usize,
    out: Option<&mut *mut paimon_split>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many bytes.
        Split::deserialize(unsafe { items(data, size, "data") }?).map(paimon_split)
    })
}

/// Whether the split's rows are exactly those of its files, less their deleted positions, so that
/// your own reader can read it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_is_raw(split: Option<&paimon_split>) -> bool {
    access(split, |split| split.0.as_raw().is_some())
}

/// A stream with a row for each file, or UNSUPPORTED unless `paimon_split_is_raw`. The columns are
/// `path` (utf8), `size`, `format` (utf8), `schema_id`, `row_count`, `first_row_id` (null without
/// row tracking) and `deleted_row_count` (null if not recorded). Numbers are int64.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_raw_files(
    split: Option<&paimon_split>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || split::raw_files(split_of(split)?).map(single))
}

/// The deleted rows of the file in row `file` of `paimon_split_raw_files`: an ascending int64
/// array without nulls, of positions counted from 0. It is read through the table's file system.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_deleted_positions(
    split: Option<&paimon_split>,
    table: Option<&paimon_table>,
    file: usize,
    out: Option<&mut FFI_ArrowArray>,
) -> Status {
    produce_array(out, || {
        split::deleted_positions(store_of(table, "deleted positions")?, split_of(split)?, file)
    })
}

/// The columns that files of a schema id hold, whatever `read.timestamp-unit` says, or NOT_FOUND.
/// Match them to the table's columns by field id, and find them in the file by these names.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_export_schema_by_id(
    table: Option<&paimon_table>,
    schema_id: i64,
    out: Option<&mut FFI_ArrowSchema>,
) -> Status {
    produce_schema(out, || {
        Ok(arrow_schema(&store_of(table, "schemas by id")?.schema_by_id(schema_id)?.fields))
    })
}

/// The schema of an id as Paimon stores it, or NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_export_schema_json_by_id(
    table: Option<&paimon_table>,
    schema_id: i64,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        store_of(table, "schemas by id")?.schema_by_id(schema_id)?.to_json().map(paimon_buffer::new)
    })
}
