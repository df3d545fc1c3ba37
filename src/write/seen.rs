//! What a writer has seen of the table's history.

use ahash::AHashSet;

use crate::meta::{Author, SnapshotMark};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Version;

/// What a writer has seen of the table's history.
pub(super) struct Following {
    /// `None` until it is needed.
    pub(super) version: Option<Version>,
    /// An update is of one snapshot's rows, and plain files have no history.
    pub(super) is_fixed: bool,
    pub(super) author: Author,
    /// The partitions in which others have placed keys that the writer's index lacks.
    pub(super) outdated: AHashSet<BinaryRow>,
    /// The last version in which there were none.
    pub(super) assigned: Option<Version>,
}

impl Following {
    pub(super) fn new(author: Author, fixed: Option<Version>) -> Self {
        Self {
            is_fixed: fixed.is_some(),
            assigned: fixed.clone(),
            version: fixed,
            author,
            outdated: AHashSet::new(),
        }
    }

    /// What new files are made on top of, once that is known.
    pub(super) fn basis(&self) -> Option<SnapshotMark> {
        self.version
            .as_ref()
            .map(|_| self.assigned.as_ref().map_or(SnapshotMark::EMPTY, Version::mark))
    }

    /// The older version that buckets must be taken from for now. A lookup puts rows of other files
    /// into its own, so it must see no snapshot that is later than the basis, which a commit checks.
    pub(super) fn held_version(&self, store: &FileStore) -> Option<&Version> {
        self.assigned
            .as_ref()
            .filter(|_| !self.outdated.is_empty() && store.options().layout.needs_lookup())
    }
}
