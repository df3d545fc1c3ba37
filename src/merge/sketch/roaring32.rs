//! 32-bit Roaring bitmaps in their portable format.

use std::collections::BTreeMap;

use super::Union;
use super::chunk::{Chunk, Encoding};
use super::{Input, malformed};
use crate::error::Result;

const COOKIE_WITHOUT_RUNS: u32 = 12346;
const COOKIE_WITH_RUNS: u32 = 12347;
/// With runs, fewer chunks than this have no table of offsets.
const FEWEST_WITH_OFFSETS: usize = 4;

type Chunks = BTreeMap<u16, Chunk>;

pub(crate) struct Roaring32 {
    chunks: Chunks,
    is_settled: bool,
}

impl Union for Roaring32 {
    const COMMUTES: bool = true;

    fn read(bytes: &[u8]) -> Result<Self> {
        Ok(Self { chunks: read_chunks(Input(bytes))?, is_settled: false })
    }

    fn add(&mut self, input: &[u8]) -> Result<()> {
        for (key, other) in read_chunks(Input(input))? {
            let chunk = self.chunks.entry(key).or_default();
            chunk.add(other);
            chunk.settle();
        }
        if !std::mem::replace(&mut self.is_settled, true) {
            self.chunks.values_mut().for_each(Chunk::settle);
        }
        Ok(())
    }

    fn serialize(mut self) -> Vec<u8> {
        self.chunks.retain(|_, chunk| chunk.cardinality() > 0);
        serialize(&self.chunks)
    }
}

fn read_chunks(mut input: Input<'_>) -> Result<Chunks> {
    let mut chunks = Chunks::new();
    let cookie = input.u32()?;
    let (count, run_flags) = if cookie & 0xffff == COOKIE_WITH_RUNS {
        let count = (cookie >> 16) as usize + 1;
        (count, Some(input.bytes(count.div_ceil(8))?))
    } else if cookie == COOKIE_WITHOUT_RUNS {
        (input.u32()? as usize, None)
    } else {
        return Err(malformed("it does not start as a Roaring bitmap"));
    };
    let headers = input.arrays::<4>(count)?;
    if run_flags.is_none() || count >= FEWEST_WITH_OFFSETS {
        input.arrays::<4>(count)?;
    }
    for (index, header) in headers.iter().enumerate() {
        let mut header = Input(header);
        let (key, cardinality) = (header.u16()?, usize::from(header.u16()?) + 1);
        let has_runs = run_flags.is_some_and(|flags| flags[index / 8] >> (index % 8) & 1 == 1);
        let encoding = if has_runs { Encoding::Runs } else { Encoding::without_runs(cardinality) };
        chunks.entry(key).or_default().add(Chunk::read(&mut input, encoding, cardinality)?);
    }
    Ok(chunks)
}

fn serialize(chunks: &Chunks) -> Vec<u8> {
    let mut run_flags = vec![0u8; chunks.len().div_ceil(8)];
    for (index, chunk) in chunks.values().enumerate() {
        run_flags[index / 8] |= u8::from(chunk.encoding() == Encoding::Runs) << (index % 8);
    }
    let has_runs = run_flags.iter().any(|flags| *flags != 0);
    let count = chunks.len() as u32;
    let mut out = Vec::new();
    if has_runs {
        out.extend((COOKIE_WITH_RUNS | (count - 1) << 16).to_le_bytes());
        out.extend(run_flags);
    } else {
        out.extend([COOKIE_WITHOUT_RUNS, count].map(u32::to_le_bytes).as_flattened());
    }
    for (key, chunk) in chunks {
        out.extend([*key, (chunk.cardinality() - 1) as u16].map(u16::to_le_bytes).as_flattened());
    }
    let has_offsets = !has_runs || chunks.len() >= FEWEST_WITH_OFFSETS;
    let offsets_at = out.len();
    if has_offsets {
        out.resize(offsets_at + 4 * chunks.len(), 0);
    }
    for (index, chunk) in chunks.values().enumerate() {
        if has_offsets {
            let offset = (out.len() as u32).to_le_bytes();
            out[offsets_at + 4 * index..][..4].copy_from_slice(&offset);
        }
        chunk.write(&mut out);
    }
    out
}
