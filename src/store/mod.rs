//! One table's parsed options, schema, file system and branch.

pub(crate) mod realtime;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::blob::is_managed;
use crate::error::{Error, Result, ResultExt};
use crate::io::{FileIo, path};
use crate::meta::{
    ConsumerManager, MAIN_BRANCH, Manifests, SchemaManager, Snapshot, SnapshotManager, TablePaths,
    TableSchema, TagManager, VersionCatalog, resolve_branch,
};
use crate::options::{BucketMode, RawOptions, TableOptions};
use crate::runtime::{Env, lock};
use crate::types::DataField;

#[derive(Clone)]
pub(crate) struct FileStore {
    io: FileIo,
    blob_source: Option<FileIo>,
    table: Arc<Definition>,
    pinned_snapshot: Option<Arc<Snapshot>>,
    catalog: Option<Arc<dyn VersionCatalog>>,
}

struct Definition {
    branch: String,
    schema: Arc<TableSchema>,
    options: TableOptions,
    paths: TablePaths,
    /// Whether `schema` lacks some of the columns that are stored under its id.
    is_narrowed: bool,
    key_fields: Vec<DataField>,
    bucket_key_fields: Vec<DataField>,
    /// Not in the runtime's cache, because a table that is created again reuses the ids.
    other_schemas: Mutex<HashMap<i64, Arc<TableSchema>>>,
}

impl FileStore {
    /// Reads nothing. `overrides` are laid over the schema's options, which stay as they are stored.
    pub(crate) fn open(
        io: FileIo,
        root: &str,
        branch: Option<&str>,
        schema: impl Into<Arc<TableSchema>>,
        overrides: &RawOptions,
    ) -> Result<Arc<Self>> {
        let schema = schema.into();
        let options = schema.options.overlaid_with(overrides);
        Self::new(io, &path::normalize(root)?, resolve_branch(branch)?, schema, options)
    }

    fn new(
        io: FileIo,
        root: &str,
        branch: &str,
        schema: Arc<TableSchema>,
        options: RawOptions,
    ) -> Result<Arc<Self>> {
        let options = TableOptions::parse(options)?;
        let key_fields = schema.key_fields();
        if schema.has_primary_key() && key_fields.is_empty() {
            return Err(Error::invalid_argument("the primary key has only partition columns"));
        }
        let bucket_key_fields = match options.layout.bucket_key.as_slice() {
            [] => key_fields.clone(),
            names => schema.fields_named(names).context(|| "option 'bucket-key'")?,
        };
        let table = Arc::new(Definition {
            branch: branch.to_owned(),
            paths: TablePaths::new(root, branch, schema.partition_fields(), &options.metadata),
            schema,
            options,
            is_narrowed: false,
            key_fields,
            bucket_key_fields,
            other_schemas: Mutex::default(),
        });
        Ok(Arc::new(Self {
            io: io.rooted_at(root),
            blob_source: None,
            table,
            pinned_snapshot: None,
            catalog: None,
        }))
    }

    pub(crate) fn with_io(&self, io: FileIo) -> Arc<Self> {
        Arc::new(Self { io: io.rooted_at(self.paths().root()), ..self.clone() })
    }

    pub(crate) fn with_blob_source(&self, io: FileIo) -> Arc<Self> {
        Arc::new(Self { blob_source: Some(io), ..self.clone() })
    }

    /// Only an append table has blob files.
    pub(crate) fn is_in_blob_file(&self, field: &DataField) -> bool {
        !self.has_primary_key() && is_managed(field, &self.options().blob)
    }

    /// Reads the files that a writer's BLOB descriptors name.
    pub(crate) fn blob_source(&self) -> &FileIo {
        self.blob_source.as_ref().unwrap_or(&self.io)
    }

    /// Lays `overrides` over the present options. The pinned snapshot stays unless they name
    /// another position.
    pub(crate) fn with_options(&self, overrides: &RawOptions) -> Result<Arc<Self>> {
        let copy = self.with_schema(self.schema().clone(), overrides)?;
        let same_start = copy.options().scan.start == self.options().scan.start;
        Ok(copy.with_pinned_snapshot(self.pinned_snapshot.clone().filter(|_| same_start)))
    }

    /// Takes the columns of `schema`, and the present options with `overrides` laid over them.
    pub(crate) fn with_schema(
        &self,
        schema: Arc<TableSchema>,
        overrides: &RawOptions,
    ) -> Result<Arc<Self>> {
        let options = self.options().raw.overlaid_with(overrides);
        let copy = Self::new(self.io.clone(), self.paths().root(), self.branch(), schema, options)?;
        let (catalog, blob_source) = (self.catalog.clone(), self.blob_source.clone());
        Ok(Arc::new(Self { catalog, blob_source, ..Self::clone(&copy) }))
    }

    pub(crate) fn with_catalog(&self, catalog: Option<Arc<dyn VersionCatalog>>) -> Arc<Self> {
        Arc::new(Self { catalog, ..self.clone() })
    }

    /// The catalog that keeps the table's history, if the files do not.
    pub(crate) fn catalog(&self) -> Option<&Arc<dyn VersionCatalog>> {
        self.catalog.as_ref()
    }

    /// For the metadata files of another branch. The columns and options stay those of this one.
    pub(crate) fn on_branch(&self, branch: &str) -> Result<Arc<Self>> {
        let (root, options) = (self.paths().root(), self.options().raw.clone());
        Self::new(
            self.io.clone(),
            root,
            resolve_branch(Some(branch))?,
            self.schema().clone(),
            options,
        )
    }

    /// The append table as a writer of some of its columns sees it. Not for reading.
    pub(crate) fn with_columns(&self, fields: Vec<DataField>) -> Arc<Self> {
        let whole = &*self.table;
        let table = Arc::new(Definition {
            branch: whole.branch.clone(),
            is_narrowed: whole.is_narrowed || fields != whole.schema.fields,
            schema: Arc::new(TableSchema { fields, ..TableSchema::clone(&whole.schema) }),
            options: whole.options.clone(),
            paths: whole.paths.clone(),
            key_fields: Vec::new(),
            bucket_key_fields: Vec::new(),
            other_schemas: Mutex::default(),
        });
        Arc::new(Self { table, ..self.clone() })
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        self.table.is_narrowed
    }

    pub(crate) fn with_pinned_snapshot(&self, snapshot: Option<Arc<Snapshot>>) -> Arc<Self> {
        Arc::new(Self { pinned_snapshot: snapshot, ..self.clone() })
    }

    /// What the time-travel options were resolved to.
    pub(crate) fn pinned_snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.pinned_snapshot.as_ref()
    }

    pub(crate) fn env(&self) -> &Env {
        self.io.env()
    }

    pub(crate) fn io(&self) -> &FileIo {
        &self.io
    }

    pub(crate) fn paths(&self) -> &TablePaths {
        &self.table.paths
    }

    pub(crate) fn branch(&self) -> &str {
        &self.table.branch
    }

    pub(crate) fn options(&self) -> &TableOptions {
        &self.table.options
    }

    pub(crate) fn schema(&self) -> &Arc<TableSchema> {
        &self.table.schema
    }

    pub(crate) fn schema_by_id(&self, id: i64) -> Result<Arc<TableSchema>> {
        if id == self.schema().id {
            return Ok(self.schema().clone());
        }
        if let Some(known) = lock(&self.table.other_schemas).get(&id) {
            return Ok(known.clone());
        }
        let schema = Arc::new(self.schemas().get(id)?);
        Ok(lock(&self.table.other_schemas).entry(id).or_insert(schema).clone())
    }

    /// A fast-forward may give their ids to other schemas while this one stays.
    pub(crate) fn forget_later_schemas(&self) {
        lock(&self.table.other_schemas).retain(|id, _| *id < self.schema().id);
    }

    /// NOT_FOUND, rather than an empty table, once the branch is deleted or renamed.
    pub(crate) fn latest_snapshot(&self) -> Result<Option<Snapshot>> {
        let latest = self.snapshots().latest()?;
        if latest.is_none() && self.branch() != MAIN_BRANCH && self.schemas().ids()?.is_empty() {
            return Err(self.gone());
        }
        Ok(latest)
    }

    /// The error for when no schema is stored any more.
    pub(crate) fn gone(&self) -> Error {
        match self.branch() {
            MAIN_BRANCH => Error::not_found("the table has been dropped"),
            branch => Error::not_found(format_args!("branch '{branch}' no longer exists")),
        }
    }

    /// The primary key without the partition columns; empty in an append table.
    pub(crate) fn key_fields(&self) -> &[DataField] {
        &self.table.key_fields
    }

    pub(crate) fn bucket_key_fields(&self) -> &[DataField] {
        &self.table.bucket_key_fields
    }

    pub(crate) fn partition_fields(&self) -> &[DataField] {
        self.paths().partition_names().fields()
    }

    pub(crate) fn has_primary_key(&self) -> bool {
        self.schema().has_primary_key()
    }

    pub(crate) fn bucket_mode(&self) -> BucketMode {
        match self.options().layout.bucket {
            -1 if !self.has_primary_key() => BucketMode::Unaware,
            -1 if self.schema().updates_across_partitions() => BucketMode::CrossPartition,
            -1 => BucketMode::Dynamic,
            -2 => BucketMode::Postpone,
            _ => BucketMode::Fixed,
        }
    }

    pub(crate) fn schemas(&self) -> SchemaManager {
        SchemaManager::new(self.io.clone(), self.paths().branch_root())
    }

    pub(crate) fn snapshots(&self) -> SnapshotManager {
        SnapshotManager::new(self.io.clone(), self.paths().branch_root())
            .kept_by(self.catalog(), self.branch())
    }

    pub(crate) fn changelogs(&self) -> SnapshotManager {
        SnapshotManager::of_changelogs(self.io.clone(), self.paths().branch_root())
    }

    pub(crate) fn tags(&self) -> TagManager {
        TagManager::new(self.io.clone(), self.paths().branch_root())
    }

    pub(crate) fn consumers(&self) -> ConsumerManager {
        ConsumerManager::new(self.io.clone(), self.paths().branch_root())
    }

    pub(crate) fn manifests(&self) -> Manifests<'_> {
        Manifests::new(&self.io, self.paths(), self.options())
    }
}
