//! A column that lies in `.blob` files, read as descriptors.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::blob::{BlobFile, ClosedBlobFile, DescriptorColumn};
use crate::error::{Error, Result};
use crate::format::{RowCursor, RowPick};
use crate::meta::DataFileMeta;
use crate::read::BucketFiles;
use crate::runtime::Reservation;
use crate::types::{DataField, TypeKind};

/// Every update of some rows adds a file that covers them all.
const MOST_OPEN_FILES: usize = 32;

/// Each row comes from the first of `files` that covers it with more than a placeholder. A file is
/// opened when a pick needs it. Picks count from the start of `group`.
pub(super) fn cursor(
    bucket: &BucketFiles,
    group: &Range<u64>,
    files: &[Arc<DataFileMeta>],
    fields: &[DataField],
) -> Result<Box<dyn RowCursor>> {
    let [field] = fields else {
        return Err(Error::corrupt("a blob file is said to hold several columns"));
    };
    let layer = |meta: &Arc<DataFileMeta>| {
        Ok(Layer {
            row_ids: meta.row_ids()?,
            meta: meta.clone(),
            open: None,
            closed: None,
            memory: bucket.store.env().reserve(0)?,
        })
    };
    Ok(Box::new(BlobCursor {
        bucket: bucket.clone(),
        kind: field.kind().clone(),
        first_row_id: group.start,
        layers: files.iter().map(layer).collect::<Result<_>>()?,
        covering: Vec::new(),
        covered: 0..0,
        opened: VecDeque::new(),
    }))
}

struct BlobCursor {
    bucket: BucketFiles,
    kind: TypeKind,
    first_row_id: u64,
    /// Newest first.
    layers: Vec<Layer>,
    /// The places of the layers that hold the rows of `covered`.
    covering: Vec<usize>,
    covered: Range<u64>,
    /// The places of the layers that were opened last, oldest first. No other is open.
    opened: VecDeque<usize>,
}

struct Layer {
    row_ids: Range<u64>,
    meta: Arc<DataFileMeta>,
    open: Option<BlobFile>,
    closed: Option<ClosedBlobFile>,
    /// For the index of either.
    memory: Reservation,
}

impl Layer {
    fn close(&mut self) {
        self.closed = self.open.take().map(BlobFile::close).or(self.closed.take());
    }

    fn file(&mut self, bucket: &BucketFiles) -> Result<&BlobFile> {
        let (meta, open) = (&self.meta, &mut self.open);
        let file = match open.take() {
            Some(file) => file,
            None if !meta.is_blob() || meta.is_video() => {
                return Err(Error::unsupported(format_args!("BLOBs in {}", meta.file_name)));
            }
            None => {
                let input =
                    bucket.store.io().open(&meta.path(&bucket.path), Some(meta.file_size))?;
                match self.closed.take() {
                    Some(closed) => closed.reopen(input),
                    None => BlobFile::open(input)?,
                }
            }
        };
        if file.rows() != meta.row_count {
            return Err(Error::corrupt(format_args!(
                "{} has {} rows, but its manifest says {}",
                meta.file_name,
                file.rows(),
                meta.row_count
            )));
        }
        self.memory.resize(file.byte_size())?;
        Ok(open.insert(file))
    }
}

impl BlobCursor {
    /// Closes the files that do not hold this row.
    fn move_to(&mut self, row_id: u64) {
        for place in &self.covering {
            let layer = &mut self.layers[*place];
            if !layer.row_ids.contains(&row_id) {
                (layer.open, layer.closed) = (None, None);
                _ = layer.memory.resize(0);
            }
        }
        let ranges = || self.layers.iter().map(|layer| &layer.row_ids);
        let covering = ranges().enumerate().filter(|(_, ids)| ids.contains(&row_id));
        self.covering = covering.map(|(place, _)| place).collect();
        let boundaries = ranges().flat_map(|ids| [ids.start, ids.end]).filter(|at| *at > row_id);
        self.covered = row_id..boundaries.min().unwrap_or(u64::MAX);
    }
}

impl RowCursor for BlobCursor {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let kind = self.kind.clone();
        let mut column = DescriptorColumn::new(&kind);
        'rows: for index in 0..pick.len() {
            let row_id = self.first_row_id
                + match pick {
                    RowPick::Span { start, .. } => start + index as u64,
                    RowPick::Offsets { base, offsets } => base + u64::from(offsets[index]),
                };
            if !self.covered.contains(&row_id) {
                self.move_to(row_id);
            }
            for place in &self.covering {
                let layer = &self.layers[*place];
                let row = (row_id - layer.row_ids.start) as usize;
                if layer.closed.as_ref().is_some_and(|closed| closed.defers_to_older_file(row)) {
                    continue;
                }
                if layer.open.is_none() {
                    if self.opened.len() == MOST_OPEN_FILES
                        && let Some(oldest) = self.opened.pop_front()
                    {
                        self.layers[oldest].close();
                    }
                    self.opened.push_back(*place);
                }
                let file = self.layers[*place].file(&self.bucket)?;
                if !file.defers_to_older_file(row) {
                    column.push(file, row)?;
                    continue 'rows;
                }
            }
            column.push_null();
        }
        Ok(vec![column.finish()?])
    }
}
