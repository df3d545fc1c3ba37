//! The container that holds all indexes of a data file.

use std::ops::Range;

use super::cursor::{Cursor, put_count};
use crate::error::{Error, Result};
use crate::meta::{JavaReader, JavaWriter};

const MAGIC: i64 = 1_493_475_289_347_502;
const VERSION: i32 = 1;
/// The magic number, the version and the length of the head, which that length includes.
const PREAMBLE_BYTES: u64 = 16;

pub(crate) struct Section {
    pub(crate) column: String,
    pub(crate) index: String,
    pub(crate) range: Range<u64>,
    /// The writer had nothing to index.
    pub(crate) is_empty: bool,
}

/// A container of an unknown version has none that we can use.
pub(super) fn read_sections(input: &mut Cursor) -> Result<Vec<Section>> {
    if input.integer(8)? != MAGIC {
        return Err(Error::corrupt("this is not a file index"));
    } else if input.integer(4)? != i64::from(VERSION) {
        return Ok(Vec::new());
    }
    let head_length = input.count()?.saturating_sub(PREAMBLE_BYTES);
    let size = input.position() + input.remaining();
    let mut head = JavaReader::new(input.take(head_length)?);
    let mut sections = Vec::new();
    for _ in 0..head.int()? {
        let column = head.utf()?;
        for _ in 0..head.int()? {
            let (index, start, length) = (head.utf()?, head.int()?, head.int()?);
            // A negative start marks an index without content.
            let place = u64::try_from(start).ok().zip(u64::try_from(length).ok());
            let (is_empty, (start, length)) = (place.is_none(), place.unwrap_or_default());
            if start + length > size {
                return Err(Error::corrupt("the file index is cut short"));
            }
            let range = start..start + length;
            sections.push(Section { column: column.clone(), index, range, is_empty });
        }
    }
    Ok(sections)
}

/// Takes each index's column, kind and bytes, with those of a column next to each other.
pub(super) fn write(indexes: &[(String, &str, Vec<u8>)]) -> Result<Vec<u8>> {
    let head = |length: usize| {
        let columns: Vec<_> = indexes.chunk_by(|a, b| a.0 == b.0).collect();
        let mut out = [&MAGIC.to_be_bytes()[..], &VERSION.to_be_bytes()].concat();
        put_count(&mut out, length);
        put_count(&mut out, columns.len());
        let mut start = length;
        for column in columns {
            put_name(&mut out, &column[0].0)?;
            put_count(&mut out, column.len());
            for (_, index, bytes) in column {
                put_name(&mut out, index)?;
                put_count(&mut out, start);
                put_count(&mut out, bytes.len());
                start += bytes.len();
            }
        }
        // The length of a reserved area.
        put_count(&mut out, 0);
        if start > i32::MAX as usize {
            return Err(Error::unsupported("file indexes of more than 2 GiB for one data file"));
        }
        Ok(out)
    };
    let mut out = head(head(0)?.len())?;
    indexes.iter().for_each(|(_, _, bytes)| out.extend(bytes));
    Ok(out)
}

fn put_name(out: &mut Vec<u8>, name: &str) -> Result<()> {
    let mut writer = JavaWriter::default();
    writer.utf(name)?;
    out.extend(writer.into_bytes());
    Ok(())
}
