//! Planning for the first rows in the order of one column.

use std::cmp::Ordering;
use std::sync::Arc;

use super::facts::{ColumnFacts, FactFinder, Values};
use super::split::live_rows;
use super::{Plan, Split};
use crate::error::Result;
use crate::store::FileStore;
use crate::types::{DataField, Datum};

#[derive(Clone, Debug)]
pub(crate) struct TopN<Column = DataField> {
    pub(crate) column: Column,
    pub(crate) is_descending: bool,
    pub(crate) nulls_first: bool,
    pub(crate) rows: u64,
}

/// A raw file, or a whole split that is not raw.
struct Unit {
    /// No row comes before this value. `None` if one may.
    best: Option<Datum<'static>>,
    /// So many rows are sure to come no later than this value.
    sure: Option<(Datum<'static>, u64)>,
}

impl TopN {
    /// Leaves out what cannot hold one of the first rows, or one that ties with them, and puts the
    /// most promising splits first.
    pub(super) fn apply(&self, store: &FileStore, plan: &mut Plan) -> Result<()> {
        let units = self.units(store, &plan.splits)?;
        let last =
            if plan.needs_row_filter { None } else { self.last_needed(units.iter().flatten()) };
        let is_needed = |unit: &Unit| {
            unit.best.as_ref().zip(last).is_none_or(|(best, last)| self.order(best, last).is_le())
        };
        let mut kept = Vec::new();
        for (split, units) in std::mem::take(&mut plan.splits).into_iter().zip(&units) {
            let places: Vec<usize> =
                (0..units.len()).filter(|place| is_needed(&units[*place])).collect();
            let Some(best) =
                places.iter().map(|place| &units[*place].best).min_by(|a, b| self.promise(a, b))
            else {
                continue;
            };
            kept.push((
                best,
                match split.as_raw().filter(|_| places.len() < units.len()) {
                    Some(raw) => Split::Data(Arc::new(raw.with_files(raw.data.pick(&places)))),
                    None => split,
                },
            ));
        }
        kept.sort_by(|(a, _), (b, _)| self.promise(a, b));
        plan.splits = kept.into_iter().map(|(_, split)| split).collect();
        Ok(())
    }

    fn units(&self, store: &FileStore, splits: &[Split]) -> Result<Vec<Vec<Unit>>> {
        let (mut finder, mut all) =
            (FactFinder::new(store, std::slice::from_ref(&self.column)), Vec::new());
        let may_skip = store.options().scan.skipped_files.skips_any();
        for split in splits {
            all.push(match split.as_raw() {
                Some(raw) => raw
                    .data
                    .iter()
                    .map(|(file, deletions)| {
                        let rows = live_rows(file.row_count, deletions)
                            .filter(|_| !may_skip && !store.may_hold_retractions(file));
                        Ok(self.unit(
                            finder.of_file(raw, file, deletions)?.remove(0),
                            rows.unwrap_or(0),
                        ))
                    })
                    .collect::<Result<_>>()?,
                None => {
                    vec![self.unit(finder.of_splits(std::slice::from_ref(split))?.remove(0), 0)]
                }
            });
        }
        Ok(all)
    }

    fn unit(&self, facts: ColumnFacts, rows: u64) -> Unit {
        let Values::Between([(least, _), (greatest, _)]) = facts.values else {
            return Unit { best: None, sure: None };
        };
        let (best, worst) = if self.is_descending { (greatest, least) } else { (least, greatest) };
        let leading = if self.nulls_first {
            Some(rows)
        } else {
            facts.nulls.map(|nulls| rows.saturating_sub(nulls))
        };
        Unit {
            best: (!self.nulls_first || facts.nulls == Some(0)).then_some(best),
            sure: leading.map(|rows| (worst, rows)),
        }
    }

    /// A value that enough rows come no later than.
    fn last_needed<'a>(&self, units: impl Iterator<Item = &'a Unit>) -> Option<&'a Datum<'static>> {
        let (mut sure, mut found): (Vec<_>, u64) =
            (units.filter_map(|unit| unit.sure.as_ref()).collect(), 0);
        sure.sort_by(|(a, _), (b, _)| self.order(a, b));
        let is_enough = |(_, rows): &&(Datum<'static>, u64)| {
            found = found.saturating_add(*rows);
            found >= self.rows
        };
        sure.into_iter().find(is_enough).map(|(value, _)| value)
    }

    fn order(&self, a: &Datum<'_>, b: &Datum<'_>) -> Ordering {
        if self.is_descending { b.cmp(a) } else { a.cmp(b) }
    }

    fn promise(&self, a: &Option<Datum<'_>>, b: &Option<Datum<'_>>) -> Ordering {
        a.as_ref()
            .zip(b.as_ref())
            .map_or_else(|| a.is_some().cmp(&b.is_some()), |(a, b)| self.order(a, b))
    }
}
