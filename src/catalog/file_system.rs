//! The catalog that is only a directory: `<warehouse>/<database>.db/<table>`.

use std::sync::Arc;

use super::alter::next_schema;
use super::external_files::ExternalFiles;
use super::names::{check_database, check_name, check_not_system, check_whole_table};
use super::system_database;
use super::{
    Catalog, SchemaChange, TableDefinition, home_in, identifier_for_load, not_empty, table_defaults,
};
use crate::blob::has_packs;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::{FileIo, path};
use crate::meta::{
    PartitionStatistics, SchemaManager, SnapshotManager, TableSchema, branch_root, resolve_branch,
};
use crate::options::{Operation, RawOptions};
use crate::table::{Identifier, Storage, Table, TableSource, table_lock};

const DATABASE_SUFFIX: &str = ".db";

pub(super) struct FileSystemCatalog {
    storage: Storage,
    io: FileIo,
    warehouse: String,
    /// From the options `table-default.*`.
    table_defaults: RawOptions,
    require_empty: bool,
}

fn taken(what: &str, name: impl std::fmt::Display) -> Error {
    Error::already_exists(format_args!("{what} '{name}' already exists"))
}

fn missing_table(identifier: &Identifier) -> Error {
    Error::not_found(format_args!("table '{identifier}' does not exist"))
}

fn no_properties() -> Error {
    Error::unsupported("database properties in a file-system catalog")
}

impl FileSystemCatalog {
    pub(super) fn open(storage: Storage, options: &RawOptions) -> Result<Self> {
        let warehouse = options.text("warehouse").ok_or_else(|| {
            Error::invalid_argument("a file-system catalog needs the option 'warehouse'")
        })?;
        let table_defaults = table_defaults(options);
        let require_empty = options.value_or("table-directory.require-empty", false)?;
        let warehouse = path::normalize(warehouse)?;
        let io = storage.io(&warehouse, &[]);
        Ok(Self { io, storage, warehouse, table_defaults, require_empty })
    }

    fn database_path(&self, name: &str) -> Result<String> {
        check_database(name)?;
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

    fn whole_table_path(&self, identifier: &Identifier) -> Result<String> {
        check_whole_table(identifier)?;
        self.table_path(identifier)
    }

    fn existing_table(&self, identifier: &Identifier) -> Result<String> {
        let location = self.whole_table_path(identifier)?;
        if !self.is_table(&location)? {
            return Err(missing_table(identifier));
        }
        Ok(location)
    }

    fn free_table_path(&self, identifier: &Identifier) -> Result<String> {
        let location = self.whole_table_path(identifier)?;
        self.existing_database(&identifier.database)?;
        if self.is_table(&location)? { Err(taken("table", identifier)) } else { Ok(location) }
    }

    /// Dropping the table would delete whatever its directory holds now.
    fn check_empty(&self, identifier: &Identifier, location: &str) -> Result<()> {
        let children = self.io.list(location)?;
        let Some(child) = children.iter().find(|child| !(child.is_dir && child.name == "schema"))
        else {
            return Ok(());
        };
        // It may be that of a table which has just been made.
        self.free_table_path(identifier)?;
        Err(Error::invalid_state(format_args!(
            "the directory '{location}' is not empty: move '{}' and the rest away first",
            child.name
        )))
    }

    fn locking_io(&self, identifier: &Identifier, location: &str) -> FileIo {
        let lock = table_lock(&self.storage, None, &RawOptions::default(), identifier, location);
        self.io.clone().with_lock(lock)
    }

    fn is_table(&self, location: &str) -> Result<bool> {
        Ok(!SchemaManager::new(self.io.clone(), location).ids()?.is_empty())
    }

    fn check_named_branches(&self, location: &str, schema: &TableSchema) -> Result<()> {
        for key in ["scan.fallback-branch", "scan.primary-branch"] {
            if let Some(name) = schema.options.text(key).filter(|name| !name.trim().is_empty())
                && !self.is_table(&branch_root(location, resolve_branch(Some(name))?))?
            {
                return Err(schema.options.refuse(key, "a branch that exists"));
            }
        }
        Ok(())
    }

    /// False if another alter took the id.
    fn publish(&self, location: &str, schemas: &SchemaManager, new: &TableSchema) -> Result<bool> {
        self.check_named_branches(location, new)?;
        match schemas.put_if_absent(new) {
            Ok(()) => Ok(true),
            // A put that was repeated finds its own file, and the changes must not apply twice.
            Err(error) if error.code() == ErrorCode::AlreadyExists => {
                Ok(schemas.get(new.id)? == *new)
            }
            Err(error) => Err(error),
        }
    }

    fn remove_table(&self, location: &str) -> Result<()> {
        let source = TableSource {
            storage: self.storage.clone(),
            identifier: Identifier::of_path(location),
            location: location.to_owned(),
            overrides: RawOptions::default(),
            home: home_in(self),
        };
        let external = ExternalFiles::of_table(&self.io, location, || source.load())?;
        self.io.remove_tree(location)?;
        let removed = external.map_or(Ok(()), |files| files.remove());
        removed.context(|| "the table is dropped, but not all of its external files")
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
        let io = storage.io(&warehouse, &[]);
        Arc::new(Self { io, storage, warehouse, table_defaults, require_empty: self.require_empty })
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
            return Err(no_properties());
        }
        if self.io.exists(&location)? {
            return Err(taken("database", name));
        }
        self.io.make_dir(&location)
    }

    fn database_properties(&self, name: &str) -> Result<RawOptions> {
        self.existing_database(name).map(|_| RawOptions::default())
    }

    fn alter_database(&self, name: &str, _: &RawOptions, _: &[String]) -> Result<()> {
        self.existing_database(name).and(Err(no_properties()))
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        let (location, tables) = (self.existing_database(name)?, self.list_tables(name)?);
        if !cascade && !tables.is_empty() {
            return Err(not_empty(name));
        }
        tables.iter().try_for_each(|table| self.remove_table(&path::join(&location, table)))?;
        self.io.remove_tree(&location)
    }

    fn list_tables(&self, database: &str) -> Result<Vec<String>> {
        if database == system_database::NAME {
            return system_database::list_tables(self);
        }
        let location = self.existing_database(database)?;
        let tables = self.io.env().map_io(self.directories(&location)?, |name| {
            Ok(self.is_table(&path::join(&location, &name))?.then_some(name))
        })?;
        Ok(tables.into_iter().flatten().collect())
    }

    fn create_table(&self, identifier: &Identifier, definition: &TableDefinition) -> Result<()> {
        let location = self.free_table_path(identifier)?;
        let mut schema = definition.to_schema(&self.table_defaults)?;
        schema.time_millis = self.io.env().now_millis();
        if schema.options.contains_key("path") {
            return Err(Error::unsupported("the option 'path' in a file-system catalog"));
        }
        self.check_named_branches(&location, &schema)?;
        if self.require_empty && !schema.options.is_of_format_table() {
            self.check_empty(identifier, &location)?;
        }
        SchemaManager::new(self.locking_io(identifier, &location), &location)
            .put_if_absent(&schema)
            .map_err(|error| {
                if error.code() == ErrorCode::AlreadyExists {
                    taken("table", identifier)
                } else {
                    error
                }
            })
    }

    fn load_table(&self, identifier: &Identifier, options: RawOptions) -> Result<Arc<dyn Table>> {
        if identifier.database == system_database::NAME {
            return system_database::load_table(self, identifier, &options);
        }
        let source = TableSource {
            storage: self.storage.clone(),
            identifier: identifier_for_load(identifier, &options)?,
            location: self.table_path(identifier)?,
            overrides: options,
            home: home_in(self),
        };
        source.load()
    }

    fn table_schema(&self, identifier: &Identifier) -> Result<TableSchema> {
        let location = self.whole_table_path(identifier)?;
        let latest = SchemaManager::new(self.io.clone(), &location).latest()?;
        let mut schema = latest.ok_or_else(|| missing_table(identifier))?;
        schema.options.insert("path".into(), location);
        Ok(schema)
    }

    fn rename_table(&self, from: &Identifier, to: &Identifier) -> Result<()> {
        let (old, new) = (self.existing_table(from)?, self.free_table_path(to)?);
        if let Some(schema) = SchemaManager::new(self.io.clone(), &old).latest()? {
            schema.options.check(Operation::Rename)?;
            if has_packs(&schema) {
                return Err(Error::unsupported(
                    "renaming a table with managed BLOBs, whose descriptors name its directory",
                ));
            }
        }
        self.io.rename(&old, &new)
    }

    fn drop_table(&self, identifier: &Identifier) -> Result<()> {
        self.remove_table(&self.existing_table(identifier)?)
    }

    fn alter_table(&self, identifier: &Identifier, changes: &[SchemaChange]) -> Result<()> {
        check_not_system(identifier)?;
        let location = self.table_path(identifier)?;
        let root = branch_root(&location, identifier.branch());
        let schemas = SchemaManager::new(self.locking_io(identifier, &location), &root);
        // Each lost race is another alter's success, so this is no livelock.
        loop {
            let old = schemas.latest()?.ok_or_else(|| missing_table(identifier))?;
            let latest_snapshot = SnapshotManager::new(self.io.clone(), &root).latest_id()?;
            let mut new = next_schema(&old, changes, latest_snapshot.is_some())?;
            new.time_millis = self.io.env().now_millis();
            if changes.is_empty() || self.publish(&location, &schemas, &new)? {
                return Ok(());
            }
        }
    }

    fn list_partitions(&self, identifier: &Identifier) -> Result<Vec<PartitionStatistics>> {
        check_not_system(identifier)?;
        self.load_table(identifier, RawOptions::default())?.partitions()
    }
}
