//! Append and primary-key tables.

use std::sync::Arc;

use super::validation::{validate_overrides, validate_packs};
use super::{
    Home, Identifier, Read, ReadSettings, Scan, ScanSettings, Storage, Table, TableSource,
};
use crate::error::Result;
use crate::meta::TableSchema;
use crate::options::{RawOptions, chooses_snapshot, is_immutable, is_storage_key};
use crate::scan::time_travel;
use crate::store::Change;
use crate::store::FileStore;
use crate::store::SchemaOrigin;

#[derive(Clone)]
pub(crate) struct FileStoreTable {
    source: TableSource,
    /// As loaded, before any time travel.
    schema: Arc<TableSchema>,
    origin: SchemaOrigin,
    store: Arc<FileStore>,
}

impl FileStoreTable {
    pub(super) fn open(
        source: TableSource,
        schema: impl Into<Arc<TableSchema>>,
        origin: SchemaOrigin,
    ) -> Result<Self> {
        let schema = schema.into();
        source.identifier.check_unambiguous(|| source.io(&schema.options), &source.location)?;
        let present = open_store(&source, &schema, origin)?;
        let past = time_travel(present.clone())?;
        let store = match origin {
            SchemaOrigin::Files | SchemaOrigin::Catalog => past,
            SchemaOrigin::Caller => present.with(Change::Pin(past.pinned_snapshot().cloned())),
        };
        Ok(Self { source, schema, origin, store })
    }

    pub(crate) fn store(&self) -> &Arc<FileStore> {
        &self.store
    }

    /// The options that the caller laid over the stored ones.
    pub(super) fn overrides(&self) -> &RawOptions {
        &self.source.overrides
    }

    /// The latest state of another branch, which has its own number of buckets.
    pub(super) fn plain_branch(&self, branch: &str) -> Result<Arc<dyn Table>> {
        let mut plain = self.clone();
        plain.source.overrides.retain(|key, _| key != "bucket" && !chooses_snapshot(key));
        plain.switch_to_branch(branch)
    }

    /// As stored now, unless the caller supplied the schema.
    pub(super) fn latest_schema(&self) -> Result<Arc<TableSchema>> {
        let stored = if self.origin == SchemaOrigin::Caller {
            None
        } else {
            self.store.schemas().latest()?
        };
        Ok(stored.map_or_else(|| self.schema.clone(), Arc::new))
    }

    /// Another table of this one's catalog, which sees this table's merged options. `None` if this
    /// one was opened by its path.
    pub(crate) fn load_related(&self, identifier: &Identifier) -> Result<Option<Arc<dyn Table>>> {
        let tables = self.source.home.tables.as_ref();
        // They will count as the host's, which a schema's storage options must not.
        let passes = |key: &str| !is_storage_key(key) || self.overrides().contains_key(key);
        let options = self.options().iter().filter(|(key, _)| passes(key)).collect();
        tables.map(|tables| tables.load_for(self.storage(), &options, identifier)).transpose()
    }
}

fn open_store(
    source: &TableSource,
    schema: &Arc<TableSchema>,
    origin: SchemaOrigin,
) -> Result<Arc<FileStore>> {
    let branch = source.identifier.branch();
    let mut overrides = changes(schema, &source.overrides)?;
    overrides.remove("branch");
    let is_changed = !overrides.is_empty();
    overrides.insert("branch".into(), branch.into());
    let io = source.io(&schema.options);
    let store = FileStore::open(io, &source.location, Some(branch), schema.clone(), &overrides)?;
    validate_packs(schema, store.options())?;
    if is_changed {
        validate_overrides(schema, store.options())?;
    }
    let Home { versions: catalog, partitions, .. } = source.home.clone();
    Ok(store.with(Change::Home { catalog, partitions, origin }))
}

/// The overrides, without the immutable options that they may restate.
pub(super) fn changes(schema: &TableSchema, overrides: &RawOptions) -> Result<RawOptions> {
    let mut stored = schema.options.clone();
    stored.insert("primary-key".into(), schema.primary_keys.join(","));
    stored.insert("partition".into(), schema.partition_keys.join(","));
    overrides.iter().try_for_each(|(key, value)| stored.check_change(key, value))?;
    Ok(overrides.iter().filter(|(key, _)| !is_immutable(key)).collect())
}

impl Table for FileStoreTable {
    fn identifier(&self) -> &Identifier {
        &self.source.identifier
    }

    fn location(&self) -> &str {
        &self.source.location
    }

    fn schema(&self) -> &TableSchema {
        self.store.schema()
    }

    fn options(&self) -> &RawOptions {
        &self.store.options().raw
    }

    fn copy(&self, options: &RawOptions) -> Result<Arc<dyn Table>> {
        let source = self.source.copied_with(options);
        if options.keys().any(|key| chooses_snapshot(key)) {
            return Ok(Arc::new(Self::open(source, self.schema.clone(), self.origin)?));
        }
        // The snapshot and its schema stay as they were resolved, and nothing is read again.
        let store = open_store(&source, &self.schema, self.origin)?;
        let store = match self.store.pinned_snapshot() {
            None if self.store.schema().id == self.schema.id => store,
            pinned => {
                store.at_schema(self.store.schema().clone())?.with(Change::Pin(pinned.cloned()))
            }
        };
        Ok(Arc::new(Self { source, store, schema: self.schema.clone(), ..*self }))
    }

    fn switch_to_branch(&self, branch: &str) -> Result<Arc<dyn Table>> {
        let identifier = self.source.identifier.on_branch(branch)?;
        let source = TableSource { identifier, ..self.source.clone() };
        let schema = source.latest_schema()?;
        source.open(schema, SchemaOrigin::Files)
    }

    fn storage(&self) -> &Storage {
        &self.source.storage
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Table> {
        let source = TableSource { storage, ..self.source.clone() };
        let store = self.store.with_io(source.io(&self.schema.options));
        Arc::new(Self { source, store, schema: self.schema.clone(), ..*self })
    }

    fn new_scan(&self, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        if let Some(other) = self.other_branch()?.filter(|_| !settings.streaming)
            && let Some(scan) = other.new_scan(settings)?
        {
            return Ok(scan);
        }
        Ok(Box::new(super::scan::table_scan(&self.store, settings)?))
    }

    fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        match self.other_branch()? {
            Some(other) => other.new_read(settings),
            None => super::read::read_store(&self.store, settings),
        }
    }

    fn as_file_store(&self, _operation: &str) -> Result<&Self> {
        Ok(self)
    }
}
