//! Tables.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_schema::SchemaRef;

use super::arrow_export::produce_schema;
use super::boundary::{Status, Text, access, c_string, destroy, produce_handle, required};
use super::options::{self, paimon_option};
use super::owned::{paimon_buffer, paimon_strings};
use super::runtime::paimon_runtime;
use crate::error::Result;
use crate::options::ReadOptions;
use crate::read::to_micros;
use crate::table::{Table, TableKind, open_by_path};
use crate::types::{DataField, arrow_schema};

/// A table of snapshots without a primary key.
pub const PAIMON_TABLE_APPEND: i32 = 1;
/// A table of snapshots with a primary key.
pub const PAIMON_TABLE_PRIMARY_KEY: i32 = 2;
/// A directory of Parquet, ORC, CSV, JSON or text files.
pub const PAIMON_TABLE_FORMAT: i32 = 3;
/// A read-only view of a table or catalog.
pub const PAIMON_TABLE_SYSTEM: i32 = 4;

/// A table with its schema, options, branch and time travel settled. It never changes: load it
/// again to see a newer schema. Shared between threads.
pub struct paimon_table {
    table: Arc<dyn Table>,
    name: CString,
    full_name: CString,
    location: CString,
    branch: CString,
}

impl paimon_table {
    pub(super) fn new(table: Arc<dyn Table>) -> Self {
        let identifier = table.identifier();
        Self {
            name: c_string(&identifier.object_name()),
            full_name: c_string(&identifier.to_string()),
            location: c_string(table.location()),
            branch: c_string(identifier.branch()),
            table,
        }
    }
}

pub(super) fn table_of(table: Option<&paimon_table>) -> Result<&Arc<dyn Table>> {
    Ok(&required(table, "table")?.table)
}

pub(super) fn schema_as_read(fields: &[DataField], timestamps_in_micros: bool) -> SchemaRef {
    let mut fields = fields.to_vec();
    if timestamps_in_micros {
        fields.iter_mut().for_each(|field| to_micros(&mut field.data_type));
    }
    arrow_schema(&fields)
}

/// Loads the table at a path or URI, without a catalog, or fails with NOT_FOUND.
///
/// `options` are laid over the stored ones, and may choose a `branch` or a snapshot. A bad value,
/// or a change to an immutable option, is INVALID_ARGUMENT. `schema_json` may be NULL; otherwise
/// the table has exactly that schema, as a worker needs it. Kinds of table that the library
/// cannot read are UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_open(
    runtime: Option<&paimon_runtime>,
    path: Text,
    schema_json: Text,
    options: *const paimon_option,
    option_count: usize,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many options.
        let options = unsafe { options::options(options, option_count, "options") }?;
        let (storage, schema) =
            (&required(runtime, "runtime")?.0, schema_json.optional("schema_json")?);
        open_by_path(storage.clone(), path.get("path")?, schema, options).map(paimon_table::new)
    })
}

/// Makes a table with more options laid over this one's, by the rules of `paimon_table_open`.
/// `type` and `branch` are ignored. Nothing is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_copy(
    table: Option<&paimon_table>,
    options: *const paimon_option,
    option_count: usize,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many options.
        let options = unsafe { options::options(options, option_count, "options") }?;
        table_of(table)?.copy(&options).map(paimon_table::new)
    })
}

/// Makes the table on another branch, with that branch's latest schema, or fails with NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_switch_to_branch(
    table: Option<&paimon_table>,
    branch: Text,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        table_of(table)?.switch_to_branch(branch.get("branch")?).map(paimon_table::new)
    })
}

/// One of `PAIMON_TABLE_*`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_kind(table: Option<&paimon_table>) -> i32 {
    access(table, |table| match table.table.kind() {
        TableKind::Append => PAIMON_TABLE_APPEND,
        TableKind::PrimaryKey => PAIMON_TABLE_PRIMARY_KEY,
        TableKind::Format => PAIMON_TABLE_FORMAT,
        TableKind::System => PAIMON_TABLE_SYSTEM,
    })
}

/// The name within its database, such as `orders` or `orders$branch_dev`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_name(table: Option<&paimon_table>) -> *const c_char {
    access(table, |table| table.name.as_ptr())
}

/// The name with its database, such as `shop.orders`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_full_name(table: Option<&paimon_table>) -> *const c_char {
    access(table, |table| table.full_name.as_ptr())
}

/// The table's directory, as an absolute path or a URI. Empty for the tables of `sys`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_location(table: Option<&paimon_table>) -> *const c_char {
    access(table, |table| table.location.as_ptr())
}

/// The branch; "main" if none was named.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_branch(table: Option<&paimon_table>) -> *const c_char {
    access(table, |table| table.branch.as_ptr())
}

/// The columns as an Arrow struct, with their ids in the metadata key `PARQUET:field_id`. Their
/// types are those that reads return, also under `read.timestamp-unit`. A read may still find
/// nulls in a NOT NULL column, as in a retraction: `paimon_read_export_schema` tells.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_export_schema(
    table: Option<&paimon_table>,
    out: Option<&mut FFI_ArrowSchema>,
) -> Status {
    produce_schema(out, || {
        let table = table_of(table)?;
        Ok(schema_as_read(&table.schema().fields, ReadOptions::in_micros(table.options())?))
    })
}

/// The schema as Paimon stores it, with the stored options. `paimon_table_open` takes it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_export_schema_json(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || table_of(table)?.schema().to_json().map(paimon_buffer::new))
}

/// The columns of the primary key; none in an append table.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_primary_keys(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || Ok(paimon_strings::new(&table_of(table)?.schema().primary_keys)))
}

/// The partition columns.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_partition_keys(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || Ok(paimon_strings::new(&table_of(table)?.schema().partition_keys)))
}

/// The options in force, sorted: each key followed by its value. Secrets are not redacted.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_options(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || Ok(paimon_strings::pairs(table_of(table)?.options())))
}

/// Frees a table. Contexts and operations made from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_destroy(table: Option<Box<paimon_table>>) {
    destroy(table);
}
