//! One bucket's buffered rows as batches that are ready to be stored.

use std::sync::Arc;

use super::Unsorted;
use super::buffer::RowBuffer;
use crate::error::Result;
use crate::io::SpilledRun;
use crate::merge::{Arrangement, KeyValueBatch, Merger, Versions};
use crate::store::FileStore;
use crate::types::{Batch, BatchStream, Place, RowKind, native_values};

/// Values leave the buffer in batches of about this size.
const BATCH_BYTES: usize = 8 << 20;

/// In a primary-key table, the buffer's batches end in a column of row kinds.
#[derive(Clone)]
pub(super) struct BufferedRows {
    pub(super) store: Arc<FileStore>,
    pub(super) buffer: Arc<RowBuffer>,
    /// In the order of arrival.
    pub(super) places: Arc<Vec<Place>>,
    pub(super) first_sequence: i64,
}

impl BufferedRows {
    fn batch_rows(&self, places: impl Iterator<Item = Place>) -> usize {
        self.buffer.rows_in(BATCH_BYTES.min(self.store.env().step_bytes()), places)
    }

    /// Cuts rows into batches.
    fn chunks<'a, T>(
        &'a self,
        mut rows: &'a [T],
        place: impl Fn(&T) -> Place,
    ) -> impl Iterator<Item = &'a [T]> {
        std::iter::from_fn(move || {
            let count = self.batch_rows(rows.iter().map(&place)).min(rows.len());
            rows.split_off(..count).filter(|chunk| !chunk.is_empty())
        })
    }

    /// The rows of an append table.
    pub(super) fn appended(&self) -> impl Iterator<Item = Result<Batch>> {
        // Cutting where the caller's batches end lets long stretches through without a copy.
        let stretches = self.places.chunk_by(|a, b| a.part == b.part || b.row != 0);
        stretches.flat_map(|stretch| self.chunks(stretch, |place| *place)).map(|places| {
            let columns = self.buffer.gather(self.store.env(), 0..self.width(), places)?;
            Ok(Batch { columns, rows: places.len() })
        })
    }

    /// The rows of a postponed bucket, which have no order and no sequence numbers yet.
    pub(super) fn postponed(&self) -> impl Iterator<Item = Result<KeyValueBatch>> {
        let chunks = self.chunks(&self.places, |place| *place);
        chunks.map(|places| self.key_values(0..self.width(), places, vec![-1; places.len()]))
    }

    /// The rows grouped by key, as indices into the places.
    pub(super) fn sort(&self, merger: &Merger) -> Result<Versions> {
        if self.places.is_empty() {
            return Ok(Versions::default());
        }
        let sequence = (self.first_sequence..).take(self.places.len()).collect();
        let heads =
            self.key_values(merger.roles().heads.iter().copied(), &self.places, sequence)?;
        merger.order(&heads, Arrangement::Unsorted)
    }

    /// Every row, in key order.
    pub(super) fn unmerged<'a>(
        &'a self,
        sorted: &'a Versions,
    ) -> impl Iterator<Item = Result<KeyValueBatch>> {
        self.chunks(&sorted.rows, |row| self.places[*row as usize]).map(|rows| self.numbered(rows))
    }

    /// One row for each key, in key order.
    pub(super) fn merged(
        &self,
        sorted: Versions,
        merger: &Arc<Merger>,
    ) -> BatchStream<KeyValueBatch> {
        let (rows, merger, mut start, mut groups_done) = (self.clone(), merger.clone(), 0, 0);
        Box::new(std::iter::from_fn(move || {
            let remaining = &sorted.ends[groups_done..];
            let places = sorted.rows[start as usize..].iter().map(|row| rows.places[*row as usize]);
            let most = rows.batch_rows(places);
            let fitting = remaining.partition_point(|end| (end - start) as usize <= most);
            let ends = remaining.get(..fitting.max(1))?;
            let first = std::mem::replace(&mut start, *ends.last()?);
            groups_done += ends.len();
            Some(rows.numbered(&sorted.rows[first as usize..start as usize]).and_then(|batch| {
                if batch.len() == ends.len() {
                    return Ok(batch);
                }
                let ends = ends.iter().map(|end| end - first).collect();
                merger.merge_groups(&batch, &Versions { rows: (0..start - first).collect(), ends })
            }))
        }))
    }

    fn numbered(&self, rows: &[u32]) -> Result<KeyValueBatch> {
        let sequence = rows.iter().map(|row| self.first_sequence + i64::from(*row)).collect();
        let places: Vec<Place> = rows.iter().map(|row| self.places[*row as usize]).collect();
        self.key_values(0..self.width(), &places, sequence)
    }

    fn key_values(
        &self,
        columns: impl Iterator<Item = usize>,
        places: &[Place],
        sequence: Vec<i64>,
    ) -> Result<KeyValueBatch> {
        let kinds = self.buffer.has_changes.then_some(self.width());
        let with_kinds: Vec<usize> = columns.chain(kinds).collect();
        let mut columns = self.buffer.gather(self.store.env(), with_kinds.into_iter(), places)?;
        let kinds = match kinds.and_then(|_| columns.pop()) {
            Some(kinds) => native_values(&kinds),
            None => vec![RowKind::INSERT; places.len()].into(),
        };
        Ok(KeyValueBatch { columns, sequence: sequence.into(), kinds })
    }

    fn width(&self) -> usize {
        self.store.schema().fields.len()
    }
}

/// All rows of an append table's bucket that are in no file yet.
pub(super) struct WaitingRows {
    /// Each with its number of rows.
    pub(super) spilled: Vec<(Arc<SpilledRun>, usize)>,
    pub(super) buffered: BufferedRows,
}

impl Unsorted for WaitingRows {
    fn row_count(&self) -> u64 {
        (self.spilled.iter().map(|(_, rows)| rows).sum::<usize>() + self.buffered.places.len())
            as u64
    }

    fn stored_bytes(&self) -> Option<u64> {
        None
    }

    fn read(&self, columns: &[usize], take: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let env = self.buffered.store.env();
        let spilled = self.spilled.iter().flat_map(|(run, _)| run.clone().batches(env));
        for batch in spilled.chain(self.buffered.appended()) {
            let batch = batch?;
            let columns = columns.iter().map(|at| batch.columns[*at].clone()).collect();
            take(Batch { columns, rows: batch.rows })?;
        }
        Ok(())
    }
}
