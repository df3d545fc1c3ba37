//! Unions of serialized bitmaps and sketches, in the bytes that Java's libraries produce.
//! Each function takes the result so far and then the input, since the bytes depend on the order.

mod chunk;
mod hll;
mod hll_coupons;
mod hll_registers;
mod roaring32;
mod roaring64;
mod theta;

pub(crate) use hll::hll_union;
pub(crate) use roaring32::roaring32_union;
pub(crate) use roaring64::roaring64_union;
pub(crate) use theta::theta_union;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;
    use crate::tests::support::vectors::unhex;

    type Union = fn(&[u8], &[u8]) -> Result<Vec<u8>>;

    fn java_unions() -> impl Iterator<Item = (Union, [Vec<u8>; 3])> {
        include_str!("../../../tests/data/sketch_unions.txt").lines().skip(1).map(|line| {
            let words: Vec<&str> = line.split(' ').collect();
            let union: Union = match words[0] {
                "hll_sketch" => hll_union,
                "theta_sketch" => theta_union,
                "rbm32" => roaring32_union,
                _ => roaring64_union,
            };
            (union, [1, 2, 3].map(|at| unhex(&words[at].into())))
        })
    }

    #[test]
    fn unions_have_javas_bytes() {
        for (index, (union, [so_far, input, expected])) in java_unions().enumerate() {
            assert_eq!(union(&so_far, &input).unwrap(), expected, "line {}", index + 2);
        }
    }

    #[test]
    fn damaged_values_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut refused = 0;
        for (union, [so_far, _, input]) in java_unions() {
            for _ in 0..60 {
                let mut damaged = input.clone();
                damaged[random.usize(..input.len().min(48))] = random.u8(..);
                damaged.truncate(random.usize(..2 * input.len()));
                for error in [union(&so_far, &damaged), union(&damaged, &so_far)].map(Result::err) {
                    let code = error.map(|error| error.code());
                    assert_ne!(code, Some(ErrorCode::Internal));
                    refused += usize::from(code.is_some());
                }
            }
        }
        assert!(refused > 1000, "{refused}");
    }

    fn theta_of(hashes: std::ops::Range<u64>) -> Vec<u8> {
        let mut bytes = vec![2, 3, 3, 0, 0, 0x1a, 0xcc, 0x93];
        bytes.extend((hashes.end - hashes.start).to_le_bytes());
        bytes.extend(hashes.flat_map(u64::to_le_bytes));
        bytes
    }

    #[test]
    fn a_theta_union_keeps_the_smallest_4096_hashes() {
        let union = theta_union(&theta_of(1..3000), &theta_of(2000..6000)).unwrap();
        assert_eq!(union[16..24], 4097u64.to_le_bytes());
        assert_eq!(union[24..], theta_of(1..4097)[16..]);
    }

    #[test]
    fn a_compressed_theta_sketch_is_read() {
        let mut compressed = vec![1, 4, 3, 4, 1, 0x1a, 0xcc, 0x93, 16];
        compressed.extend([0x11; 8]);
        assert_eq!(theta_union(&compressed, &[]).unwrap()[16..], theta_of(1..17)[16..]);
    }
}
