//! The catalog that is only a directory: `<warehouse>/<database>.db/<table>`.

use std::sync::Arc;

use super::{Catalog, TableDefinition, home_in, identifier_for_load};
use crate::error::{Error, ErrorCode, Result};
use crate::io::{FileIo, path};
use crate::meta::{MAIN_BRANCH, SchemaManager};
use crate::options::RawOptions;
use crate::table::{Identifier, Storage, Table, TableSource};

const DATABASE_SUFFIX: &str = ".db";
const SYSTEM_DATABASE: &str = "sys";

pub(super) struct FileSystemCatalog {
    storage: Storage,
    io: FileIo,
    warehouse: String,
    /// From the options `table-default.*`.
    table_defaults: RawOptions,
}

/// A name is one component of a path, so that it cannot lead out of the warehouse.
fn check_name(name: &str, of: &str) -> Result<()> {
    let is_forbidden = |c: char| c == '/' || c == '\\' || c.is_control();
    if name.trim().is_empty() || name == "." || name == ".." || name.contains(is_forbidden) {
        return Err(Error::invalid_argument(format_args!(
            "{name:?} cannot name a {of}: it must be one plain component of a path"
        )));
    }
    Ok(())
}

fn taken(what: &str, name: impl std::fmt::Display) -> Error {
    Error::already_exists(format_args!("{what} '{name}' already exists"))
}

impl FileSystemCatalog {
    pub(super) fn open(storage: Storage, options: &RawOptions) -> Result<Self> {
        let warehouse = options.text("warehouse").ok_or_else(|| {
            Error::invalid_argument("a file-system catalog needs the option 'warehouse'")
        })?;
        let table_defaults = (options.iter())
            .filter_map(|(key, value)| Some((key.strip_prefix("table-default.")?, value)))
            .collect();
        let warehouse = path::normalize(warehouse)?;
        Ok(Self { io: storage.io(&warehouse, &[]), storage, warehouse, table_defaults })
    }

    fn database_path(&self, name: &str) -> Result<String> {
        check_name(name, "database")?;
        if name == SYSTEM_DATABASE {
            return Err(Error::unsupported("the system database 'sys'"));
        }
        Ok(path::join(&self.warehouse, &[name, DATABASE_SUFFIX].concat()))
    }

    fn existing_database(&self, name: &str) -> Result<String> {
        let location = self.database_path(name)?;
        if !self.io.exists(&location)? {
            return Err(Error::not_found(format_args!("database '{name}' does not exist")));
        }
        Ok(location)
    }

    fn table_path(&self, identifier: &Identifier) -> Result<String> {
        check_name(&identifier.table, "table")?;
        Ok(path::join(&self.database_path(&identifier.database)?, &identifier.table))
    }

    /// The path of a table that is to be created, moved or dropped with all its branches.
    fn whole_table_path(&self, identifier: &Identifier) -> Result<String> {
        if identifier.branch() != MAIN_BRANCH || identifier.system_table.is_some() {
            return Err(Error::invalid_argument(format_args!(
                "'{identifier}' names a branch or a system table, not a table"
            )));
        }
        self.table_path(identifier)
    }

    fn existing_table(&self, identifier: &Identifier) -> Result<String> {
        let location = self.whole_table_path(identifier)?;
        if !self.is_table(&location)? {
            return Err(Error::not_found(format_args!("table '{identifier}' does not exist")));
        }
        Ok(location)
    }

    fn free_table_path(&self, identifier: &Identifier) -> Result<String> {
        let location = self.whole_table_path(identifier)?;
        self.existing_database(&identifier.database)?;
        if self.is_table(&location)? { Err(taken("table", identifier)) } else { Ok(location) }
    }

    fn is_table(&self, location: &str) -> Result<bool> {
        Ok(!SchemaManager::new(self.io.clone(), location).ids()?.is_empty())
    }

    fn directories(&self, parent: &str) -> Result<impl Iterator<Item = String> + use<>> {
        Ok(self.io.list(parent)?.into_iter().filter(|child| child.is_dir).map(|child| child.name))
    }
}

impl Catalog for FileSystemCatalog {
    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Catalog> {
        let (warehouse, table_defaults) = (self.warehouse.clone(), self.table_defaults.clone());
        Arc::new(Self { io: storage.io(&warehouse, &[]), storage, warehouse, table_defaults })
    }

    fn list_databases(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> = (self.directories(&self.warehouse)?)
            .filter_map(|name| Some(name.strip_suffix(DATABASE_SUFFIX)?.to_owned()))
            .collect();
        names.sort_unstable();
        Ok(names)
    }

    fn create_database(&self, name: &str, properties: &RawOptions) -> Result<()> {
        let location = self.database_path(name)?;
        if !properties.is_empty() {
            return Err(Error::unsupported("database properties in a file-system catalog"));
        }
        if self.io.exists(&location)? {
            return Err(taken("database", name));
        }
        self.io.make_dir(&location)
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        if !cascade && !self.list_tables(name)?.is_empty() {
            return Err(Error::invalid_state(format_args!("database '{name}' still has tables")));
        }
        self.io.remove_tree(&self.existing_database(name)?)
    }

    fn list_tables(&self, database: &str) -> Result<Vec<String>> {
        let location = self.existing_database(database)?;
        let tables = self.io.env().map_io(self.directories(&location)?, |name| {
            Ok(self.is_table(&path::join(&location, &name))?.then_some(name))
        })?;
        Ok(tables.into_iter().flatten().collect())
    }

    fn create_table(&self, identifier: &Identifier, definition: &TableDefinition) -> Result<()> {
        let location = self.free_table_path(identifier)?;
        let schema = definition.to_schema(&self.table_defaults)?;
        if schema.options.contains_key("path") {
            return Err(Error::unsupported("the option 'path' in a file-system catalog"));
        }
        SchemaManager::new(self.io.clone(), &location).put_if_absent(&schema).map_err(|error| {
            if error.code() == ErrorCode::AlreadyExists {
                taken("table", identifier)
            } else {
                error
            }
        })
    }

    fn load_table(&self, identifier: &Identifier, options: RawOptions) -> Result<Arc<dyn Table>> {
        let source = TableSource {
            storage: self.storage.clone(),
            identifier: identifier_for_load(identifier, &options)?,
            location: self.table_path(identifier)?,
            overrides: options,
            home: home_in(self),
        };
        source.load()
    }

    fn rename_table(&self, from: &Identifier, to: &Identifier) -> Result<()> {
        self.io.rename(&self.existing_table(from)?, &self.free_table_path(to)?)
    }

    /// Files under `data-file.external-paths` stay, as other tables may share those directories.
    fn drop_table(&self, identifier: &Identifier) -> Result<()> {
        self.io.remove_tree(&self.existing_table(identifier)?)
    }
}
