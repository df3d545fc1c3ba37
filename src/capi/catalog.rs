//! Catalogs.

use std::sync::Arc;

use super::arrow_export::{ArrowArrayStream, produce_stream};
use super::boundary::{Status, Text, destroy, guard, produce_handle, required, texts};
use super::definition::paimon_table_definition;
use super::options::{options, paimon_option};
use super::owned::paimon_strings;
use super::runtime::paimon_runtime;
use super::split::single;
use super::table::paimon_table;
use crate::catalog::{Catalog, open_catalog, partitions_as_batch};
use crate::error::{ErrorCode, Result};
use crate::table::Identifier;

/// Names a table in a catalog. `table` may also be `t$branch_<name>`, and may end in
/// `$<system table>`. `branch` may be NULL. This struct never grows.
#[repr(C)]
pub struct paimon_identifier<'a> {
    pub database: Text<'a>,
    pub table: Text<'a>,
    pub branch: Text<'a>,
}

pub(super) fn identifier(given: Option<&paimon_identifier>) -> Result<Identifier> {
    named(given, "identifier")
}

fn named(given: Option<&paimon_identifier>, argument: &str) -> Result<Identifier> {
    let paimon_identifier { database, table, branch } = required(given, argument)?;
    Identifier::parse(database.get("database")?, table.get("table")?, branch.optional("branch")?)
}

/// Databases and their tables. Shared between threads.
pub struct paimon_catalog(pub(super) Arc<dyn Catalog>);

fn ignoring(code: ErrorCode, ignore: bool, result: Result<()>) -> Result<()> {
    result.or_else(|error| if ignore && error.code() == code { Ok(()) } else { Err(error) })
}

/// Opens a catalog. `warehouse` is the directory of a file-system catalog, which need not exist
/// yet. `metastore=rest` and `uri` select a REST catalog, which is asked for its configuration at
/// once. `metastore=hive` or `metastore=jdbc` and `uri` select a Hive metastore or an SQL database,
/// which is first called when it is needed. Options `table-default.<key>` are defaults for new
/// tables. A `metastore` that the library lacks is UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_catalog_open(
    runtime: Option<&paimon_runtime>,
    options: *const paimon_option,
    option_count: usize,
    out: Option<&mut *mut paimon_catalog>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many options.
        let options = unsafe { self::options(options, option_count, "options") }?;
        open_catalog(required(runtime, "runtime")?.0.clone(), options).map(paimon_catalog)
    })
}

/// The names of the databases, sorted.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_list_database_names(
    catalog: Option<&paimon_catalog>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        required(catalog, "catalog")?.0.list_databases().map(paimon_strings::new)
    })
}

/// Creates a database, or fails with ALREADY_EXISTS. A name that is not one path component is
/// INVALID_ARGUMENT. A file-system catalog cannot store properties: UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_catalog_add_database(
    catalog: Option<&paimon_catalog>,
    name: Text,
    properties: *const paimon_option,
    property_count: usize,
    ignore_if_exists: bool,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many properties.
        let properties = unsafe { options(properties, property_count, "properties") }?;
        let created =
            required(catalog, "catalog")?.0.create_database(name.get("name")?, &properties);
        ignoring(ErrorCode::AlreadyExists, ignore_if_exists, created)
    })
}

/// A database's properties, each key followed by its value. A missing database is NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_list_database_properties(
    catalog: Option<&paimon_catalog>,
    name: Text,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let properties = required(catalog, "catalog")?.0.database_properties(name.get("name")?)?;
        Ok(paimon_strings::pairs(&properties))
    })
}

/// Sets some of a database's properties and removes others. A file-system catalog: UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_catalog_alter_database(
    catalog: Option<&paimon_catalog>,
    name: Text,
    updates: *const paimon_option,
    update_count: usize,
    removals: *const Text,
    removal_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many properties and keys.
        let (updates, removals) = unsafe {
            (
                options(updates, update_count, "updates")?,
                texts(removals, removal_count, "removals")?,
            )
        };
        required(catalog, "catalog")?.0.alter_database(name.get("name")?, &updates, &removals)
    })
}

/// Drops a database, or fails with NOT_FOUND. Without `cascade`, one that has tables is
/// INVALID_STATE.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_remove_database(
    catalog: Option<&paimon_catalog>,
    name: Text,
    ignore_if_missing: bool,
    cascade: bool,
) -> Status {
    guard(|| {
        let dropped = required(catalog, "catalog")?.0.drop_database(name.get("name")?, cascade);
        ignoring(ErrorCode::NotFound, ignore_if_missing, dropped)
    })
}

/// The names of a database's tables, sorted. A missing database is NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_list_table_names(
    catalog: Option<&paimon_catalog>,
    database: Text,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let names = required(catalog, "catalog")?.0.list_tables(database.get("database")?)?;
        Ok(paimon_strings::new(names))
    })
}

/// Creates a table, or fails with ALREADY_EXISTS. A missing database is NOT_FOUND. A definition
/// that Java Paimon would refuse is INVALID_ARGUMENT, and leaves nothing behind.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_add_table(
    catalog: Option<&paimon_catalog>,
    identifier: Option<&paimon_identifier>,
    definition: Option<&paimon_table_definition>,
    ignore_if_exists: bool,
) -> Status {
    guard(|| {
        let (catalog, definition) =
            (required(catalog, "catalog")?, required(definition, "definition")?);
        let created = catalog.0.create_table(&self::identifier(identifier)?, &definition.0);
        ignoring(ErrorCode::AlreadyExists, ignore_if_exists, created)
    })
}

/// Loads a table, or fails with NOT_FOUND. `options` are as for `paimon_table_open`, except that
/// a branch other than main must be in the identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_catalog_load_table(
    catalog: Option<&paimon_catalog>,
    identifier: Option<&paimon_identifier>,
    options: *const paimon_option,
    option_count: usize,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many options.
        let options = unsafe { self::options(options, option_count, "options") }?;
        let catalog = &required(catalog, "catalog")?.0;
        catalog.load_table(&self::identifier(identifier)?, options).map(paimon_table::new)
    })
}

/// Renames a table, also into another database. Fails with NOT_FOUND or ALREADY_EXISTS. Handles
/// that were loaded before keep the old location.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_rename_table(
    catalog: Option<&paimon_catalog>,
    from: Option<&paimon_identifier>,
    to: Option<&paimon_identifier>,
) -> Status {
    guard(|| required(catalog, "catalog")?.0.rename_table(&named(from, "from")?, &named(to, "to")?))
}

/// Drops a table with its branches and deletes its directory, or fails with NOT_FOUND. A file-system
/// catalog also deletes the table's own files under `data-file.external-paths` and
/// `global-index.external-path`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_remove_table(
    catalog: Option<&paimon_catalog>,
    identifier: Option<&paimon_identifier>,
    ignore_if_missing: bool,
) -> Status {
    guard(|| {
        let dropped = required(catalog, "catalog")?.0.drop_table(&self::identifier(identifier)?);
        ignoring(ErrorCode::NotFound, ignore_if_missing, dropped)
    })
}

/// The partitions of a table or branch, ordered by spec. Columns: `spec` (a map from column name to
/// value as text), `record_count`, `file_size_in_bytes`, `file_count`, `last_file_creation_time`
/// (int64, the last in milliseconds since 1970) and `total_buckets` (int32). Records are counted
/// before merging.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_list_partitions(
    catalog: Option<&paimon_catalog>,
    identifier: Option<&paimon_identifier>,
    out: Option<&mut ArrowArrayStream>,
) -> Status {
    produce_stream(out, || {
        let catalog = &required(catalog, "catalog")?.0;
        partitions_as_batch(&catalog.list_partitions(&self::identifier(identifier)?)?).map(single)
    })
}

/// Frees a catalog. Its tables live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_destroy(catalog: Option<Box<paimon_catalog>>) {
    destroy(catalog);
}
