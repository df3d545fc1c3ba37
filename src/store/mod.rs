//! One table's parsed options, schema, file system and branch.

mod definition;
mod known_schemas;
mod partition_time;
pub(crate) mod realtime;
mod schemas;
mod time_format;

use std::sync::{Arc, Mutex};

pub(crate) use known_schemas::SchemaOrigin;
pub(crate) use partition_time::{PartitionTime, check_partition_times};

use crate::blob::is_managed;
use crate::error::Result;
use crate::io::{FileIo, path};
use crate::meta::{
    Author, ConsumerManager, DataFileMeta, DeletionJournal, FileNames, FileSource, Keeper,
    Manifests, Naming, PartitionRegistry, RegisteredPartition, SchemaManager, Snapshot,
    SnapshotManager, SnapshotMark, Stamp, TablePaths, TableSchema, TagManager, VersionCatalog,
    resolve_branch,
};
use crate::options::{BucketMode, Operation, RawOptions, TableOptions, Tuning};
use crate::runtime::Env;
use crate::types::DataField;
use definition::Definition;
use known_schemas::KnownSchemas;

/// Never changes. A copy differs in what its [`Change`] names, and in nothing else.
#[derive(Clone)]
pub(crate) struct FileStore {
    io: FileIo,
    blob_source: Option<FileIo>,
    catalog: Option<Arc<dyn VersionCatalog>>,
    partition_registry: Option<Arc<dyn PartitionRegistry>>,
    table: Arc<Definition>,
    /// As the handle was loaded, before any time travel or narrowing.
    loaded_schema: Arc<TableSchema>,
    origin: SchemaOrigin,
    /// The caller's options.
    overrides: Arc<RawOptions>,
    known_schemas: Arc<Mutex<KnownSchemas>>,
    pinned_snapshot: Option<Arc<Snapshot>>,
    naming: Naming,
}

pub(crate) enum Change<'a> {
    /// Where the table was found.
    Home {
        catalog: Option<Arc<dyn VersionCatalog>>,
        partitions: Option<Arc<dyn PartitionRegistry>>,
        origin: SchemaOrigin,
    },
    /// For the files that a writer's BLOB descriptors name.
    BlobSource(FileIo),
    /// The snapshot that scans read. `None` leaves the choice to the options.
    Pin(Option<Arc<Snapshot>>),
    /// What the names of new files are to say: their basis and their author.
    Stamp(SnapshotMark, Author),
    /// The table as a writer of these columns sees it. Not for reading.
    Columns(Vec<DataField>),
    Tuning(Tuning),
    /// For the metadata files of another branch, whose name is resolved. The columns and options
    /// stay those of this one.
    Branch(&'a str),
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
        let root = path::normalize(root)?;
        let options = schema.options.overlaid_with(overrides);
        Ok(Arc::new(Self {
            io: io.rooted_at(&root),
            blob_source: None,
            catalog: None,
            partition_registry: None,
            table: Definition::new(&root, resolve_branch(branch)?, schema.clone(), options)?.into(),
            loaded_schema: schema,
            origin: SchemaOrigin::Files,
            overrides: overrides.clone().into(),
            known_schemas: Arc::default(),
            pinned_snapshot: None,
            naming: Naming::default(),
        }))
    }

    pub(crate) fn with(&self, change: Change<'_>) -> Arc<Self> {
        let mut copy = self.clone();
        match change {
            Change::Home { catalog, partitions, origin } => {
                copy.partition_registry = partitions;
                copy.catalog = catalog;
                copy.origin = origin;
            }
            Change::BlobSource(io) => copy.blob_source = Some(io),
            Change::Pin(snapshot) => copy.pinned_snapshot = snapshot,
            Change::Stamp(basis, author) => {
                copy.naming = self.naming.stamped(Stamp {
                    basis,
                    author,
                    columns: self.table.columns_digest(),
                });
            }
            Change::Columns(fields) => Arc::make_mut(&mut copy.table).set_columns(fields),
            Change::Tuning(tuning) => {
                Arc::make_mut(&mut copy.table).options = self.options().tuned(tuning);
            }
            Change::Branch(branch) => {
                Arc::make_mut(&mut copy.table).set_branch(branch);
                copy.known_schemas = Arc::default();
            }
        }
        Arc::new(copy)
    }

    /// The same table under another scope or file system.
    pub(crate) fn with_io(&self, io: FileIo) -> Arc<Self> {
        Arc::new(Self { io: io.rooted_at(self.paths().root()), ..self.clone() })
    }

    /// The same table with the columns of another of its schemas, under the present options. Those
    /// that name a column follow it.
    pub(crate) fn at_schema(&self, schema: Arc<TableSchema>) -> Result<Arc<Self>> {
        let (raw, columns) = (&self.options().raw, &self.schema().fields);
        let options = raw.following(columns, &schema.fields, &schema.options);
        let table = Definition::new(self.paths().root(), self.branch(), schema, options)?;
        Ok(Arc::new(Self { table: table.into(), ..self.clone() }))
    }

    /// The table as a new load with the caller's options would find it, without time travel.
    pub(crate) fn current(&self) -> Result<Arc<Self>> {
        self.check_not_replaced()?;
        let schema = match self.schemas().latest_id_from(self.loaded_schema.id)? {
            id if id == self.loaded_schema.id => self.loaded_schema.clone(),
            id => Arc::new(self.schemas().get(id)?),
        };
        let mut current = Self { pinned_snapshot: None, ..self.clone() };
        if !Arc::ptr_eq(&schema, self.schema()) {
            let (before, none) = (&self.loaded_schema.fields, RawOptions::default());
            current.overrides = self.overrides.following(before, &schema.fields, &none).into();
            let options = schema.options.overlaid_with(&current.overrides);
            current.table =
                Definition::new(self.paths().root(), self.branch(), schema.clone(), options)?
                    .into();
            current.loaded_schema = schema;
            current.known_schemas = Arc::default();
        }
        Ok(Arc::new(current))
    }

    /// For new files of the table.
    pub(crate) fn file_names(&self) -> FileNames {
        self.naming.names(self.env())
    }

    pub(crate) fn may_hold_retractions(&self, file: &DataFileMeta) -> bool {
        let is_compacted = file.file_source == Some(FileSource::Compact);
        self.may_file_retract(file.admits_retractions(), is_compacted, || &file.file_name)
    }

    /// The one rule for whether a file may hold `-U` or `-D` rows.
    pub(crate) fn may_file_retract<'a>(
        &self,
        admits_it: bool,
        is_compacted: bool,
        name: impl Fn() -> &'a str,
    ) -> bool {
        // pypaimon 2.1 counts none of the retractions that it takes from this column.
        let may_be_miscounted = || {
            self.options().write.row_kind_field.is_some()
                && !is_compacted
                && Stamp::of(name()).is_none()
        };
        self.has_primary_key() && (admits_it || may_be_miscounted())
    }

    /// Only an append table has blob files.
    pub(crate) fn is_in_blob_file(&self, field: &DataField) -> bool {
        !self.has_primary_key() && is_managed(field, &self.options().blob)
    }

    /// Reads the files that a writer's BLOB descriptors name.
    pub(crate) fn blob_source(&self) -> &FileIo {
        self.blob_source.as_ref().unwrap_or(&self.io)
    }

    /// Says whether a catalog or the files decide a matter of the branch's history.
    pub(crate) fn keeper(&self) -> Keeper {
        Keeper::new(self.catalog.clone(), self.env(), self.branch())
    }

    /// Present if the table's catalog can list partitions, whatever the table's options say.
    pub(crate) fn partition_registry(&self) -> Option<&dyn PartitionRegistry> {
        self.partition_registry.as_deref()
    }

    pub(crate) fn registered_partition(&self, spec: Vec<(&str, String)>) -> RegisteredPartition {
        RegisteredPartition::new(self.options().metadata.data_directory.as_deref(), spec)
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        self.table.stored_schema.is_some()
    }

    /// The paths and ids that new files list, unless they hold the table's columns.
    pub(crate) fn written_columns(&self) -> Option<(Vec<String>, Vec<i32>)> {
        Some(self.table.stored_schema.as_ref()?.list_written(&self.schema().fields))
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

    /// Every operation starts with this, since the options may hold something that it cannot follow.
    pub(crate) fn check(&self, operation: Operation) -> Result<()> {
        self.options().check(operation, self.schema().shape())?;
        if operation == Operation::Commit {
            self.manifests().codec()?;
            self.io.check_lock()?;
        }
        Ok(())
    }

    pub(crate) fn schema(&self) -> &Arc<TableSchema> {
        &self.table.schema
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
        SnapshotManager::new(self.io.clone(), self.paths().branch_root()).kept_by(self.keeper())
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

    pub(crate) fn deletion_journal(&self) -> DeletionJournal {
        DeletionJournal::new(self.io.clone(), self.paths().root())
    }

    pub(crate) fn manifests(&self) -> Manifests<'_> {
        Manifests::new(&self.io, self.paths(), self.options(), &self.naming)
    }
}
