//! Creating, altering, loading and dropping tables that keep their own schemas and snapshots.

use std::sync::Arc;

use super::alter::next_schema;
use super::external_files::ExternalFiles;
use super::interface::{Catalog, home_in, identifier_for_load, not_empty, table_defaults};
use super::names::{
    SYSTEM_DATABASE, check_database, check_name, check_not_system, check_whole_table,
};
use super::registry::{Entry, Registry, has_schema, missing, taken};
use super::{SchemaChange, TableDefinition, strangers, system_database};
use crate::blob::has_packs;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::{FileIo, path};
use crate::meta::{
    MAIN_BRANCH, PartitionStatistics, SCHEMA_DIRECTORY, SchemaManager, SnapshotManager,
    TableSchema, branch_root, resolve_branch,
};
use crate::options::{Operation, RawOptions};
use crate::runtime::LogLevel;
use crate::table::{Home, Identifier, Storage, Table, TableSource, table_lock};

/// The files of a table decide what it is. The registry only says where they are, and follows them.
#[derive(Clone)]
pub(super) struct WarehouseCatalog {
    storage: Storage,
    registry: Arc<dyn Registry>,
    /// From the options `table-default.*`.
    table_defaults: RawOptions,
    require_empty: bool,
}

fn check_names(identifier: &Identifier) -> Result<()> {
    check_name(&identifier.table, "table")?;
    check_database(&identifier.database)
}

fn check_names_whole_table(identifier: &Identifier) -> Result<()> {
    check_whole_table(identifier)?;
    check_names(identifier)
}

fn check_named_branches(io: &FileIo, location: &str, schema: &TableSchema) -> Result<()> {
    for key in ["scan.fallback-branch", "scan.primary-branch"] {
        if let Some(name) = schema.options.text(key).filter(|name| !name.trim().is_empty())
            && !has_schema(io, &branch_root(location, resolve_branch(Some(name))?))?
        {
            return Err(schema.options.refuse(key, "a branch that exists"));
        }
    }
    Ok(())
}

/// False if another alter took the id.
fn publish(schemas: &SchemaManager, new: &TableSchema) -> Result<bool> {
    match schemas.put_if_absent(new) {
        Ok(()) => Ok(true),
        // A put that was repeated finds its own file, and the changes must not apply twice.
        Err(error) if error.code() == ErrorCode::AlreadyExists => Ok(schemas.get(new.id)? == *new),
        Err(error) => Err(error),
    }
}

impl WarehouseCatalog {
    pub(super) fn new(storage: Storage, registry: impl Registry + 'static) -> Result<Self> {
        let table_defaults = table_defaults(&storage.options);
        let require_empty = storage.options.value_or("table-directory.require-empty", true)?;
        Ok(Self { storage, registry: Arc::new(registry), table_defaults, require_empty })
    }

    fn io(&self, identifier: &Identifier, location: &str) -> FileIo {
        let locks = self.registry.locks();
        let none = RawOptions::default();
        let lock = table_lock(&self.storage, locks.as_ref(), &none, identifier, location);
        self.storage.io(location, &[]).with_lock(lock)
    }

    fn for_cleaning(&self) -> Storage {
        Storage { env: self.storage.env.for_cleaning(), ..self.storage.clone() }
    }

    fn source(&self, identifier: Identifier, location: String, options: RawOptions) -> TableSource {
        let home = Home {
            locks: self.registry.locks(),
            partitions: self.registry.partitions(&identifier),
            ..home_in(self)
        };
        TableSource {
            storage: self.storage.clone(),
            identifier,
            location,
            overrides: options,
            home,
        }
    }

    /// Dropping the table would delete whatever its directory holds now.
    fn check_empty(&self, io: &FileIo, identifier: &Identifier, location: &str) -> Result<()> {
        let Err(error) = strangers::check_has_none(io, location, Some(SCHEMA_DIRECTORY)) else {
            return Ok(());
        };
        // It may be that of a table which has just been made.
        self.registry.vacancy(&self.storage, identifier, &RawOptions::default())?;
        Err(error)
    }

    /// Records a table whose first schema this call has written, or takes that schema back.
    fn register(&self, identifier: &Identifier, entry: &Entry, schema: &TableSchema) -> Result<()> {
        let Err(error) = self.registry.add(&self.storage, identifier, entry, schema) else {
            return Ok(());
        };
        // The reply may have been lost. Unless that is ruled out, the schema stays.
        match self.registry.location(&self.for_cleaning(), identifier).optional() {
            Ok(Some(location)) if location == entry.location => return Ok(()),
            Ok(_) => {
                let io = self.io(identifier, &entry.location).uncancellable();
                io.remove_quietly(&SchemaManager::new(io.clone(), &entry.location).path(schema.id));
                drop(io.remove(&path::join(&entry.location, SCHEMA_DIRECTORY)));
                drop(io.remove(&entry.location));
            }
            Err(_) => {}
        }
        Err(error)
    }

    fn remove_table(&self, identifier: &Identifier) -> Result<()> {
        let entry = self.registry.existing(&self.storage, identifier)?;
        if entry.is_external {
            return self.registry.remove(&self.storage, identifier, &entry);
        }
        let io = self.io(identifier, &entry.location);
        let source = self.source(identifier.clone(), entry.location.clone(), RawOptions::default());
        let external = ExternalFiles::of_table(&io, &entry.location, || source.load())?;
        self.registry.remove(&self.storage, identifier, &entry)?;
        io.remove_tree(&entry.location)?;
        let removed = external.map_or(Ok(()), |files| files.remove());
        removed.context(|| "the table is dropped, but not all of its external files")
    }

    /// The registry hears of a schema first, so that its refusal changes nothing. `announced` is
    /// the last schema that it was told of.
    fn alter(
        &self,
        identifier: &Identifier,
        location: &str,
        changes: &[SchemaChange],
        announced: &mut Option<TableSchema>,
    ) -> Result<()> {
        let io = self.io(identifier, location);
        let root = branch_root(location, identifier.branch());
        let schemas = SchemaManager::new(io.clone(), &root);
        // Each lost race is another alter's success, so this is no livelock.
        loop {
            let old = schemas.latest()?.ok_or_else(|| missing("table", identifier))?;
            let latest_snapshot = SnapshotManager::new(io.clone(), &root).latest_id()?;
            let mut new = next_schema(&old, changes, latest_snapshot.is_some())?;
            new.time_millis = io.env().now_millis();
            if changes.is_empty() {
                return Ok(());
            }
            check_named_branches(&io, location, &new)?;
            io.check_lock()?;
            if identifier.branch() == MAIN_BRANCH {
                self.registry.update(&self.storage, identifier, &old, &new)?;
                *announced = Some(new.clone());
            }
            if publish(&schemas, &new)? {
                return Ok(());
            }
        }
    }

    /// Makes the registry describe the stored schema again.
    fn retract(&self, identifier: &Identifier, location: &str, announced: &TableSchema) {
        let storage = self.for_cleaning();
        let latest = SchemaManager::new(storage.io(location, &[]), location).latest();
        let restored = latest.and_then(|latest| match latest {
            Some(latest) => self.registry.update(&storage, identifier, announced, &latest),
            None => Ok(()),
        });
        if let Err(error) = restored {
            let message = format_args!("the catalog may describe '{identifier}' wrongly: {error}");
            storage.env.log(LogLevel::Warn, "catalog", message);
        }
    }
}

impl Catalog for WarehouseCatalog {
    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Catalog> {
        Arc::new(Self { storage, ..self.clone() })
    }

    fn list_databases(&self) -> Result<Vec<String>> {
        let mut names = self.registry.list_databases(&self.storage)?;
        names.sort_unstable();
        Ok(names)
    }

    fn create_database(&self, name: &str, properties: &RawOptions) -> Result<()> {
        check_database(name)?;
        self.registry.create_database(&self.storage, name, properties)
    }

    fn database_properties(&self, name: &str) -> Result<RawOptions> {
        check_database(name)?;
        self.registry.database_properties(&self.storage, name)
    }

    fn alter_database(&self, name: &str, updates: &RawOptions, removals: &[String]) -> Result<()> {
        check_database(name)?;
        self.registry.alter_database(&self.storage, name, updates, removals)
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        check_database(name)?;
        let tables = self.list_tables(name)?;
        if !cascade && !tables.is_empty() {
            return Err(not_empty(name));
        }
        for table in tables {
            let database = name.to_owned();
            let identifier = Identifier { database, table, named_branch: None, system_table: None };
            self.remove_table(&identifier).optional()?;
        }
        self.registry.remove_database(&self.storage, name, cascade)
    }

    fn list_tables(&self, database: &str) -> Result<Vec<String>> {
        if database == SYSTEM_DATABASE {
            return system_database::list_tables(self);
        }
        check_database(database)?;
        let mut names = self.registry.list_tables(&self.storage, database)?;
        names.sort_unstable();
        Ok(names)
    }

    fn create_table(&self, identifier: &Identifier, definition: &TableDefinition) -> Result<()> {
        check_names_whole_table(identifier)?;
        let options = self.table_defaults.overlaid_with(&definition.options);
        let entry = self.registry.vacancy(&self.storage, identifier, &options)?;
        let io = self.io(identifier, &entry.location);
        let schemas = SchemaManager::new(io.clone(), &entry.location);
        if entry.is_external
            && let Some(stored) = schemas.latest()?
        {
            definition.check_describes(&stored, &entry.location)?;
            self.registry.check_new(&stored)?;
            return self.registry.add(&self.storage, identifier, &entry, &stored);
        }
        let mut schema = definition.to_schema(&self.table_defaults)?;
        schema.time_millis = io.env().now_millis();
        self.registry.check_new(&schema)?;
        check_named_branches(&io, &entry.location, &schema)?;
        if self.require_empty && !entry.is_external && !schema.options.is_of_format_table() {
            self.check_empty(&io, identifier, &entry.location)?;
        }
        schemas.put_if_absent(&schema).map_err(|error| match error.code() {
            ErrorCode::AlreadyExists => taken("table", identifier),
            _ => error,
        })?;
        self.register(identifier, &entry, &schema)
    }

    fn load_table(&self, identifier: &Identifier, options: RawOptions) -> Result<Arc<dyn Table>> {
        if identifier.database == SYSTEM_DATABASE {
            return system_database::load_table(self, identifier, &options);
        }
        let identifier = identifier_for_load(identifier, &options)?;
        check_names(&identifier)?;
        let location = self.registry.location(&self.storage, &identifier)?;
        self.source(identifier, location, options).load()
    }

    fn table_schema(&self, identifier: &Identifier) -> Result<TableSchema> {
        check_names_whole_table(identifier)?;
        let location = self.registry.location(&self.storage, identifier)?;
        let latest = SchemaManager::new(self.io(identifier, &location), &location).latest()?;
        let mut schema = latest.ok_or_else(|| missing("table", identifier))?;
        schema.options.insert("path".into(), location);
        Ok(schema)
    }

    fn rename_table(&self, from: &Identifier, to: &Identifier) -> Result<()> {
        check_names_whole_table(from)?;
        let old = self.registry.existing(&self.storage, from)?;
        check_names_whole_table(to)?;
        self.registry.vacancy(&self.storage, to, &RawOptions::default())?;
        let schemas = SchemaManager::new(self.io(from, &old.location), &old.location);
        if let Some(schema) = schemas.latest()? {
            schema.options.check(Operation::Rename)?;
            if has_packs(&schema) && !old.is_external {
                return Err(Error::unsupported(
                    "renaming a table with managed BLOBs, whose descriptors name its directory",
                ));
            }
        }
        self.registry.rename(&self.storage, from, &old, to)
    }

    fn drop_table(&self, identifier: &Identifier) -> Result<()> {
        check_names_whole_table(identifier)?;
        self.remove_table(identifier)
    }

    fn alter_table(&self, identifier: &Identifier, changes: &[SchemaChange]) -> Result<()> {
        check_not_system(identifier)?;
        check_names(identifier)?;
        let location = self.registry.location(&self.storage, identifier)?;
        let mut announced = None;
        let outcome = self.alter(identifier, &location, changes, &mut announced);
        if let (Err(_), Some(announced)) = (&outcome, &announced) {
            self.retract(identifier, &location, announced);
        }
        outcome
    }

    fn list_partitions(&self, identifier: &Identifier) -> Result<Vec<PartitionStatistics>> {
        check_not_system(identifier)?;
        self.load_table(identifier, RawOptions::default())?.partitions()
    }
}
