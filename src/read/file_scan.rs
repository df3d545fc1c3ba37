//! Reads a file's rows through a filter, decoding each column only where rows remain.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::FilterBuilder;

use super::Positions;
use crate::error::{Error, Result};
use crate::format::{RowCursor, RowRanges};
use crate::index::DeletionVector;
use crate::predicate::Predicate;
use crate::runtime::{Env, Pace, Reservation};
use crate::types::{Batch, BatchStream, DataField, bytes_of, usual_row_bytes};

/// A file, or files that are read as one.
pub(super) trait RowSource {
    fn env(&self) -> &Env;

    /// Whether reading the columns in separate passes costs no more than reading them together.
    fn is_columnar(&self) -> bool;

    /// The rows that nothing has ruled out yet, and those that are deleted.
    fn candidates(&self) -> (RowRanges, Option<Arc<DeletionVector>>);

    fn cursor_of(&self, fields: &[DataField]) -> Result<Box<dyn RowCursor>>;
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

pub(super) struct FileScan {
    env: Env,
    batching: Batching,
    rows: RowRanges,
    deleted: Option<Arc<DeletionVector>>,
    next_row: u64,
    stages: Vec<Stage>,
    /// The id of each column, in the order in which the stages read them.
    read_ids: Vec<i32>,
    /// For each column of the result, its place in that order.
    output: Vec<usize>,
    /// For `rows` and `deleted`.
    _memory: Reservation,
}

/// Reads some more columns, and then drops the rows that fail a test.
struct Stage {
    columns: Box<dyn RowCursor>,
    test: Option<Predicate>,
    /// Of these columns, when they were last read.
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
        let mut steps: Vec<(Vec<i32>, Option<Predicate>)> = Vec::new();
        let all_ids = fields.iter().map(|field| field.id).collect();
        match filter {
            Some(filter) if file.is_columnar() => {
                steps.extend(
                    tests_by_cost(filter, fields).into_iter().map(|(ids, test)| (ids, Some(test))),
                );
                steps.push((all_ids, None));
            }
            _ => steps.push((all_ids, filter.cloned())),
        }
        let (mut stages, mut read_ids, mut places) = (Vec::new(), Vec::new(), HashMap::new());
        for (ids, test) in steps {
            let ids: HashSet<i32> = ids.into_iter().collect();
            let is_new =
                |field: &&DataField| ids.contains(&field.id) && !places.contains_key(&field.id);
            let new: Vec<DataField> = fields.iter().filter(is_new).cloned().collect();
            places.extend(new.iter().map(|field| field.id).zip(read_ids.len()..));
            read_ids.extend(new.iter().map(|field| field.id));
            let row_bytes = usual_row_bytes(&new);
            stages.push(Stage { columns: file.cursor_of(&new)?, test, row_bytes });
        }
        let output = fields.iter().filter_map(|field| places.get(&field.id).copied());
        let (rows, deleted) = file.candidates();
        let held =
            size_of_val(rows.ranges()) + deleted.as_ref().map_or(0, |it| it.serialized_size());
        Ok(Self {
            _memory: file.env().reserve(held)?,
            env: file.env().clone(),
            batching,
            rows,
            deleted,
            next_row: 0,
            stages,
            output: output.collect(),
            read_ids,
        })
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
                    self.batching.observe(self.stages.iter().map(|stage| stage.row_bytes).sum());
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
        for range in self.rows.within(self.next_row..u64::MAX) {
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
        let mut columns = Vec::with_capacity(self.read_ids.len());
        for stage in &mut self.stages {
            if positions.len() == 0 {
                return Ok(None);
            }
            // A cursor charges for its columns only until it hands them over.
            let _earlier = self.env.reserve(bytes_of(&columns))?;
            let read = stage.columns.read(positions.pick())?;
            stage.row_bytes = bytes_of(&read) / positions.len();
            columns.extend(read);
            let Some(test) = &stage.test else { continue };
            if let Some(keep) = matches_unless_all(test, &self.read_ids, &columns, positions.len())?
            {
                positions = positions.filter(&keep);
                columns = filter_columns(&columns, keep)?;
            }
        }
        let columns = self.output.iter().map(|place| columns[*place].clone()).collect();
        let rows = positions.len();
        Ok((rows > 0).then_some((positions, Batch { columns, rows })))
    }
}

/// Joins the conjuncts over the same fields, and puts those over narrow columns first.
fn tests_by_cost(filter: &Predicate, fields: &[DataField]) -> Vec<(Vec<i32>, Predicate)> {
    let mut groups: Vec<(Vec<i32>, Vec<Predicate>)> = Vec::new();
    for conjunct in filter.conjuncts() {
        let ids = conjunct.field_ids();
        match groups.iter_mut().find(|(same, _)| *same == ids) {
            Some((_, conjuncts)) => conjuncts.push(conjunct),
            None => groups.push((ids, vec![conjunct])),
        }
    }
    let cost = |field: &DataField| if field.data_type.to_arrow().is_primitive() { 1 } else { 4 };
    groups.sort_by_cached_key(|(ids, _)| {
        fields.iter().filter(|field| ids.contains(&field.id)).map(cost).sum::<usize>()
    });
    groups
        .into_iter()
        .filter_map(|(ids, conjuncts)| Some((ids, Predicate::and(conjuncts)?)))
        .collect()
}

/// Which rows match, unless all do. `ids` names the columns.
pub(super) fn matches_unless_all(
    test: &Predicate,
    ids: &[i32],
    columns: &[ArrayRef],
    rows: usize,
) -> Result<Option<BooleanBuffer>> {
    let place = |id: i32| ids.iter().take(columns.len()).position(|other| *other == id);
    if test.field_ids().into_iter().any(|id| place(id).is_none()) {
        return Err(Error::internal("a tested column was not read"));
    }
    let keep = test.evaluate(rows, &|id| &columns[place(id).unwrap_or(0)])?;
    Ok((keep.count_set_bits() < rows).then_some(keep))
}

pub(super) fn filter_columns(columns: &[ArrayRef], keep: BooleanBuffer) -> Result<Vec<ArrayRef>> {
    let filter = FilterBuilder::new(&BooleanArray::new(keep, None));
    let filter = if columns.len() > 1 { filter.optimize() } else { filter }.build();
    columns.iter().map(|column| Ok(filter.filter(column)?)).collect()
}
