//! What surrounds a payload in a `.blob` file or a pack.

use std::ops::Range;

pub(super) const VERSION: u8 = 1;
pub(super) const RECORD_MAGIC: [u8; 4] = 1_481_511_375_u32.to_le_bytes();
/// The record's length and checksum.
pub(super) const RECORD_TRAILER_BYTES: u64 = 12;

/// Where the record lies that holds nothing but this payload.
pub(super) fn record_of_only(payload: &Range<u64>) -> Range<u64> {
    payload.start.saturating_sub(RECORD_MAGIC.len() as u64)..payload.end + RECORD_TRAILER_BYTES
}
