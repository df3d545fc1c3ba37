//! Divides one large merge by ranges of its first key column.

use super::BucketFiles;
use super::file::{FileRole, OpenFile};
use crate::error::Result;
use crate::meta::total_rows;
use crate::scan::KeyRange;
use crate::types::Datum;
use crate::version::Section;

impl BucketFiles {
    /// Into how many ranges of about so many rows the section divides. One that must spill does not.
    pub(super) fn range_count(&self, section: &Section, rows_each: u64) -> u64 {
        let rows = section.iter().map(total_rows).fold(0, u64::saturating_add);
        let spills = section.len() > self.store.options().read.sort_spill_threshold;
        if spills { 1 } else { rows.div_ceil(rows_each).max(1) }
    }

    /// At most `count`, ascending, from the page indexes of the largest run.
    pub(super) fn key_ranges(&self, section: &Section, count: u64) -> Result<Vec<KeyRange>> {
        let key = &self.store.key_fields()[0];
        let run = section.iter().max_by_key(|run| total_rows(*run)).map_or(&[][..], Vec::as_slice);
        let (total, mut start, mut cuts) = (total_rows(run), 0, Vec::<Datum<'static>>::new());
        for meta in run {
            let rows = start..start + meta.row_count;
            start = rows.end;
            let even = (1..count).map(|place| total / count * place);
            let inside: Vec<u64> = even.filter(|row| rows.contains(row)).collect();
            if inside.is_empty() {
                continue;
            }
            let Some(file) =
                OpenFile::open(&self.without_deletions(), meta, None, FileRole::KeyValues)?
            else {
                continue;
            };
            let zones = file.zones(key)?;
            let least = |row: &u64| {
                Some(zones.iter().find(|zone| zone.end > row - rows.start)?.bounds.clone()?.0)
            };
            cuts.extend(
                inside.iter().filter_map(least).filter(|cut| KeyRange::can_cut(key.kind(), cut)),
            );
        }
        cuts.sort_unstable();
        cuts.dedup();
        Ok(KeyRange::around(&cuts))
    }
}
