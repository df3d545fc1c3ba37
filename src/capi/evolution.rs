//! Data evolution: scans of row ids, partial writes, and updates and deletes by row id.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_import::{import_batch, take_array};
use super::boundary::{Status, Text, destroy, guard, items, produce_handle, required, texts};
use super::commit_messages::paimon_commit_messages;
use super::context::set;
use super::scan::paimon_scan_context;
use super::write::paimon_write_context;
use crate::error::Error;
use crate::format::RowRanges;
use crate::write::TableUpdate;

/// Changes and deletes rows of one snapshot by their ids, for one commit. One thread at a time.
pub struct paimon_update {
    update: TableUpdate,
    check_input: bool,
}

/// Plans only these rows of a table with data evolution; reading its splits gives no others.
/// `bounds` holds `range_count` pairs of a first and a last row id, both included, in any order.
/// With no range the plan is empty. Unless the context has a read view, the plan has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_scan_context_set_row_ranges(
    context: Option<&mut paimon_scan_context>,
    bounds: *const i64,
    range_count: usize,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        // SAFETY: the caller passes two bounds for each range.
        let bounds = unsafe { items(bounds, range_count.saturating_mul(2), "bounds") }?;
        let ranges = bounds.as_chunks().0.iter().map(|&[first, last]| match first {
            0.. if first <= last => Ok(first as u64..last as u64 + 1),
            _ => Err(Error::invalid_argument(format_args!("{first} to {last} are no row ids"))),
        });
        settings.row_ids = Some(RowRanges::union_of(ranges.collect::<Result<Vec<_>, _>>()?));
        Ok(())
    })
}

/// Writes only these columns of a table with data evolution. A writer's must include the partition
/// columns, and an update's must not. A writer of a partial-update table can take them too: the other
/// columns of its keys stay as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_write_context_set_columns(
    context: Option<&mut paimon_write_context>,
    names: *const Text,
    name_count: usize,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        // SAFETY: the caller passes that many names.
        settings.partial.columns = Some(unsafe { texts(names, name_count, "names") }?);
        Ok(())
    })
}

/// Makes the writer replace its columns in the field group that starts at this row id. Give it
/// every row of the group in order, deleted ones too, and prepare one commit. That commit is
/// CONFLICT unless the rows are exactly a group's. -1, the default, appends new rows.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_first_row_id(
    context: Option<&mut paimon_write_context>,
    first_row_id: i64,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        if first_row_id < -1 {
            return Err(Error::invalid_argument(format_args!("{first_row_id} is no row id")));
        }
        settings.partial.first_row_id = (first_row_id >= 0).then_some(first_row_id);
        Ok(())
    })
}

/// Names the snapshot that an update's row ids and values were read from. Its commit is CONFLICT
/// if a later one, other than a compaction, wrote one of its columns in the same field group. With
/// 0, the default, a `paimon_update` takes the latest snapshot, and a writer is not checked.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_read_snapshot(
    context: Option<&mut paimon_write_context>,
    snapshot_id: i64,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        if snapshot_id < 0 {
            return Err(Error::invalid_argument(format_args!("{snapshot_id} is no snapshot id")));
        }
        settings.partial.read_snapshot = (snapshot_id > 0).then_some(snapshot_id);
        Ok(())
    })
}

/// Starts an update of a table with data evolution, and lists the snapshot's files. A context that
/// overwrites or has a first row id is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_update_new(
    context: Option<&paimon_write_context>,
    out: Option<&mut *mut paimon_update>,
) -> Status {
    produce_handle(out, || {
        let context = &required(context, "context")?.0;
        Ok(paimon_update {
            update: context.new_update()?,
            check_input: !context.settings.trust_input,
        })
    })
}

/// Takes a struct array of `_ROW_ID` and the new values of some columns: those of the context, or
/// else of the first batch. Rows may come in any order. `array` is moved.
///
/// An unknown or repeated row id, or a batch that does not fit, is INVALID_ARGUMENT, and the
/// update stays usable. After any other failure it only fails.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_update_batch(
    update: Option<&mut paimon_update>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
) -> Status {
    guard(|| {
        let array = take_array(array)?;
        let handle = required(update, "update")?;
        handle.update.write(&import_batch(schema, array, handle.check_input)?)
    })
}

/// Deletes rows, which needs `deletion-vectors.enabled`. An unknown row id is INVALID_ARGUMENT,
/// and then none of them is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_update_delete_rows(
    update: Option<&mut paimon_update>,
    row_ids: *const i64,
    row_id_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many ids.
        let row_ids = unsafe { items(row_ids, row_id_count, "row_ids") }?;
        required(update, "update")?.update.delete(row_ids)
    })
}

/// Finishes the files and hands them over, for `paimon_commit_apply`. This ends the update.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_update_prepare_commit(
    update: Option<&mut paimon_update>,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        required(update, "update")?.update.prepare_commit().map(paimon_commit_messages::new)
    })
}

/// Frees an update and deletes the files that it has not handed over. It never commits.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_update_destroy(update: Option<Box<paimon_update>>) {
    destroy(update);
}
