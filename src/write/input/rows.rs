//! Checked rows, each with its kind.

use arrow_array::BooleanArray;
use arrow_buffer::ScalarBuffer;
use arrow_select::filter::FilterBuilder;

use crate::error::Result;
use crate::types::Batch;

/// All columns of the table, in its order.
#[derive(Clone)]
pub(crate) struct Rows {
    pub(crate) batch: Batch,
    pub(crate) kinds: ScalarBuffer<i8>,
}

impl Rows {
    /// The rows ascend.
    pub(crate) fn take(&self, rows: &[u32]) -> Result<Self> {
        if rows.len() == self.batch.rows {
            return Ok(self.clone());
        }
        let kinds = rows.iter().map(|row| self.kinds[*row as usize]).collect();
        Ok(Self { batch: self.batch.take(rows)?, kinds })
    }

    pub(super) fn filter(self, kept: &BooleanArray) -> Result<Self> {
        let Self { batch, kinds } = self;
        let kinds = kinds.iter().zip(kept.values()).filter(|(_, keep)| *keep).map(|(k, _)| *k);
        let filter = FilterBuilder::new(kept).optimize().build();
        let columns = batch.columns.iter().map(|column| filter.filter(column));
        let batch = Batch { columns: columns.collect::<Result<_, _>>()?, rows: filter.count() };
        Ok(Self { batch, kinds: kinds.collect() })
    }
}
