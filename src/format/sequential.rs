//! A cursor for decoders that can only produce whole batches, one after the other.

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};

use super::{RowCursor, RowPick};
use crate::error::{Error, Result};
use crate::types::{Batch, BatchStream, DataField};

pub(crate) struct SequentialCursor {
    fields: Vec<DataField>,
    batches: BatchStream<(u64, Batch)>,
    start: u64,
    current: Batch,
}

impl SequentialCursor {
    /// Each batch holds consecutive rows from the position that comes with it. Rows that will not
    /// be picked may be left out between batches.
    pub(crate) fn new(fields: &[DataField], batches: BatchStream<(u64, Batch)>) -> Self {
        let current = Batch { columns: Vec::new(), rows: 0 };
        Self { fields: fields.to_vec(), batches, start: 0, current }
    }

    fn end(&self) -> u64 {
        self.start + self.current.rows as u64
    }

    fn advance_to(&mut self, position: u64) -> Result<()> {
        while self.end() <= position {
            let Some(next) = self.batches.next() else { break };
            (self.start, self.current) = next?;
        }
        if (self.start..self.end()).contains(&position) {
            return Ok(());
        }
        Err(Error::corrupt(format_args!("the file has no row {position}")))
    }

    fn pick_from_current(&self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        match pick {
            RowPick::Span { start, rows } => {
                Ok(self.current.slice((start - self.start) as usize, rows).columns)
            }
            RowPick::Offsets { base, offsets } => {
                let local = |offset: &u32| (base + u64::from(*offset) - self.start) as u32;
                let indices = UInt32Array::from_iter_values(offsets.iter().map(local));
                self.current
                    .columns
                    .iter()
                    .map(|column| Ok(take(column, &indices, None)?))
                    .collect()
            }
        }
    }
}

impl RowCursor for SequentialCursor {
    fn read(&mut self, mut pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut parts = Vec::new();
        while let Some(first) = pick.first() {
            self.advance_to(first)?;
            parts.push(self.pick_from_current(pick.take_before(self.end()))?);
        }
        let join = |(index, field): (usize, &DataField)| {
            let pieces: Vec<&dyn Array> = parts.iter().map(|part| part[index].as_ref()).collect();
            if pieces.is_empty() {
                return Ok(new_empty_array(&field.data_type.to_arrow()));
            }
            Ok(concat(&pieces)?)
        };
        self.fields.iter().enumerate().map(join).collect()
    }
}
