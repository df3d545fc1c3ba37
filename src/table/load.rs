//! From a location to a table, or to one of its system tables.

use std::sync::Arc;

use super::source::TableSource;
use super::{Home, Identifier, Storage, Table, system};
use crate::error::{Error, ErrorCode, Result};
use crate::io::path;
use crate::meta::TableSchema;
use crate::options::RawOptions;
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
    let (location, identifier) =
        Identifier::split_path(&path::normalize(location)?, system::exists)?;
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

impl TableSource {
    /// Takes the latest schema of the branch.
    pub(crate) fn load(self) -> Result<Arc<dyn Table>> {
        let schema = self.latest_schema()?;
        self.with_schema(schema, SchemaOrigin::Files)
    }

    /// Time travel replaces the schema by that of the snapshot, unless it is the caller's.
    pub(crate) fn with_schema(
        mut self,
        schema: TableSchema,
        origin: SchemaOrigin,
    ) -> Result<Arc<dyn Table>> {
        match self.identifier.system_table.take() {
            Some(name) => system::open(&name, self.open(schema, origin)?),
            None => self.open(schema, origin),
        }
    }
}
