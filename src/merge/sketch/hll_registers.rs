//! The registers of a large HyperLogLog sketch.

use super::hll_coupons::{CouponTable, Coupons};
use super::hll_header::{COMPACT_FLAG, Header, OUT_OF_ORDER_FLAG, REGISTER_MODE, SLOT_BITS};
use super::{Input, malformed};
use crate::error::Result;

/// In a four-bit register: the value is in the table of exceptions.
const OVERFLOW: u8 = 15;
/// By the logarithm of the number of registers, that of the first size of the table of exceptions.
const LOG_EXCEPTION_TABLE: [u8; 22] =
    [0, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 10, 11, 12, 13];

pub(super) struct Registers {
    /// Each is below 64.
    values: Vec<u8>,
    /// The sums of 2 to the power of minus each value: for values below 32, and for the others.
    /// Split like this they are exact.
    sums: [f64; 2],
    /// A running estimate, which is void once two large sketches have been united.
    estimate: f64,
    out_of_order: bool,
}

impl Registers {
    fn new(log_size: u8) -> Self {
        let values = vec![0; 1 << log_size];
        Self { sums: [values.len() as f64, 0.0], values, estimate: 0.0, out_of_order: false }
    }

    pub(super) fn from_coupons(coupons: &Coupons) -> Self {
        let mut registers = Self::new(coupons.log_size());
        coupons.iter().for_each(|coupon| registers.add(coupon));
        Self { estimate: coupons.estimate(), ..registers }
    }

    pub(super) fn read(header: &Header, mut input: Input<'_>) -> Result<Self> {
        let estimate = f64::from_bits(input.u64()?);
        input.bytes(20)?;
        let exception_count = input.u32()? as usize;
        let size = 1usize << header.log_size;
        let (width, base) = match header.mode >> 2 & 3 {
            0 => (4, header.count_or_minimum),
            1 => (6, 0),
            2 => (8, 0),
            _ => return Err(malformed("the sketch's register width is unknown")),
        };
        let packed = input.bytes(size * width / 8)?;
        let mut registers = Self::new(header.log_size);
        for slot in 0..size {
            let (byte, shift) = (slot * width / 8, slot * width % 8);
            let pair = [packed[byte], packed.get(byte + 1).copied().unwrap_or(0)];
            let stored = (u16::from_le_bytes(pair) >> shift & ((1 << width) - 1)) as u8;
            registers.raise(slot, stored.wrapping_add(base) & 63);
        }
        if width == 4 && exception_count > 0 {
            let exceptions = header.read_entries(&mut input, exception_count)?;
            exceptions.into_iter().for_each(|coupon| registers.add(coupon));
        }
        Ok(Self { estimate, out_of_order: header.flags & OUT_OF_ORDER_FLAG != 0, ..registers })
    }

    fn log_size(&self) -> u8 {
        self.values.len().ilog2() as u8
    }

    pub(super) fn add(&mut self, coupon: u32) {
        self.raise(coupon as usize, (coupon >> SLOT_BITS) as u8);
    }

    /// Slots wrap around, which folds a larger sketch onto this one.
    fn raise(&mut self, slot: usize, value: u8) {
        let size = self.values.len();
        let old = self.values[slot & (size - 1)];
        if value > old {
            let weight = |value: u8| f64::from_bits((1023 - u64::from(value)) << 52);
            self.values[slot & (size - 1)] = value;
            self.estimate += size as f64 / (self.sums[0] + self.sums[1]);
            self.sums[usize::from(old / 32)] -= weight(old);
            self.sums[usize::from(value / 32)] += weight(value);
        }
    }

    fn raise_all(&mut self, other: &Self) {
        other.values.iter().enumerate().for_each(|(slot, value)| self.raise(slot, *value));
    }

    pub(super) fn no_larger_than(self, log_size: u8) -> Self {
        if self.log_size() <= log_size {
            return self;
        }
        let mut smaller = Self::new(log_size);
        smaller.raise_all(&self);
        let estimate = if self.out_of_order { 0.0 } else { self.estimate };
        Self { estimate, out_of_order: self.out_of_order, ..smaller }
    }

    pub(super) fn united(self, other: &Self) -> Self {
        let mut union = self.no_larger_than(other.log_size());
        union.raise_all(other);
        Self { estimate: 0.0, out_of_order: true, ..union }
    }

    /// With four bits per register, counted from the smallest value.
    pub(super) fn serialize(&self) -> Vec<u8> {
        let minimum = self.values.iter().copied().min().unwrap_or(0);
        let mut exceptions = CouponTable::new(LOG_EXCEPTION_TABLE[usize::from(self.log_size())]);
        for (slot, value) in self.values.iter().enumerate() {
            if value - minimum >= OVERFLOW {
                exceptions.insert(u32::from(*value) << SLOT_BITS | slot as u32);
                if exceptions.is_crowded() {
                    exceptions.grow();
                }
            }
        }
        let header = Header {
            log_size: self.log_size(),
            log_table: if exceptions.len() > 0 { exceptions.log_size() } else { 0 },
            flags: COMPACT_FLAG | if self.out_of_order { OUT_OF_ORDER_FLAG } else { 0 },
            count_or_minimum: minimum,
            mode: REGISTER_MODE,
        };
        let mut out = header.serialize();
        out.extend(
            [self.estimate, self.sums[0], self.sums[1]].map(f64::to_le_bytes).as_flattened(),
        );
        let at_minimum = self.values.iter().filter(|value| **value == minimum).count();
        out.extend([at_minimum, exceptions.len()].map(|n| (n as u32).to_le_bytes()).as_flattened());
        let nibble = |value: u8| (value - minimum).min(OVERFLOW);
        out.extend(self.values.chunks_exact(2).map(|pair| nibble(pair[0]) | nibble(pair[1]) << 4));
        out.extend(exceptions.iter().flat_map(u32::to_le_bytes));
        out
    }
}
