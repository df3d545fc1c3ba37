//! From a location to a table of the kind that its schema states.

use std::sync::Arc;

use super::format::FormatTable;
use super::{FileStoreTable, Home, Identifier, Storage, Table, system, table_lock};
use crate::error::{Error, ErrorCode, Result};
use crate::io::{FileIo, path};
use crate::meta::{MAIN_BRANCH, SchemaManager, TableSchema, branch_root};
use crate::options::{Operation, RawOptions};
use crate::store::SchemaOrigin;

/// With a schema, the table has exactly that one, and no stored schema is looked for.
pub(crate) fn open_by_path(
    storage: impl Into<Storage>,
    location: &str,
    schema_json: Option<&str>,
    overrides: RawOptions,
) -> Result<Arc<dyn Table>> {
    let storage = storage.into();
    storage.env.check()?;
    let (location, identifier) = Identifier::split_path(&path::normalize(location)?)?;
    let schema = schema_json.map(|json| TableSchema::from_json(json.as_bytes())).transpose();
    let schema = schema
        .map_err(|error| error.with_code(ErrorCode::InvalidArgument).context("the schema JSON"))?;
    if schema.as_ref().is_some_and(|schema| schema.id == system::SCHEMA_ID) {
        return Err(Error::invalid_argument(
            "the schema JSON is that of a system table; give the one of its base table",
        ));
    }
    let in_schema = schema.as_ref().and_then(|schema| schema.options.text("branch"));
    let branch = overrides.text("branch").or(in_schema);
    let identifier = identifier.naming_branch(branch, "load")?;
    let source = TableSource { storage, identifier, location, overrides, home: Home::default() };
    match schema {
        Some(schema) => source.with_schema(schema, SchemaOrigin::Caller),
        None => source.load(),
    }
}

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

    /// Takes the latest schema of the branch.
    pub(crate) fn load(self) -> Result<Arc<dyn Table>> {
        let root = branch_root(&self.location, self.identifier.branch());
        let schema = SchemaManager::new(self.io(&RawOptions::default()), &root).latest()?;
        let schema = schema.ok_or_else(|| self.missing())?;
        self.with_schema(schema, SchemaOrigin::Files)
    }

    /// Time travel replaces the schema by that of the snapshot, unless it is the caller's.
    pub(crate) fn with_schema(
        mut self,
        schema: TableSchema,
        origin: SchemaOrigin,
    ) -> Result<Arc<dyn Table>> {
        if let Some(name) = self.identifier.system_table.take() {
            return system::open(&name, self.with_schema(schema, origin)?);
        }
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

/// A schema of another kind is refused, never reinterpreted.
pub(super) fn check_kind(schema: &TableSchema) -> Result<()> {
    let kinds = [
        ("table", true),
        ("materialized-table", true),
        ("format-table", true),
        ("object-table", false),
        ("lance-table", false),
        ("iceberg-table", false),
    ];
    if schema.options.choice("type", &kinds)? == Some(false) {
        let kind = schema.options.text("type").unwrap_or_default();
        return Err(Error::unsupported(format_args!("tables of type '{kind}'")));
    }
    schema.options.check(Operation::Load)
}
