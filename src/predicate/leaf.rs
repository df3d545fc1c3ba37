//! A test of one column.

use std::sync::{Arc, OnceLock};

use ahash::AHashSet;

use super::pattern::Pattern;
use crate::types::{DataField, Datum, Part, TypeKind, nanos_per, timestamp_unit};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leaf {
    /// Of the top-level field, or of a field that has just the values of `part`.
    pub(crate) field_id: i32,
    /// What is tested, unless it is the whole column.
    pub(crate) part: Option<Arc<Part>>,
    /// Of the tested values.
    pub(crate) kind: TypeKind,
    pub(crate) test: Test,
    /// Asks for the values that fail the test. A null passes only IS NULL, either way.
    pub(crate) negated: bool,
}

/// Literals are never null, and each is a value of the leaf's type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Null,
    In(Arc<ValueSet>),
    Below(Datum<'static>),
    AtMost(Datum<'static>),
    Like(Arc<Pattern>),
    /// An array has an element that matches. Only parts are tested so.
    Any(Arc<Leaf>),
}

impl Leaf {
    /// Of a whole top-level column.
    pub(crate) fn of(field: &DataField, test: Test, negated: bool) -> Self {
        Self { field_id: field.id, part: None, kind: field.kind().clone(), test, negated }
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.part.is_some()
    }

    pub(crate) fn matches_null(&self) -> bool {
        self.test == Test::Null && !self.negated
    }

    pub(crate) fn matches(&self, value: &Datum<'_>) -> bool {
        if value.is_null() {
            return self.matches_null();
        }
        let passes = match &self.test {
            Test::Null | Test::Any(_) => false,
            Test::In(set) => set.any_between(Some(value), Some(value)),
            Test::Below(bound) => value < bound,
            Test::AtMost(bound) => value <= bound,
            Test::Like(pattern) => value.as_bytes().is_some_and(|text| pattern.matches(text)),
        };
        passes != self.negated
    }
}

/// The literals of an IN list: sorted for pruning, and hashed once rows are tested.
#[derive(Debug)]
pub(crate) struct ValueSet {
    sorted: Vec<Datum<'static>>,
    ordinals: OnceLock<AHashSet<i128>>,
    strings: OnceLock<AHashSet<Box<[u8]>>>,
}

impl PartialEq for ValueSet {
    fn eq(&self, other: &Self) -> bool {
        self.sorted == other.sorted
    }
}

impl ValueSet {
    pub(crate) fn new(mut sorted: Vec<Datum<'static>>) -> Arc<Self> {
        sorted.sort_unstable();
        sorted.dedup();
        Arc::new(Self { sorted, ordinals: OnceLock::new(), strings: OnceLock::new() })
    }

    /// Sorted and distinct.
    pub(crate) fn values(&self) -> &[Datum<'static>] {
        &self.sorted
    }

    /// The bounds are inclusive, and `None` is open.
    pub(super) fn any_between(&self, min: Option<&Datum<'_>>, max: Option<&Datum<'_>>) -> bool {
        let first = min.map_or(0, |min| self.sorted.partition_point(|value| value < min));
        self.sorted.get(first).is_some_and(|value| max.is_none_or(|max| value <= max))
    }

    pub(super) fn ordinals(&self, kind: &TypeKind) -> &AHashSet<i128> {
        self.ordinals.get_or_init(|| self.sorted.iter().map(|value| ordinal(value, kind)).collect())
    }

    pub(super) fn strings(&self) -> &AHashSet<Box<[u8]>> {
        let strings = self.sorted.iter().filter_map(Datum::as_bytes).map(Box::from);
        self.strings.get_or_init(|| strings.collect())
    }
}

/// The nanoseconds in one step of a timestamp column; 1 for other types.
pub(super) fn tick(kind: &TypeKind) -> i128 {
    match kind {
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            nanos_per(timestamp_unit(*precision)).into()
        }
        _ => 1,
    }
}

/// A fixed-width value as an integer that sorts like it. Floats aside, it is what Arrow stores.
pub(super) fn ordinal(value: &Datum<'_>, kind: &TypeKind) -> i128 {
    match *value {
        Datum::Bool(value) => value.into(),
        Datum::Int(value) => value.into(),
        Datum::Float(value) => float_ordinal(value).into(),
        Datum::Decimal(unscaled) => unscaled,
        Datum::Timestamp(nanos) => nanos.div_euclid(tick(kind)),
        Datum::Null | Datum::Bytes(_) => 0,
    }
}

#[inline]
pub(super) fn float_ordinal(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if value.is_nan() { i64::MAX } else { bits ^ ((bits >> 63) & i64::MAX) }
}
