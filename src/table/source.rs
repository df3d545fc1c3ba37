//! Where a table comes from, and the kind of table that its schema states.

use std::sync::Arc;

use super::format::FormatTable;
use super::validation::check_kind;
use super::{FileStoreTable, Home, Identifier, Storage, Table, table_lock};
use crate::error::{Error, Result};
use crate::io::{FileIo, path};
use crate::meta::{MAIN_BRANCH, SchemaManager, TableSchema, branch_root};
use crate::options::RawOptions;
use crate::store::SchemaOrigin;

/// What it takes to load a table, and to load it again on another branch.
#[derive(Clone)]
pub(crate) struct TableSource {
    pub(crate) storage: Storage,
    pub(crate) identifier: Identifier,
    pub(crate) location: String,
    /// The caller's options.
    pub(crate) overrides: RawOptions,
    pub(crate) home: Home,
}

impl TableSource {
    /// `stored` are the schema's options, once it is known.
    pub(super) fn io(&self, stored: &RawOptions) -> FileIo {
        let Self { storage, identifier, location, overrides, home } = self;
        let io = storage.table_io(location, stored, overrides);
        if home.versions.is_some() {
            return io;
        }
        io.with_lock(table_lock(storage, home.locks.as_ref(), overrides, identifier, location))
    }

    pub(super) fn copied_with(&self, options: &RawOptions) -> Self {
        Self { overrides: self.overrides.overlaid_with(&options.for_copy()), ..self.clone() }
    }

    pub(super) fn latest_schema(&self) -> Result<TableSchema> {
        let root = branch_root(&self.location, self.identifier.branch());
        let schema = SchemaManager::new(self.io(&RawOptions::default()), &root).latest()?;
        schema.ok_or_else(|| self.missing())
    }

    /// The identifier names no system table.
    pub(super) fn open(self, schema: TableSchema, origin: SchemaOrigin) -> Result<Arc<dyn Table>> {
        check_kind(&schema)?;
        if schema.options.is_of_format_table() {
            return FormatTable::open(self, Arc::new(schema));
        }
        Ok(Arc::new(FileStoreTable::open(self, schema, origin)?))
    }

    fn missing(&self) -> Error {
        let location = path::printable(&self.location);
        let what = match self.identifier.branch() {
            MAIN_BRANCH => format!("table '{}'", self.identifier),
            branch => format!("branch '{branch}' of table '{}'", self.identifier.table),
        };
        Error::not_found(format_args!("{what} does not exist at {location}"))
    }
}
