//! What a merge engine is given, and what it gives back.

use std::ops::Range;

use super::KeyValueBatch;
use crate::error::Result;

/// Rows grouped by key. Groups are in key order, and hold their rows in the order of merging: by
/// `sequence.field`, then by sequence number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Versions {
    /// Indices into a batch, group after group. Rows of the batch may be left out.
    pub(crate) rows: Vec<u32>,
    /// Where each group ends in `rows`. No group is empty.
    pub(crate) ends: Vec<u32>,
}

impl Versions {
    pub(crate) fn group_count(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<'_> {
        let mut start = 0;
        self.ends.iter().map(move |end| std::mem::replace(&mut start, *end as usize)..*end as usize)
    }

    pub(crate) fn groups(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.spans().map(|span| &self.rows[span])
    }
}

/// What becomes of a key that has one version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoneVersion {
    /// It is the result, whatever its kind. Java reads, writes and compacts like this.
    Untouched,
    /// It is applied to an empty row, as in Java's compaction with lookups.
    Combined,
}

/// An engine that builds a row from several versions. Deduplicate and first-row only choose one,
/// so they are not of this kind.
///
/// It is made for a list of fields, which has the key, the wanted columns, and all that those
/// depend on. Batches have those columns in that order.
pub(crate) trait MergeEngine: Send + Sync {
    /// One row per group, in order, with its kind and sequence number. Retractions stay in: the
    /// caller drops them.
    fn merge(
        &self,
        batch: &KeyValueBatch,
        versions: &Versions,
        lone: LoneVersion,
    ) -> Result<KeyValueBatch>;

    /// Whether, among inserts, every column takes its last value that is not null.
    fn overlays_inserts(&self) -> bool {
        false
    }
}
