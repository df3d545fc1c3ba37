//! A sample of a block's ascending keys, which leaves a search only a few neighbouring rows.

use std::ops::Range;

use crate::error::Result;
use crate::types::Datum;

const STRIDE: usize = 64;

pub(super) struct Guide {
    /// The lowest sampled number, or the bytes with which all sampled strings start.
    origin: Datum<'static>,
    /// Of every [`STRIDE`]th row. A higher key never has a lower word.
    words: Box<[u64]>,
}

impl Guide {
    pub(super) fn new<'a>(
        rows: usize,
        key: impl FnMut(usize) -> Result<Datum<'a>>,
    ) -> Result<Self> {
        let sample = (0..rows).step_by(STRIDE).map(key).collect::<Result<Vec<_>>>()?;
        let origin = match (sample.iter().find(|key| !key.is_null()), sample.last()) {
            (Some(Datum::Bytes(first)), Some(Datum::Bytes(last))) => {
                let shared = first.iter().zip(last.iter()).take_while(|(a, b)| a == b).count();
                Datum::bytes(&first[..shared]).into_owned()
            }
            (first, _) => first.map_or(Datum::Null, |first| first.clone().into_owned()),
        };
        Ok(Self { words: sample.iter().map(|key| word(&origin, key)).collect(), origin })
    }

    pub(super) fn byte_size(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.words)
            + self.origin.as_bytes().map_or(0, <[u8]>::len)
    }

    /// Rows before these have a lower key, and those after them a higher one. They may reach past
    /// the block's end.
    #[inline]
    pub(super) fn rows_around(&self, key: &Datum<'_>) -> Range<usize> {
        let wanted = word(&self.origin, key);
        let lower = self.words.partition_point(|word| *word < wanted);
        let equal = match &self.words[lower..] {
            rest @ [first, ..] if *first == wanted => rest.partition_point(|word| *word == wanted),
            _ => 0,
        };
        (lower * STRIDE).saturating_sub(STRIDE - 1)..(lower + equal) * STRIDE
    }
}

#[inline]
fn word(origin: &Datum<'_>, key: &Datum<'_>) -> u64 {
    let number = |value: &Datum<'_>| match *value {
        Datum::Null | Datum::Bytes(_) => 0,
        Datum::Bool(value) => value.into(),
        Datum::Int(value) => value.into(),
        Datum::Decimal(value) | Datum::Timestamp(value) => value,
        Datum::Float(value) if value.is_nan() => i64::MAX.into(),
        Datum::Float(value) if value.is_sign_negative() => -1 - i128::from((-value).to_bits()),
        Datum::Float(value) => value.to_bits().into(),
    };
    match key {
        Datum::Null => 0,
        Datum::Bytes(bytes) => match bytes.strip_prefix(origin.as_bytes().unwrap_or_default()) {
            Some(rest) => {
                u64::from_be_bytes(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)))
            }
            None if key < origin => 0,
            None => u64::MAX,
        },
        _ => number(key).saturating_sub(number(origin)).clamp(0, u64::MAX.into()) as u64,
    }
}
