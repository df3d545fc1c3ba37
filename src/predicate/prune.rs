//! Testing a predicate against the statistics of many rows.

use super::leaf::tick;
use super::{Leaf, Predicate, Test};
use crate::types::{Datum, TypeKind};

/// What is known of the values that a leaf tests. For a test of an array's elements, the bounds are
/// theirs, and nulls are unknown unless all arrays are null.
/// `None` and `Datum::Null` are unknown. Bounds need not be values that occur.
#[derive(Clone, Debug)]
pub(crate) struct ColumnStats<'a> {
    pub(crate) min: Option<Datum<'a>>,
    pub(crate) max: Option<Datum<'a>>,
    pub(crate) null_count: Option<u64>,
    pub(crate) row_count: u64,
}

impl ColumnStats<'_> {
    pub(crate) fn unknown(row_count: u64) -> Self {
        Self { min: None, max: None, null_count: None, row_count }
    }

    /// For what a writer stored. Figures that contradict each other were never filled in, or were
    /// gathered in another order than ours, so none of them counts.
    pub(crate) fn unless_implausible(self) -> Self {
        let [min, max] =
            [&self.min, &self.max].map(|bound| bound.as_ref().filter(|it| !it.is_null()));
        let is_inverted = min.zip(max).is_some_and(|(min, max)| min > max);
        let is_unfilled = max.and_then(Datum::as_bytes).is_some_and(<[u8]>::is_empty);
        let least_values = u64::from(min.or(max).is_some());
        let has_too_many_nulls = self
            .null_count
            .is_some_and(|nulls| nulls.saturating_add(least_values) > self.row_count);
        if is_inverted || is_unfilled || has_too_many_nulls {
            Self::unknown(self.row_count)
        } else {
            self
        }
    }
}

impl Predicate {
    /// False only if no row with these statistics can match.
    pub(crate) fn may_match<'a>(&self, stats: &dyn Fn(&Leaf) -> ColumnStats<'a>) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.may_match(stats(leaf)),
            Self::Or(children) => children.iter().any(|child| child.may_match(stats)),
            Self::And(children) => children.iter().all(|child| match child {
                Self::Leaf(leaf) if leaf.matches_nan() && rules_out_nan(children, leaf) => {
                    leaf.may_match_bounded(stats(leaf))
                }
                _ => child.may_match(stats),
            }),
        }
    }
}

/// Whether one of the conjuncts fails for a NaN in the leaf's column.
fn rules_out_nan(conjuncts: &[Predicate], of: &Leaf) -> bool {
    conjuncts.iter().any(|conjunct| {
        matches!(conjunct, Predicate::Leaf(leaf)
            if (leaf.field_id, &leaf.part) == (of.field_id, &of.part) && !leaf.matches_nan())
    })
}

impl Leaf {
    /// ORC, and Parquet writers other than Java's, leave NaN out of their bounds.
    pub(crate) fn may_match(&self, stats: ColumnStats<'_>) -> bool {
        (self.matches_nan() && stats.null_count != Some(stats.row_count))
            || self.may_match_bounded(stats)
    }

    fn matches_nan(&self) -> bool {
        matches!(self.kind, TypeKind::Float | TypeKind::Double)
            && self.matches(&Datum::Float(f64::NAN))
    }

    fn may_match_bounded(&self, stats: ColumnStats<'_>) -> bool {
        if self.matches_null() {
            return stats.null_count != Some(0);
        }
        if stats.null_count == Some(stats.row_count) {
            return false;
        }
        if let Test::Any(element) = &self.test {
            return self.negated || element.may_match(stats);
        }
        let min = stats.min.and_then(|min| self.trusted(min, -0.0));
        let max = stats.max.and_then(|max| self.trusted(max, 0.0));
        let (min, max) = (min.as_ref(), max.as_ref());
        let matches = |bound: Option<&Datum<'_>>| bound.is_none_or(|bound| self.matches(bound));
        match (&self.test, self.negated) {
            (Test::Null | Test::Any(_), _) => true,
            (Test::In(set), false) => set.any_between(min, max),
            (Test::In(_), true) => min != max || matches(min),
            (Test::Below(_) | Test::AtMost(_), false) => matches(min),
            (Test::Below(_) | Test::AtMost(_), true) => matches(max),
            (Test::Like(pattern), negated) => {
                let prefix = pattern.prefix();
                let (min, max) = (min.and_then(Datum::as_bytes), max.and_then(Datum::as_bytes));
                let prefixed = |bound: Option<&[u8]>| bound.is_some_and(|b| b.starts_with(prefix));
                if negated {
                    return !(pattern.is_prefix_test() && prefixed(min) && prefixed(max));
                }
                (prefixed(min) || min.is_none_or(|min| min < prefix))
                    && max.is_none_or(|max| max >= prefix)
            }
        }
    }

    /// Writers differ on the sign of a zero bound, and may bound timestamps by digits that the
    /// column does not keep.
    fn trusted<'a>(&self, bound: Datum<'a>, zero: f64) -> Option<Datum<'a>> {
        match bound {
            Datum::Null => None,
            Datum::Float(value) if value.is_nan() => None,
            Datum::Float(0.0) => Some(Datum::Float(zero)),
            Datum::Timestamp(nanos) => {
                Some(Datum::Timestamp(nanos - nanos.rem_euclid(tick(&self.kind))))
            }
            other => Some(other),
        }
    }
}
