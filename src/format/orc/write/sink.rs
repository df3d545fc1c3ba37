//! Encodes and compresses one ORC stream. Integers use the first run-length encoding, which every
//! reader knows and which compresses about as well as the second.

use crate::error::Result;
use crate::format::orc::blocks::{Blocks, WRITTEN_BLOCK_BYTES};
use crate::format::orc::proto::StreamKind;
use crate::types::{put_varint, zigzag};

const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = 130;
const MOST_LITERALS: usize = 128;

/// What a stream holds, which decides how its positions are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Raw,
    Runs,
    Bits,
}

pub(super) struct Sink {
    pub(super) kind: StreamKind,
    content: Content,
    compressed: Vec<u8>,
    /// Less than a block, after [`Self::compress_full_blocks`].
    pub(super) raw: Vec<u8>,
    /// The start of a byte of bits, and how many it has.
    partial: (u8, u8),
}

impl Sink {
    pub(super) fn new(kind: StreamKind, content: Content) -> Self {
        Self { kind, content, compressed: Vec::new(), raw: Vec::new(), partial: (0, 0) }
    }

    /// Where the next value will lie, as the row index says it. No run is ever left open.
    pub(super) fn position(&self, blocks: &Blocks) -> Vec<u64> {
        let (block, offset) = (self.compressed.len() as u64, self.raw.len() as u64);
        let mut position =
            if blocks.are_used() { vec![block, offset] } else { vec![block + offset] };
        match self.content {
            Content::Raw => {}
            Content::Runs => position.push(0),
            Content::Bits => position.extend([0, self.partial.1.into()]),
        }
        position
    }

    /// The bytes that are compressed, and those that are not yet.
    pub(super) fn sizes(&self) -> [usize; 2] {
        [self.compressed.len(), self.raw.len()]
    }

    pub(super) fn put_signed(&mut self, values: &[i64]) {
        self.put_integers(values, zigzag);
    }

    pub(super) fn put_unsigned(&mut self, values: &[i64]) {
        self.put_integers(values, |value| value as u64);
    }

    fn put_integers(&mut self, values: &[i64], stored: impl Fn(i64) -> u64) {
        let step = |a: i64, b: i64| i8::try_from(b.checked_sub(a)?).ok();
        self.put_runs(values, step, |sink, step, value| {
            sink.raw.extend(step.map(|step| step as u8));
            put_varint(&mut sink.raw, stored(value));
        });
    }

    pub(super) fn put_bytes(&mut self, values: &[u8]) {
        self.put_runs(values, |a, b| (a == b).then_some(0), |sink, _, value| sink.raw.push(value));
    }

    pub(super) fn put_bits(&mut self, bits: impl Iterator<Item = bool>) {
        let (mut bytes, (mut byte, mut count)) = (Vec::new(), self.partial);
        for bit in bits {
            byte |= u8::from(bit) << (7 - count);
            count = (count + 1) % 8;
            if count == 0 {
                bytes.push(std::mem::take(&mut byte));
            }
        }
        self.partial = (byte, count);
        self.put_bytes(&bytes);
    }

    /// `step` says whether two neighbours can be in a run, and by which difference. `put` writes
    /// the first value of a run with its step, or a literal without one.
    fn put_runs<T: Copy>(
        &mut self,
        mut values: &[T],
        step: impl Fn(T, T) -> Option<i8>,
        put: impl Fn(&mut Self, Option<i8>, T),
    ) {
        let run_at = |values: &[T]| match *values {
            [a, b, c, ..] => step(a, b).filter(|first| step(b, c) == Some(*first)),
            _ => None,
        };
        while !values.is_empty() {
            let count;
            if let Some(run) = run_at(values) {
                let pairs = values.windows(2).take(LONGEST_RUN - 1);
                count = 1 + pairs.take_while(|pair| step(pair[0], pair[1]) == Some(run)).count();
                self.raw.push((count - SHORTEST_RUN) as u8);
                put(self, Some(run), values[0]);
            } else {
                let limit = values.len().min(MOST_LITERALS);
                count =
                    (1..limit).find(|start| run_at(&values[*start..]).is_some()).unwrap_or(limit);
                self.raw.push((count as u8).wrapping_neg());
                values[..count].iter().for_each(|value| put(self, None, *value));
            }
            values = &values[count..];
        }
    }

    pub(super) fn compress_full_blocks(&mut self, blocks: &Blocks) -> Result<()> {
        let length = self.raw.len() - self.raw.len() % WRITTEN_BLOCK_BYTES;
        blocks.compress(&self.raw[..length], &mut self.compressed)?;
        self.raw.drain(..length);
        self.raw.shrink_to(4 * WRITTEN_BLOCK_BYTES);
        Ok(())
    }

    /// The stream of a stripe. The sink is then empty.
    pub(super) fn finish(&mut self, blocks: &Blocks) -> Result<Vec<u8>> {
        if let (byte, 1..) = std::mem::take(&mut self.partial) {
            self.put_bytes(&[byte]);
        }
        blocks.compress(&std::mem::take(&mut self.raw), &mut self.compressed)?;
        Ok(std::mem::take(&mut self.compressed))
    }
}
