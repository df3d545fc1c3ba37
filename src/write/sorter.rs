//! Sorts any number of rows: in memory while they fit, and otherwise as spilled runs that are merged.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_buffer::ScalarBuffer;

use super::buffer::RowBuffer;
use crate::error::Result;
use crate::io::SpillFile;
use crate::merge::{Arrangement, Cascade, KeyValueBatch, Merger, Run, group_by_key, run_of};
use crate::runtime::{Env, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, BatchStream, DataField, Place, RowKind, TypeKind, spanned_bytes};

/// A row's words and indices while it is sorted.
const ORDERING_BYTES: usize = 32;
/// Keys are joined into arrays whose offsets have 32 bits.
const MOST_BUFFERED_BYTES: usize = 512 << 20;
/// A merge holds a part of each run, and this many parts make one step.
const PARTS_PER_STEP: usize = 16;

/// Rows with equal keys keep the order of their arrival. Nulls come first.
pub(crate) struct Sorter {
    store: Arc<FileStore>,
    /// The columns of the rows, then the number of each row's arrival, which ends the key.
    merger: Arc<Merger>,
    keys: Vec<usize>,
    buffer: RowBuffer,
    /// Of the buffer's rows, in the order of arrival.
    places: Vec<Place>,
    /// For the buffer, and for sorting it.
    memory: Reservation,
    spill: SpillFile,
    runs: Vec<Run>,
    spilled_rows: i64,
}

impl Sorter {
    /// `keys` are places in `fields`, of types that have an order.
    pub(crate) fn new(
        store: &Arc<FileStore>,
        fields: &[DataField],
        keys: &[usize],
    ) -> Result<Self> {
        let numbered = [fields, &[DataField::new(-1, "", TypeKind::BigInt.not_null())]].concat();
        let merger = Merger::of_distinct_keys(numbered, &[keys, &[fields.len()]].concat());
        Ok(Self {
            store: store.clone(),
            merger: merger.into(),
            keys: keys.to_vec(),
            buffer: RowBuffer::default(),
            places: Vec::new(),
            memory: store.env().reserve(0)?,
            spill: SpillFile::new(store.env(), store.options().read.spill_directory.as_deref()),
            runs: Vec::new(),
            spilled_rows: 0,
        })
    }

    pub(crate) fn push(&mut self, batch: Batch) -> Result<()> {
        let rows = batch.rows;
        if rows == 0 {
            return Ok(());
        }
        let keys = self.keys.iter().map(|key| spanned_bytes(&batch.columns[*key], 0..rows));
        let cost = RowBuffer::cost(&batch) + 2 * keys.sum::<usize>() + rows * ORDERING_BYTES;
        // The other half is for what gives the rows, or takes them afterwards.
        let most = self.store.env().limit_over(2).min(self.store.options().write.buffer.size);
        let total = self.memory.bytes() + cost;
        if total > most.min(MOST_BUFFERED_BYTES) || self.memory.resize_or_yield(total).is_err() {
            self.spill_buffer()?;
            self.memory.resize(cost)?;
        }
        let Place { part, row } = self.buffer.push(batch)?;
        self.places.extend((row..).take(rows).map(|row| Place { part, row }));
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<BatchStream> {
        let env = self.store.env().clone();
        let numbered: BatchStream = if self.runs.is_empty() && env.has_room_for(0) {
            let (sorted, memory) = (self.sort_buffer()?, self.memory);
            Box::new(sorted.inspect(move |_| _ = &memory))
        } else {
            self.spill_buffer()?;
            let options = self.store.options();
            let fan_in = options.write.buffer.max_merged_runs;
            let cascade = Cascade { fan_in, ..Cascade::new(&env, &options.read, &self.merger) };
            let merged = self.merger.merge_runs(&env, cascade.reduce(self.runs)?, true);
            Box::new(
                merged.map(|rows| rows.map(|it| Batch { rows: it.len(), columns: it.columns })),
            )
        };
        Ok(Box::new(numbered.map(|batch| {
            let mut batch = batch?;
            batch.columns.pop();
            Ok(batch)
        })))
    }

    fn spill_buffer(&mut self) -> Result<()> {
        if self.places.is_empty() {
            return Ok(());
        }
        let (env, rows) = (self.store.env().clone(), self.places.len());
        let sorted = self.sort_buffer()?;
        let run = self.spill.park(sorted, env.step_bytes() / PARTS_PER_STEP)?;
        let parts = run.into_batches(&env).map(|part| part.map(as_only_versions));
        self.runs.push(run_of(Box::new(parts), self.merger.roles()));
        self.spilled_rows += rows as i64;
        self.memory.resize(0)
    }

    /// Empties the buffer, whose charge must last as long as the result.
    fn sort_buffer(&mut self) -> Result<SortedBuffer> {
        let (mut buffer, places) =
            (std::mem::take(&mut self.buffer), std::mem::take(&mut self.places));
        let env = self.store.env().clone();
        buffer.seal()?;
        let keys = match places.is_empty() {
            true => Vec::new(),
            false => buffer.gather(&env, self.keys.iter().copied(), &places)?,
        };
        Ok(SortedBuffer {
            order: group_by_key(&keys, Arrangement::Unsorted)?.rows,
            env,
            buffer,
            places,
            width: self.merger.fields().len() - 1,
            first_number: self.spilled_rows,
            given: 0,
        })
    }
}

/// Gives the rows in order, each followed by the number of its arrival.
struct SortedBuffer {
    env: Env,
    buffer: RowBuffer,
    places: Vec<Place>,
    /// Indices into `places`.
    order: Vec<u32>,
    width: usize,
    first_number: i64,
    given: usize,
}

impl Iterator for SortedBuffer {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let left = Some(&self.order[self.given..]).filter(|left| !left.is_empty())?;
        let place = |row: &u32| self.places[*row as usize];
        let fitting = self.buffer.rows_in(self.env.step_bytes() / 2, left.iter().map(place));
        let rows = &left[..fitting.min(left.len())];
        self.given += rows.len();
        let places: Vec<Place> = rows.iter().map(place).collect();
        let numbers = rows.iter().map(|row| self.first_number + i64::from(*row));
        Some(self.buffer.gather(&self.env, 0..self.width, &places).map(|mut columns| {
            columns.push(Arc::new(Int64Array::from_iter_values(numbers)));
            Batch { columns, rows: rows.len() }
        }))
    }
}

fn as_only_versions(Batch { columns, rows }: Batch) -> KeyValueBatch {
    let kinds = vec![RowKind::INSERT; rows].into();
    KeyValueBatch { columns, sequence: ScalarBuffer::from(vec![0; rows]), kinds }
}
