//! Updates come in any order, but files are read from front to back. So their values wait here, as
//! runs that are sorted by address, and go to the disk when they are many.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, UInt64Array};

use super::targets::{RowAddress, Target};
use crate::edit::editor::may_hold;
use crate::edit::values::{Places, Values};
use crate::error::Result;
use crate::io::{SpillFile, SpilledRun};
use crate::read::Positions;
use crate::runtime::{Env, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, Place, gather};

/// A patch holds one part of each run, and reads a whole part for a single row.
const MOST_PART_ROWS: usize = 1024;
const PARTS_PER_STEP: usize = 32;

/// No column of a row has two values in it. Each of its batches ends in a column of addresses.
pub(super) struct NewValues {
    env: Env,
    waiting: Vec<(Places, Vec<Batch>)>,
    runs: Vec<Run>,
    /// The bytes of a row in the widest batch.
    row_bytes: usize,
    spill: SpillFile,
    memory: Reservation,
}

struct Run {
    places: Places,
    /// Of each part.
    extents: Vec<RangeInclusive<RowAddress>>,
    parts: Parts,
}

enum Parts {
    Held { batches: Vec<Batch>, order: Vec<Place>, part_rows: usize },
    Spilled(SpilledRun),
}

fn addresses_of(batch: &Batch) -> &[RowAddress] {
    batch.columns[batch.columns.len() - 1].as_primitive::<UInt64Type>().values()
}

impl NewValues {
    pub(super) fn new(store: &FileStore) -> Result<Self> {
        let env = store.env();
        Ok(Self {
            env: env.clone(),
            waiting: Vec::new(),
            runs: Vec::new(),
            row_bytes: 1,
            spill: SpillFile::new(env, store.options().read.spill_directory.as_deref()),
            memory: env.reserve(0)?,
        })
    }

    /// Copies some rows of the values, each of which has its address in `addresses`.
    pub(super) fn add(
        &mut self,
        values: &Values,
        addresses: &[RowAddress],
        rows: &[u32],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut batch = values.batch.take(rows)?;
        let addresses = rows.iter().map(|row| addresses[*row as usize]);
        batch.columns.push(Arc::new(UInt64Array::from_iter_values(addresses)));
        self.row_bytes = self.row_bytes.max(batch.byte_size() / batch.rows);
        let bytes = batch.memory_size() + batch.rows * size_of::<(RowAddress, Place, Place)>();
        if !may_hold(&self.env, &mut self.memory, bytes) {
            self.sort();
            self.runs.iter_mut().try_for_each(|run| run.spill(&self.spill))?;
            self.memory.resize(bytes)?;
        }
        match self.waiting.iter_mut().find(|(places, _)| *places == values.places) {
            Some((_, batches)) => batches.push(batch),
            None => self.waiting.push((values.places.clone(), vec![batch])),
        }
        Ok(())
    }

    /// Patches see only what was added before this.
    pub(super) fn sort(&mut self) {
        let part_rows = self.env.step_bytes() / PARTS_PER_STEP / self.row_bytes;
        let part_rows = part_rows.clamp(1, MOST_PART_ROWS);
        let sorted = |(places, batches)| Run::sorted(places, batches, part_rows);
        self.runs.extend(self.waiting.drain(..).map(sorted));
    }

    /// For batches that begin with the columns at these places.
    pub(super) fn patch<'a>(
        &'a self,
        target: &'a Target,
        places: &'a [usize],
    ) -> Result<Patch<'a>> {
        let runs = self.runs.iter().filter(|run| run.places.iter().any(|it| places.contains(it)));
        let cursor = |run: &'a Run| {
            let next_part = run.extents.partition_point(|part| *part.end() < target.address(0));
            Ok(Cursor { run, next_part, rest: None, memory: self.env.reserve(0)? })
        };
        let cursors = runs.map(cursor).collect::<Result<_>>()?;
        let step_rows = (self.env.step_bytes() / self.row_bytes).max(1);
        Ok(Patch { target, places, cursors, step_rows })
    }
}

impl Run {
    fn sorted(places: Places, batches: Vec<Batch>, part_rows: usize) -> Self {
        let rows = (0..).zip(&batches).flat_map(|(part, batch)| {
            (0..)
                .zip(addresses_of(batch))
                .map(move |(row, address)| (*address, Place { part, row }))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by_key(|(address, _)| *address);
        let extents =
            rows.chunks(part_rows).map(|part| part[0].0..=part[part.len() - 1].0).collect();
        let order = rows.iter().map(|(_, place)| *place).collect();
        Self { places, extents, parts: Parts::Held { batches, order, part_rows } }
    }

    fn part(&self, index: usize) -> Result<Batch> {
        match &self.parts {
            Parts::Spilled(run) => run.read(index),
            Parts::Held { batches, order, part_rows } => {
                let rest = &order[index * part_rows..];
                Batch::gather(&Vec::from_iter(batches), &rest[..rest.len().min(*part_rows)])
            }
        }
    }

    fn spill(&mut self, file: &SpillFile) -> Result<()> {
        if matches!(self.parts, Parts::Held { .. }) {
            let mut spilled = SpilledRun::default();
            for index in 0..self.extents.len() {
                file.append(&mut spilled, &self.part(index)?)?;
            }
            self.parts = Parts::Spilled(spilled);
        }
        Ok(())
    }
}

struct Cursor<'a> {
    run: &'a Run,
    next_part: usize,
    /// Of the part before that. It has a row.
    rest: Option<Batch>,
    memory: Reservation,
}

impl Cursor<'_> {
    /// Some of its next rows, up to that address.
    fn next_until(&mut self, last: RowAddress) -> Result<Option<Batch>> {
        let is_due = |part: &RangeInclusive<RowAddress>| *part.start() <= last;
        if self.rest.is_none() && self.run.extents.get(self.next_part).is_some_and(is_due) {
            let part = self.run.part(self.next_part)?;
            self.memory.resize(part.memory_size())?;
            self.rest = Some(part);
            self.next_part += 1;
        }
        let Some(rest) = self.rest.take() else { return Ok(None) };
        let count = addresses_of(&rest).partition_point(|address| *address <= last);
        self.rest = (count < rest.rows).then(|| rest.slice(count, rest.rows - count));
        Ok((count > 0).then(|| rest.slice(0, count)))
    }
}

/// Puts the new values into the rows of one target, which it must be given in their order.
pub(super) struct Patch<'a> {
    target: &'a Target,
    places: &'a [usize],
    cursors: Vec<Cursor<'a>>,
    /// The new values may be far wider than the old.
    step_rows: usize,
}

impl Patch<'_> {
    pub(super) fn apply(
        &mut self,
        positions: &Positions,
        old: &Batch,
        mut take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let addresses: Vec<_> = positions.iter().map(|at| self.target.address(at)).collect();
        for (step, addresses) in addresses.chunks(self.step_rows).enumerate() {
            take(self.patched(addresses, old.slice(step * self.step_rows, addresses.len()))?)?;
        }
        Ok(())
    }

    fn patched(&mut self, addresses: &[RowAddress], mut rows: Batch) -> Result<Batch> {
        // Each piece of a run, with pairs of one of its rows and the old row that this is for.
        let mut pieces = Vec::new();
        for cursor in &mut self.cursors {
            while let Some(piece) = cursor.next_until(addresses[addresses.len() - 1])? {
                let pair = |(row, address)| Some((row, addresses.binary_search(address).ok()?));
                let pairs: Vec<(u32, usize)> =
                    (0..).zip(addresses_of(&piece)).filter_map(pair).collect();
                pieces.push((cursor.run, piece, pairs));
            }
        }
        for (column, place) in rows.columns.iter_mut().zip(self.places) {
            let mut parts: Vec<&dyn Array> = vec![&**column];
            let mut picks = Place::in_one_part(0..addresses.len() as u32);
            for (run, piece, pairs) in &pieces {
                let Ok(index) = run.places.binary_search(place) else { continue };
                let part = parts.len() as u32;
                pairs.iter().for_each(|&(row, old)| picks[old] = Place { part, row });
                parts.push(&*piece.columns[index]);
            }
            if parts.len() > 1 {
                *column = gather(&parts, &picks)?;
            }
        }
        Ok(rows)
    }
}
