//! Apache DataSketches' HyperLogLog sketches. A small one keeps coupons, and a large one registers.

use super::hll_coupons::Coupons;
use super::hll_header::{COMPACT_FLAG, Header, LIST_MODE, REGISTER_MODE, SET_MODE, SLOT_BITS};
use super::hll_registers::Registers;
use super::serialized::{Bounded, Serialized};
use super::{Input, malformed};
use crate::error::Result;

enum Sketch {
    Small(Coupons),
    Large(Registers),
}

pub(crate) type Hll = Serialized<HllFormat>;

pub(crate) struct HllFormat;

impl Bounded for HllFormat {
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
