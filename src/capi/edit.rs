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

/// One statement's deletes, updates and inserts, on one snapshot and for one commit. Shared between
/// threads, until one of them prepares the commit.
pub struct paimon_edit {
    edit: Edit,
    check_input: bool,
}

const _: fn(&paimon_edit) -> &(dyn Send + Sync) = |edit| edit;

/// The columns that make up a row's address, which a read can project: the primary key, `_ROW_ID`
/// with data evolution, and otherwise `__paimon_file_path` and `__paimon_row_index`.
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

/// Starts an edit of the snapshot that the statement reads, or of 0 if the table has none. Its commit
/// is CONFLICT if a later one has changed one of the same rows. Appends and compactions do not fail it.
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

/// Deletes rows. The struct array has the columns of `paimon_table_list_address_columns`, and any
/// others are ignored. `array` is moved. `out` gets the number of rows that were deleted: a row takes
/// only its first change, and a key that the table lacks is passed over.
///
/// What the table's merge engine would not carry out is UNSUPPORTED. After a failure that came when
/// some rows had been taken, the edit only fails.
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

/// Like `paimon_edit_delete`, but gives the rows new values. `array` has a row for each address,
/// and any of the table's columns, also those of its keys. The other columns keep their values. Both
/// arrays are moved.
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

/// Writes rows as `paimon_write_batch` does. They come after all deletes and updates of the edit.
/// `array` is moved.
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

/// Writes the files and hands them over, for `paimon_commit_apply`. This ends the edit. If updates
/// would leave two rows with one primary key, it is ALREADY_EXISTS.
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

/// Prepares a whole edit that deletes the rows of a snapshot which match the filter, or all if that
/// is NULL. Partitions and files in which all rows must match go without being read. Unless it is
/// NULL, `row_count` gets the number of rows, which for a primary-key table may take a read of the keys.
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
