//! Turns a column's values into coordinates that are spread evenly, whatever its type and range.
//!
//! A value's coordinate is its rank in a sample. With the values' own bits, as Java takes them, the
//! column with the widest range would decide the order alone.

use std::sync::Arc;

use ahash::RandomState;
use arrow_array::ArrayRef;

use crate::error::Result;
use crate::merge::comparable_rows;
use crate::runtime::{Env, Reservation};
use crate::types::{Batch, Place, gather};

/// Values that agree in so many leading bytes get one coordinate.
const MOST_VALUE_BYTES: usize = 128;
/// A sampled value, its list entry, and its share of the scale.
const BYTES_PER_VALUE: usize = MOST_VALUE_BYTES + 96;
const FEWEST_ROWS: usize = 256;
const MOST_ROWS: usize = 32 << 10;

/// Bytes that compare as the value does.
pub(super) type Value = Arc<[u8]>;

/// Rows picked by chance, but the same ones for the same input.
pub(super) struct Sample {
    /// Of equal length.
    pub(super) columns: Vec<Vec<Value>>,
    pub(super) memory: Reservation,
    /// A row is picked if the hash of its number is at most this.
    threshold: u64,
    seen_rows: u64,
}

impl Sample {
    pub(super) fn new(env: &Env, columns: usize, row_count: u64) -> Result<Self> {
        let row_bytes = columns * BYTES_PER_VALUE;
        let wanted = (env.step_bytes() / row_bytes).clamp(FEWEST_ROWS, MOST_ROWS) as u64;
        Ok(Self {
            columns: vec![Vec::new(); columns],
            memory: env.reserve(wanted.min(row_count) as usize * row_bytes)?,
            threshold: (u64::MAX / row_count.max(1)).saturating_mul(wanted),
            seen_rows: 0,
        })
    }

    pub(super) fn add(&mut self, batch: &Batch) -> Result<()> {
        let hasher = RandomState::with_seeds(1, 2, 3, 4);
        let is_picked =
            |row: &u32| hasher.hash_one(self.seen_rows + u64::from(*row)) <= self.threshold;
        let picked = Place::in_one_part((0..batch.rows as u32).filter(is_picked));
        for (values, column) in self.columns.iter_mut().zip(&batch.columns) {
            let rows = comparable_rows(&[gather(&[column.as_ref()], &picked)?])?;
            values.extend(rows.iter().map(|row| Value::from(leading(row.data()))));
        }
        self.seen_rows += batch.rows as u64;
        Ok(())
    }
}

/// A greater value never has a lower coordinate.
pub(super) struct Scale {
    /// The greatest sampled value of each coordinate in use, ascending.
    bounds: Vec<Value>,
    /// Their first bytes, which settle most searches.
    heads: Vec<u128>,
    coordinates: Vec<u16>,
}

impl Scale {
    /// For coordinates of so many bits.
    pub(super) fn of(sampled: &[Value], bits: u32) -> Self {
        let mut sorted = sampled.to_vec();
        sorted.sort_unstable();
        let (mut bounds, mut coordinates, mut below) = (Vec::new(), Vec::new(), 0);
        for equal in sorted.chunk_by(|a, b| a == b) {
            // The middle of their ranks, so that two frequent values lie in different halves.
            let coordinate = (((2 * below + equal.len()) << bits) / (2 * sorted.len())) as u16;
            if coordinates.last() == Some(&coordinate) {
                bounds.pop();
            } else {
                coordinates.push(coordinate);
            }
            bounds.push(equal[0].clone());
            below += equal.len();
        }
        Self { heads: bounds.iter().map(|bound| head(bound)).collect(), bounds, coordinates }
    }

    pub(super) fn coordinates(&self, column: &ArrayRef) -> Result<Vec<u16>> {
        let rows = comparable_rows(std::slice::from_ref(column))?;
        Ok(rows.iter().map(|row| self.coordinate(leading(row.data()))).collect())
    }

    pub(super) fn coordinate(&self, value: &[u8]) -> u16 {
        let own = head(value);
        let mut place = self.heads.partition_point(|head| *head < own);
        if self.heads.get(place) == Some(&own) {
            place += self.bounds[place..].partition_point(|bound| **bound < *value);
        }
        self.coordinates.get(place).or(self.coordinates.last()).copied().unwrap_or(0)
    }
}

fn leading(value: &[u8]) -> &[u8] {
    &value[..value.len().min(MOST_VALUE_BYTES)]
}

fn head(value: &[u8]) -> u128 {
    let (mut bytes, length) = ([0; 16], value.len().min(16));
    bytes[..length].copy_from_slice(&value[..length]);
    u128::from_be_bytes(bytes)
}
