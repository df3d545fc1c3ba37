//! Java's `Roaring64Bitmap`, whose format is not the portable one: a radix tree from the high 48
//! bits to slot numbers, then the slots, which hold chunks in the order of their creation.

use std::collections::BTreeMap;

use super::Union;
use super::chunk::{Chunk, Encoding};
use super::{Input, malformed};
use crate::error::Result;

const NODE_4: u8 = 0;
const NODE_16: u8 = 1;
const NODE_48: u8 = 2;
const NODE_256: u8 = 3;
const LEAF: u8 = 4;
const NOT_TRIMMED: u8 = 0xfe;

/// Big-endian.
type HighBits = [u8; 6];

#[derive(Default)]
struct Bitmap {
    slot_of: BTreeMap<HighBits, usize>,
    /// Java stores its spare capacity too.
    slots: Vec<Option<Chunk>>,
    used_slots: usize,
}

pub(crate) struct Roaring64 {
    bitmap: Bitmap,
    is_settled: bool,
}

impl Union for Roaring64 {
    fn read(bytes: &[u8]) -> Result<Self> {
        Ok(Self { bitmap: Bitmap::read(Input(bytes))?, is_settled: false })
    }

    fn add(&mut self, input: &[u8]) -> Result<()> {
        let mut input = Bitmap::read(Input(input))?;
        for (high_bits, slot) in input.slot_of {
            self.bitmap.add(high_bits, input.slots[slot].take().unwrap_or_default());
        }
        if !std::mem::replace(&mut self.is_settled, true) {
            self.bitmap.slots.iter_mut().flatten().for_each(Chunk::settle);
        }
        Ok(())
    }

    fn serialize(self) -> Vec<u8> {
        self.bitmap.serialize()
    }
}

impl Bitmap {
    fn read(mut input: Input<'_>) -> Result<Self> {
        if input.u8()? == 0 {
            return Ok(Self::default());
        }
        let slot_of = read_tree(&mut input)?;
        if input.u32()? != 1 {
            return Err(malformed("it does not have one array of containers"));
        }
        input.u8()?;
        let mut slots = Vec::new();
        for _ in 0..input.u32()? {
            slots.push(if input.u8()? == 0 { None } else { Some(read_chunk(&mut input)?) });
        }
        input.bytes(12)?;
        let used_slots = input.u32()? as usize + 1;
        let is_filled = |slot: &usize| *slot < used_slots && slots[*slot].is_some();
        if used_slots > slots.len() || !slot_of.values().all(is_filled) {
            return Err(malformed("a key has no container"));
        }
        Ok(Self { slot_of, slots, used_slots })
    }

    fn add(&mut self, high_bits: HighBits, chunk: Chunk) {
        let slot = *self.slot_of.entry(high_bits).or_insert(self.used_slots);
        if slot == self.used_slots {
            self.used_slots += 1;
            if slot == self.slots.len() {
                self.slots.resize((slot + slot / 2).max(slot + 1), None);
            }
            self.slots[slot] = None;
        }
        let united = self.slots[slot].get_or_insert_default();
        united.add(chunk);
        united.settle();
    }

    fn serialize(&self) -> Vec<u8> {
        if self.slot_of.is_empty() {
            return vec![0];
        }
        let leaves: Vec<Leaf> = self.slot_of.iter().map(|(bits, slot)| (*bits, *slot)).collect();
        let mut out = vec![1];
        out.extend((leaves.len() as u64).to_le_bytes());
        write_tree(&leaves, 0, &mut out);
        out.extend(1u32.to_le_bytes());
        out.push(NOT_TRIMMED);
        out.extend((self.slots.len() as u32).to_le_bytes());
        for slot in &self.slots {
            out.push(slot.is_some().into());
            if let Some(chunk) = slot {
                out.push(chunk.encoding() as u8);
                out.extend((chunk.cardinality() as u32).to_le_bytes());
                chunk.write(&mut out);
            }
        }
        out.extend((self.slots.iter().flatten().count() as u64).to_le_bytes());
        out.extend([0, self.used_slots as u32 - 1].map(u32::to_le_bytes).as_flattened());
        out
    }
}

fn read_chunk(input: &mut Input<'_>) -> Result<Chunk> {
    let encodings = [Encoding::Runs, Encoding::Bitmap, Encoding::Array];
    let encoding = encodings.get(usize::from(input.u8()?));
    let encoding = *encoding.ok_or_else(|| malformed("a container is of no known kind"))?;
    let cardinality = input.u32()? as usize;
    Chunk::read(input, encoding, cardinality)
}

/// Leaves hold whole keys, so inner nodes only say how many nodes follow.
fn read_tree(input: &mut Input<'_>) -> Result<BTreeMap<HighBits, usize>> {
    input.u64()?;
    let mut leaves = BTreeMap::new();
    let mut pending = 1usize;
    while pending > 0 {
        let (kind, children, prefix_length) = (input.u8()?, input.u16()?, input.u8()?);
        input.bytes(prefix_length.into())?;
        pending -= 1;
        let body_length = match kind {
            NODE_4 => 4,
            NODE_16 => 16,
            NODE_48 => 256,
            NODE_256 => 32,
            LEAF => {
                leaves.insert(input.array()?, input.u64()? as usize);
                continue;
            }
            _ => return Err(malformed("a tree node is of no known kind")),
        };
        input.bytes(body_length)?;
        pending += usize::from(children);
    }
    Ok(leaves)
}

type Leaf = (HighBits, usize);

/// The leaves are sorted, and agree before byte `depth`, which bounds the recursion.
fn write_tree(leaves: &[Leaf], depth: usize, out: &mut Vec<u8>) {
    let ((first, slot), (last, _)) = (leaves[0], leaves[leaves.len() - 1]);
    let Some(fork) = (depth..first.len()).find(|at| first[*at] != last[*at]) else {
        out.extend([LEAF, 0, 0, 0]);
        out.extend(first);
        return out.extend((slot as u64).to_le_bytes());
    };
    let children: Vec<&[Leaf]> = leaves.chunk_by(|a, b| a.0[fork] == b.0[fork]).collect();
    let (kind, body) = node_body(&children, fork);
    out.push(kind);
    out.extend((children.len() as u16).to_le_bytes());
    out.push((fork - depth) as u8);
    out.extend(&first[depth..fork]);
    out.extend(body);
    children.iter().for_each(|child| write_tree(child, fork + 1, out));
}

fn node_body(children: &[&[Leaf]], fork: usize) -> (u8, Vec<u8>) {
    let label = |child: &[Leaf]| child[0].0[fork];
    let mut body: Vec<u8> = children.iter().map(|child| label(child)).collect();
    // Java packs bytes into numbers from the high end, and stores those little-endian.
    let packed = |mut body: Vec<u8>, length: usize| {
        body.resize(length, 0);
        body.chunks_mut(8).for_each(<[u8]>::reverse);
        body
    };
    match children.len() {
        ..=4 => (NODE_4, packed(body, 4)),
        5..=16 => (NODE_16, packed(body, 16)),
        17..=48 => {
            // The first 16 children were kept sorted, and the others added behind them.
            let mut arrived = children.to_vec();
            arrived.sort_by_key(|child| child.iter().map(|(_, slot)| *slot).min());
            arrived[..16].sort_by_key(|child| label(child));
            body = vec![0xff; 256];
            for (place, child) in arrived.iter().enumerate() {
                body[usize::from(label(child))] = place as u8;
            }
            (NODE_48, packed(body, 256))
        }
        _ => {
            let mut mask = vec![0; 32];
            body.iter().for_each(|label| mask[usize::from(label / 8)] |= 1 << (label % 8));
            (NODE_256, mask)
        }
    }
}
