//! The range bitmap: a sorted dictionary in chunks, and each row's code as bit slices.
//!
//! The index, its dictionary and its slices each start with the length of a header and a version.
//! A chunk's header holds its first key and that key's code; its other keys lie elsewhere.

use std::ops::Range;

use roaring::RoaringBitmap;

use super::bit_slices::{Slices, passing_ranges};
use super::candidates::{Candidates, matching};
use super::cursor::{Cursor, put_count};
use super::dictionary::Dictionary;
use super::key::KeyType;
use crate::error::Result;
use crate::index::append_bitmap;
use crate::predicate::{Leaf, Test};
use crate::types::Datum;

const VERSION: u8 = 1;

struct Chunk {
    first: Datum<'static>,
    code: u64,
    /// Where its other keys start, and their number.
    keys: (u64, u64),
}

/// Gives the end of the header, or `None` for a version that we do not know.
fn enter_header(input: &mut Cursor) -> Result<Option<u64>> {
    let end = input.count()? + input.position();
    Ok((input.byte()? == VERSION).then_some(end))
}

pub(super) fn select(
    input: &mut Cursor,
    leaf: &Leaf,
    key: KeyType,
    rows: u32,
) -> Result<Candidates> {
    let Some(dictionary) = enter_header(input)? else { return Ok(None) };
    if input.count()? != u64::from(rows) {
        return Ok(None);
    } else if input.count()? == 0 {
        return Ok(Some(matching(leaf, RoaringBitmap::new(), RoaringBitmap::new(), rows)));
    }
    input.seek(dictionary.saturating_sub(4));
    let slices_start = dictionary + input.count()?;
    let Some(chunks) = read_chunks(input, key)? else { return Ok(None) };
    let codes = |value: &Datum<'_>| find(input, &chunks, key, value);
    let Some(mut ranges) = passing_ranges(&leaf.test, codes)? else { return Ok(None) };
    ranges.retain(|codes| codes.end > codes.start.max(0));
    if ranges.is_empty() && !leaf.negated && leaf.test != Test::Null {
        return Ok(Some(RoaringBitmap::new()));
    }

    input.seek(slices_start);
    let Some(body) = enter_header(input)? else { return Ok(None) };
    let width = input.byte()?;
    input.seek(body);
    let mut slices = Slices { present: input.bitmap()?, digits: Vec::new() };
    if !ranges.is_empty() {
        input.fetch(input.remaining())?;
        slices.read_digits(input, width.into())?;
    }
    let passing = ranges.into_iter().map(|codes| slices.within(codes)).reduce(|a, b| a | b);
    Ok(Some(matching(leaf, passing.unwrap_or_default(), slices.present, rows)))
}

fn read_chunks(input: &mut Cursor, key: KeyType) -> Result<Option<Vec<Chunk>>> {
    let Some(body) = enter_header(input)? else { return Ok(None) };
    let (count, offsets_length, headers_length) = (input.count()?, input.count()?, input.count()?);
    input.seek(body + offsets_length);
    input.fetch(headers_length)?;
    let keys_start = input.position() + headers_length;
    let mut chunks = Vec::new();
    for _ in 0..count {
        if input.byte()? != VERSION {
            return Ok(None);
        }
        let first = key.read(input)?.into_owned();
        let (code, offset, size) = (input.count()?, input.count()?, input.count()?);
        // Strings come after their offsets, whose length is next.
        let (first_length, _) = (input.count()?, input.count()?);
        let skipped = if key == KeyType::Bytes { first_length } else { 0 };
        chunks.push(Chunk { first, code, keys: (keys_start + offset + skipped, size) });
    }
    Ok(Some(chunks))
}

/// The code of the value, as a range; if it is absent, the empty range where it would be.
fn find(
    input: &mut Cursor,
    chunks: &[Chunk],
    key: KeyType,
    value: &Datum<'_>,
) -> Result<Range<i128>> {
    let Some(chunk) = chunks[..chunks.partition_point(|chunk| chunk.first <= *value)].last() else {
        return Ok(0..0);
    };
    let (mut code, mut order) = (i128::from(chunk.code), chunk.first.cmp(value));
    input.seek(chunk.keys.0);
    for _ in 0..chunk.keys.1 {
        if order.is_ge() {
            break;
        }
        (code, order) = (code + 1, key.read(input)?.cmp(value));
    }
    Ok(code + i128::from(order.is_lt())..code + i128::from(order.is_le()))
}

pub(super) fn write(column: &Dictionary, chunk_size: usize) -> Result<Vec<u8>> {
    let dictionary = write_dictionary(column, chunk_size);
    let mut header = Vec::new();
    put_count(&mut header, column.row_count());
    put_count(&mut header, column.keys.len());
    for bound in column.keys.first().into_iter().chain(column.keys.last()) {
        column.key.write(&mut header, bound);
    }
    put_count(&mut header, dictionary.len());
    Ok([with_header(&header), dictionary, write_slices(column)?].concat())
}

fn with_header(header: &[u8]) -> Vec<u8> {
    [&(header.len() as u32 + 1).to_be_bytes()[..], &[VERSION], header].concat()
}

fn write_dictionary(column: &Dictionary, chunk_size: usize) -> Vec<u8> {
    let (mut offsets, mut headers, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
    let mut remaining = column.keys.iter().enumerate().peekable();
    while let Some((code, first)) = remaining.next() {
        let (mut starts, mut keys) = (Vec::new(), Vec::new());
        while let Some((_, key)) =
            remaining.next_if(|(_, key)| keys.len() + column.key.size(key) <= chunk_size)
        {
            put_count(&mut starts, keys.len());
            column.key.write(&mut keys, key);
        }
        put_count(&mut offsets, headers.len());
        headers.push(VERSION);
        column.key.write(&mut headers, first);
        let lengths = match column.key.width() {
            Some(width) => [keys.len(), width as usize],
            None => [starts.len(), keys.len()],
        };
        for number in [code, bodies.len(), starts.len() / 4].into_iter().chain(lengths) {
            put_count(&mut headers, number);
        }
        if column.key == KeyType::Bytes {
            bodies.extend(starts);
        }
        bodies.extend(keys);
    }
    let mut header = Vec::new();
    for number in [offsets.len() / 4, offsets.len(), headers.len()] {
        put_count(&mut header, number);
    }
    [with_header(&header), offsets, headers, bodies].concat()
}

fn write_slices(column: &Dictionary) -> Result<Vec<u8>> {
    let last_code = (column.keys.len() as u64).wrapping_sub(1);
    let width = (u64::BITS - last_code.leading_zeros()).max(1);
    let slices = Slices::build(column.rows().map(|(row, code)| (row, code as u64)), width);
    let mut body = Vec::new();
    append_bitmap(&mut body, slices.present)?;
    let present_length = body.len();
    let mut header = vec![width as u8];
    put_count(&mut header, present_length);
    put_count(&mut header, 8 * slices.digits.len());
    for digit in slices.digits {
        let start = body.len();
        append_bitmap(&mut body, digit)?;
        put_count(&mut header, start - present_length);
        put_count(&mut header, body.len() - start);
    }
    Ok([with_header(&header), body].concat())
}
