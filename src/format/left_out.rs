//! A writer whose file lacks some of the columns that it is given.

use super::{ColumnSummary, FileWriter, WrittenFile};
use crate::error::Result;
use crate::types::Batch;

/// `writer` takes the columns for which `is_stored` is true.
pub(crate) fn leaving_out(
    writer: Box<dyn FileWriter>,
    is_stored: Vec<bool>,
) -> Box<dyn FileWriter> {
    if is_stored.contains(&false) { Box::new(LeavingOut { writer, is_stored }) } else { writer }
}

struct LeavingOut {
    writer: Box<dyn FileWriter>,
    is_stored: Vec<bool>,
}

impl FileWriter for LeavingOut {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let stored = batch.columns.iter().zip(&self.is_stored).filter(|(_, is_stored)| **is_stored);
        let columns = stored.map(|(column, _)| column.clone()).collect();
        self.writer.write(&Batch { columns, rows: batch.rows })
    }

    fn estimated_size(&self) -> u64 {
        self.writer.estimated_size()
    }

    fn buffered_bytes(&self) -> usize {
        self.writer.buffered_bytes()
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }

    fn finish(self: Box<Self>) -> Result<WrittenFile> {
        let WrittenFile { size, columns } = self.writer.finish()?;
        let mut stored = columns.into_iter();
        let summary = |is_stored: &bool| is_stored.then(|| stored.next()).flatten();
        let columns =
            self.is_stored.iter().map(summary).map(|of| of.unwrap_or(ColumnSummary::EMPTY));
        Ok(WrittenFile { size, columns: columns.collect() })
    }
}
