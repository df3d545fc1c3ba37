//! A cursor over stored columns that keeps within its scope's memory, whatever the format.
//!
//! A format's cursor only moves forward, and is lost once it is refused memory. This one then makes
//! another, so its caller may try again with fewer rows. If it is the columns' pages that do not
//! fit together, it copies the columns to a temporary file, a few at a time, in small parts.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};

use crate::error::{ErrorCode, Result};
use crate::format::{
    Allowance, Charge, Coded, DataFile, RowCursor, RowPick, RowRanges, SequentialCursor, Terms,
    open_cursor,
};
use crate::io::{SpillFile, SpilledRun};
use crate::runtime::{Env, Pace, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, DataField, Encodings, bytes_of, usual_row_bytes};

/// The stride follows how far each read advances, between these bounds.
const STRIDES: Range<usize> = 256..1 << 16;
/// What a column's decoder and its description take before they hold a page.
const COLUMN_BYTES: usize = 1 << 10;
/// The parts of all spilled columns together are one step divided by this.
const PARTS_PER_STEP: usize = 2;

/// An open file, and where its columns go if they must be spilled.
#[derive(Clone)]
pub(super) struct StoredFile {
    pub(super) data: Arc<dyn DataFile>,
    name: Arc<str>,
    env: Env,
    spill_directory: Option<String>,
}

pub(super) struct Decoder {
    file: StoredFile,
    fields: Vec<DataField>,
    rows: RowRanges,
    allowance: Allowance,
    pace: Pace,
    cursor: Option<Box<dyn RowCursor>>,
    /// Where the last read ended, or `None` before the first.
    position: Option<u64>,
    encodings: Encodings,
    /// In the order of the fields.
    spilled: Vec<SpilledColumns>,
    /// Its columns are one group of another decoder, which answers a refusal of pages.
    is_being_spilled: bool,
    _memory: Reservation,
}

struct SpilledColumns {
    fields: Vec<DataField>,
    first_row: u64,
    run: Arc<SpilledRun>,
}

impl StoredFile {
    pub(super) fn new(store: &FileStore, env: &Env, name: &str, data: Box<dyn DataFile>) -> Self {
        let spill_directory = store.options().read.spill_directory.clone();
        Self { data: data.into(), name: name.into(), env: env.clone(), spill_directory }
    }

    /// See [`DataFile::cursor`].
    pub(super) fn decoder(&self, fields: Vec<DataField>, rows: RowRanges) -> Result<Decoder> {
        Ok(Decoder {
            _memory: self.env.reserve(fields.len() * COLUMN_BYTES)?,
            allowance: Allowance::new(&self.env)?,
            pace: Pace::new(&self.env, STRIDES.end, usual_row_bytes(&fields)),
            file: self.clone(),
            fields,
            rows,
            cursor: None,
            position: None,
            encodings: Encodings::default(),
            spilled: Vec::new(),
            is_being_spilled: false,
        })
    }
}

impl Decoder {
    /// Does `work`, which takes `count` of the rows. It tries all that may help but fewer rows.
    fn attempt<T>(
        &mut self,
        rows: Range<u64>,
        count: usize,
        work: impl Fn(&mut dyn RowCursor) -> Result<T>,
    ) -> Result<T> {
        let advance = rows.end - self.position.unwrap_or(rows.start).min(rows.start);
        if self.position.is_some_and(|position| rows.start < position) {
            self.cursor = None;
            self.spilled.retain(|columns| columns.first_row <= rows.start);
        }
        loop {
            let (stride, can_spill) = (self.pace.rows(), self.can_spill());
            self.allowance.set_terms(Terms {
                stride: stride.min((advance as usize).max(STRIDES.start)),
                can_read_fewer: count > 1 || stride > 1,
                can_spill,
            });
            let outcome = self
                .cursor_from(rows.start)
                .and_then(|mut cursor| work(&mut *cursor).inspect(|_| self.cursor = Some(cursor)));
            self.position = Some(if outcome.is_ok() { rows.end } else { rows.start });
            let refusal = match outcome {
                Err(error) if error.code() == ErrorCode::MemoryLimit => error,
                outcome => return outcome,
            };
            if can_spill && (self.allowance.were_pages_refused() || count.max(stride) <= 1) {
                if self.is_being_spilled {
                    return Err(refusal);
                }
                self.spill_from(rows.start)?;
            } else if count > 1 {
                return self.pace.shrink(count, refusal.clone()).and(Err(refusal));
            } else {
                self.pace.shrink(stride, refusal)?;
            }
        }
    }

    fn can_spill(&self) -> bool {
        self.spilled.is_empty() && self.fields.len() > 1 && self.file.data.is_columnar()
    }

    fn cursor_from(&mut self, row: u64) -> Result<Box<dyn RowCursor>> {
        if let Some(cursor) = self.cursor.take() {
            return Ok(cursor);
        }
        if !self.spilled.is_empty() {
            let cursor = |columns: &SpilledColumns| columns.cursor_from(row, &self.allowance);
            return Ok(Box::new(Adjacent(self.spilled.iter().map(cursor).collect())));
        }
        let rest = self.position.map(|_| self.rows.within(row..u64::MAX).collect());
        let (StoredFile { data, name, .. }, rows) =
            (&self.file, rest.as_ref().unwrap_or(&self.rows));
        let mut cursor = open_cursor(&**data, name, &self.fields, rows, &self.allowance)?;
        cursor.allow(self.encodings);
        Ok(cursor)
    }

    /// Halves the columns until the pages of each group fit.
    fn spill_from(&mut self, row: u64) -> Result<()> {
        let spill = SpillFile::new(&self.file.env, self.file.spill_directory.as_deref());
        let rows = row..self.rows.ranges().last().map_or(row, |last| last.end);
        let (mut left, mut group, mut spilled) =
            (&self.fields[..], self.fields.len() / 2, Vec::new());
        while !left.is_empty() {
            let (fields, rest) = left.split_at(group.min(left.len()));
            let part_bytes =
                self.file.env.step_bytes() / PARTS_PER_STEP * fields.len() / self.fields.len();
            let decoder = self.file.decoder(fields.to_vec(), [rows.clone()].into_iter().collect());
            match decoder
                .and_then(|decoder| spill.park(decoder.into_batches(rows.clone()), part_bytes))
            {
                Err(error) if error.code() == ErrorCode::MemoryLimit && fields.len() > 1 => {
                    group = fields.len() / 2;
                }
                run => {
                    let run = Arc::new(run?);
                    spilled.push(SpilledColumns { fields: fields.to_vec(), first_row: row, run });
                    left = rest;
                }
            }
        }
        self.spilled = spilled;
        Ok(())
    }

    /// Fails where it would have to spill.
    fn into_batches(mut self, mut rows: Range<u64>) -> impl Iterator<Item = Result<Batch>> {
        self.is_being_spilled = true;
        let mut next = move || {
            while !rows.is_empty() {
                let count = (self.pace.rows() as u64).min(rows.end - rows.start) as usize;
                match self.read(RowPick::Span { start: rows.start, rows: count }) {
                    Ok(columns) => {
                        rows.start += count as u64;
                        return Ok(Some(Batch { columns, rows: count }));
                    }
                    Err(error)
                        if count > 1
                            && error.code() == ErrorCode::MemoryLimit
                            && !self.allowance.were_pages_refused() => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(None)
        };
        std::iter::from_fn(move || next().transpose())
    }
}

/// Unlike in a format's cursor, a pick may start before the end of the last, at some cost.
impl RowCursor for Decoder {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let Some(first) = pick.first() else {
            let empty = |field: &DataField| new_empty_array(&field.data_type.to_arrow());
            return Ok(self.fields.iter().map(empty).collect());
        };
        let columns = self.attempt(first..pick.end(), pick.len(), |cursor| cursor.read(pick))?;
        self.pace.observe(bytes_of(&columns) / pick.len());
        Ok(columns)
    }

    fn allow(&mut self, encodings: Encodings) {
        self.encodings = encodings;
    }

    fn load(&mut self, row: u64) -> Result<()> {
        self.attempt(row..row, 1, |cursor| cursor.load(row))
    }

    fn read_coded(&mut self, rows: Range<u64>) -> Result<Option<Coded>> {
        let count = (rows.end - rows.start) as usize;
        self.attempt(rows.start..rows.start, count, |cursor| cursor.read_coded(rows.clone()))
    }
}

impl SpilledColumns {
    fn cursor_from(&self, mut row: u64, allowance: &Allowance) -> SequentialCursor {
        let (run, first_row) = (self.run.clone(), self.first_row);
        let decode = move |held: &mut Charge| {
            let Some((place, start, bytes)) = run.find(row - first_row) else { return Ok(None) };
            held.resize(bytes)?;
            let batch = run.read(place)?;
            row = first_row + start + batch.rows as u64;
            Ok(Some((first_row + start, batch)))
        };
        SequentialCursor::new(&self.fields, allowance, allowance.pages(), Box::new(decode))
    }
}

/// The columns of each cursor, one after the other.
struct Adjacent(Vec<SequentialCursor>);

impl RowCursor for Adjacent {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let groups = self.0.iter_mut().map(|cursor| cursor.read(pick));
        Ok(groups.collect::<Result<Vec<_>>>()?.concat())
    }

    fn load(&mut self, row: u64) -> Result<()> {
        self.0.iter_mut().try_for_each(|cursor| cursor.load(row))
    }
}
