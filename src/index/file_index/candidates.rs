//! The rows that an index does not rule out.

use roaring::RoaringBitmap;

use crate::predicate::{Leaf, Test};

/// The rows that may match; `None` if any may.
pub(super) type Candidates = Option<RoaringBitmap>;

pub(super) fn all_rows(count: u32) -> RoaringBitmap {
    let mut rows = RoaringBitmap::new();
    rows.insert_range(0..count);
    rows
}

/// Applies a leaf's negation and null rule to the rows whose values pass its test.
pub(super) fn matching(
    leaf: &Leaf,
    passing: RoaringBitmap,
    not_null: RoaringBitmap,
    rows: u32,
) -> RoaringBitmap {
    match (&leaf.test, leaf.negated) {
        (Test::Null, false) => all_rows(rows) - not_null,
        (_, true) => not_null - passing,
        (_, false) => passing,
    }
}
