//! What a table handle believes its table to be.

use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result, ResultExt};
use crate::meta::{TablePaths, TableSchema};
use crate::options::{Operation, RawOptions, TableOptions};
use crate::types::DataField;

/// Never changes. The options are parsed, and the keys are columns of the schema.
#[derive(Clone)]
pub(super) struct Definition {
    pub(super) branch: String,
    pub(super) schema: Arc<TableSchema>,
    pub(super) options: TableOptions,
    pub(super) paths: TablePaths,
    /// The schema that is stored under the id, if `schema` has other columns.
    pub(super) stored_schema: Option<Arc<TableSchema>>,
    /// Of the columns as they are stored. Only writers ask for it.
    columns_digest: OnceLock<u16>,
    pub(super) key_fields: Vec<DataField>,
    pub(super) bucket_key_fields: Vec<DataField>,
}

impl Definition {
    pub(super) fn new(
        root: &str,
        branch: &str,
        schema: Arc<TableSchema>,
        options: RawOptions,
    ) -> Result<Self> {
        let options = TableOptions::parse_stored(options)?;
        options.check(Operation::Open, schema.shape())?;
        let key_fields = schema.key_fields();
        if schema.has_primary_key() && key_fields.is_empty() {
            return Err(Error::invalid_argument("the primary key has only partition columns"));
        }
        let bucket_key_fields = match options.layout.bucket_key.as_slice() {
            [] => key_fields.clone(),
            names => schema.fields_named(names).context(|| "option 'bucket-key'")?,
        };
        Ok(Self {
            branch: branch.to_owned(),
            paths: TablePaths::new(root, branch, schema.partition_fields(), &options.metadata),
            schema,
            options,
            stored_schema: None,
            columns_digest: OnceLock::new(),
            key_fields,
            bucket_key_fields,
        })
    }

    pub(super) fn columns_digest(&self) -> u16 {
        *self.columns_digest.get_or_init(|| self.schema.columns_digest())
    }

    pub(super) fn set_columns(&mut self, fields: Vec<DataField>) {
        // Now, while the stored columns are at hand.
        self.columns_digest();
        let shape = |field: &DataField| (field.id, field.row_fields().len());
        if fields.iter().map(shape).ne(self.schema.fields.iter().map(shape)) {
            self.stored_schema.get_or_insert_with(|| self.schema.clone());
        }
        self.schema = Arc::new(TableSchema { fields, ..TableSchema::clone(&self.schema) });
    }

    pub(super) fn set_branch(&mut self, branch: &str) {
        let partition_fields = self.schema.partition_fields();
        self.paths =
            TablePaths::new(self.paths.root(), branch, partition_fields, &self.options.metadata);
        self.branch = branch.to_owned();
    }
}
