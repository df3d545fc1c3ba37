//! The latest version, and the commits before it that one call has had to look at.

use crate::error::Result;
use crate::meta::{CommitMessage, Lineage};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::version::{Commits, EntryFilter, PastCommit, Version};

pub(super) struct Past {
    pub(super) base: Version,
    commits: Commits,
}

impl Past {
    /// It sees only the partitions of the messages, unless others can matter.
    pub(super) fn new(
        store: &FileStore,
        messages: &[CommitMessage],
        is_isolated: bool,
    ) -> Result<Self> {
        let sees_all = is_isolated
            || store.bucket_mode() == BucketMode::CrossPartition
            || store.options().commit.last_safe_snapshot.is_some();
        let filter = match sees_all {
            true => EntryFilter::default(),
            false => {
                EntryFilter::of_partitions(messages.iter().map(|message| message.partition.clone()))
            }
        };
        Ok(Self {
            base: Version::at(store, &store.snapshots().latest()?),
            commits: Commits::new(filter),
        })
    }

    /// Moves on to the version that is the latest by now.
    pub(super) fn refresh(&mut self, store: &FileStore) -> Result<()> {
        let latest = Version::at(store, &store.snapshots().latest()?);
        if latest.lineage(self.base.mark())? != Lineage::Descends {
            self.commits.clear();
        }
        self.base = latest;
        Ok(())
    }

    /// Makes [`Self::after`] reach back to the snapshot `since`. False if some commits have expired.
    pub(super) fn reach(&mut self, since: i64) -> Result<bool> {
        self.commits.read(&self.base, since)
    }

    pub(super) fn after(&self, since: i64) -> impl DoubleEndedIterator<Item = &PastCommit> + Clone {
        self.commits.after(since)
    }

    /// Whether no commit after `since` is missing from what was reached.
    pub(super) fn covers(&self, since: i64) -> bool {
        self.after(since).count() as i64 >= self.base.id().saturating_sub(since.max(0))
    }
}
