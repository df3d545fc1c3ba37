//! Divides a column into the stretches that can be decoded on their own.

use super::file::ParquetFile;
use super::page_header::PageKind;
use super::pages::Pages;
use super::prune::page_stats;
use crate::error::Result;
use crate::format::{RowRanges, Zone};
use crate::types::DataField;

/// None unless the column is flat and its pages are indexed.
pub(super) fn zones(file: &ParquetFile, field: &DataField) -> Result<Vec<Zone>> {
    let Some(column) = file.footer.column(&field.name).filter(|column| column.is_flat()) else {
        return Ok(Vec::new());
    };
    let mut zones: Vec<Zone> = Vec::new();
    for (group, rows) in file.footer.row_groups() {
        let chunk = group.column(column.first_leaf);
        let Some(pages) = page_stats(file, chunk, field.kind(), &rows)? else {
            return Ok(Vec::new());
        };
        // The pages that filled a large dictionary are one zone, or each would decode it again.
        let first = Pages::open(file, chunk, &rows, &RowRanges::all(rows.end))?.next()?;
        let dictionary = first.filter(|page| page.header.kind == PageKind::Dictionary);
        let joined_until = rows.start + dictionary.map_or(0, |page| page.header.values as u64);
        for (end, stats) in pages {
            let bounds = stats.min.zip(stats.max).filter(|_| stats.null_count == Some(0));
            match zones.last_mut().filter(|last| (rows.start + 1..joined_until).contains(&last.end))
            {
                Some(last) => {
                    let both = last.bounds.take().zip(bounds);
                    *last = Zone { end, bounds: both.map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))) };
                }
                None => zones.push(Zone { end, bounds }),
            }
        }
    }
    Ok(zones)
}
