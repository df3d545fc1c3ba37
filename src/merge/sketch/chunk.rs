//! A container of a Roaring bitmap: the low 16 bits of the values that share all other bits.

use super::{Input, malformed};
use crate::error::Result;

const LARGEST_ARRAY: usize = 4096;
const BITMAP_WORDS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Runs = 0,
    Bitmap = 1,
    Array = 2,
}

impl Encoding {
    pub(super) fn without_runs(cardinality: usize) -> Self {
        if cardinality > LARGEST_ARRAY { Self::Bitmap } else { Self::Array }
    }
}

#[derive(Clone, Default)]
pub(super) struct Chunk {
    /// First and last values, ascending, with gaps between the runs.
    runs: Vec<(u16, u16)>,
    cardinality: usize,
    /// Where runs are as small as an array, Java keeps the encoding that it has.
    was_runs: bool,
}

impl Chunk {
    pub(super) fn read(input: &mut Input<'_>, encoding: Encoding, count: usize) -> Result<Self> {
        let mut runs = Vec::new();
        match encoding {
            Encoding::Runs => {
                for _ in 0..input.u16()? {
                    let first = input.u16()?;
                    let last = first.checked_add(input.u16()?);
                    runs.push((first, last.ok_or_else(|| malformed("a run is too long"))?));
                }
            }
            Encoding::Array => {
                let values = input.arrays(count)?.iter().map(|bytes| u16::from_le_bytes(*bytes));
                runs.extend(values.map(|value| (value, value)));
            }
            Encoding::Bitmap => {
                for (index, bytes) in input.arrays(BITMAP_WORDS)?.iter().enumerate() {
                    let mut word = u64::from_le_bytes(*bytes);
                    while word != 0 {
                        let skipped = word.trailing_zeros();
                        let length = (word >> skipped).trailing_ones();
                        let first = index as u16 * 64 + skipped as u16;
                        runs.push((first, first + (length - 1) as u16));
                        word &= u64::MAX.checked_shl(skipped + length).unwrap_or(0);
                    }
                }
            }
        }
        let mut chunk = Self::default();
        chunk.add(Self { runs, cardinality: 0, was_runs: encoding == Encoding::Runs });
        Ok(chunk)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.was_runs |= other.was_runs;
        if other.runs.len() <= self.runs.len() / 16 {
            return other.runs.into_iter().for_each(|run| self.insert(run));
        }
        self.runs.extend(other.runs);
        // The stable sort merges two sorted halves in linear time.
        self.runs.sort();
        self.runs.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        self.cardinality = count(&self.runs);
    }

    fn insert(&mut self, (first, last): (u16, u16)) {
        let start = self.runs.partition_point(|run| run.1.saturating_add(1) < first);
        let end = self.runs.partition_point(|run| run.0 <= last.saturating_add(1));
        let touched = &self.runs[start..end];
        let joined = touched
            .iter()
            .fold((first, last), |(first, last), run| (first.min(run.0), last.max(run.1)));
        self.cardinality += count(&[joined]) - count(touched);
        self.runs.splice(start..end, [joined]);
    }

    /// Makes it what writing and reading it would.
    pub(super) fn settle(&mut self) {
        self.was_runs = self.encoding() == Encoding::Runs;
    }

    pub(super) fn cardinality(&self) -> usize {
        self.cardinality
    }

    /// What Java's `runOptimize` chooses.
    pub(super) fn encoding(&self) -> Encoding {
        let cardinality = self.cardinality();
        let plain = Encoding::without_runs(cardinality);
        let allowance = if self.was_runs && plain == Encoding::Array { 3 } else { 0 };
        let smaller = 2 + 4 * self.runs.len() < 2 * cardinality.min(LARGEST_ARRAY) + allowance;
        if smaller { Encoding::Runs } else { plain }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let values = self.runs.iter().flat_map(|(first, last)| *first..=*last);
        match self.encoding() {
            Encoding::Runs => {
                out.extend((self.runs.len() as u16).to_le_bytes());
                let numbers = self.runs.iter().flat_map(|(first, last)| [*first, last - first]);
                out.extend(numbers.flat_map(u16::to_le_bytes));
            }
            Encoding::Array => out.extend(values.flat_map(u16::to_le_bytes)),
            Encoding::Bitmap => {
                let start = out.len();
                out.resize(start + BITMAP_WORDS * 8, 0);
                values.for_each(|value| out[start + usize::from(value / 8)] |= 1 << (value % 8));
            }
        }
    }
}

fn count(runs: &[(u16, u16)]) -> usize {
    runs.iter().map(|(first, last)| usize::from(last - first) + 1).sum()
}
