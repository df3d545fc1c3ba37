//! A system table is a view of its base table.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::store::FileStore;
use crate::table::{
    FileStoreTable, Identifier, Read, ReadSettings, Scan, ScanSettings, Storage, Table, TableKind,
};
use crate::types::DataField;

/// The id of a schema that is stored nowhere.
pub(crate) const SCHEMA_ID: i64 = -1;

/// One kind of system table. `base` is always a file-store table.
pub(super) trait SystemView: Sync {
    /// In lower case.
    fn name(&self) -> &'static str;

    fn schema(&self, base: &dyn Table) -> Result<TableSchema>;

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>>;

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>>;
}

/// The schema of a table that has only these columns.
pub(crate) fn schema_of(fields: Vec<DataField>) -> TableSchema {
    let highest_field_id = fields.iter().map(|field| field.id).max().unwrap_or(0);
    let version = TableSchema::VERSION;
    TableSchema { version, id: SCHEMA_ID, fields, highest_field_id, ..TableSchema::default() }
}

pub(crate) fn refusal(identifier: &Identifier, operation: &str) -> Error {
    Error::unsupported(format_args!("{operation} on '{identifier}', a read-only system table"))
}

#[derive(Clone)]
pub(super) struct SystemTable {
    pub(super) base: Arc<dyn Table>,
    view: &'static dyn SystemView,
    identifier: Identifier,
    pub(super) schema: Arc<TableSchema>,
}

impl SystemTable {
    pub(super) fn over(
        base: Arc<dyn Table>,
        view: &'static dyn SystemView,
    ) -> Result<Arc<dyn Table>> {
        let system_table = Some(view.name().to_owned());
        let identifier = Identifier { system_table, ..base.identifier().clone() };
        Ok(Arc::new(Self { schema: Arc::new(view.schema(&*base)?), identifier, base, view }))
    }

    pub(super) fn base_store(&self) -> Result<&Arc<FileStore>> {
        Ok(self.base.as_file_store("a system table")?.store())
    }
}

impl Table for SystemTable {
    fn kind(&self) -> TableKind {
        TableKind::System
    }

    fn identifier(&self) -> &Identifier {
        &self.identifier
    }

    fn location(&self) -> &str {
        self.base.location()
    }

    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn options(&self) -> &RawOptions {
        self.base.options()
    }

    fn copy(&self, options: &RawOptions) -> Result<Arc<dyn Table>> {
        Self::over(self.base.copy(options)?, self.view)
    }

    fn switch_to_branch(&self, branch: &str) -> Result<Arc<dyn Table>> {
        Self::over(self.base.switch_to_branch(branch)?, self.view)
    }

    fn storage(&self) -> &Storage {
        self.base.storage()
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Table> {
        Arc::new(Self { base: self.base.with_storage(storage), ..self.clone() })
    }

    fn new_scan(&self, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        self.view.new_scan(self, settings)
    }

    fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        self.view.new_read(self, settings)
    }

    fn as_file_store(&self, operation: &str) -> Result<&FileStoreTable> {
        Err(refusal(&self.identifier, operation))
    }

    fn store_of_splits(&self, operation: &str) -> Result<&FileStore> {
        self.base.store_of_splits(operation)
    }
}
