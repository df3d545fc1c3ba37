//! The bloom filter: a number of hash functions, then the bits.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;
use roaring::RoaringBitmap;
use twox_hash::XxHash64;

use super::candidates::Candidates;
use super::cursor::Cursor;
use super::key::{KeyType, column_bits};
use crate::error::{Error, Result};
use crate::predicate::{Leaf, Test};

/// More than the smallest false-positive rate that a double can express calls for.
const MAX_HASHES: u64 = 2048;

/// Thomas Wang's 64-bit mix, with Java's signed shifts.
fn hash_integer(mut key: i64) -> u64 {
    key = (!key).wrapping_add(key << 21);
    key = (key ^ key >> 24).wrapping_mul(265);
    key = (key ^ key >> 14).wrapping_mul(21);
    key ^= key >> 28;
    key.wrapping_add(key << 31) as u64
}

fn hash_bytes(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

fn positions(hash: u64, hashes: u32, bit_count: u32) -> impl Iterator<Item = u32> {
    (1..=hashes as i32).map(move |round| {
        let mixed = (hash as i32).wrapping_add(round.wrapping_mul((hash >> 32) as i32));
        (mixed ^ mixed >> 31) as u32 % bit_count
    })
}

pub(super) fn select(input: &mut Cursor, leaf: &Leaf, key: KeyType, _: u32) -> Result<Candidates> {
    let (Test::In(set), false) = (&leaf.test, leaf.negated) else { return Ok(None) };
    let hashes = input.count()?;
    let (start, size) = (input.position(), input.remaining());
    let bit_count = u32::try_from(size * 8).unwrap_or(0);
    if hashes > MAX_HASHES || bit_count == 0 {
        return Err(Error::corrupt(format_args!("it has {hashes} hashes and {size} bytes")));
    }
    if input.prefers_one_read(hashes * set.values().len() as u64) {
        input.fetch(size)?;
    }
    'values: for value in set.values() {
        let hash = value.as_bytes().map_or_else(|| hash_integer(key.bits(value)), hash_bytes);
        for position in positions(hash, hashes as u32, bit_count) {
            input.seek(start + u64::from(position / 8));
            if input.byte()? & 1 << (position % 8) == 0 {
                continue 'values;
            }
        }
        return Ok(None);
    }
    Ok(Some(RoaringBitmap::new()))
}

pub(super) struct BloomFilter {
    hashes: u32,
    bits: Vec<u8>,
}

impl BloomFilter {
    pub(super) fn new(items: u64, false_positives: f64) -> Result<Self> {
        let ln2 = std::f64::consts::LN_2;
        let bytes = (-(items as f64) * false_positives.ln() / (ln2 * ln2)) as usize / 8 + 1;
        if bytes > i32::MAX as usize / 8 {
            return Err(Error::invalid_argument("'items' and 'fpp' ask for more than 2^31 bits"));
        }
        let hashes = ((bytes * 8) as f64 / items as f64 * ln2).round().max(1.0) as u32;
        Ok(Self { hashes, bits: vec![0; bytes] })
    }

    pub(super) fn add(&mut self, column: &ArrayRef, key: KeyType) -> Result<()> {
        let bit_count = self.bits.len() as u32 * 8;
        let set = |hash| {
            for position in positions(hash, self.hashes, bit_count) {
                self.bits[position as usize / 8] |= 1 << (position % 8);
            }
        };
        if key == KeyType::Bytes {
            let strings = cast(column, &Arrow::Binary)?;
            strings.as_binary::<i32>().iter().flatten().map(hash_bytes).for_each(set);
        } else {
            column_bits(column)?.iter().flatten().map(hash_integer).for_each(set);
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Vec<u8> {
        [&self.hashes.to_be_bytes()[..], &self.bits].concat()
    }
}
