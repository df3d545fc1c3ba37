//! The B-tree index: sorted blocks from keys to lists of row ids, and a block that finds them.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::blocks::{
    Input, KeyWriter, Sink, cut_short, decode_rows, encode_rows, put_extent, put_sized, read_block,
    read_tail,
};
use super::keys::decode;
use super::probe::Probe;
use crate::error::{Error, Result};
use crate::io::InputFile;
use crate::types::put_varint;

const MAGIC: u32 = 0x5042_5449;
const VERSION: u32 = 1;
/// Each list of rows starts with the number of its encoding.
const TAGGED_VERSION: u32 = 2;
const FOOTER_BYTES: u64 = 52;
/// The footer starts with the place of a Bloom filter, which only spares reading a block.
const BLOOM_FILTER_BYTES: usize = 20;
const EQUAL_SIZES: u8 = 0;
const LISTED_OFFSETS: u8 = 1;

pub(super) fn search(file: &InputFile, probe: &Probe<'_>) -> Result<Option<RoaringTreemap>> {
    let leaf = probe.leaf;
    let footer = read_tail(file, FOOTER_BYTES)?;
    let mut input = Input(&footer[BLOOM_FILTER_BYTES..]);
    let mut extent = || -> Result<Range<u64>> {
        let start = u64::from_le_bytes(input.word()?);
        Ok(start..start.saturating_add(u32::from_le_bytes(input.word()?).into()))
    };
    let (directory, nulls) = (extent()?, extent()?);
    let add_rows = match [input.word()?, input.word()?].map(u32::from_le_bytes) {
        [VERSION, MAGIC] => add_listed_rows,
        [TAGGED_VERSION, MAGIC] => add_tagged_rows,
        [version, MAGIC] => {
            return Err(Error::unsupported(format_args!("B-tree index version {version}")));
        }
        _ => return Err(Error::corrupt("the file is no B-tree index")),
    };
    if leaf.matches_null() {
        return read_nulls(file, nulls).map(Some);
    }
    let (directory, mut lowest, mut rows) = (read_block(file, &directory)?, None, Rows::default());
    let mut blocks = Vec::new();
    for (last_key, extent) in entries(&directory)? {
        let highest = Some(decode(last_key, &leaf.kind)?);
        if probe.may_match_between(std::mem::replace(&mut lowest, highest.clone()), highest) {
            blocks.push(Input(extent).extent()?);
        }
    }
    if !probe.may_read(&blocks) {
        return Ok(None);
    }
    for extent in &blocks {
        for (key, list) in entries(&read_block(file, extent)?)? {
            if probe.matches(&decode(key, &leaf.kind)?) {
                add_rows(Input(list), &mut rows)?;
            }
        }
    }
    rows.listed.sort_unstable();
    Ok(Some(rows.listed.into_iter().collect::<RoaringTreemap>() | rows.in_bitmaps))
}

#[derive(Default)]
struct Rows {
    listed: Vec<u64>,
    in_bitmaps: RoaringTreemap,
}

fn add_listed_rows(mut list: Input<'_>, rows: &mut Rows) -> Result<()> {
    (0..list.varint()?).try_for_each(|_| list.varint().map(|row| rows.listed.push(row)))
}

fn add_tagged_rows(mut list: Input<'_>, rows: &mut Rows) -> Result<()> {
    const ONE: u8 = 0;
    const DELTAS: u8 = 1;
    const BITMAP: u8 = 2;
    match list.word()? {
        [ONE] => rows.listed.push(list.varint()?),
        [DELTAS] => {
            let mut row = 0_u64;
            for _ in 0..list.varint()? {
                row = row.saturating_add(list.varint()?);
                rows.listed.push(row);
            }
        }
        [BITMAP] => rows.in_bitmaps |= decode_rows(list.0)?,
        [other] => {
            return Err(Error::unsupported(format_args!("encoding {other} of a B-tree's rows")));
        }
    }
    Ok(())
}

fn read_nulls(file: &InputFile, extent: Range<u64>) -> Result<RoaringTreemap> {
    if extent.is_empty() {
        return Ok(RoaringTreemap::new());
    }
    let stored = file.read(extent.start..extent.end.saturating_add(4))?;
    match stored.split_last_chunk() {
        Some((rows, checksum)) if crc32fast::hash(rows).to_le_bytes() == *checksum => {
            decode_rows(rows)
        }
        _ => Err(Error::corrupt("the index's null rows fail their checksum")),
    }
}

/// A block ends with its entries' one size, or with their offsets and count, and then says which.
fn entries(block: &[u8]) -> Result<Vec<(&[u8], &[u8])>> {
    let (rest, [number @ .., layout]) = block.split_last_chunk::<5>().ok_or_else(cut_short)?;
    let offsets = if *layout == EQUAL_SIZES { 0 } else { 4 * u32::from_le_bytes(*number) as usize };
    let mut input = Input(&rest[..rest.len().checked_sub(offsets).ok_or_else(cut_short)?]);
    let mut entries = Vec::new();
    while !input.0.is_empty() {
        entries.push((input.sized()?, input.sized()?));
    }
    Ok(entries)
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

impl Block {
    fn add(&mut self, key: &[u8], value: &[u8]) {
        self.starts.push(self.bytes.len() as u32);
        put_sized(&mut self.bytes, key);
        put_sized(&mut self.bytes, value);
    }

    fn finish(&mut self) -> Vec<u8> {
        let Self { mut bytes, starts } = std::mem::take(self);
        let (count, length) = (starts.len() as u32, bytes.len() as u32);
        let size = length.checked_div(count).filter(|size| size * count == length);
        match size.filter(|size| (0..).zip(&starts).all(|(index, start)| index * size == *start)) {
            Some(size) => bytes.extend(size.to_le_bytes().into_iter().chain([EQUAL_SIZES])),
            None => {
                bytes.extend(starts.iter().chain([&count]).flat_map(|number| number.to_le_bytes()));
                bytes.push(LISTED_OFFSETS);
            }
        }
        bytes
    }
}

#[derive(Default)]
pub(super) struct Writer {
    block: Block,
    last_key: Vec<u8>,
    directory: Block,
}

impl KeyWriter for Writer {
    fn add(&mut self, _: &mut Sink, key: &[u8], rows: &[u64]) -> Result<usize> {
        let mut list = Vec::new();
        [rows.len() as u64].iter().chain(rows).for_each(|number| put_varint(&mut list, *number));
        self.block.add(key, &list);
        key.clone_into(&mut self.last_key);
        Ok(self.block.bytes.len())
    }

    fn end_block(&mut self, sink: &mut Sink) -> Result<()> {
        if !self.block.starts.is_empty() {
            let mut extent = Vec::new();
            put_extent(&mut extent, &sink.put_block(&self.block.finish())?);
            self.directory.add(&self.last_key, &extent);
        }
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink, null_rows: RoaringTreemap) -> Result<()> {
        let mut nulls = 0..0;
        if !null_rows.is_empty() {
            let bytes = encode_rows(null_rows)?;
            nulls = sink.put(&bytes)?;
            sink.put(&crc32fast::hash(&bytes).to_le_bytes())?;
        }
        let mut footer = vec![0; BLOOM_FILTER_BYTES];
        for extent in [sink.put_block(&self.directory.finish())?, nulls] {
            footer.extend(extent.start.to_le_bytes());
            footer.extend(((extent.end - extent.start) as u32).to_le_bytes());
        }
        footer.extend([VERSION, MAGIC].map(u32::to_le_bytes).concat());
        sink.put(&footer).map(drop)
    }
}
