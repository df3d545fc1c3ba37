//! Reads a file's rows through a filter, decoding each column only where rows remain.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;

use super::Positions;
use super::row_test::RowTest;
use crate::error::{Error, Result};
use crate::format::{RowCursor, RowRanges};
use crate::index::DeletionVector;
use crate::predicate::Predicate;
use crate::runtime::{Env, Pace, Reservation};
use crate::types::{Batch, BatchStream, DataField, Encodings, bytes_of, usual_row_bytes};

/// A file, or files that are read as one.
pub(super) trait RowSource {
    fn env(&self) -> &Env;

    /// Whether reading the columns in separate passes costs no more than reading them together.
    fn is_columnar(&self) -> bool;

    /// The rows that nothing has ruled out yet, and those that are deleted.
    fn candidates(&self) -> (RowRanges, Option<Arc<DeletionVector>>);

    fn cursor_of(&self, fields: &[DataField]) -> Result<Box<dyn RowCursor>>;

    /// For a cursor that will be asked for these rows only.
    fn cursor_at(&self, fields: &[DataField], _rows: RowRanges) -> Result<Box<dyn RowCursor>> {
        self.cursor_of(fields)
    }
}

/// Batches below this size are cut from a larger one, which is much cheaper to decode.
const SMALL_BATCH_BYTES: usize = 256 << 10;
const SMALL_BATCH_ROWS: usize = 4096;

/// How many rows a scan decodes at a time.
pub(super) struct Batching {
    asked_rows: usize,
    /// `asked_rows`, or more once those are known to be small.
    most_rows: usize,
    pace: Pace,
}

impl Batching {
    /// See [`Pace::one_of`].
    pub(super) fn new(env: &Env, rows: usize, streams: usize, row_bytes: usize) -> Self {
        let pace = Pace::one_of(streams, env, rows.max(SMALL_BATCH_ROWS), row_bytes);
        Self { asked_rows: rows, most_rows: rows, pace }
    }

    fn rows(&self) -> usize {
        self.pace.rows().min(self.most_rows)
    }

    fn observe(&mut self, row_bytes: usize) {
        self.pace.observe(row_bytes);
        self.most_rows = self.asked_rows.max(SMALL_BATCH_BYTES / row_bytes.max(1));
    }
}

/// What a scan reads.
pub(super) struct Wanted<'a> {
    /// Distinct, with all that the tests need.
    pub(super) fields: &'a [DataField],
    /// So many of the first fields are in the result.
    pub(super) returned: usize,
    pub(super) encodings: Encodings,
}

pub(super) struct FileScan {
    env: Env,
    batching: Batching,
    rows: RowRanges,
    deleted: Option<Arc<DeletionVector>>,
    next_row: u64,
    fields: Vec<DataField>,
    returned: usize,
    encodings: Encodings,
    /// Each with the places of its columns among the fields.
    tests: Vec<(RowTest, Vec<usize>)>,
    /// The first has the returned columns that are not tested. No field is in two.
    groups: Vec<Group>,
    /// For `rows` and `deleted`.
    _memory: Reservation,
}

/// Columns that are decoded together.
struct Group {
    cursor: Box<dyn RowCursor>,
    places: Vec<usize>,
    /// When they were last read.
    row_bytes: usize,
}

impl FileScan {
    /// The filter's fields are among `fields`, which are distinct.
    pub(super) fn new(
        file: &dyn RowSource,
        fields: &[DataField],
        filter: Option<&Predicate>,
        batching: Batching,
    ) -> Result<Self> {
        let wanted = Wanted { fields, returned: fields.len(), encodings: Encodings::default() };
        Self::testing(file, &wanted, RowTest::of_filter(filter), batching)
    }

    /// Without a list of tests, no row passes.
    pub(super) fn testing(
        file: &dyn RowSource,
        wanted: &Wanted<'_>,
        tests: Option<Vec<RowTest>>,
        batching: Batching,
    ) -> Result<Self> {
        let (rows, deleted) = file.candidates();
        let held =
            size_of_val(rows.ranges()) + deleted.as_ref().map_or(0, |it| it.serialized_size());
        let mut scan = Self {
            _memory: file.env().reserve(held)?,
            env: file.env().clone(),
            batching,
            rows: if tests.is_some() { rows } else { RowRanges::default() },
            deleted,
            next_row: 0,
            fields: wanted.fields.to_vec(),
            returned: wanted.returned,
            encodings: wanted.encodings,
            tests: Vec::new(),
            groups: Vec::new(),
        };
        scan.add_tests(file, tests.unwrap_or_default())?;
        Ok(scan)
    }

    /// These test returned columns only.
    pub(super) fn replace_optional_tests(
        &mut self,
        file: &dyn RowSource,
        tests: Vec<RowTest>,
    ) -> Result<()> {
        self.tests.retain(|(test, _)| !test.is_optional);
        self.add_tests(file, tests)
    }

    /// The candidates that it has yet to reach.
    pub(super) fn rest(&self) -> RowRanges {
        self.rows.within(self.next_row..u64::MAX).collect()
    }

    pub(super) fn narrow_to(&mut self, rest: RowRanges) {
        self.rows = rest;
    }

    fn add_tests(&mut self, file: &dyn RowSource, tests: Vec<RowTest>) -> Result<()> {
        for test in tests {
            let place = |id: &i32| self.fields.iter().position(|field| field.id == *id);
            let places = test.field_ids.iter().map(place).collect::<Option<_>>();
            self.tests.push((
                test,
                places.ok_or_else(|| Error::internal("a tested column is not read"))?,
            ));
        }
        // Until they are measured, those of narrow columns go first.
        let width = |place: &usize| usual_row_bytes(&self.fields[*place..=*place]);
        self.tests.sort_by_cached_key(|(_, places)| places.iter().map(width).sum::<usize>());
        let tested: BTreeSet<usize> =
            self.tests.iter().flat_map(|(_, places)| places.clone()).collect();
        let mut apart: BTreeSet<usize> =
            self.groups.iter().skip(1).map(|group| group.places[0]).collect();
        let mut rest: BTreeSet<usize> = (0..self.returned).chain(tested.clone()).collect();
        if file.is_columnar() {
            let new: Vec<usize> = tested.into_iter().filter(|place| apart.insert(*place)).collect();
            rest.retain(|place| !apart.contains(place));
            if self.groups.first().is_none_or(|first| first.places.len() != rest.len()) {
                let group = self.group(file, rest.into_iter().collect())?;
                self.groups.splice(..self.groups.len().min(1), [group]);
            }
            for place in new {
                self.groups.push(self.group(file, vec![place])?);
            }
        } else if self.groups.is_empty() {
            self.groups.push(self.group(file, rest.into_iter().collect())?);
        }
        Ok(())
    }

    fn group(&self, file: &dyn RowSource, places: Vec<usize>) -> Result<Group> {
        let fields: Vec<DataField> =
            places.iter().map(|place| self.fields[*place].clone()).collect();
        let mut cursor = match places[..] {
            [only] if only >= self.returned => match self.doubtful_rows(only) {
                Some(rows) => file.cursor_at(&fields, rows),
                None => file.cursor_of(&fields),
            },
            _ => file.cursor_of(&fields),
        }?;
        cursor.allow(match places.first().is_some_and(|first| *first >= self.returned) {
            true => Encodings { dictionaries: true, narrow_decimals: true, ..Encodings::default() },
            false => self.encodings,
        });
        Ok(Group { cursor, places, row_bytes: usual_row_bytes(&fields) })
    }

    /// The rows at which a column is tested, if those are not all.
    fn doubtful_rows(&self, place: usize) -> Option<RowRanges> {
        let tests = self.tests.iter().filter(|(_, places)| places.contains(&place));
        let each = tests.map(|(test, _)| test.doubtful.as_ref()).collect::<Option<Vec<_>>>()?;
        Some(RowRanges::union_of(each.into_iter().flat_map(|rows| rows.ranges().iter().cloned())))
    }

    /// The whole scan as a stream, of which a failure to start is the first item.
    pub(super) fn batches(
        file: &dyn RowSource,
        fields: &[DataField],
        filter: Option<&Predicate>,
        batching: Batching,
    ) -> BatchStream<(Positions, Batch)> {
        match Self::new(file, fields, filter, batching) {
            Ok(mut scan) => Box::new(std::iter::from_fn(move || scan.next(usize::MAX).transpose())),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }

    /// At least one row and at most `limit`, or `None` at the end.
    pub(super) fn next(&mut self, limit: usize) -> Result<Option<(Positions, Batch)>> {
        loop {
            self.env.check()?;
            let start = self.next_row;
            let Some(candidates) = self.next_candidates(limit.min(self.batching.rows())) else {
                return Ok(None);
            };
            let tried = candidates.len();
            match self.read(candidates) {
                Ok(found) => {
                    self.batching.observe(self.groups.iter().map(|group| group.row_bytes).sum());
                    if found.is_some() {
                        return Ok(found);
                    }
                }
                Err(error) => {
                    self.batching.pace.shrink(tried, error)?;
                    self.next_row = start;
                }
            }
        }
    }

    fn next_candidates(&mut self, limit: usize) -> Option<Positions> {
        let (mut candidates, mut room) = (Positions::NONE, limit as u64);
        let first = self.rows.within(self.next_row..u64::MAX).next()?.start;
        let end =
            self.tests.iter().map(|(test, _)| test.same_until(first)).min().unwrap_or(u64::MAX);
        for range in self.rows.within(first..end) {
            let range = range.start..range.end.min(range.start.saturating_add(room));
            let span = Positions::Span(range.start as u32..range.end as u32);
            let survivors =
                self.deleted.as_ref().and_then(|deleted| deleted.survivors(range.clone()));
            candidates.append(survivors.map_or(span.clone(), |survivors| span.filter(&survivors)));
            (self.next_row, room) = (range.end, room - (range.end - range.start));
            if room == 0 {
                break;
            }
        }
        (room < limit as u64).then_some(candidates)
    }

    fn read(&mut self, mut positions: Positions) -> Result<Option<(Positions, Batch)>> {
        let mut columns = vec![None; self.fields.len()];
        self.tests.sort_by(|(a, _), (b, _)| a.rank().total_cmp(&b.rank()));
        for turn in 0..self.tests.len() {
            if positions.len() == 0 {
                break;
            } else if !self.tests[turn].0.is_due(positions.extent()) {
                continue;
            }
            let (started, places) = (self.env.uptime(), self.tests[turn].1.clone());
            let tested = places.iter().map(|place| self.column(*place, &positions, &mut columns));
            let tested = tested.collect::<Result<Vec<_>>>()?;
            let keep = self.tests[turn].0.run(&tested)?;
            let passed = keep.count_set_bits();
            self.tests[turn].0.record(self.env.uptime() - started, passed, positions.len());
            if passed < positions.len() {
                positions = positions.filter(&keep);
                let is_needed = |place| {
                    place < self.returned
                        || self.tests[turn + 1..].iter().any(|(_, places)| places.contains(&place))
                };
                let held = columns
                    .iter_mut()
                    .enumerate()
                    .filter_map(|(place, column)| Some((place, column.take()?)));
                let (places, held): (Vec<_>, Vec<_>) =
                    held.filter(|(place, _)| is_needed(*place)).unzip();
                places
                    .into_iter()
                    .zip(filter_columns(&held, keep)?)
                    .for_each(|(place, column)| columns[place] = Some(column));
            }
        }
        let rows = positions.len();
        if rows == 0 {
            return Ok(None);
        }
        let returned = (0..self.returned).map(|place| self.column(place, &positions, &mut columns));
        let columns = returned.collect::<Result<_>>()?;
        Ok(Some((positions, Batch { columns, rows })))
    }

    /// Decodes it, with the others of its group, unless `columns` has it.
    fn column(
        &mut self,
        place: usize,
        positions: &Positions,
        columns: &mut [Option<ArrayRef>],
    ) -> Result<ArrayRef> {
        if columns[place].is_none()
            && let Some(group) = self.groups.iter_mut().find(|group| group.places.contains(&place))
        {
            // A cursor charges for its columns only until it hands them over.
            let _earlier =
                self.env.reserve(columns.iter().map(|column| bytes_of(column.as_slice())).sum())?;
            let read = group.cursor.read(positions.pick())?;
            group.row_bytes = bytes_of(&read) / positions.len();
            group
                .places
                .iter()
                .zip(read)
                .for_each(|(place, column)| columns[*place] = Some(column));
        }
        columns[place].clone().ok_or_else(|| Error::internal("a column was not read"))
    }
}

pub(super) fn filter_columns(columns: &[ArrayRef], keep: BooleanBuffer) -> Result<Vec<ArrayRef>> {
    let filter = FilterBuilder::new(&BooleanArray::new(keep, None));
    let filter = if columns.len() > 1 { filter.optimize() } else { filter }.build();
    columns.iter().map(|column| Ok(filter.filter(column)?)).collect()
}
