//! What a table keeps of the catalog that it came from.

use std::sync::Arc;

use super::{Identifier, Storage, Table};
use crate::error::Result;
use crate::io::Locks;
use crate::meta::{PartitionRegistry, VersionCatalog};
use crate::options::RawOptions;

/// Empty for a table that was opened by its path.
#[derive(Clone, Default)]
pub(crate) struct Home {
    pub(crate) tables: Option<Arc<dyn TableLoader>>,
    /// Present if the catalog, not the file system, decides which snapshot is the latest.
    pub(crate) versions: Option<Arc<dyn VersionCatalog>>,
    /// The catalog's own, whether or not the table needs them.
    pub(crate) locks: Option<Arc<dyn Locks>>,
    pub(crate) partitions: Option<Arc<dyn PartitionRegistry>>,
}

pub(crate) trait TableLoader: Send + Sync {
    /// Loads `identifier` for a table with this storage and these merged options. They configure
    /// the catalog and its file system (`header.*`, `fs.*`), and are not laid over the other table's.
    fn load_for(
        &self,
        storage: &Storage,
        options: &RawOptions,
        identifier: &Identifier,
    ) -> Result<Arc<dyn Table>>;
}
