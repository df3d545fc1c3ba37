//! Which of its files' rows a piece of a divided split has.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::meta::{JavaReader, JavaWriter};
use crate::predicate::{Leaf, Predicate, Test};
use crate::types::{DataField, Datum, TypeKind};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    /// Positions in its only file.
    Rows(Range<u64>),
    Keys(KeyRange),
}

/// Of the first key column. Nulls lie before all values.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KeyRange {
    pub(crate) from: Option<Datum<'static>>,
    pub(crate) until: Option<Datum<'static>>,
}

impl KeyRange {
    /// The ranges before, between and after ascending values.
    pub(crate) fn around(cuts: &[Datum<'static>]) -> Vec<Self> {
        let between = |place: usize| Self {
            from: place.checked_sub(1).map(|before| cuts[before].clone()),
            until: cuts.get(place).cloned(),
        };
        (0..=cuts.len()).map(between).collect()
    }

    /// Whether a column of this type can be cut at this value.
    pub(crate) fn can_cut(kind: &TypeKind, at: &Datum<'_>) -> bool {
        match (kind, at) {
            (TypeKind::Int | TypeKind::BigInt | TypeKind::Date, Datum::Int(_)) => true,
            // A shortened bound may end within a character.
            (TypeKind::VarChar(_), Datum::Bytes(text)) => str::from_utf8(text).is_ok(),
            _ => false,
        }
    }

    /// `None` if all keys are inside.
    pub(crate) fn inside(&self, key: &DataField) -> Option<Predicate> {
        let from = self.from.iter().map(|cut| not_before(key, cut));
        Predicate::and(from.chain(self.until.iter().map(|cut| before(key, cut))).collect())
    }

    pub(crate) fn outside(&self, key: &DataField) -> Predicate {
        let below = self.from.iter().map(|cut| before(key, cut));
        Predicate::or(below.chain(self.until.iter().map(|cut| not_before(key, cut))).collect())
    }
}

fn before(key: &DataField, cut: &Datum<'static>) -> Predicate {
    let null = key.data_type.nullable.then(|| leaf(key, Test::Null, false));
    Predicate::or(null.into_iter().chain([leaf(key, Test::Below(cut.clone()), false)]).collect())
}

fn not_before(key: &DataField, cut: &Datum<'static>) -> Predicate {
    leaf(key, Test::Below(cut.clone()), true)
}

fn leaf(key: &DataField, test: Test, negated: bool) -> Predicate {
    Leaf::of(key, test, negated).into()
}

impl Part {
    pub(super) fn write(&self, out: &mut JavaWriter) {
        out.boolean(matches!(self, Self::Rows(_)));
        match self {
            Self::Rows(rows) => {
                [rows.start, rows.end].into_iter().for_each(|row| out.long(row as i64))
            }
            Self::Keys(KeyRange { from, until }) => {
                for cut in [from, until] {
                    out.boolean(cut.is_some());
                    cut.iter().for_each(|cut| write_cut(cut, out));
                }
            }
        }
    }

    pub(super) fn read(input: &mut JavaReader<'_>) -> Result<Self> {
        if !input.boolean()? {
            return Ok(Self::Keys(KeyRange {
                from: input.optional(read_cut)?,
                until: input.optional(read_cut)?,
            }));
        }
        match input.unsigned_long()?..input.unsigned_long()? {
            rows if rows.is_empty() => Err(Error::corrupt("a piece of a split has no rows")),
            rows => Ok(Self::Rows(rows)),
        }
    }
}

fn write_cut(cut: &Datum<'_>, out: &mut JavaWriter) {
    out.boolean(matches!(cut, Datum::Int(_)));
    match cut {
        Datum::Int(number) => out.long(*number),
        text => out.sized(text.as_bytes().unwrap_or_default()),
    }
}

fn read_cut(input: &mut JavaReader<'_>) -> Result<Datum<'static>> {
    Ok(if input.boolean()? {
        Datum::Int(input.long()?)
    } else {
        Datum::bytes(input.sized()?).into_owned()
    })
}
