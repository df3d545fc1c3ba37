//! What a B-tree or a bitmap index is asked.

use std::ops::Range;

use crate::predicate::{ColumnStats, Leaf};
use crate::types::Datum;

/// Tests of one column, all of which a row must pass.
pub(crate) struct Probe<'a> {
    /// It is alone if it is a test for null.
    pub(crate) leaf: &'a Leaf,
    pub(crate) others: &'a [&'a Leaf],
    /// Is told how many more bytes the search is about to read, and may call it off.
    pub(crate) admits: &'a dyn Fn(u64) -> bool,
}

impl Probe<'_> {
    pub(super) fn matches(&self, key: &Datum<'_>) -> bool {
        self.leaf.matches(key) && self.others.iter().all(|leaf| leaf.matches(key))
    }

    pub(super) fn may_match_between(&self, min: Option<Datum<'_>>, max: Option<Datum<'_>>) -> bool {
        let stats = ColumnStats { min, max, null_count: Some(0), row_count: 1 };
        self.others.iter().all(|leaf| leaf.may_match(stats.clone())) && self.leaf.may_match(stats)
    }

    pub(super) fn may_read<'e>(&self, extents: impl IntoIterator<Item = &'e Range<u64>>) -> bool {
        let sizes = extents.into_iter().map(|extent| extent.end - extent.start);
        (self.admits)(sizes.fold(0, u64::saturating_add))
    }
}
