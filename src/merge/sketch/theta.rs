//! Apache DataSketches' theta sketches: the hashes below a threshold.

use super::serialized::{Bounded, Serialized};
use super::{Input, malformed};
use crate::error::{Error, Result};

/// Java unites with the library's default size and seed.
const MOST_HASHES: usize = 4096;
const SEED_HASH: u16 = 0x93cc;
const NO_THRESHOLD: u64 = i64::MAX as u64;

const COMPACT_FAMILY: u8 = 3;
const COMPACT_FLAG: u8 = 0x08;
/// Read-only, compact and ordered.
const RESULT_FLAGS: u8 = 0x1a;
const EMPTY_FLAG: u8 = 0x04;
const SINGLE_ITEM_FLAG: u8 = 0x20;

struct Sketch {
    theta: u64,
    hashes: Vec<u64>,
}

pub(crate) type Theta = Serialized<ThetaFormat>;

pub(crate) struct ThetaFormat;

impl Bounded for ThetaFormat {
    fn unite(so_far: &[u8], input: &[u8]) -> Result<Vec<u8>> {
        let (mut union, input) = (Sketch::read(so_far)?, Sketch::read(input)?);
        let theta = union.theta.min(input.theta);
        union.hashes.extend(input.hashes);
        union.hashes.retain(|hash| (1..theta).contains(hash));
        union.hashes.sort();
        union.hashes.dedup();
        union.theta = union.hashes.get(MOST_HASHES).copied().unwrap_or(theta);
        union.hashes.truncate(MOST_HASHES);
        Ok(union.serialize())
    }
}

impl Sketch {
    fn read(bytes: &[u8]) -> Result<Self> {
        let mut sketch = Self { theta: NO_THRESHOLD, hashes: Vec::new() };
        if bytes.len() < 16 {
            return Ok(sketch);
        }
        let mut input = Input(bytes);
        let [header_longs, version, family, third, fourth, flags] = input.array()?;
        let (header_longs, seed_hash) = (header_longs & 0x3f, input.u16()?);
        if !(1..=COMPACT_FAMILY).contains(&family) {
            return Err(malformed("it is not a theta sketch"));
        }
        match (version, header_longs) {
            (3, 1) if flags & 0x1f == RESULT_FLAGS || flags & SINGLE_ITEM_FLAG != 0 => {
                sketch.hashes.push(input.u64()?);
            }
            (3, 1) => {}
            (3 | 4, _) if seed_hash != SEED_HASH => {
                return Err(malformed("the sketch was not built with the default seed"));
            }
            (3, 2 | 3) => {
                let count = input.u64()? as u32 as usize;
                if header_longs == 3 {
                    sketch.theta = input.u64()?.min(NO_THRESHOLD);
                }
                // A sketch that is not compact stores its whole hash table.
                let stored = if flags & COMPACT_FLAG != 0 { count } else { 1 << fourth.min(31) };
                sketch.hashes.extend(input.arrays(stored)?.iter().copied().map(u64::from_le_bytes));
            }
            (4, 1 | 2) => {
                if header_longs == 2 {
                    sketch.theta = input.u64()?.min(NO_THRESHOLD);
                }
                sketch.hashes = read_packed_deltas(input, third.into(), fourth.into())?;
            }
            (1 | 2, _) => return Err(Error::unsupported("theta sketches of version 1 or 2")),
            _ => return Err(malformed("the sketch's version or header is unknown")),
        }
        Ok(sketch)
    }

    fn serialize(&self) -> Vec<u8> {
        let (header_longs, flags) = match (self.theta, self.hashes.len()) {
            (NO_THRESHOLD, 0) => {
                return vec![1, 3, COMPACT_FAMILY, 0, 0, RESULT_FLAGS | EMPTY_FLAG, 0, 0];
            }
            (NO_THRESHOLD, 1) => (1, RESULT_FLAGS | SINGLE_ITEM_FLAG),
            (NO_THRESHOLD, _) => (2, RESULT_FLAGS),
            _ => (3, RESULT_FLAGS),
        };
        let mut out = vec![header_longs, 3, COMPACT_FAMILY, 0, 0, flags];
        out.extend(SEED_HASH.to_le_bytes());
        if header_longs > 1 {
            out.extend((self.hashes.len() as u32).to_le_bytes());
            out.extend(1f32.to_le_bytes());
        }
        if header_longs > 2 {
            out.extend(self.theta.to_le_bytes());
        }
        out.extend(self.hashes.iter().flat_map(|hash| hash.to_le_bytes()));
        out
    }
}

/// The differences between sorted hashes, `width` bits each, high bits first.
fn read_packed_deltas(mut input: Input<'_>, width: usize, count_bytes: usize) -> Result<Vec<u64>> {
    if !(1..64).contains(&width) || count_bytes > 4 {
        return Err(malformed("the compressed sketch's header is wrong"));
    }
    let count = input.bytes(count_bytes)?.iter().rfold(0, |sum, byte| sum << 8 | *byte as usize);
    let packed = input.bytes((count * width).div_ceil(8))?;
    let bit = |at: usize| u64::from(packed[at / 8] >> (7 - at % 8) & 1);
    let delta = |index| (index * width..(index + 1) * width).fold(0, |sum, at| sum << 1 | bit(at));
    let mut hash = 0u64;
    let next_hash = |index| {
        hash = hash.wrapping_add(delta(index));
        hash
    };
    Ok((0..count).map(next_hash).collect())
}
