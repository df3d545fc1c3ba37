//! Apache DataSketches' HyperLogLog sketches. A small one keeps coupons, and a large one registers.

use super::Union;
use super::hll_coupons::Coupons;
use super::hll_registers::Registers;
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
    fn read(input: &mut Input<'_>) -> Result<Self> {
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

enum Sketch {
    Small(Coupons),
    Large(Registers),
}

/// Stays serialized, since its size is bounded.
pub(crate) struct Hll(Vec<u8>);

impl Union for Hll {
    fn read(bytes: &[u8]) -> Result<Self> {
        Ok(Self(bytes.to_vec()))
    }

    fn add(&mut self, input: &[u8]) -> Result<()> {
        self.0 = unite(&self.0, input)?;
        Ok(())
    }

    fn serialize(self) -> Vec<u8> {
        self.0
    }
}

/// Java starts from the input, and adds the result so far to it.
fn unite(so_far: &[u8], input: &[u8]) -> Result<Vec<u8>> {
    let union = match (Sketch::read(Input(input))?, Sketch::read(Input(so_far))?) {
        (Sketch::Small(target), Sketch::Small(source))
            if target.is_empty() && target.log_size() == source.log_size() =>
        {
            Sketch::Small(source)
        }
        (target, Sketch::Small(source)) => target.with(source.iter()),
        (Sketch::Small(target), Sketch::Large(source)) => {
            Sketch::Large(source.no_larger_than(target.log_size())).with(target.iter())
        }
        (Sketch::Large(target), Sketch::Large(source)) => Sketch::Large(target.united(&source)),
    };
    Ok(match union {
        Sketch::Small(coupons) => coupons.serialize(),
        Sketch::Large(registers) => registers.serialize(),
    })
}

impl Sketch {
    fn read(mut input: Input<'_>) -> Result<Self> {
        let header = Header::read(&mut input)?;
        let (start, coupons) = match header.mode & 3 {
            LIST_MODE => {
                let coupons = input.arrays(header.count_or_minimum.into())?.iter().copied();
                (Coupons::list(header.log_size), coupons.map(u32::from_le_bytes).collect())
            }
            SET_MODE if header.log_size >= 8 => {
                let count = input.u32()? as usize;
                let entries = header.read_entries(&mut input, count)?;
                if header.flags & COMPACT_FLAG == 0 {
                    return Coupons::from_table(header.log_size, entries).map(Self::Small);
                }
                (Coupons::set(header.log_size), entries)
            }
            REGISTER_MODE => return Registers::read(&header, input).map(Self::Large),
            _ => return Err(malformed("the sketch's mode is unknown")),
        };
        Ok(Self::Small(start).with(coupons.into_iter()))
    }

    fn with(mut self, coupons: impl Iterator<Item = u32>) -> Self {
        for coupon in coupons.filter(|coupon| coupon >> SLOT_BITS != 0) {
            match &mut self {
                Self::Large(registers) => registers.add(coupon),
                Self::Small(coupons) => {
                    if !coupons.add(coupon) {
                        self = Self::Large(Registers::from_coupons(coupons));
                    }
                }
            }
        }
        self
    }
}
