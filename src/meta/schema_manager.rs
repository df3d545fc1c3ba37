//! A branch's directory of numbered schemas.

use super::{TableSchema, json};
use crate::error::{Error, Result};
use crate::io::{FileIo, PutMode, path};

pub(crate) const SCHEMA_DIRECTORY: &str = "schema";
const PREFIX: &str = "schema-";

pub(crate) struct SchemaManager {
    io: FileIo,
    directory: String,
}

impl SchemaManager {
    pub(crate) fn new(io: FileIo, branch_root: &str) -> Self {
        Self { io, directory: path::join(branch_root, SCHEMA_DIRECTORY) }
    }

    pub(crate) fn path(&self, id: i64) -> String {
        format!("{}/{PREFIX}{id}", self.directory)
    }

    /// Ascending.
    pub(crate) fn ids(&self) -> Result<Vec<i64>> {
        json::list_ids(&self.io, &self.directory, PREFIX)
    }

    /// The latest id, given one that exists. It does not list, since the list grows without end.
    pub(crate) fn latest_id_from(&self, known: i64) -> Result<i64> {
        let mut latest = known;
        let mut step = 1_i64;
        while step > 0 {
            if latest < i64::MAX - step && self.io.is_file(&self.path(latest + step))? {
                latest += step;
                step = step.saturating_mul(2);
            } else {
                step /= 2;
            }
        }
        Ok(latest)
    }

    pub(crate) fn get(&self, id: i64) -> Result<TableSchema> {
        let file = self.path(id);
        let missing = || Error::not_found(format_args!("{} is missing", path::printable(&file)));
        json::read(&self.io, &file, TableSchema::from_json)?.ok_or_else(missing)
    }

    /// In the order in which the file lists them. Empty if there is no such file.
    pub(crate) fn option_keys(&self, id: i64) -> Result<Vec<String>> {
        let stored = json::read(&self.io, &self.path(id), json::parse::<serde_json::Value>)?;
        let options = stored.as_ref().and_then(|schema| schema["options"].as_object());
        Ok(options.iter().flat_map(|options| options.keys().cloned()).collect())
    }

    /// `None` if there is no table here.
    pub(crate) fn latest(&self) -> Result<Option<TableSchema>> {
        self.ids()?.pop().map(|id| self.get(id)).transpose()
    }

    /// ALREADY_EXISTS if the schema's id is taken.
    pub(crate) fn put_if_absent(&self, schema: &TableSchema) -> Result<()> {
        self.io.put(&self.path(schema.id), schema.to_json()?, PutMode::IfAbsent)
    }
}
