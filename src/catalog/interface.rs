//! What every catalog does, and the rules that all kinds share.

use std::sync::Arc;

use serde::Deserialize;

use super::alter::SchemaChange;
use super::definition::TableDefinition;
use crate::error::{Error, Result};
use crate::meta::{PartitionStatistics, TableSchema};
use crate::options::RawOptions;
use crate::table::{Home, Identifier, Storage, Table, TableLoader};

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

/// A catalog is asked for a branch by name, so the option alone cannot choose one.
pub(super) fn identifier_for_load(
    identifier: &Identifier,
    options: &RawOptions,
) -> Result<Identifier> {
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
pub(super) fn table_defaults(options: &RawOptions) -> RawOptions {
    let pairs = options.iter();
    pairs.filter_map(|(key, value)| Some((key.strip_prefix("table-default.")?, value))).collect()
}

pub(super) fn not_empty(database: &str) -> Error {
    Error::invalid_state(format_args!("database '{database}' still has tables"))
}

pub(super) fn home_in(catalog: &dyn Catalog) -> Home {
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

/// What a catalog has recorded of a table's latest snapshot.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TableTotals {
    pub(super) record_count: Option<i64>,
    pub(super) file_size_in_bytes: Option<i64>,
    pub(super) file_count: Option<i64>,
    pub(super) last_file_creation_time: Option<i64>,
}
