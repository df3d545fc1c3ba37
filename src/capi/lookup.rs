//! Point lookups.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_export::{export_batch, produce_exported, produce_schema};
use super::arrow_import::{import_batch, take_array};
use super::boundary::{Status, Text, destroy, produce_handle, required, texts};
use super::plan::paimon_snapshot_read_view;
use super::scope::paimon_scope;
use super::table::{paimon_table, table_of};
use crate::table::TableLookup;

/// Fetches rows of one snapshot by primary key. Shared between threads.
pub struct paimon_lookup(TableLookup);

/// Makes a lookup in the view's snapshot or, if `view` is NULL, in the one that a scan of the
/// table would read now. It returns the named columns, or all if `names` is NULL. A table without
/// a primary key is INVALID_ARGUMENT. Decoded data is kept in the runtime's lookup cache, so a
/// lookup for a newer view starts warm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_lookup_new(
    table: Option<&paimon_table>,
    view: Option<&paimon_snapshot_read_view>,
    names: *const Text,
    name_count: usize,
    out: Option<&mut *mut paimon_lookup>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many names.
        let names = (!names.is_null()).then(|| unsafe { texts(names, name_count, "names") });
        let view = view.map(|view| &*view.view);
        TableLookup::new(&**table_of(table)?, view, names.transpose()?).map(paimon_lookup)
    })
}

/// The schema of every result: the columns, all nullable, and then a boolean `_FOUND`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_lookup_export_schema(
    lookup: Option<&paimon_lookup>,
    out: Option<&mut FFI_ArrowSchema>,
) -> Status {
    produce_schema(out, || Ok(required(lookup, "lookup")?.0.arrow_schema().clone()))
}

/// Gives a row for each key, in order; where `_FOUND` is false, its columns are null. `array` is a
/// batch with the columns of the primary key, by name, and is moved, on failure too.
///
/// `scope` may be NULL for the table's.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_lookup_get(
    lookup: Option<&paimon_lookup>,
    scope: Option<&paimon_scope>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
    out: Option<&mut FFI_ArrowArray>,
) -> Status {
    let keys = take_array(array);
    produce_exported(out, || {
        let keys = import_batch(schema, keys?, true)?;
        let lookup = &required(lookup, "lookup")?.0;
        export_batch(lookup.arrow_schema(), lookup.get(&keys, scope.map(|scope| scope.0.clone()))?)
    })
}

/// Frees a lookup. Its results live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_lookup_destroy(lookup: Option<Box<paimon_lookup>>) {
    destroy(lookup);
}
