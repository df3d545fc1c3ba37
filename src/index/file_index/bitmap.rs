//! The bitmap index: the rows of each distinct key.
//!
//! Version 1 lists its keys in any order. Version 2 sorts them into blocks behind a directory.
//! A key's place is an offset into the body or, if negative, the complement of its only row.

use roaring::RoaringBitmap;

use super::candidates::{Candidates, all_rows, matching};
use super::cursor::{Cursor, put_count};
use super::dictionary::Dictionary;
use super::key::KeyType;
use crate::error::Result;
use crate::index::append_bitmap;
use crate::predicate::{ColumnStats, Leaf, Test};

/// Up to this many keys, ranges and patterns are answered by trying each.
const FEW_KEYS: u64 = 1024;

pub(super) fn select(
    input: &mut Cursor,
    leaf: &Leaf,
    key: KeyType,
    rows: u32,
) -> Result<Candidates> {
    let version = input.byte()?;
    if !matches!(version, 1 | 2) || input.count()? != u64::from(rows) {
        return Ok(None);
    }
    let key_count = input.count()?;
    if key_count > FEW_KEYS && !matches!(leaf.test, Test::In(_) | Test::Null) {
        return Ok(None);
    }
    let null_place = if input.byte()? == 0 { None } else { Some(place(input, version)?) };
    let wanted = Leaf { negated: false, ..leaf.clone() };
    let mut places = Vec::new();
    let mut search = |input: &mut Cursor, count: u64| -> Result<()> {
        for _ in 0..count {
            let passes = wanted.matches(&key.read(input)?);
            places.extend(Some(place(input, version)?).filter(|_| passes));
        }
        Ok(())
    };
    let body = if version == 1 {
        search(input, key_count)?;
        input.position()
    } else {
        let (blocks, body) = blocks_to_search(input, &wanted, key)?;
        for block in blocks {
            input.seek(block);
            let count = input.count()?;
            search(input, count)?;
        }
        body
    };
    let passing = rows_at(input, body, places)?;
    if !leaf.negated && leaf.test != Test::Null {
        return Ok(Some(passing));
    }
    let not_null = all_rows(rows) - rows_at(input, body, null_place.into_iter().collect())?;
    Ok(Some(matching(leaf, passing, not_null, rows)))
}

/// Skips the length that version 2 adds: a bitmap tells its own.
fn place(input: &mut Cursor, version: u8) -> Result<i64> {
    let place = input.integer(4)?;
    input.take(if version == 2 { 4 } else { 0 })?;
    Ok(place)
}

/// Where the blocks that may hold a wanted key start, and where the body does.
fn blocks_to_search(input: &mut Cursor, wanted: &Leaf, key: KeyType) -> Result<(Vec<u64>, u64)> {
    let mut directory = Vec::new();
    for _ in 0..input.count()? {
        directory.push((key.read(input)?.into_owned(), input.count()?));
    }
    let blocks_length = input.count()?;
    let start = input.position();
    let useful = directory.iter().enumerate().filter(|(index, (first, _))| {
        let (min, max) = (Some(first.clone()), directory.get(index + 1).map(|next| next.0.clone()));
        wanted.may_match(ColumnStats { min, max, null_count: Some(0), row_count: 1 })
    });
    Ok((useful.map(|(_, (_, offset))| start + offset).collect(), start + blocks_length))
}

fn rows_at(input: &mut Cursor, body: u64, mut places: Vec<i64>) -> Result<RoaringBitmap> {
    places.sort_unstable();
    let (single, stored) = places.split_at(places.partition_point(|place| *place < 0));
    let mut rows: RoaringBitmap = single.iter().rev().map(|place| !place as u32).collect();
    for offset in stored {
        input.seek(body + *offset as u64);
        rows |= input.bitmap()?;
    }
    Ok(rows)
}

pub(super) fn write(column: &Dictionary, version: u8, block_size: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    // Gives the place and, for version 2, the length.
    let mut store = |rows: &[u32]| -> Result<Vec<u8>> {
        let start = body.len();
        let entry = match rows {
            [only] => [!only, u32::MAX],
            _ => {
                append_bitmap(&mut body, rows.iter().collect())?;
                [start as u32, (body.len() - start) as u32]
            }
        };
        Ok(entry[..version.into()].iter().flat_map(|number| number.to_be_bytes()).collect())
    };
    let mut out = vec![version];
    put_count(&mut out, column.row_count());
    put_count(&mut out, column.keys.len());
    let nulls: Vec<u32> = column.null_rows().collect();
    out.push((!nulls.is_empty()).into());
    if !nulls.is_empty() {
        let mut entry = store(&nulls)?;
        // For a lone null, Java records the length of the bitmap that it does not store.
        if version == 2 && nulls.len() == 1 {
            entry.truncate(4);
            put_count(&mut entry, RoaringBitmap::from([nulls[0]]).serialized_size());
        }
        out.extend(entry);
    }

    // Each block is its first key, its number of entries and their bytes.
    let mut blocks: Vec<(usize, usize, Vec<u8>)> = Vec::new();
    let (rows, ends) = rows_by_key(column);
    for (code, key) in column.keys.iter().enumerate() {
        let size = column.key.size(key) + 8;
        if blocks.last().is_none_or(|(_, _, bytes)| 4 + bytes.len() + size > block_size) {
            blocks.push((code, 0, Vec::new()));
        }
        if let Some((_, count, bytes)) = blocks.last_mut() {
            *count += 1;
            column.key.write(bytes, key);
            bytes.extend(store(&rows[ends[code]..ends[code + 1]])?);
        }
    }
    if version == 2 {
        put_count(&mut out, blocks.len());
        let mut offset = 0;
        for (first, _, bytes) in &blocks {
            column.key.write(&mut out, &column.keys[*first]);
            put_count(&mut out, offset);
            offset += 4 + bytes.len();
        }
        put_count(&mut out, offset);
    }
    for (_, count, bytes) in blocks {
        if version == 2 {
            put_count(&mut out, count);
        }
        out.extend(bytes);
    }
    out.extend(body);
    Ok(out)
}

/// The rows sorted by key, and the bounds of each key's share.
fn rows_by_key(column: &Dictionary) -> (Vec<u32>, Vec<usize>) {
    let mut ends = vec![0; column.keys.len() + 1];
    column.rows().for_each(|(_, code)| ends[code + 1] += 1);
    (1..ends.len()).for_each(|code| ends[code] += ends[code - 1]);
    let (mut rows, mut next) = (vec![0; ends[column.keys.len()]], ends.clone());
    for (row, code) in column.rows() {
        rows[next[code]] = row;
        next[code] += 1;
    }
    (rows, ends)
}
