//! The bytes that reading some columns will ask for, so that a remote store can be asked ahead.

use super::ParquetFile;
use super::page_index::page_locations;
use super::pages::{USUAL_HEADER_BYTES, byte_range};
use super::shape::Shape;
use crate::error::Result;
use crate::format::RowRanges;
use crate::io::Stretch;
use crate::types::DataField;

pub(super) fn stretches(
    file: &ParquetFile,
    fields: &[DataField],
    wanted: &RowRanges,
) -> Result<Vec<Stretch>> {
    let mut leaves = Vec::new();
    for field in fields {
        match file.footer.column(&field.name) {
            None => {}
            Some(column) if column.is_flat() => leaves.push(column.first_leaf),
            Some(column) => {
                leaves.extend(
                    Shape::new(&column.stored, column.first_leaf, field.kind(), file.names)?.leaves,
                );
            }
        }
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    for (group, rows) in file.footer.row_groups().filter(|(_, rows)| wanted.overlaps(rows.clone()))
    {
        let wants_all = wanted.within(rows.clone()).next().as_ref() == Some(&rows);
        for &lane in &leaves {
            let chunk = group.column(lane);
            let Some(bytes) = byte_range(chunk) else { continue };
            let pages = if wants_all { None } else { page_locations(&file.input, chunk, &rows)? };
            let Some(pages) = pages else {
                stretches.push(Stretch { lane, bytes, period: rows.clone() });
                continue;
            };
            // Each read of a page takes the next one's header along.
            let padded = |end: u64| bytes.end.min(end.saturating_add(USUAL_HEADER_BYTES));
            let dictionary = bytes.start..padded(pages[0].bytes.start);
            let mut last = Stretch { lane, bytes: dictionary, period: rows.start..rows.start };
            for page in pages.into_iter().filter(|page| wanted.overlaps(page.rows.clone())) {
                let end = padded(page.bytes.end);
                if page.bytes.start <= last.bytes.end {
                    (last.bytes.end, last.period.end) = (end, page.rows.end);
                } else {
                    let next = Stretch { lane, bytes: page.bytes.start..end, period: page.rows };
                    stretches.push(std::mem::replace(&mut last, next));
                }
            }
            stretches.push(last);
        }
    }
    Ok(stretches)
}
