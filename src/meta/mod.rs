//! Paths, schemas, snapshots, manifests, tags and consumers, as they are stored.

mod analysis;
mod commit_message;
mod consumer;
mod data_file;
mod data_file_row;
mod deletion_journal;
mod field_group;
mod file_names;
mod index_file;
pub(crate) mod index_file_row;
mod indexed_level;
mod java_stream;
mod json;
mod manifest;
mod mark;
mod offsets;
mod partition;
mod partition_registry;
mod paths;
mod schema;
mod schema_manager;
mod snapshot;
mod snapshot_manager;
mod stats;
mod tag;
mod tag_summary;
mod version_catalog;
mod written_fields;

pub(crate) use analysis::Analysis;
pub(crate) use commit_message::{Address, CommitMessage, Increment};
pub(crate) use consumer::{ConsumerManager, Position};
pub(crate) use data_file::{DataFileMeta, FileKind, FileSource, ManifestEntry, total_rows};
pub(crate) use deletion_journal::DeletionJournal;
pub(crate) use field_group::FieldGroup;
pub(crate) use file_names::{Author, FileNames, Naming, Stamp, ordinal_of, original_of, serial_of};
pub(crate) use index_file::{
    DeletionFile, DeletionVectorMeta, GlobalIndexMeta, IndexFileMeta, IndexManifestEntry,
};
pub(crate) use indexed_level::IndexedLevel;
pub(crate) use java_stream::{JavaReader, JavaWriter};
pub(crate) use manifest::{
    EncodedFile, EntryView, FileView, Manifest, ManifestFileMeta, Manifests, NewerFields,
    StoredIdentity,
};
pub(crate) use mark::SnapshotMark;
pub(crate) use offsets::{BucketName, OffsetRange, Offsets, PreparedRange};
pub(crate) use partition::PartitionNames;
pub(crate) use partition_registry::{PartitionRegistry, RegisteredPartition};
pub(crate) use paths::{MAIN_BRANCH, POSTPONE_BUCKET, TablePaths, branch_root, resolve_branch};
pub(crate) use schema::TableSchema;
pub(crate) use schema_manager::{SCHEMA_DIRECTORY, SchemaManager};
pub(crate) use snapshot::{CommitKind, Snapshot};
pub(crate) use snapshot_manager::{Lineage, SnapshotManager};
pub(crate) use stats::{SimpleStats, StatsView};
pub(crate) use tag::{Tag, TagManager};
pub(crate) use tag_summary::TagSummary;
#[cfg(any(feature = "hive", feature = "rest"))]
pub(crate) use version_catalog::if_offered;
pub(crate) use version_catalog::{
    BranchChange, Keeper, Matter, PartitionStatistics, RollbackTarget, VersionCatalog,
};
pub(crate) use written_fields::WrittenFields;
