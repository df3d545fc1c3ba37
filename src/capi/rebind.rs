//! Cheap copies of handles that work under another scope or through another file system.

use super::boundary::{Status, Text, guard, produce_handle, required};
use super::catalog::paimon_catalog;
use super::file_system::{file_system_of, paimon_file_system};
use super::read::{paimon_read, paimon_read_context};
use super::runtime::{paimon_runtime, paimon_runtime_context};
use super::scan::paimon_scan_context;
use super::scope::{paimon_scope, scope_of};
use super::table::{paimon_table, table_of};
use crate::error::Error;
use crate::io::path;

/// Serves the paths of a scheme, such as "hdfs", by `file_system`, in place of any built-in client.
/// The scheme of plain paths is "file".
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_context_set_file_system(
    context: Option<&mut paimon_runtime_context>,
    scheme: Text,
    file_system: Option<&paimon_file_system>,
) -> Status {
    guard(|| {
        let scheme = scheme.get("scheme")?.to_ascii_lowercase();
        if path::scheme(&format!("{scheme}:/")) != Some(&scheme) {
            return Err(Error::invalid_argument(
                "a scheme is a word such as 'hdfs', without '://'",
            ));
        }
        let erased = std::sync::Arc::new(file_system_of(file_system)?);
        required(context, "context")?.0.file_systems.insert(scheme, erased);
        Ok(())
    })
}

/// Makes a handle of the same threads and caches. Catalogs and tables that are opened with it work
/// under `scope`, the opening included.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_with_scope(
    runtime: Option<&paimon_runtime>,
    scope: Option<&paimon_scope>,
    out: Option<&mut *mut paimon_runtime>,
) -> Status {
    produce_handle(out, || {
        Ok(paimon_runtime(required(runtime, "runtime")?.0.with_scope(scope_of(scope)?)))
    })
}

/// Makes a handle of the same threads and caches. Catalogs and tables that are opened with it send
/// all their I/O through `file_system`, whatever the scheme.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_with_file_system(
    runtime: Option<&paimon_runtime>,
    file_system: Option<&paimon_file_system>,
    out: Option<&mut *mut paimon_runtime>,
) -> Status {
    produce_handle(out, || {
        Ok(paimon_runtime(
            required(runtime, "runtime")?.0.with_file_system(file_system_of(file_system)?),
        ))
    })
}

/// Makes a catalog that works under `scope`, as do the tables loaded from it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_with_scope(
    catalog: Option<&paimon_catalog>,
    scope: Option<&paimon_scope>,
    out: Option<&mut *mut paimon_catalog>,
) -> Status {
    produce_handle(out, || {
        let catalog = &required(catalog, "catalog")?.0;
        Ok(paimon_catalog(catalog.with_storage(catalog.storage().with_scope(scope_of(scope)?))))
    })
}

/// Makes a catalog that sends all file I/O through `file_system`, as do the tables loaded from it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_with_file_system(
    catalog: Option<&paimon_catalog>,
    file_system: Option<&paimon_file_system>,
    out: Option<&mut *mut paimon_catalog>,
) -> Status {
    produce_handle(out, || {
        let catalog = &required(catalog, "catalog")?.0;
        Ok(paimon_catalog(
            catalog.with_storage(catalog.storage().with_file_system(file_system_of(file_system)?)),
        ))
    })
}

/// Makes a table whose operations and streams all work under `scope`, in place of its present
/// one. Reads nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_with_scope(
    table: Option<&paimon_table>,
    scope: Option<&paimon_scope>,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        let table = table_of(table)?;
        Ok(paimon_table::new(table.with_storage(table.storage().with_scope(scope_of(scope)?))))
    })
}

/// Makes a table that sends all its I/O through `file_system`. Reads nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_with_file_system(
    table: Option<&paimon_table>,
    file_system: Option<&paimon_file_system>,
    out: Option<&mut *mut paimon_table>,
) -> Status {
    produce_handle(out, || {
        let table = table_of(table)?;
        Ok(paimon_table::new(
            table.with_storage(table.storage().with_file_system(file_system_of(file_system)?)),
        ))
    })
}

/// Sends the scan's I/O through `file_system`. NULL goes back to the table's.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_file_system(
    context: Option<&mut paimon_scan_context>,
    file_system: Option<&paimon_file_system>,
) -> Status {
    guard(|| {
        required(context, "context")?.0.file_system = file_system_of(file_system).ok();
        Ok(())
    })
}

/// Sends the read's I/O through `file_system`. NULL goes back to the table's.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_file_system(
    context: Option<&mut paimon_read_context>,
    file_system: Option<&paimon_file_system>,
) -> Status {
    guard(|| {
        required(context, "context")?.0.file_system = file_system_of(file_system).ok();
        Ok(())
    })
}

/// Makes a read whose streams work under `scope`, so that queries which share a read can be
/// cancelled one by one.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_with_scope(
    read: Option<&paimon_read>,
    scope: Option<&paimon_scope>,
    out: Option<&mut *mut paimon_read>,
) -> Status {
    produce_handle(out, || Ok(paimon_read(required(read, "read")?.0.with_scope(scope_of(scope)?))))
}
