//! Unions of serialized bitmaps and sketches, in the bytes that Java's libraries produce.

mod chunk;
mod hll;
mod hll_coupons;
mod hll_header;
mod hll_registers;
mod roaring32;
mod roaring64;
mod serialized;
mod theta;

pub(crate) use hll::Hll;
pub(crate) use roaring32::Roaring32;
pub(crate) use roaring64::Roaring64;
pub(crate) use theta::Theta;

use crate::error::{Error, Result};

/// A result so far. Its bytes are those that Java gets by serializing it after every input.
pub(crate) trait Union: Sized {
    /// Whether the bytes do not depend on the order of the inputs.
    const COMMUTES: bool = false;

    fn read(bytes: &[u8]) -> Result<Self>;

    fn add(&mut self, input: &[u8]) -> Result<()>;

    /// Only after an input was added.
    fn serialize(self) -> Vec<u8>;
}

#[cfg(any(test, fuzzing))]
pub(crate) fn united<U: Union>(so_far: &[u8], input: &[u8]) -> Result<Vec<u8>> {
    let mut union = U::read(so_far)?;
    union.add(input)?;
    Ok(union.serialize())
}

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

    type Unite = fn(&[u8], &[u8]) -> Result<Vec<u8>>;

    fn java_unions() -> impl Iterator<Item = (Unite, [Vec<u8>; 3])> {
        include_str!("../../../tests/data/sketch_unions.txt").lines().skip(1).map(|line| {
            let words: Vec<&str> = line.split(' ').collect();
            let union: Unite = match words[0] {
                "hll_sketch" => united::<Hll>,
                "theta_sketch" => united::<Theta>,
                "rbm32" => united::<Roaring32>,
                _ => united::<Roaring64>,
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

    #[test]
    fn a_growing_bitmap_has_the_bytes_of_one_that_is_serialized_at_each_step() {
        fn check<U: Union>(name: &str) {
            let lines = include_str!("../../../tests/data/sketch_unions.txt").lines();
            let words = lines
                .filter(|line| line.starts_with(name))
                .flat_map(|line| line.split(' ').skip(1));
            let (values, mut random) = (
                Vec::from_iter(words.map(|word| unhex(&word.into()))),
                fastrand::Rng::with_seed(2),
            );
            for _ in 0..30 {
                let mut stepwise = random.choice(&values).unwrap().clone();
                let mut growing = U::read(&stepwise).unwrap();
                for _ in 0..4 {
                    let input = random.choice(&values).unwrap();
                    stepwise = united::<U>(&stepwise, input).unwrap();
                    growing.add(input).unwrap();
                }
                assert_eq!(growing.serialize(), stepwise);
            }
        }
        check::<Roaring32>("rbm32");
        check::<Roaring64>("rbm64");
    }

    fn theta_of(hashes: std::ops::Range<u64>) -> Vec<u8> {
        let mut bytes = vec![2, 3, 3, 0, 0, 0x1a, 0xcc, 0x93];
        bytes.extend((hashes.end - hashes.start).to_le_bytes());
        bytes.extend(hashes.flat_map(u64::to_le_bytes));
        bytes
    }

    #[test]
    fn a_theta_union_keeps_the_smallest_4096_hashes() {
        let union = united::<Theta>(&theta_of(1..3000), &theta_of(2000..6000)).unwrap();
        assert_eq!(union[16..24], 4097u64.to_le_bytes());
        assert_eq!(union[24..], theta_of(1..4097)[16..]);
    }

    #[test]
    fn a_compressed_theta_sketch_is_read() {
        let mut compressed = vec![1, 4, 3, 4, 1, 0x1a, 0xcc, 0x93, 16];
        compressed.extend([0x11; 8]);
        assert_eq!(united::<Theta>(&compressed, &[]).unwrap()[16..], theta_of(1..17)[16..]);
    }
}
