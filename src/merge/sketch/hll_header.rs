//! What all forms of a serialized HyperLogLog sketch share.

use super::{Input, malformed};
use crate::error::Result;

const VERSION: u8 = 1;
const FAMILY: u8 = 7;

pub(super) const EMPTY_FLAG: u8 = 4;
pub(super) const COMPACT_FLAG: u8 = 8;
pub(super) const OUT_OF_ORDER_FLAG: u8 = 16;

pub(super) const LIST_MODE: u8 = 0;
pub(super) const SET_MODE: u8 = 1;
pub(super) const REGISTER_MODE: u8 = 2;

/// A coupon has a slot in its low bits, and above them the register's value.
pub(super) const SLOT_BITS: u32 = 26;

/// The first eight bytes of a sketch.
pub(super) struct Header {
    /// Of the number of registers.
    pub(super) log_size: u8,
    /// Of the size of the hash table: for coupons, or for the registers that overflow four bits.
    pub(super) log_table: u8,
    pub(super) flags: u8,
    /// The length of a list, or the smallest register.
    pub(super) count_or_minimum: u8,
    /// Above two bits of mode, two bits say how wide registers are.
    pub(super) mode: u8,
}

impl Header {
    pub(super) fn read(input: &mut Input<'_>) -> Result<Self> {
        let [_, version, family, log_size, log_table, flags, count_or_minimum, mode] =
            input.array()?;
        if version != VERSION || family != FAMILY || !(4..=21).contains(&log_size) {
            return Err(malformed("it is not an HLL sketch"));
        }
        Ok(Self { log_size, log_table, flags, count_or_minimum, mode })
    }

    pub(super) fn serialize(&self) -> Vec<u8> {
        let header_ints = [2, 3, 10][usize::from(self.mode)];
        let Self { log_size, log_table, flags, count_or_minimum, mode } = *self;
        vec![header_ints, VERSION, FAMILY, log_size, log_table, flags, count_or_minimum, mode]
    }

    /// The entries of a stored hash table or of its compact form.
    pub(super) fn read_entries(&self, input: &mut Input<'_>, count: usize) -> Result<Vec<u32>> {
        let compact = self.flags & COMPACT_FLAG != 0;
        let stored = if compact { count } else { 1 << self.log_table.min(31) };
        Ok(input.arrays(stored)?.iter().copied().map(u32::from_le_bytes).collect())
    }
}
