//! The bitmap index: a bitmap of row ids per key, found through a dictionary in sorted blocks.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::blocks::{
    Input, KeyWriter, Sink, decode_rows, encode_rows, put_extent, put_sized, read_block, read_tail,
};
use super::keys::decode;
use super::probe::Probe;
use crate::error::{Error, Result};
use crate::io::{InputFile, RangeReader};
use crate::predicate::Test;
use crate::types::{Datum, TypeKind, put_varint};

const MAGIC: u32 = 0x4247_4958;
const VERSION: u32 = 1;
const FOOTER_BYTES: u64 = 48;
/// The bitmaps of a range of keys are neighbours, and mostly tiny.
const READ_AHEAD_BYTES: u64 = 64 << 10;

pub(super) fn search(file: &InputFile, probe: &Probe<'_>) -> Result<Option<RoaringTreemap>> {
    let leaf = probe.leaf;
    let footer = read_tail(file, FOOTER_BYTES)?;
    let mut input = Input(&footer);
    let mut extent = || -> Result<Range<u64>> {
        let start = u64::from_be_bytes(input.word()?);
        Ok(start..start.saturating_add(u32::from_be_bytes(input.word()?).into()))
    };
    let (nulls, non_nulls, directory) = (extent()?, extent()?, extent()?);
    match [input.word()?, input.word()?, input.word()?].map(u32::from_be_bytes) {
        [_, VERSION, MAGIC] => {}
        [_, version, MAGIC] => {
            return Err(Error::unsupported(format_args!("bitmap index version {version}")));
        }
        _ => return Err(Error::corrupt("the file is no bitmap index")),
    }
    if leaf.test == Test::Null {
        return decode_rows(&file.read(if leaf.negated { non_nulls } else { nulls })?).map(Some);
    }
    let (directory, mut bitmaps) = (read_block(file, &directory)?, Vec::new());
    let blocks = entries(&directory, &leaf.kind)?;
    // Java sorts the keys by value, but pypaimon 2.1 by their bytes.
    let is_in_order = leaf.kind.is_text() || !blocks.is_sorted_by_key(|block| block.stored_key);
    let mut wanted = Vec::new();
    for (index, Entry { key, extent, .. }) in blocks.iter().enumerate() {
        let next_key = blocks.get(index + 1).map(|next| next.key.clone());
        if !is_in_order || probe.may_match_between(Some(key.clone()), next_key) {
            wanted.push(extent.clone());
        }
    }
    if !probe.may_read(&wanted) {
        return Ok(None);
    }
    for extent in &wanted {
        let block = read_block(file, extent)?;
        let all = entries(&block, &leaf.kind)?.into_iter();
        bitmaps.extend(all.filter(|entry| probe.matches(&entry.key)).map(|entry| entry.extent));
    }
    if !probe.may_read(&bitmaps) {
        return Ok(None);
    }
    let (mut reader, mut rows) = (RangeReader::new(file.clone()), RoaringTreemap::new());
    let last_end = bitmaps.last().map_or(0, |last| last.end.min(file.size()));
    for extent in bitmaps {
        if extent.end > file.size() {
            return Err(Error::corrupt("a bitmap lies outside the index"));
        }
        let ahead = last_end.saturating_sub(extent.end).min(READ_AHEAD_BYTES);
        rows |= decode_rows(reader.get(extent, ahead)?)?;
    }
    Ok(Some(rows))
}

/// A key with its bitmap, or the first key of a block with that block.
struct Entry<'a> {
    stored_key: &'a [u8],
    key: Datum<'a>,
    extent: Range<u64>,
}

fn entries<'a>(block: &'a [u8], kind: &TypeKind) -> Result<Vec<Entry<'a>>> {
    let mut input = Input(block);
    let count = input.varint()?;
    let entry = |_| {
        let stored_key = input.sized()?;
        Ok(Entry { stored_key, key: decode(stored_key, kind)?, extent: input.extent()? })
    };
    (0..count).map(entry).collect()
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    count: u64,
    first_key: Vec<u8>,
}

impl Block {
    fn add(&mut self, key: &[u8], extent: &Range<u64>) {
        if self.count == 0 {
            self.first_key = key.to_vec();
        }
        self.count += 1;
        put_sized(&mut self.bytes, key);
        put_extent(&mut self.bytes, extent);
    }

    fn write(&self, sink: &mut Sink) -> Result<Range<u64>> {
        let mut block = Vec::new();
        put_varint(&mut block, self.count);
        block.extend(&self.bytes);
        sink.put_block(&block)
    }
}

#[derive(Default)]
pub(super) struct Writer {
    block: Block,
    directory: Block,
    key_count: u32,
    non_null_rows: RoaringTreemap,
}

impl KeyWriter for Writer {
    fn add(&mut self, sink: &mut Sink, key: &[u8], rows: &[u64]) -> Result<usize> {
        self.non_null_rows.extend(rows);
        self.block.add(key, &sink.put(&encode_rows(rows.iter().collect())?)?);
        self.key_count += 1;
        Ok(self.block.bytes.len())
    }

    fn end_block(&mut self, sink: &mut Sink) -> Result<()> {
        let block = std::mem::take(&mut self.block);
        if block.count > 0 {
            self.directory.add(&block.first_key, &block.write(sink)?);
        }
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink, null_rows: RoaringTreemap) -> Result<()> {
        let nulls = sink.put(&encode_rows(null_rows)?)?;
        let non_nulls = sink.put(&encode_rows(std::mem::take(&mut self.non_null_rows))?)?;
        let mut footer = Vec::new();
        for extent in [nulls, non_nulls, self.directory.write(sink)?] {
            footer.extend(extent.start.to_be_bytes());
            footer.extend(((extent.end - extent.start) as u32).to_be_bytes());
        }
        footer.extend([self.key_count, VERSION, MAGIC].map(u32::to_be_bytes).concat());
        sink.put(&footer).map(drop)
    }
}
