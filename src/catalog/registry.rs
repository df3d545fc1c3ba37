//! The part in which the catalogs differ whose tables keep their own schemas and snapshots.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::io::{FileIo, Locks};
use crate::meta::{PartitionRegistry, SchemaManager, TableSchema};
use crate::options::RawOptions;
use crate::table::{Identifier, Storage};

pub(super) struct Entry {
    /// Normalized.
    pub(super) location: String,
    /// The files of an external table may be there before it is created, and outlive it.
    pub(super) is_external: bool,
}

/// Which databases and tables there are, and where. Names arrive checked, and of an identifier
/// only the database and the table count. Errors are those of `Catalog`. The defaults suit a
/// registry that records nothing about a table.
pub(super) trait Registry: Send + Sync {
    fn list_databases(&self, storage: &Storage) -> Result<Vec<String>>;

    fn create_database(&self, storage: &Storage, name: &str, properties: &RawOptions)
    -> Result<()>;

    fn database_properties(&self, storage: &Storage, name: &str) -> Result<RawOptions>;

    fn alter_database(
        &self,
        storage: &Storage,
        name: &str,
        updates: &RawOptions,
        removals: &[String],
    ) -> Result<()>;

    /// Its Paimon tables are gone. `cascade` is for any others.
    fn remove_database(&self, storage: &Storage, name: &str, cascade: bool) -> Result<()>;

    fn list_tables(&self, storage: &Storage, database: &str) -> Result<Vec<String>>;

    /// NOT_FOUND unless the table exists.
    fn existing(&self, storage: &Storage, table: &Identifier) -> Result<Entry>;

    /// For a caller that goes on to read the schema, and so finds out whether the table exists.
    fn location(&self, storage: &Storage, table: &Identifier) -> Result<String> {
        Ok(self.existing(storage, table)?.location)
    }

    /// Where a new table with these options goes.
    fn vacancy(&self, storage: &Storage, table: &Identifier, options: &RawOptions)
    -> Result<Entry>;

    /// Refuses a new table before any of its files is written.
    fn check_new(&self, schema: &TableSchema) -> Result<()>;

    /// Records a table whose schema is stored.
    fn add(&self, _: &Storage, _: &Identifier, _: &Entry, _: &TableSchema) -> Result<()> {
        Ok(())
    }

    /// Makes the record of a table follow from one schema of its main branch to another.
    fn update(&self, _: &Storage, _: &Identifier, _: &TableSchema, _: &TableSchema) -> Result<()> {
        Ok(())
    }

    /// Also moves the files, if the name decides where they are.
    fn rename(
        &self,
        storage: &Storage,
        from: &Identifier,
        old: &Entry,
        to: &Identifier,
    ) -> Result<()>;

    /// Forgets a table. The caller removes its files.
    fn remove(&self, _: &Storage, _: &Identifier, _: &Entry) -> Result<()> {
        Ok(())
    }

    fn locks(&self) -> Option<Arc<dyn Locks>> {
        None
    }

    fn partitions(&self, _: &Identifier) -> Option<Arc<dyn PartitionRegistry>> {
        None
    }
}

pub(super) fn taken(what: &str, name: impl std::fmt::Display) -> Error {
    Error::already_exists(format_args!("{what} '{name}' already exists"))
}

pub(super) fn missing(what: &str, name: impl std::fmt::Display) -> Error {
    Error::not_found(format_args!("{what} '{name}' does not exist"))
}

pub(super) fn has_schema(io: &FileIo, branch_root: &str) -> Result<bool> {
    Ok(!SchemaManager::new(io.clone(), branch_root).ids()?.is_empty())
}
