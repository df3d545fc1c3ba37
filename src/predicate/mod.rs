//! One meaning of a filter, for rows, statistics and indexes.
//!
//! Binding pushes every NOT down into the leaves. What remains only asks where a leaf is TRUE, so
//! SQL's third truth value needs no representation, and any leaf may be weakened safely.

mod bind;
mod evaluate;
mod evolve;
mod filter;
mod leaf;
mod literal;
mod names;
mod path;
mod pattern;
mod prune;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use evaluate::pack;
pub(crate) use evolve::cast_keeps_values;
pub(crate) use filter::{Filter, Operator};
pub(crate) use leaf::{Leaf, Test, ValueSet};
pub(crate) use literal::Literal;
pub(crate) use names::find_field;
pub(crate) use path::ColumnPath;
pub(crate) use prune::ColumnStats;

use crate::types::{Datum, Part};

/// A filter bound to field ids and types. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Predicate {
    Leaf(Arc<Leaf>),
    And(Arc<[Predicate]>),
    /// Without children, it holds for no row.
    Or(Arc<[Predicate]>),
}

impl From<Leaf> for Predicate {
    fn from(leaf: Leaf) -> Self {
        Self::Leaf(Arc::new(leaf))
    }
}

impl Predicate {
    pub(crate) fn never() -> Self {
        Self::Or(Arc::new([]))
    }

    pub(crate) fn is_never(&self) -> bool {
        matches!(self, Self::Or(children) if children.is_empty())
    }

    /// `None` if there is nothing to test.
    pub(crate) fn and(parts: Vec<Self>) -> Option<Self> {
        if parts.iter().any(Self::is_never) {
            return Some(Self::never());
        }
        let mut parts: Vec<Self> = parts.iter().flat_map(Self::conjuncts).collect();
        if parts.len() > 1 { Some(Self::And(parts.into())) } else { parts.pop() }
    }

    pub(crate) fn or(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !part.is_never());
        if parts.len() == 1 { parts.remove(0) } else { Self::Or(parts.into()) }
    }

    pub(crate) fn conjuncts(&self) -> Vec<Self> {
        match self {
            Self::And(children) => children.to_vec(),
            _ => vec![self.clone()],
        }
    }

    pub(crate) fn for_each_leaf<'a>(&'a self, visit: &mut dyn FnMut(&'a Leaf)) {
        match self {
            Self::Leaf(leaf) => visit(leaf),
            Self::And(children) | Self::Or(children) => {
                children.iter().for_each(|child| child.for_each_leaf(visit));
            }
        }
    }

    /// The top-level fields that are tested, in ascending order.
    pub(crate) fn field_ids(&self) -> Vec<i32> {
        let mut ids = Vec::new();
        self.for_each_leaf(&mut |leaf| ids.push(leaf.field_id));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Replaces each leaf by something that it implies, with `None` for "may hold for any row".
    /// The result holds for every row that `self` holds for.
    pub(crate) fn weaken(&self, replace: impl Fn(&Leaf) -> Option<Self>) -> Option<Self> {
        self.weaken_with(&replace)
    }

    fn weaken_with(&self, replace: &dyn Fn(&Leaf) -> Option<Self>) -> Option<Self> {
        let weaken = |child: &Self| child.weaken_with(replace);
        match self {
            Self::Leaf(leaf) => replace(leaf),
            Self::And(children) => Self::and(children.iter().filter_map(weaken).collect()),
            Self::Or(children) => children.iter().map(weaken).collect::<Option<_>>().map(Self::or),
        }
    }

    /// Holds for just the rows that this does not hold for, those with nulls among them.
    pub(crate) fn complement(&self) -> Self {
        let all = |children: &[Self]| children.iter().map(Self::complement).collect::<Vec<_>>();
        match self {
            Self::And(children) => Self::or(all(children)),
            Self::Or(children) => Self::And(all(children).into()),
            Self::Leaf(leaf) => {
                let opposite = Leaf { negated: !leaf.negated, ..Leaf::clone(leaf) };
                let null = (leaf.test != Test::Null).then(|| Leaf {
                    test: Test::Null,
                    negated: false,
                    ..Leaf::clone(leaf)
                });
                Self::or([opposite].into_iter().chain(null).map(Self::from).collect())
            }
        }
    }

    /// What the predicate implies about some top-level fields alone.
    pub(crate) fn only_fields(&self, keep: impl Fn(i32) -> bool) -> Option<Self> {
        self.weaken(|leaf| keep(leaf.field_id).then(|| leaf.clone().into()))
    }

    /// Makes the tests of parts of columns test the fields that `field_for` gives an id for.
    pub(crate) fn on_part_fields(&self, field_for: impl Fn(&Arc<Part>) -> Option<i32>) -> Self {
        let moved = self.weaken(|leaf| {
            let field_id = leaf.part.as_ref().and_then(&field_for).unwrap_or(leaf.field_id);
            Some(Leaf { field_id, ..leaf.clone() }.into())
        });
        moved.unwrap_or_else(|| self.clone())
    }

    /// Undoes [`Self::on_part_fields`].
    pub(crate) fn on_whole_columns(&self) -> Self {
        self.on_part_fields(|part| Some(part.column.id))
    }

    /// Tests one row.
    pub(crate) fn matches<'a>(&self, value: &dyn Fn(&Leaf) -> Datum<'a>) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.matches(&value(leaf)),
            Self::And(children) => children.iter().all(|child| child.matches(value)),
            Self::Or(children) => children.iter().any(|child| child.matches(value)),
        }
    }

    /// The values, sorted and distinct, of which a top-level field has one in every matching row.
    /// IS NULL gives `Datum::Null`.
    pub(crate) fn equal_values(&self, field_id: i32) -> Option<Vec<Datum<'static>>> {
        match self {
            Self::Leaf(leaf) if leaf.field_id != field_id || leaf.is_nested() => None,
            Self::Leaf(leaf) => match (&leaf.test, leaf.negated) {
                (Test::In(set), false) => Some(set.values().to_vec()),
                (Test::Null, false) => Some(vec![Datum::Null]),
                _ => None,
            },
            Self::And(children) => {
                let lists = children.iter().filter_map(|child| child.equal_values(field_id));
                lists.reduce(|mut common, list| {
                    common.retain(|value| list.binary_search(value).is_ok());
                    common
                })
            }
            Self::Or(children) => {
                let mut values = Vec::new();
                for child in children.iter() {
                    values.extend(child.equal_values(field_id)?);
                }
                values.sort_unstable();
                values.dedup();
                Some(values)
            }
        }
    }
}
