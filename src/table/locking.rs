//! Which lock a table's commits and alters take.

use std::sync::Arc;

use super::{Identifier, Storage};
use crate::error::{Error, Result};
use crate::io::{Locks, TableLock, path};
use crate::meta::branch_root;
use crate::options::RawOptions;

/// What the schemes start with for which Java locks by default.
const OBJECT_STORES: [&str; 11] =
    ["s3", "emr", "oss", "wasb", "abfs", "az", "gs", "cos", "obs", "http", "ftp"];

/// `of_catalog` are the catalog's own locks, and `overrides` the caller's options for the table.
pub(crate) fn table_lock(
    storage: &Storage,
    of_catalog: Option<&Arc<dyn Locks>>,
    overrides: &RawOptions,
    identifier: &Identifier,
    location: &str,
) -> Option<TableLock> {
    Some(TableLock {
        locks: choose(storage, of_catalog, overrides, location).transpose()?,
        database: identifier.database.clone(),
        table: identifier.table.clone(),
        branch_prefix: branch_root(location, ""),
    })
}

fn choose(
    storage: &Storage,
    of_catalog: Option<&Arc<dyn Locks>>,
    overrides: &RawOptions,
    location: &str,
) -> Result<Option<Arc<dyn Locks>>> {
    let options = storage.options.overlaid_with(overrides);
    let is_enabled = options.value::<bool>("lock.enabled")?;
    let kind = options.filled("lock.type");
    let warehouse = options.text("warehouse").unwrap_or_default();
    let java_would = is_enabled.unwrap_or(is_object_store(location) || is_object_store(warehouse));
    match (of_catalog, &storage.locks) {
        _ if is_enabled == Some(false) => Ok(None),
        (Some(locks), _) if java_would => Ok(Some(locks.clone())),
        (_, Some(of_host)) => Ok(Some(of_host.clone())),
        _ if java_would && (is_enabled.is_some() || kind.is_some()) => {
            let asked = kind.map_or("lock.enabled=true".into(), |kind| format!("lock.type={kind}"));
            Err(Error::unsupported(format_args!(
                "changing a table without the lock that '{asked}' asks for; load it from the \
                 catalog that has the lock, or supply one with paimon_runtime_with_lock"
            )))
        }
        _ => Ok(None),
    }
}

fn is_object_store(location: &str) -> bool {
    let scheme = path::scheme(location.trim()).unwrap_or_default().to_ascii_lowercase();
    OBJECT_STORES.iter().any(|start| scheme.starts_with(start))
}
