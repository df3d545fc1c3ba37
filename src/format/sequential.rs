//! A cursor for decoders that can only produce whole batches, one after the other.

use arrow_array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::{Allowance, Charge};
use super::{RowCursor, RowPick};
use crate::error::{Error, Result};
use crate::types::{Batch, DataField, bytes_of};

/// Gives consecutive rows and the position of the first, and charges for them as it goes. Rows that
/// will not be picked may be left out between batches.
type Decode = dyn FnMut(&mut Charge) -> Result<Option<(u64, Batch)>> + Send;

pub(crate) struct SequentialCursor {
    fields: Vec<DataField>,
    decode: Box<Decode>,
    start: u64,
    current: Batch,
    /// For `current`.
    held: Charge,
    allowance: Allowance,
}

impl SequentialCursor {
    /// `held` is for values if the batches follow the allowance's stride, and else for pages.
    pub(crate) fn new(
        fields: &[DataField],
        allowance: &Allowance,
        held: Charge,
        decode: Box<Decode>,
    ) -> Self {
        let current = Batch { columns: Vec::new(), rows: 0 };
        Self {
            fields: fields.to_vec(),
            decode,
            start: 0,
            current,
            held,
            allowance: allowance.clone(),
        }
    }

    fn drop_current(&mut self) -> Result<()> {
        (self.start, self.current) = (self.end(), Batch { columns: Vec::new(), rows: 0 });
        self.held.resize(0)
    }

    fn end(&self) -> u64 {
        self.start + self.current.rows as u64
    }

    fn advance_to(&mut self, position: u64) -> Result<()> {
        while self.end() <= position {
            self.drop_current()?;
            let Some(next) = (self.decode)(&mut self.held)? else { break };
            (self.start, self.current) = next;
            self.held.resize(self.current.memory_size())?;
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

    /// Adds to `result` what the columns take beside the batch that is still held here.
    pub(super) fn read_charging(
        &mut self,
        mut pick: RowPick<'_>,
        result: &mut Charge,
    ) -> Result<Vec<ArrayRef>> {
        let (mut parts, mut earlier) = (Vec::new(), self.allowance.values());
        while let Some(first) = pick.first() {
            self.advance_to(first)?;
            let here = pick.take_before(self.end());
            let (part, is_used_up) = (self.pick_from_current(here)?, here.end() == self.end());
            if is_used_up {
                self.drop_current()?;
            }
            if is_used_up || matches!(here, RowPick::Offsets { .. }) {
                let is_only = parts.is_empty() && pick.len() == 0;
                if is_only { &mut *result } else { &mut earlier }.grow(bytes_of(&part))?;
            }
            parts.push(part);
        }
        if parts.len() > 1 {
            result.grow(parts.iter().map(|part| bytes_of(part)).sum())?;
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

impl RowCursor for SequentialCursor {
    fn load(&mut self, row: u64) -> Result<()> {
        self.advance_to(row)
    }

    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        self.read_charging(pick, &mut self.allowance.values())
    }
}
