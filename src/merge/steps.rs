//! What each version of a key does to a column. An engine works this out once per batch, and every
//! column that obeys the same rules replays it.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;

use super::{KeyValueBatch, Versions};
use crate::error::{Error, Result};
use crate::types::{DataField, Place, RowKind, gather};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// The value becomes the result so far, whatever the function.
    Replace,
    Add,
    Retract,
    /// Like `Add`, from a version that its sequence group finds outdated.
    AddOutdated,
    RetractOutdated,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) row: u32,
    key: u32,
    pub(super) action: Action,
}

/// For each key, any number of steps.
pub(super) struct Steps {
    steps: Vec<Step>,
    ends: Vec<u32>,
    /// Every key has a step, and each step is `Add` or `Replace`.
    only_adds: bool,
    /// Columns that are written together have the same nulls, and so the same picks.
    picks_by_nulls: Vec<(Option<NullBuffer>, Vec<Place>)>,
}

impl Steps {
    pub(super) fn for_versions(versions: &Versions) -> Self {
        Self {
            steps: Vec::with_capacity(versions.rows.len()),
            ends: Vec::with_capacity(versions.group_count()),
            only_adds: true,
            picks_by_nulls: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, row: u32, action: Action) {
        self.only_adds &= matches!(action, Action::Add | Action::Replace);
        self.steps.push(Step { row, key: self.ends.len() as u32, action });
    }

    #[inline]
    pub(super) fn end_key(&mut self) {
        let end = self.steps.len() as u32;
        self.only_adds &= end > self.ends.last().copied().unwrap_or(0);
        self.ends.push(end);
    }

    pub(super) fn only_adds(&self) -> bool {
        self.only_adds
    }

    pub(super) fn keys(&self) -> impl ExactSizeIterator<Item = &[Step]> {
        let mut start = 0;
        self.ends.iter().map(move |end| {
            &self.steps[std::mem::replace(&mut start, *end as usize)..*end as usize]
        })
    }

    /// Each key's last value that is not null. Needs [`Self::only_adds`].
    pub(super) fn last_non_null(&mut self, column: &ArrayRef) -> Result<ArrayRef> {
        const REMEMBERED: usize = 8;
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        let same = |known: &Option<NullBuffer>| {
            known.as_ref().map(NullBuffer::null_count) == nulls.map(NullBuffer::null_count)
                && known.as_ref() == nulls
        };
        if let Some((_, picks)) = self.picks_by_nulls.iter().find(|(known, _)| same(known)) {
            return gather(&[column.as_ref()], picks);
        }
        let picks = Place::in_one_part(self.pick_last_valid(nulls));
        let merged = gather(&[column.as_ref()], &picks)?;
        if self.picks_by_nulls.len() == REMEMBERED {
            self.picks_by_nulls.remove(0);
        }
        self.picks_by_nulls.push((nulls.cloned(), picks));
        Ok(merged)
    }

    fn pick_last_valid(&self, nulls: Option<&NullBuffer>) -> Vec<u32> {
        // A key without any value keeps its last row, which is null.
        let mut picks: Vec<u32> =
            self.ends.iter().map(|end| self.steps[*end as usize - 1].row).collect();
        let Some(nulls) = nulls else { return picks };
        // Losers are written to a spare slot: a branch on validity would be unpredictable.
        let spare = picks.len() as u32;
        picks.push(0);
        for step in &self.steps {
            let wins = nulls.is_valid(step.row as usize) | (step.action == Action::Replace);
            picks[std::hint::select_unpredictable(wins, step.key, spare) as usize] = step.row;
        }
        picks.pop();
        picks
    }
}

/// The sequence number and kind of each merged row.
pub(super) struct Outcomes {
    last_rows: Vec<u32>,
    sequence: Vec<i64>,
    kinds: Vec<i8>,
}

impl Outcomes {
    pub(super) fn for_versions(versions: &Versions) -> Self {
        let keys = versions.group_count();
        Self {
            last_rows: versions.ends.iter().map(|end| versions.rows[*end as usize - 1]).collect(),
            sequence: Vec::with_capacity(keys),
            kinds: Vec::with_capacity(keys),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, sequence: i64, kind: i8) {
        self.sequence.push(sequence);
        self.kinds.push(kind);
    }

    /// Builds the merged rows. `merge_column` gives `None` for a column of the primary key.
    pub(super) fn into_batch(
        self,
        fields: &[DataField],
        input: &KeyValueBatch,
        mut merge_column: impl FnMut(usize, &ArrayRef) -> Result<Option<ArrayRef>>,
    ) -> Result<KeyValueBatch> {
        let last_rows = Place::in_one_part(self.last_rows);
        let mut columns = Vec::with_capacity(fields.len());
        for (index, (field, column)) in fields.iter().zip(&input.columns).enumerate() {
            let merged = merge_column(index, column)
                .map_err(|error| error.context(format_args!("column '{}'", field.name)))?;
            let merged = merged.map_or_else(|| gather(&[column.as_ref()], &last_rows), Ok)?;
            check_not_null(field, &merged, &self.kinds)?;
            columns.push(merged);
        }
        Ok(KeyValueBatch { columns, sequence: self.sequence.into(), kinds: self.kinds.into() })
    }
}

pub(super) fn check_not_null(field: &DataField, column: &ArrayRef, kinds: &[i8]) -> Result<()> {
    let broken = !field.data_type.nullable
        && column.null_count() > 0
        && (kinds.iter().enumerate())
            .any(|(row, kind)| !RowKind::is_retraction(*kind) && column.is_null(row));
    if broken {
        return Err(Error::invalid_argument(format_args!(
            "merging the versions of a key gives null in column '{}', which is NOT NULL",
            field.name
        )));
    }
    Ok(())
}
