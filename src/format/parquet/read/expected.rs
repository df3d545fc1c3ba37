//! The bytes that reading some columns will ask for, so that a remote store can be asked ahead.

use std::collections::BTreeSet;

use super::file::ParquetFile;
use super::locate::Location;
use super::page_index::page_locations;
use super::pages::{USUAL_HEADER_BYTES, byte_range};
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
    // Encoded VARIANT values and their names, with the rows that need them.
    let mut encoded = Vec::new();
    for field in fields {
        match file.location_of(field)? {
            None | Some(Location::Among(_)) => {}
            Some(Location::Leaf(leaf)) => leaves.push(leaf),
            Some(Location::Groups(groups)) => {
                leaves.extend(groups.shape(file, field.column().kind())?.leaves)
            }
            Some(Location::Path(path)) => {
                leaves.extend(path.typed.as_ref().map(|(leaf, _)| *leaf));
                let names = path.typed.is_none().then_some(path.metadata);
                let rows = path.encoded_rows(file);
                encoded
                    .extend(path.value.into_iter().chain(names).map(|leaf| (leaf, rows.clone())));
            }
        }
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    for (group, rows) in file.footer.row_groups().filter(|(_, rows)| wanted.overlaps(rows.clone()))
    {
        let wants_all = wanted.within(rows.clone()).next().as_ref() == Some(&rows);
        let needed = encoded.iter().filter(|(_, needing)| needing.overlaps(rows.clone()));
        let lanes: BTreeSet<usize> = leaves.iter().copied().chain(needed.map(|it| it.0)).collect();
        for lane in lanes {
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
