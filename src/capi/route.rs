//! Routing rows without writing them.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_export::produce_batch;
use super::arrow_import::{import_batch, take_array};
use super::boundary::Status;
use super::table::{paimon_table, table_of};
use crate::write::route;

/// Tells where each row of a struct array belongs, so that an engine can share rows out among
/// `writer_count` writers. `array` is moved, and needs only the partition and key columns. No
/// file is read. The result is a struct array with a row for each given one:
///
/// - `partition` (utf8): the partition's directory, such as `day=3/hour=4`, or "" without one.
/// - `bucket` (int32): null with dynamic buckets, which a writer assigns; -2 if postponed.
/// - `writer` (int32): the index for `paimon_write_context_set_slot` of the writer that must take
///   the row, or null if any may, as in an append table without buckets.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_route(
    table: Option<&paimon_table>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
    writer_count: i32,
    out_schema: Option<&mut FFI_ArrowSchema>,
    out_array: Option<&mut FFI_ArrowArray>,
) -> Status {
    let array = take_array(array);
    produce_batch(out_schema, out_array, || {
        let store = table_of(table)?.as_file_store("route")?.store();
        route(store, &import_batch(schema, array?, true)?, writer_count)
    })
}
