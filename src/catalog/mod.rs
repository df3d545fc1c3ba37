//! Names to tables.

mod alter;
mod arrow_types;
mod definition;
mod external_files;
mod file_system;
#[cfg(feature = "hive")]
mod hive;
mod interface;
#[cfg(feature = "jdbc")]
mod jdbc;
mod names;
mod partitions;
#[cfg(any(feature = "hive", feature = "jdbc"))]
mod recording;
mod registry;
#[cfg(feature = "rest")]
mod rest;
mod strangers;
mod system_database;
mod warehouse;

use std::sync::Arc;

pub(crate) use alter::{Move, Position, SchemaChange};
pub(crate) use definition::TableDefinition;
use file_system::Directories;
#[cfg(all(feature = "hive", any(test, fuzzing)))]
pub(crate) use hive::fuzzed;
pub(crate) use interface::Catalog;
pub(crate) use partitions::partitions_as_batch;

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::table::Storage;
use warehouse::WarehouseCatalog;

pub(crate) fn open_catalog(
    storage: impl Into<Storage>,
    options: RawOptions,
) -> Result<Arc<dyn Catalog>> {
    let storage = Storage { options: Arc::new(options.clone()), ..storage.into() };
    storage.env.check()?;
    // Before a server can add its own options.
    let storage = storage.with_catalog_cache(&options)?;
    match options.text("metastore").map(|kind| kind.trim().to_ascii_lowercase()).as_deref() {
        None | Some("filesystem") => {
            Ok(Arc::new(WarehouseCatalog::new(storage, Directories::open(&options)?)?))
        }
        #[cfg(feature = "hive")]
        Some("hive") => {
            let mut storage = storage;
            let metastore = hive::Metastore::open(&mut storage)?;
            Ok(Arc::new(WarehouseCatalog::new(storage, metastore)?))
        }
        #[cfg(not(feature = "hive"))]
        Some("hive") => {
            Err(Error::unsupported("Hive catalogs in a build without the feature 'hive'"))
        }
        #[cfg(feature = "jdbc")]
        Some("jdbc") => Ok(Arc::new(WarehouseCatalog::new(storage, jdbc::Jdbc::open(&options)?)?)),
        #[cfg(not(feature = "jdbc"))]
        Some("jdbc") => {
            Err(Error::unsupported("JDBC catalogs in a build without the feature 'jdbc'"))
        }
        #[cfg(feature = "rest")]
        Some("rest") => Ok(Arc::new(rest::RestCatalog::open(storage)?)),
        #[cfg(not(feature = "rest"))]
        Some("rest") => {
            Err(Error::unsupported("REST catalogs in a build without the feature 'rest'"))
        }
        Some(other) => Err(Error::unsupported(format_args!("the metastore '{other}'"))),
    }
}
