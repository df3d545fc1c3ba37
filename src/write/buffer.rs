//! The rows that wait to be written, for all partitions and buckets together.
//!
//! Batches stay as the caller made them. Each bucket keeps a list of places, so a value is
//! copied once: when it leaves, already in order.

use arrow_array::{Array, ArrayRef};
use arrow_select::concat::concat;

use crate::error::Result;
use crate::runtime::Env;
use crate::types::{Batch, Place, gather};

/// Smaller batches are joined, because each array costs memory and time of its own.
const SMALL_BATCH_BYTES: usize = 128 << 10;
const MAX_SMALL_BATCHES: usize = 256;
const BYTES_PER_ARRAY: usize = 256;
/// A place, and the spare room in its list.
const BYTES_PER_ROW: usize = 16;
/// Fewer values than this are not worth another thread's while.
const PARALLEL_VALUES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct RowBuffer {
    batches: Vec<Batch>,
    /// The bytes of a row in each of them.
    widths: Vec<usize>,
    widest: usize,
    /// Together these become the next batch.
    small: Vec<Batch>,
    small_rows: usize,
    small_bytes: usize,
    rows: usize,
    value_bytes: usize,
    arrays: usize,
    /// Whether the row kinds of a primary-key table hold anything but inserts.
    pub(super) has_changes: bool,
}

impl RowBuffer {
    /// What [`Self::bytes`] grows by at most when the batch is added.
    pub(super) fn cost(batch: &Batch) -> usize {
        batch.byte_size() + batch.rows * BYTES_PER_ROW + batch.columns.len() * BYTES_PER_ARRAY
    }

    pub(super) fn bytes(&self) -> usize {
        self.value_bytes + self.rows * BYTES_PER_ROW + self.arrays * BYTES_PER_ARRAY
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// About how many of the leading places make up so many bytes: at least one, and maybe more
    /// than there are.
    pub(super) fn rows_in(&self, bytes: usize, places: impl Iterator<Item = Place>) -> usize {
        let usual = (self.value_bytes / self.rows.max(1)).max(1);
        let (most, mut total) = ((bytes / usual).clamp(1, 1 << 16), 0);
        if self.widest <= 2 * usual {
            return most;
        }
        let is_full = |place: Place| {
            total += self.widths[place.part as usize];
            total > bytes
        };
        places.take(most).position(is_full).map_or(most, |rows| rows.max(1))
    }

    fn keep(&mut self, batch: Batch, bytes: usize) {
        let width = bytes / batch.rows.max(1);
        self.widths.push(width);
        self.widest = self.widest.max(width);
        self.batches.push(batch);
    }

    /// Returns the place of the batch's first row.
    pub(super) fn push(&mut self, batch: Batch) -> Result<Place> {
        let bytes = batch.byte_size();
        let is_full = self.small.len() == MAX_SMALL_BATCHES;
        if is_full || bytes.max(self.small_bytes / 8) >= SMALL_BATCH_BYTES {
            self.seal()?;
        }
        let first = Place { part: self.batches.len() as u32, row: self.small_rows as u32 };
        self.rows += batch.rows;
        self.value_bytes += bytes;
        self.arrays += batch.columns.len();
        if bytes >= SMALL_BATCH_BYTES {
            self.keep(batch, bytes);
        } else {
            self.small_rows += batch.rows;
            self.small_bytes += bytes;
            self.small.push(batch);
        }
        Ok(first)
    }

    /// Makes every place that was handed out ready for [`Self::gather`].
    pub(super) fn seal(&mut self) -> Result<()> {
        let Some(first) = self.small.first() else { return Ok(()) };
        let width = first.columns.len();
        let columns = (0..width).map(|column| concat(&column_of(&self.small, column)));
        let joined = Batch { columns: columns.collect::<Result<_, _>>()?, rows: self.small_rows };
        self.arrays -= (self.small.len() - 1) * width;
        self.keep(joined, self.small_bytes);
        self.small.clear();
        (self.small_rows, self.small_bytes) = (0, 0);
        Ok(())
    }

    /// Some columns of the rows at the places, in that order.
    pub(super) fn gather(
        &self,
        env: &Env,
        columns: impl ExactSizeIterator<Item = usize>,
        places: &[Place],
    ) -> Result<Vec<ArrayRef>> {
        env.check()?;
        let follows = |a: &Place, b: &Place| (a.part, a.row + 1) == (b.part, b.row);
        if let Some(first) = places.first().filter(|_| places.is_sorted_by(follows)) {
            let batch = &self.batches[first.part as usize];
            let slice =
                |column: usize| batch.columns[column].slice(first.row as usize, places.len());
            return Ok(columns.map(slice).collect());
        }
        let pick = |column| gather(&column_of(&self.batches, column), places);
        if places.len() * columns.len() < PARALLEL_VALUES {
            return columns.map(pick).collect();
        }
        env.map(columns, pick)
    }
}

fn column_of(batches: &[Batch], column: usize) -> Vec<&dyn Array> {
    batches.iter().map(|batch| batch.columns[column].as_ref()).collect()
}
