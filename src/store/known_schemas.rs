//! What a handle remembers of its table's schemas.

use std::collections::HashMap;
use std::sync::Arc;

use crate::meta::{SnapshotMark, TableSchema};

/// Where a handle got its schema from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SchemaOrigin {
    Files,
    /// A catalog's server, which may keep no schema file.
    #[cfg_attr(not(feature = "rest"), allow(dead_code))]
    Catalog,
    /// Scans and reads take such a schema on trust.
    Caller,
}

/// Not in the runtime's cache, because another table at the same path has the same ids.
#[derive(Default)]
pub(super) struct KnownSchemas {
    pub(super) by_id: HashMap<i64, Arc<TableSchema>>,
    /// The snapshot that was the latest when the handle's schema was last found in storage.
    pub(super) confirmed_at: Option<SnapshotMark>,
}
