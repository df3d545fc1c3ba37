//! The registry that is only a directory: `<warehouse>/<database>.db/<table>`.

use super::registry::{Entry, Registry, has_schema, missing, taken};
use super::strangers;
use crate::error::{Error, Result};
use crate::io::{FileIo, path};
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::table::{Identifier, Storage};

pub(super) const DATABASE_SUFFIX: &str = ".db";

pub(super) struct Directories {
    warehouse: String,
}

fn no_properties() -> Error {
    Error::unsupported("database properties in a file-system catalog")
}

fn directories(io: &FileIo, parent: &str) -> Result<impl Iterator<Item = String> + use<>> {
    Ok(io.list(parent)?.into_iter().filter(|child| child.is_dir).map(|child| child.name))
}

/// For the catalogs in which a table's name decides where it lies.
pub(super) fn check_has_no_path(schema: &TableSchema, catalog: &str) -> Result<()> {
    if schema.options.contains_key("path") {
        return Err(Error::unsupported(format_args!("the option 'path' in {catalog}")));
    }
    Ok(())
}

impl Directories {
    pub(super) fn open(options: &RawOptions) -> Result<Self> {
        let warehouse = options.text("warehouse").ok_or_else(|| {
            Error::invalid_argument("this kind of catalog needs the option 'warehouse'")
        })?;
        Ok(Self { warehouse: path::normalize(warehouse)? })
    }

    fn io(&self, storage: &Storage) -> FileIo {
        storage.io(&self.warehouse, &[])
    }

    pub(super) fn database_path(&self, name: &str) -> String {
        path::join(&self.warehouse, &[name, DATABASE_SUFFIX].concat())
    }

    fn existing_database(&self, io: &FileIo, name: &str) -> Result<String> {
        let location = self.database_path(name);
        if io.exists(&location)? { Ok(location) } else { Err(missing("database", name)) }
    }
}

impl Registry for Directories {
    fn list_databases(&self, storage: &Storage) -> Result<Vec<String>> {
        let names = directories(&self.io(storage), &self.warehouse)?;
        Ok(names.filter_map(|name| Some(name.strip_suffix(DATABASE_SUFFIX)?.to_owned())).collect())
    }

    fn create_database(
        &self,
        storage: &Storage,
        name: &str,
        properties: &RawOptions,
    ) -> Result<()> {
        if !properties.is_empty() {
            return Err(no_properties());
        }
        let io = self.io(storage);
        let location = self.database_path(name);
        if io.exists(&location)? {
            return Err(taken("database", name));
        }
        io.make_dir(&location)
    }

    fn database_properties(&self, storage: &Storage, name: &str) -> Result<RawOptions> {
        self.existing_database(&self.io(storage), name).map(|_| RawOptions::default())
    }

    fn alter_database(
        &self,
        storage: &Storage,
        name: &str,
        _: &RawOptions,
        _: &[String],
    ) -> Result<()> {
        self.existing_database(&self.io(storage), name).and(Err(no_properties()))
    }

    fn remove_database(&self, storage: &Storage, name: &str, cascade: bool) -> Result<()> {
        let io = self.io(storage);
        let location = self.database_path(name);
        if !cascade {
            strangers::check_has_none(&io, &location, None)?;
        }
        io.remove_tree(&location)
    }

    fn list_tables(&self, storage: &Storage, database: &str) -> Result<Vec<String>> {
        let io = self.io(storage);
        let location = self.existing_database(&io, database)?;
        let tables = io.env().map_io(directories(&io, &location)?, |name| {
            Ok(has_schema(&io, &path::join(&location, &name))?.then_some(name))
        })?;
        Ok(tables.into_iter().flatten().collect())
    }

    fn existing(&self, storage: &Storage, table: &Identifier) -> Result<Entry> {
        let location = self.location(storage, table)?;
        if !has_schema(&self.io(storage), &location)? {
            return Err(missing("table", table));
        }
        Ok(Entry { location, is_external: false })
    }

    fn location(&self, _: &Storage, table: &Identifier) -> Result<String> {
        Ok(path::join(&self.database_path(&table.database), &table.table))
    }

    fn vacancy(&self, storage: &Storage, table: &Identifier, _: &RawOptions) -> Result<Entry> {
        let io = self.io(storage);
        let location = path::join(&self.existing_database(&io, &table.database)?, &table.table);
        if has_schema(&io, &location)? {
            return Err(taken("table", table));
        }
        Ok(Entry { location, is_external: false })
    }

    fn check_new(&self, schema: &TableSchema) -> Result<()> {
        check_has_no_path(schema, "a file-system catalog")
    }

    fn rename(
        &self,
        storage: &Storage,
        _: &Identifier,
        old: &Entry,
        to: &Identifier,
    ) -> Result<()> {
        self.io(storage).rename(&old.location, &self.location(storage, to)?)
    }
}
