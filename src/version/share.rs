//! Taking the entries of some manifests in several passes, when they do not fit in memory at once.

use std::ops::Range;

use ahash::RandomState;

use crate::meta::{EntryView, ManifestFileMeta};

/// Each entry falls into one of so many slots.
pub(super) const SLOTS: usize = 4096;
/// Each pass decodes the manifests again, so more would take too long to be of use.
const MOST_PASSES: usize = 64;

/// Where the files of a version may be parted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    BetweenBuckets,
    /// Files stay in the order of their commits.
    Anywhere,
}

impl Cut {
    /// `position` is the entry's in its manifest.
    pub(super) fn slot(
        self,
        entry: &EntryView<'_>,
        position: u64,
        listed: &ManifestFileMeta,
    ) -> usize {
        const HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);
        match self {
            Self::BetweenBuckets => {
                HASHER.hash_one((entry.partition, entry.bucket)) as usize % SLOTS
            }
            Self::Anywhere => {
                let entries = (listed.added_files + listed.deleted_files).max(1);
                ((position * SLOTS as u64 / entries) as usize).min(SLOTS - 1)
            }
        }
    }
}

/// The entries of one pass.
#[derive(Clone)]
pub(super) struct Share {
    pub(super) cut: Cut,
    slots: Range<usize>,
}

impl Share {
    /// Shares of about `bytes` each, given the bytes in each slot. Together they have all slots.
    pub(super) fn divide(cut: Cut, sizes: &[usize], bytes: usize) -> Vec<Self> {
        let bytes = bytes.max(sizes.iter().sum::<usize>() / MOST_PASSES);
        let (mut shares, mut start, mut filled) = (Vec::new(), 0, 0);
        for (slot, size) in sizes.iter().enumerate().filter(|(_, size)| **size > 0) {
            if filled > 0 && filled + size > bytes {
                shares.push(Self { cut, slots: start..slot });
                (start, filled) = (slot, 0);
            }
            filled += size;
        }
        shares.push(Self { cut, slots: start..SLOTS });
        shares
    }

    pub(super) fn has(
        &self,
        entry: &EntryView<'_>,
        position: u64,
        listed: &ManifestFileMeta,
    ) -> bool {
        self.slots.contains(&self.cut.slot(entry, position, listed))
    }
}
