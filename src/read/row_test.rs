//! One test of a file's rows, and what it has cost and saved so far.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_buffer::BooleanBuffer;

use crate::error::Result;
use crate::format::RowRanges;
use crate::predicate::{Predicate, pack};
use crate::types::{expanded, plain};

/// How much of an average the newest measure makes up.
const NEWEST_WEIGHT: f64 = 0.125;
/// An optional test that lets more than this pass costs more than it saves.
const USELESS_SHARE: f64 = 0.9;
/// Such a test is left out of so many batches before it is tried again.
const RESTING_BATCHES: u32 = 16;

/// Gets the test's columns, none of them a dictionary or runs.
type Check = Box<dyn Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send>;

pub(super) struct RowTest {
    pub(super) field_ids: Vec<i32>,
    check: Check,
    /// Whether the check needs plain columns of the very rows, in their order.
    needs_rows: bool,
    /// Rows that fail it may be returned.
    pub(super) is_optional: bool,
    /// If set, all other rows are known to pass.
    pub(super) doubtful: Option<RowRanges>,
    /// The last dictionary, and which of its entries pass.
    verdicts: Option<(ArrayRef, Vec<bool>)>,
    /// The seconds of a batch, with decoding, and the share of its rows that pass.
    measured: Option<[f64; 2]>,
    resting: u32,
}

impl RowTest {
    /// The check must judge each value on its own.
    pub(super) fn new(field_ids: Vec<i32>, check: Check) -> Self {
        Self {
            field_ids,
            check,
            needs_rows: false,
            is_optional: false,
            doubtful: None,
            verdicts: None,
            measured: None,
            resting: 0,
        }
    }

    pub(super) fn of_rows(field_ids: Vec<i32>, check: Check) -> Self {
        Self { needs_rows: true, ..Self::new(field_ids, check) }
    }

    pub(super) fn of_predicate(predicate: Predicate) -> Self {
        let ids = predicate.field_ids();
        Self::new(
            ids.clone(),
            Box::new(move |columns| {
                let column = |id| &columns[ids.binary_search(&id).unwrap_or(0)];
                predicate.evaluate(columns[0].len(), &column)
            }),
        )
    }

    /// One for each set of columns that the filter's conjuncts test. `None` if no row can match.
    pub(super) fn of_filter(filter: Option<&Predicate>) -> Option<Vec<Self>> {
        let mut groups: Vec<(Vec<i32>, Vec<Predicate>)> = Vec::new();
        for conjunct in filter.into_iter().flat_map(Predicate::conjuncts) {
            let ids = Some(conjunct.field_ids()).filter(|ids| !ids.is_empty())?;
            match groups.iter_mut().find(|(same, _)| *same == ids) {
                Some((_, conjuncts)) => conjuncts.push(conjunct),
                None => groups.push((ids, vec![conjunct])),
            }
        }
        Some(
            groups
                .into_iter()
                .filter_map(|(_, all)| Predicate::and(all))
                .map(Self::of_predicate)
                .collect(),
        )
    }

    pub(super) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(super) fn only_for(self, doubtful: RowRanges) -> Self {
        Self { doubtful: Some(doubtful), ..self }
    }

    /// Where the rows from `first` on begin or cease to be doubtful. No batch goes past that.
    pub(super) fn same_until(&self, first: u64) -> u64 {
        match self.doubtful.as_ref().and_then(|all| all.within(first..u64::MAX).next()) {
            Some(next) if next.start == first => next.end,
            Some(next) => next.start,
            None => u64::MAX,
        }
    }

    /// Whether a batch of these rows is to be tested.
    pub(super) fn is_due(&mut self, rows: Range<u64>) -> bool {
        self.resting = self.resting.saturating_sub(1);
        self.resting == 0 && self.doubtful.as_ref().is_none_or(|doubtful| doubtful.overlaps(rows))
    }

    /// The time that it takes to drop all rows. Lower goes first, and so does what is not measured.
    pub(super) fn rank(&self) -> f64 {
        self.measured.map_or(0.0, |[seconds, passing]| (seconds + 1e-9) / (1.001 - passing))
    }

    pub(super) fn record(&mut self, time: Duration, passed: usize, tested: usize) {
        let newest = [time.as_secs_f64(), passed as f64 / tested as f64];
        let before = self.measured.unwrap_or(newest);
        let average = [0, 1].map(|at| before[at] + NEWEST_WEIGHT * (newest[at] - before[at]));
        if self.is_optional && newest[1].min(average[1]) > USELESS_SHARE {
            self.resting = RESTING_BATCHES;
        }
        self.measured = Some(average);
    }

    pub(super) fn run(&mut self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        match columns {
            [only] if !self.needs_rows && only.as_dictionary_opt::<Int32Type>().is_some() => {
                self.run_on_dictionary(only)
            }
            _ => {
                let convert = if self.needs_rows { plain } else { expanded };
                (self.check)(&columns.iter().map(convert).collect::<Result<Vec<_>>>()?)
            }
        }
    }

    fn run_on_dictionary(&mut self, column: &ArrayRef) -> Result<BooleanBuffer> {
        let coded = column.as_dictionary::<Int32Type>();
        let (entries, keys) = (coded.values(), coded.keys());
        let (_, verdicts) =
            match self.verdicts.take().filter(|(last, _)| Arc::ptr_eq(last, entries)) {
                Some(last) => self.verdicts.insert(last),
                None => self.verdicts.insert((
                    entries.clone(),
                    (self.check)(std::slice::from_ref(entries))?.iter().collect(),
                )),
            };
        let passing = pack(keys.values(), |key| verdicts[key as usize]);
        let Some(nulls) = keys.nulls() else { return Ok(passing) };
        let null_passes = (self.check)(&[new_null_array(entries.data_type(), 1)])?.value(0);
        Ok(if null_passes { &passing | &!nulls.inner() } else { &passing & nulls.inner() })
    }
}
