//! The optional indexes that locate and describe one column chunk's pages.

use std::ops::Range;

use bytes::Bytes;
use parquet::file::metadata::ColumnChunkMetaData;

use super::thrift::Input;
use crate::error::{Error, Result};
use crate::io::InputFile;

pub(super) struct PageLocation {
    /// Header included.
    pub(super) bytes: Range<u64>,
    /// Positions in the file.
    pub(super) rows: Range<u64>,
}

#[derive(Default)]
pub(super) struct PageBounds {
    pub(super) all_null: Vec<bool>,
    pub(super) min: Vec<Bytes>,
    pub(super) max: Vec<Bytes>,
    /// Empty if unknown.
    pub(super) null_counts: Vec<i64>,
}

fn read_index(file: &InputFile, offset: Option<i64>, length: Option<i32>) -> Result<Option<Bytes>> {
    let Some((offset @ 1.., length @ 1..)) = offset.zip(length) else { return Ok(None) };
    file.read(offset as u64..offset as u64 + length as u64).map(Some)
}

/// `group` is the rows of the chunk's row group.
pub(super) fn page_locations(
    file: &InputFile,
    chunk: &ColumnChunkMetaData,
    group: &Range<u64>,
) -> Result<Option<Vec<PageLocation>>> {
    let Some(index) = read_index(file, chunk.offset_index_offset(), chunk.offset_index_length())?
    else {
        return Ok(None);
    };
    let location = |input: &mut Input<'_>| {
        let mut numbers = [0; 3];
        input.fields(|input, id, _| {
            let Some(number) = numbers.get_mut(id.wrapping_sub(1) as usize) else {
                return Ok(false);
            };
            *number = input.position()?;
            Ok(true)
        })?;
        let [offset, size, first_row] = numbers;
        Ok(PageLocation { bytes: offset..offset + size, rows: group.start + first_row..group.end })
    };
    let mut pages = Vec::new();
    Input { rest: &index }.fields(|input, id, _| {
        if id == 1 {
            pages = input.list(location)?;
        }
        Ok(id == 1)
    })?;
    for next in 1..pages.len() {
        pages[next - 1].rows.end = pages[next].rows.start;
    }
    let starts_right = pages.first().is_some_and(|page| page.rows.start == group.start);
    let is_ordered = pages.iter().all(|page| page.rows.start <= page.rows.end)
        && pages.is_sorted_by(|a, b| a.bytes.end <= b.bytes.start);
    if !starts_right || !is_ordered {
        return Err(Error::corrupt("a Parquet offset index is out of order"));
    }
    Ok(Some(pages))
}

pub(super) fn page_bounds(
    file: &InputFile,
    chunk: &ColumnChunkMetaData,
) -> Result<Option<PageBounds>> {
    let Some(index) = read_index(file, chunk.column_index_offset(), chunk.column_index_length())?
    else {
        return Ok(None);
    };
    let value = |input: &mut Input<'_>| Ok(index.slice_ref(input.binary()?));
    let mut bounds = PageBounds::default();
    Input { rest: &index }.fields(|input, id, _| {
        match id {
            1 => bounds.all_null = input.list(|input| Ok(input.byte()? == 1))?,
            2 => bounds.min = input.list(value)?,
            3 => bounds.max = input.list(value)?,
            5 => bounds.null_counts = input.list(Input::signed)?,
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let pages = bounds.all_null.len();
    Ok((bounds.min.len() == pages && bounds.max.len() == pages).then_some(bounds))
}
