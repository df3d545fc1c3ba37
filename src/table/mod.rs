//! The kinds of table, and the contexts that start operations on them.

mod blob_source;
mod branches;
mod commit;
mod compact;
mod context;
mod fallback;
mod file_store;
mod global_index;
mod home;
mod identifier;
mod load;
mod lookup;
mod projection;
mod read;
mod realtime;
mod scan;
mod shape;
pub(crate) mod split;
mod storage;
pub(crate) mod system;
mod validation;
mod write;

use std::sync::Arc;

pub(crate) use branches::Branches;
pub(crate) use commit::{Commit, CommitContext};
pub(crate) use compact::CompactContext;
pub(crate) use context::Context;
pub(crate) use file_store::FileStoreTable;
pub(crate) use global_index::TableIndex;
pub(crate) use home::{Home, TableLoader};
pub(crate) use identifier::Identifier;
pub(crate) use load::{TableSource, open_by_path};
pub(crate) use lookup::TableLookup;
pub(crate) use read::{Read, ReadContext, ReadSettings};
pub(crate) use realtime::{Writer, committed_offset, committed_offsets};
pub(crate) use scan::{Scan, ScanContext, ScanSettings, SinglePlan};
pub(crate) use storage::Storage;
pub(crate) use validation::validate_new_schema;
pub(crate) use write::WriteContext;

use crate::error::Result;
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::store::FileStore;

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

    /// For what only file-store tables can do. Other kinds refuse, naming the operation.
    fn as_file_store(&self, operation: &str) -> Result<&FileStoreTable>;

    /// Where the files of the table's splits lie. It is not for writing.
    fn store_of_splits(&self, operation: &str) -> Result<&FileStore> {
        Ok(self.as_file_store(operation)?.store())
    }
}
