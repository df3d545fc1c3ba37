//! Choosing rows by their ids.

use std::ops::Range;
use std::sync::Arc;

use crate::format::RowRanges;
use crate::meta::DataFileMeta;
use crate::predicate::{Leaf, Predicate, Test};
use crate::types::Datum;
use crate::types::system_fields::ROW_ID_ID;

/// Row ids are non-negative 64-bit signed integers.
const ALL_IDS: Range<u64> = 0..1 << 63;

/// The part of a split that is to be read: what Java's `IndexedSplit` adds to a data split.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowSelection {
    /// In a primary-key table, positions in the split's only file.
    pub(crate) row_ids: RowRanges,
    /// Set by a vector or full-text search.
    pub(crate) ranking: Option<super::Ranking>,
    /// The bits of Java's scores, if they are not one for each row. They are only passed on.
    pub(crate) stray_scores: Option<Vec<i32>>,
}

impl RowSelection {
    /// Those of `row_ids` that the files have.
    pub(super) fn of(row_ids: &RowRanges, files: &[Arc<DataFileMeta>]) -> Self {
        let held = RowRanges::union_of(files.iter().filter_map(|file| file.row_ids().ok()));
        Self { row_ids: held.intersect(row_ids), ranking: None, stray_scores: None }
    }
}

/// The ids that a matching row may have, if the filter restricts them.
pub(crate) fn row_ids_of(filter: &Predicate) -> Option<RowRanges> {
    match filter {
        Predicate::Leaf(leaf) if leaf.field_id == ROW_ID_ID => of_leaf(leaf),
        Predicate::Leaf(_) => None,
        Predicate::And(children) => {
            children.iter().filter_map(row_ids_of).reduce(|common, ids| common.intersect(&ids))
        }
        Predicate::Or(children) => {
            let each = children.iter().map(row_ids_of).collect::<Option<Vec<_>>>()?;
            Some(RowRanges::union_of(each.iter().flat_map(|ids| ids.ranges().iter().cloned())))
        }
    }
}

fn of_leaf(leaf: &Leaf) -> Option<RowRanges> {
    let id = |value: &Datum<'_>, plus: i128| match value {
        Datum::Int(id) => Some((i128::from(*id) + plus).max(0) as u64),
        _ => None,
    };
    let passing: RowRanges = match &leaf.test {
        Test::Null => RowRanges::default(),
        Test::In(set) => set
            .values()
            .iter()
            .map(|value| Some(id(value, 0)?..id(value, 1)?))
            .collect::<Option<_>>()?,
        Test::Below(bound) => RowRanges::all(id(bound, 0)?),
        Test::AtMost(bound) => RowRanges::all(id(bound, 1)?),
        Test::Like(_) | Test::Any(_) => return None,
    };
    Some(if leaf.negated { passing.gaps_within(ALL_IDS).collect() } else { passing })
}
