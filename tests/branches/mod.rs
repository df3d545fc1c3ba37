//! Branches.

mod fallback;
mod histories;
mod managing;

use super::support::table::TestTable;
use crate::maintain::tags;
use crate::table::Branches;

impl TestTable {
    pub(crate) fn on(&self, branch: &str) -> Self {
        let mut copy = self.clone();
        copy.table = self.table.switch_to_branch(branch).unwrap();
        copy
    }

    pub(crate) fn branches(&self) -> Branches<'_> {
        self.table.as_file_store("test").unwrap().branches()
    }

    /// A branch from the latest snapshot, with a tag of its name on both.
    pub(crate) fn fork(&self, name: &str) -> Self {
        tags::create(self.store(), name, None, None).unwrap();
        self.branches().create(name, Some(name)).unwrap();
        self.on(name)
    }

    /// A handle whose fast-forwards may discard commits and tags.
    pub(crate) fn discarding(&self) -> Self {
        self.with(&[("fast-forward.discard-commits", "true")])
    }

    pub(crate) fn expire_to(&self, count: &str) {
        let keeping = [("snapshot.num-retained.min", count), ("snapshot.num-retained.max", count)];
        crate::maintain::expire_snapshots(self.with(&keeping).store()).unwrap();
    }
}
