//! The changelog of a compaction, from each key's row before and after it.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::interleave::interleave;
use arrow_select::take::take;

use crate::error::Result;
use crate::merge::{KeyValueBatch, comparable_rows};
use crate::store::FileStore;
use crate::types::RowKind;

const BEFORE: usize = 0;
const AFTER: usize = 1;

/// A key that has new versions.
#[derive(Clone, Copy)]
pub(super) struct Touched {
    /// The row that readers of the changelog know, among the versions.
    pub(super) before: Option<u32>,
    /// Among the merged rows.
    pub(super) after: u32,
}

pub(super) struct Differ {
    /// An update that leaves these columns as they are is not reported.
    compared: Option<Vec<usize>>,
    omits_update_before: bool,
    omits_delete: bool,
}

impl Differ {
    pub(super) fn new(store: &FileStore) -> Self {
        let fields = &store.schema().fields;
        let all_but = |ignored: &Vec<String>| {
            (0..fields.len()).filter(|at| !ignored.contains(&fields[*at].name)).collect()
        };
        let options = &store.options().compaction;
        Self {
            compared: options.row_deduplicate_ignoring.as_ref().map(all_but),
            omits_update_before: options.changelog_omits_update_before,
            omits_delete: options.changelog_omits_delete,
        }
    }

    pub(super) fn changes(
        &self,
        versions: &KeyValueBatch,
        merged: &KeyValueBatch,
        touched: &[Touched],
    ) -> Result<KeyValueBatch> {
        let sides = [versions, merged];
        let unchanged = self.unchanged(sides, touched)?;
        let exists =
            |side: usize, row: &u32| !RowKind::is_retraction(sides[side].kinds[*row as usize]);
        let (mut places, mut kinds) = (Vec::new(), Vec::new());
        let mut report = |kind: i8, side: usize, row: u32| {
            places.push((side, row as usize));
            kinds.push(kind);
        };
        for (key, unchanged) in touched.iter().zip(unchanged) {
            match (key.before.filter(|row| exists(BEFORE, row)), exists(AFTER, &key.after)) {
                (None, true) => report(RowKind::INSERT, AFTER, key.after),
                (Some(before), false) if !self.omits_delete => {
                    report(RowKind::DELETE, BEFORE, before)
                }
                (Some(before), true) if !unchanged => {
                    if !self.omits_update_before {
                        report(RowKind::UPDATE_BEFORE, BEFORE, before);
                    }
                    report(RowKind::UPDATE_AFTER, AFTER, key.after);
                }
                _ => {}
            }
        }
        let pairs = versions.columns.iter().zip(&merged.columns);
        let columns = pairs.map(|(before, after)| interleave(&[before, after], &places));
        Ok(KeyValueBatch {
            columns: columns.collect::<Result<_, _>>()?,
            sequence: places.iter().map(|(side, row)| sides[*side].sequence[*row]).collect(),
            kinds: kinds.into(),
        })
    }

    /// Means nothing for a key that had no row before.
    fn unchanged(&self, sides: [&KeyValueBatch; 2], touched: &[Touched]) -> Result<Vec<bool>> {
        let compared = match &self.compared {
            Some(compared) if !compared.is_empty() => compared,
            all_or_none => return Ok(vec![all_or_none.is_some(); touched.len()]),
        };
        let values = |side: usize, row: fn(&Touched) -> u32| {
            let rows = UInt32Array::from_iter_values(touched.iter().map(row));
            let columns = compared.iter().map(|at| take(&sides[side].columns[*at], &rows, None));
            comparable_rows(&columns.collect::<Result<Vec<ArrayRef>, _>>()?)
        };
        let before = values(BEFORE, |key| key.before.unwrap_or(0))?;
        let after = values(AFTER, |key| key.after)?;
        Ok(before.iter().zip(&after).map(|(before, after)| before.data() == after.data()).collect())
    }
}
