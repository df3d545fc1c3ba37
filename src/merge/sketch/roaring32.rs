//! 32-bit Roaring bitmaps in their portable format.

use std::collections::BTreeMap;

use super::chunk::{Chunk, Encoding};
use super::{Input, malformed};
use crate::error::Result;

const COOKIE_WITHOUT_RUNS: u32 = 12346;
const COOKIE_WITH_RUNS: u32 = 12347;
/// With runs, fewer chunks than this have no table of offsets.
const FEWEST_WITH_OFFSETS: usize = 4;

type Chunks = BTreeMap<u16, Chunk>;

pub(crate) fn roaring32_union(so_far: &[u8], input: &[u8]) -> Result<Vec<u8>> {
    let mut chunks = Chunks::new();
    read_into(&mut chunks, Input(so_far))?;
    read_into(&mut chunks, Input(input))?;
    chunks.retain(|_, chunk| chunk.cardinality() > 0);
    Ok(serialize(&chunks))
}

fn read_into(chunks: &mut Chunks, mut input: Input<'_>) -> Result<()> {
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
    Ok(())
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
