//! Unions of serialized bitmaps and sketches, in the bytes that Java's libraries produce.
//! Each function takes the result so far and then the input, since the bytes depend on the order.

mod chunk;
mod hll;
mod hll_coupons;
mod hll_registers;
mod roaring32;
mod roaring64;
mod theta;

pub(super) use hll::hll_union;
pub(super) use roaring32::roaring32_union;
pub(super) use roaring64::roaring64_union;
pub(super) use theta::theta_union;

use crate::error::{Error, Result};

/// Reads little-endian numbers off the front of a value.
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| malformed("it ends too soon"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.arrays(1)?[0])
    }

    fn arrays<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        Ok(self.bytes(count.saturating_mul(N))?.as_chunks().0)
    }

    fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

fn malformed(problem: &str) -> Error {
    Error::invalid_argument(format_args!("a value is not in the function's format: {problem}"))
}
