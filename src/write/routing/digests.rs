//! Rows of any length as 128 bits.

use std::hash::{BuildHasher, RandomState};

use arrow_array::ArrayRef;

use crate::error::Result;
use crate::merge::comparable_rows;

/// A short row is its own. A longer one has two secretly keyed SipHash values, which nobody can
/// make collide, and which are alike by chance among a trillion rows once in 10^14 tables.
pub(crate) type Digest = (u64, u64);

/// Only its own digests can be compared with each other.
#[derive(Default)]
pub(crate) struct Digests([RandomState; 2]);

impl Digests {
    pub(crate) fn of(&self, columns: &[ArrayRef]) -> Result<Vec<Digest>> {
        let digest = |row: &[u8]| {
            let mut bytes = [0; 16];
            if row.len() >= bytes.len() {
                return (self.0[0].hash_one(row), self.0[1].hash_one(row));
            }
            bytes[..row.len()].copy_from_slice(row);
            bytes[15] = row.len() as u8;
            let whole = u128::from_be_bytes(bytes);
            ((whole >> 64) as u64, whole as u64)
        };
        Ok(comparable_rows(columns)?.iter().map(|row| digest(row.data())).collect())
    }
}
