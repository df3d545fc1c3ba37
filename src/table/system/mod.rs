//! System tables: read-only views of a table, named `t$<name>`.

mod base_scan;
mod change_log;
mod definitions;
mod files;
mod history;
mod indexes;
mod java_text;
pub(crate) mod listing;
mod read_optimized;
mod row_tracking;
pub(crate) mod rows;
mod totals;

use std::sync::Arc;

use super::{
    FileStoreTable, Identifier, Read, ReadSettings, Scan, ScanSettings, Storage, Table, TableKind,
};
use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::store::FileStore;
use crate::types::DataField;

/// The id of a schema that is stored nowhere.
pub(super) const SCHEMA_ID: i64 = -1;

/// One kind of system table. `base` is always a file-store table.
trait SystemView: Sync {
    /// In lower case.
    fn name(&self) -> &'static str;

    fn schema(&self, base: &dyn Table) -> Result<TableSchema>;

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>>;

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>>;
}

static VIEWS: &[&dyn SystemView] = &[
    &change_log::AuditLog,
    &change_log::Binlog,
    &definitions::AggregationFields,
    &definitions::Options,
    &definitions::Schemas,
    &files::FileKeyRanges,
    &files::Files,
    &files::Manifests,
    &history::Branches,
    &history::Consumers,
    &history::Snapshots,
    &history::Statistics,
    &history::Tags,
    &indexes::FileIndexes,
    &indexes::TableIndexes,
    &read_optimized::ReadOptimized,
    &row_tracking::RowTracking,
    &totals::Buckets,
    &totals::Partitions,
];

fn find(name: &str) -> Option<&'static dyn SystemView> {
    VIEWS.iter().copied().find(|view| view.name().eq_ignore_ascii_case(name))
}

pub(super) fn exists(name: &str) -> bool {
    find(name).is_some()
}

pub(crate) fn open(name: &str, base: Arc<dyn Table>) -> Result<Arc<dyn Table>> {
    let view = find(name).ok_or_else(|| {
        let mut known: Vec<_> = VIEWS.iter().map(|view| view.name()).collect();
        known.sort_unstable();
        let known = known.join(", ");
        Error::not_found(format_args!("there is no system table '${name}', only {known}"))
    })?;
    base.as_file_store("a system table")?;
    SystemTable::over(base, view)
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
struct SystemTable {
    base: Arc<dyn Table>,
    view: &'static dyn SystemView,
    identifier: Identifier,
    schema: Arc<TableSchema>,
}

impl SystemTable {
    fn over(base: Arc<dyn Table>, view: &'static dyn SystemView) -> Result<Arc<dyn Table>> {
        let system_table = Some(view.name().to_owned());
        let identifier = Identifier { system_table, ..base.identifier().clone() };
        Ok(Arc::new(Self { schema: Arc::new(view.schema(&*base)?), identifier, base, view }))
    }

    fn base_store(&self) -> Result<&Arc<FileStore>> {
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
