//! Columns whose rows are spread over several files of a group, as vector files are.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array, new_null_array};
use arrow_select::concat::concat;

use crate::error::{Error, Result};
use crate::format::{RowCursor, RowPick, RowRanges};
use crate::meta::DataFileMeta;
use crate::read::BucketFiles;
use crate::read::file::{FileColumns, FileRole, OpenFile};
use crate::types::DataField;

/// Each row comes from the first of `files` that covers it. A file is opened when a pick reaches
/// it. Picks and `rows` count from the start of `group`.
pub(super) fn cursor(
    bucket: &BucketFiles,
    group: &Range<u64>,
    files: &[Arc<DataFileMeta>],
    fields: &[DataField],
    rows: &RowRanges,
) -> Result<Box<dyn RowCursor>> {
    let (mut stretches, mut covered) = (Vec::new(), RowRanges::default());
    for file in files {
        let ids = file.row_ids()?;
        let span = ids.start - group.start..ids.end - group.start;
        let stretch = |rows| Stretch { rows, file: Some((file.clone(), span.start)), open: None };
        stretches.extend(covered.gaps_within(span.clone()).map(stretch));
        covered = RowRanges::union_of(covered.ranges().iter().cloned().chain([span]));
    }
    for gap in covered.gaps_within(0..group.end - group.start) {
        let required = fields.iter().find(|field| !field.data_type.nullable);
        if let Some(field) = required.filter(|_| rows.overlaps(gap.clone())) {
            return Err(never_written(field, &(group.start + gap.start..group.start + gap.end)));
        }
        stretches.push(Stretch { rows: gap, file: None, open: None });
    }
    stretches.sort_by_key(|stretch| stretch.rows.start);
    let (bucket, fields, rows) = (bucket.clone(), fields.to_vec(), rows.clone());
    Ok(Box::new(Stitched { bucket, fields, rows, stretches, current: 0 }))
}

struct Stitched {
    bucket: BucketFiles,
    fields: Vec<DataField>,
    rows: RowRanges,
    stretches: Vec<Stretch>,
    /// The only stretch that may be open.
    current: usize,
}

struct Stretch {
    rows: Range<u64>,
    /// With the position of its first row.
    file: Option<(Arc<DataFileMeta>, u64)>,
    open: Option<FileColumns>,
}

impl Stitched {
    /// The pick lies within the current stretch.
    fn read_current(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let Stretch { rows, file: Some((meta, start)), open } = &mut self.stretches[self.current]
        else {
            let nulls = |field: &DataField| new_null_array(&field.data_type.to_arrow(), pick.len());
            return Ok(self.fields.iter().map(nulls).collect());
        };
        let columns = match open {
            Some(columns) => columns,
            None => {
                let mut file = OpenFile::open(&self.bucket, meta, None, FileRole::Rows)?
                    .ok_or_else(|| Error::internal("a file without rows was picked from"))?;
                file.rows = self.rows.relative_to(*start..rows.end);
                open.insert(file.columns(&self.fields)?)
            }
        };
        match pick {
            RowPick::Span { start: first, rows } => {
                columns.read(RowPick::Span { start: first - *start, rows })
            }
            RowPick::Offsets { base, offsets } => {
                let own = offsets.iter().map(|offset| (base + u64::from(*offset) - *start) as u32);
                columns.read(RowPick::Offsets { base: 0, offsets: &own.collect::<Vec<_>>() })
            }
        }
    }
}

impl RowCursor for Stitched {
    fn read(&mut self, mut pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut parts = Vec::new();
        while let Some(first) = pick.first() {
            let place = self.stretches.partition_point(|stretch| stretch.rows.end <= first);
            let end = (self.stretches.get(place).map(|stretch| stretch.rows.end))
                .ok_or_else(|| Error::internal("a row beyond the group was picked"))?;
            if place != self.current {
                self.stretches[std::mem::replace(&mut self.current, place)].open = None;
            }
            parts.push(self.read_current(pick.take_before(end))?);
        }
        let column = |(index, field): (usize, &DataField)| match &parts[..] {
            [] => Ok(new_empty_array(&field.data_type.to_arrow())),
            [only] => Ok(only[index].clone()),
            _ => Ok(concat(&parts.iter().map(|part| &*part[index]).collect::<Vec<_>>())?),
        };
        self.fields.iter().enumerate().map(column).collect()
    }
}

pub(super) fn never_written(field: &DataField, row_ids: &std::ops::Range<u64>) -> Error {
    Error::invalid_state(format_args!(
        "column '{}' is NOT NULL, but no file holds it for row ids {row_ids:?}",
        field.name
    ))
}
