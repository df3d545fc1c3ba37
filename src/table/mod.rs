//! The kinds of table, and the contexts that start operations on them.

mod analyze;
mod blob_source;
mod branches;
mod commit;
mod compact;
mod context;
mod delivery;
mod fallback;
mod file_store;
mod format;
mod global_index;
mod home;
mod identifier;
mod load;
mod locking;
mod lookup;
mod portions;
mod projection;
mod read;
mod realtime;
mod scan;
mod search;
mod shape;
mod source;
pub(crate) mod split;
mod statistics;
mod storage;
pub(crate) mod system;
mod validation;
mod write;

use std::sync::Arc;

pub(crate) use analyze::analyze;
pub(crate) use branches::Branches;
#[cfg(test)]
pub(crate) use commit::Commit;
pub(crate) use commit::Committer;
pub(crate) use compact::CompactContext;
pub(crate) use context::{CommitContext, Context, ReadContext, ScanContext, WriteContext};
pub(crate) use file_store::FileStoreTable;
pub(crate) use global_index::TableIndex;
pub(crate) use home::{Home, TableLoader};
pub(crate) use identifier::Identifier;
pub(crate) use load::open_by_path;
pub(crate) use locking::table_lock;
pub(crate) use lookup::TableLookup;
pub(crate) use read::{Read, ReadSettings};
pub(crate) use realtime::{Writer, committed_offset, committed_offsets};
pub(crate) use scan::{Scan, ScanSettings, SearchSettings, SinglePlan};
pub(crate) use source::TableSource;
pub(crate) use statistics::statistics;
pub(crate) use storage::Storage;
pub(crate) use validation::validate_new_schema;

use crate::error::Result;
use crate::meta::{FileKind, PartitionStatistics, TableSchema};
use crate::options::RawOptions;
use crate::store::FileStore;
use crate::version::{EntryFilter, Version};
use crate::write::WriteSpec;
use commit::CommitSettings;
use write::WriteSettings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TableKind {
    Append,
    PrimaryKey,
    Format,
    System,
}

/// What every kind of table can do. A table never changes; copies differ from it.
pub(crate) trait Table: Send + Sync {
    fn kind(&self) -> TableKind {
        if self.schema().has_primary_key() { TableKind::PrimaryKey } else { TableKind::Append }
    }

    fn identifier(&self) -> &Identifier;

    fn location(&self) -> &str;

    /// With time travel, the schema of that time. Its options are the stored ones.
    fn schema(&self) -> &TableSchema;

    /// The stored options, with the caller's laid over them.
    fn options(&self) -> &RawOptions;

    /// Lays more options over the present ones, ignoring `type` and `branch`. Writes nothing.
    fn copy(&self, options: &RawOptions) -> Result<Arc<dyn Table>>;

    /// The table on another branch, with that branch's latest schema.
    fn switch_to_branch(&self, branch: &str) -> Result<Arc<dyn Table>>;

    fn storage(&self) -> &Storage;

    /// The same table under another scope or file system. Reads nothing.
    fn with_storage(&self, storage: Storage) -> Arc<dyn Table>;

    fn new_scan(&self, settings: &ScanSettings) -> Result<Box<dyn Scan>>;

    fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>>;

    /// What a writer of this table is made of.
    fn write_spec(&self, settings: &WriteSettings) -> Result<(Arc<FileStore>, WriteSpec)> {
        write::spec_of_file_store(self.as_file_store("write")?, settings)
    }

    fn new_commit(&self, settings: &CommitSettings) -> Result<Box<dyn Committer>> {
        commit::commit_file_store(self.as_file_store("commit")?.store(), settings)
    }

    /// As the table's files show them now, ordered by spec.
    fn partitions(&self) -> Result<Vec<PartitionStatistics>> {
        let store = self.as_file_store("listing partitions")?.store();
        let mut files = Vec::new();
        for bucket in Version::latest(store)?.buckets(&EntryFilter::default()) {
            files.extend(bucket?.entries(FileKind::Add));
        }
        PartitionStatistics::of_entries(store.paths().partition_names(), &files)
    }

    /// For what only file-store tables can do. Other kinds refuse, naming the operation.
    fn as_file_store(&self, operation: &str) -> Result<&FileStoreTable>;

    /// Where the files of the table's splits lie. It is not for writing.
    fn store_of_splits(&self, operation: &str) -> Result<&FileStore> {
        Ok(self.as_file_store(operation)?.store())
    }
}
