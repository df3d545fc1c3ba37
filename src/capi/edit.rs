//! Deleting and updating rows.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_import::{import_batch, take_array};
use super::boundary::{Status, cleared, destroy, guard, produce, produce_handle, required};
use super::commit_messages::paimon_commit_messages;
use super::owned::paimon_strings;
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use super::write::paimon_write_context;
use crate::edit::{Edit, address_fields};
use crate::error::ResultExt;

/// The deletes, updates and inserts of one statement, for any table with snapshots. Many threads
/// may add to it at once, but none while `paimon_edit_prepare_commit` runs.
pub struct paimon_edit {
    edit: Edit,
    check_input: bool,
}

const _: fn(&paimon_edit) -> &(dyn Send + Sync) = |edit| edit;

/// The columns by which an edit names a row, which are its address. Project them in the read that
/// finds the rows. They are the primary key if the table has one, `_ROW_ID` with data evolution,
/// and otherwise `__paimon_file_path` and `__paimon_row_index`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_address_columns(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let fields = address_fields(table_of(table)?.as_file_store("editing rows")?.store())?;
        Ok(paimon_strings::new(fields.iter().map(|field| &field.name)))
    })
}

/// Starts an edit. `snapshot_id` is the snapshot that the statement reads, as
/// `paimon_plan_snapshot_id` gives it: 0 means that the table had none, and not the latest. The
/// edit's commit is CONFLICT if a later commit has changed one of the same rows. Other new rows and
/// compactions do not fail it. A context that overwrites, or has columns, a first row id or a read
/// snapshot, is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_new(
    context: Option<&paimon_write_context>,
    snapshot_id: i64,
    out: Option<&mut *mut paimon_edit>,
) -> Status {
    produce_handle(out, || {
        let context = &required(context, "context")?.0;
        Ok(paimon_edit {
            edit: context.new_edit(snapshot_id)?,
            check_input: !context.settings.trust_input,
        })
    })
}

/// Deletes rows. `array` is a struct array with the columns of `paimon_table_list_address_columns`,
/// and is moved. Its other columns are ignored. `out` gets the number of rows that were deleted.
/// That leaves out keys which the table lacks, and rows that this edit has already deleted or
/// updated: only a row's first change counts.
///
/// A change that the table's merge engine would not carry out is UNSUPPORTED. If a call fails after
/// it has taken some of its rows, every later call on the edit fails too.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_delete(
    edit: Option<&paimon_edit>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
    out: Option<&mut u64>,
) -> Status {
    let array = take_array(array);
    produce(out, || {
        let handle = required(edit, "edit")?;
        handle.edit.delete(&import_batch(schema, array?, handle.check_input)?)
    })
}

/// Gives rows new values. `addresses` names the rows, and `out` counts them, as in
/// `paimon_edit_delete`. `array` is a struct array with a row for each address. It has just the
/// columns to set, which may be those of keys and partitions too. The other columns keep their
/// values. Both arrays are moved.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_update(
    edit: Option<&paimon_edit>,
    address_schema: Option<&FFI_ArrowSchema>,
    addresses: Option<&mut FFI_ArrowArray>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
    out: Option<&mut u64>,
) -> Status {
    let (addresses, array) = (take_array(addresses), take_array(array));
    produce(out, || {
        let handle = required(edit, "edit")?;
        let address_schema = required(address_schema, "address_schema")?;
        let addresses = addresses
            .and_then(|array| import_batch(Some(address_schema), array, handle.check_input));
        let values = import_batch(schema, array?, handle.check_input)?;
        handle.edit.update(&addresses.context(|| "'addresses'")?, &values)
    })
}

/// Adds rows, which it takes as `paimon_write_batch` does. They count as coming after all deletes
/// and updates of the edit, whenever you call it. `array` is moved.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_insert(
    edit: Option<&paimon_edit>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
) -> Status {
    guard(|| {
        let array = take_array(array)?;
        let handle = required(edit, "edit")?;
        handle.edit.insert(&import_batch(schema, array, handle.check_input)?)
    })
}

/// Writes the files and hands them over, for `paimon_commit_apply`. Afterwards the edit can only be
/// destroyed. ALREADY_EXISTS if its updates would leave two rows with one primary key.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_prepare_commit(
    edit: Option<&mut paimon_edit>,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        required(edit, "edit")?.edit.prepare_commit().map(paimon_commit_messages::new)
    })
}

/// Frees an edit and deletes the files that it has not handed over. It never commits.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_edit_destroy(edit: Option<Box<paimon_edit>>) {
    destroy(edit);
}

/// Does a whole DELETE in one call: it makes an edit as `paimon_edit_new` does, deletes the rows
/// for which `filter` is true, and gives the messages for `paimon_commit_apply`. A NULL `filter`
/// deletes ALL rows. Partitions and files whose rows all match go without being read.
///
/// `row_count` gets the number of deleted rows. It may be NULL, which can spare a primary-key table
/// a read of its keys.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_prepare_delete(
    context: Option<&paimon_write_context>,
    snapshot_id: i64,
    filter: Option<&paimon_predicate>,
    row_count: Option<&mut u64>,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    let row_count = cleared(row_count);
    produce_handle(out, || {
        let (context, filter) = (&required(context, "context")?.0, filter.map(|filter| &filter.0));
        context.prepare_delete(snapshot_id, filter, row_count).map(paimon_commit_messages::new)
    })
}
