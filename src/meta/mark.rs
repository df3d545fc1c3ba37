//! What tells a snapshot from another that has had its id.

use serde::{Deserialize, Serialize};

/// Tells a snapshot from the others that have had, or will have, its id: rollbacks, fast-forwards,
/// branches and new tables at the same path all reuse ids. Copies of a snapshot share its mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SnapshotMark {
    pub(crate) id: i64,
    /// 24 bits, which is what a file's name has room for.
    digest: u32,
}

impl SnapshotMark {
    /// Of a table before its first commit, which every history starts from.
    pub(crate) const EMPTY: Self = Self { id: 0, digest: 0 };

    pub(crate) fn new(id: i64, digest: u32) -> Self {
        Self { id, digest: digest & 0x00ff_ffff }
    }

    pub(crate) fn digest(self) -> u32 {
        self.digest
    }
}
