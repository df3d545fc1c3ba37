//! Names to tables.

mod alter;
mod arrow_types;
mod definition;
mod external_files;
mod file_system;
#[cfg(feature = "hive")]
mod hive;
#[cfg(feature = "jdbc")]
mod jdbc;
mod names;
mod partitions;
#[cfg(any(feature = "hive", feature = "jdbc"))]
mod recording;
mod registry;
#[cfg(feature = "rest")]
mod rest;
mod system_database;
mod warehouse;

use std::sync::Arc;

pub(crate) use alter::{Move, Position, SchemaChange};
pub(crate) use definition::TableDefinition;
use file_system::Directories;
#[cfg(all(feature = "hive", any(test, fuzzing)))]
pub(crate) use hive::fuzzed;
pub(crate) use partitions::partitions_as_batch;

use crate::error::{Error, Result};
use crate::meta::{PartitionStatistics, TableSchema};
use crate::options::RawOptions;
use crate::table::{Home, Identifier, Storage, Table, TableLoader};
use system_database::TableTotals;
use warehouse::WarehouseCatalog;

/// A missing database or table is NOT_FOUND, and a name that is taken is ALREADY_EXISTS.
pub(crate) trait Catalog: Send + Sync {
    fn storage(&self) -> &Storage;

    /// The same catalog under another scope or file system, which its tables inherit.
    fn with_storage(&self, storage: Storage) -> Arc<dyn Catalog>;

    /// Sorted.
    fn list_databases(&self) -> Result<Vec<String>>;

    fn create_database(&self, name: &str, properties: &RawOptions) -> Result<()>;

    fn database_properties(&self, name: &str) -> Result<RawOptions>;

    fn alter_database(&self, name: &str, updates: &RawOptions, removals: &[String]) -> Result<()>;

    /// Without `cascade`, a database that has tables is INVALID_STATE.
    fn drop_database(&self, name: &str, cascade: bool) -> Result<()>;

    /// Sorted.
    fn list_tables(&self, database: &str) -> Result<Vec<String>>;

    fn create_table(&self, identifier: &Identifier, definition: &TableDefinition) -> Result<()>;

    fn load_table(&self, identifier: &Identifier, options: RawOptions) -> Result<Arc<dyn Table>>;

    /// The latest one, whatever the kind of table, with the option `path`.
    fn table_schema(&self, identifier: &Identifier) -> Result<TableSchema>;

    /// Unknown, unless the catalog records them.
    fn table_totals(&self, _identifier: &Identifier) -> Result<TableTotals> {
        Ok(TableTotals::default())
    }

    fn rename_table(&self, from: &Identifier, to: &Identifier) -> Result<()>;

    fn drop_table(&self, identifier: &Identifier) -> Result<()>;

    /// All or nothing, on the latest schema of the identifier's branch.
    fn alter_table(&self, identifier: &Identifier, changes: &[SchemaChange]) -> Result<()>;

    /// Ordered by spec.
    fn list_partitions(&self, identifier: &Identifier) -> Result<Vec<PartitionStatistics>>;
}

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

/// A catalog is asked for a branch by name, so the option alone cannot choose one.
fn identifier_for_load(identifier: &Identifier, options: &RawOptions) -> Result<Identifier> {
    let named = identifier.naming_branch(options.text("branch"), "load")?;
    if named.branch() != identifier.branch() {
        return Err(Error::invalid_argument(format_args!(
            "with a catalog, branch '{}' must be in the identifier, not only in the options",
            named.branch()
        )));
    }
    Ok(named)
}

/// From the options `table-default.*`.
fn table_defaults(options: &RawOptions) -> RawOptions {
    let pairs = options.iter();
    pairs.filter_map(|(key, value)| Some((key.strip_prefix("table-default.")?, value))).collect()
}

fn not_empty(database: &str) -> Error {
    Error::invalid_state(format_args!("database '{database}' still has tables"))
}

fn home_in(catalog: &dyn Catalog) -> Home {
    let catalog = catalog.with_storage(catalog.storage().clone());
    Home { tables: Some(Arc::new(catalog)), ..Home::default() }
}

impl TableLoader for Arc<dyn Catalog> {
    fn load_for(
        &self,
        storage: &Storage,
        options: &RawOptions,
        identifier: &Identifier,
    ) -> Result<Arc<dyn Table>> {
        let own = self.storage();
        let storage = Storage {
            options: Arc::new(own.options.overlaid_with(options)),
            // A data token opens only the table that it was given for.
            credentials: own.credentials.clone(),
            ..storage.clone()
        };
        self.with_storage(storage).load_table(identifier, RawOptions::default())
    }
}
