//! Runs of rows parked on the local disk until their bucket is written.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;

use crate::error::Result;
use crate::io::{SpillFile, SpillReader};
use crate::runtime::lock;
use crate::store::FileStore;
use crate::types::Batch;

/// Holds one descriptor for each thread that has spilled, however many buckets there are.
#[derive(Default)]
pub(super) struct Spill {
    idle_files: Mutex<Vec<SpillFile>>,
    bytes: AtomicU64,
}

impl Spill {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// The batches are cut to at most `batch_rows` rows: reading a run back takes one's memory.
    pub(super) fn park(
        &self,
        store: &FileStore,
        batch_rows: usize,
        batches: &mut dyn Iterator<Item = Result<Batch>>,
    ) -> Result<Run> {
        let idle = lock(&self.idle_files).pop();
        let directory = store.options().read.spill_directory.as_deref();
        let mut file = idle.map_or_else(|| SpillFile::create(store.env(), directory), Ok)?;
        let mut writer = file.start_sequence()?;
        for batch in batches {
            let batch = batch?;
            self.bytes.fetch_add(batch.byte_size() as u64, Relaxed);
            let unnamed = batch.columns.into_iter().map(|column| ("", column, true));
            let whole = RecordBatch::try_from_iter_with_nullable(unnamed)?;
            (0..batch.rows).step_by(batch_rows).try_for_each(|start| {
                writer.write(&whole.slice(start, batch_rows.min(batch.rows - start)))
            })?;
        }
        let run = Run(writer.finish()?);
        lock(&self.idle_files).push(file);
        Ok(run)
    }
}

pub(super) struct Run(SpillReader);

impl Iterator for Run {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.next()?.map(|batch| {
            let (_, columns, rows) = batch.into_parts();
            Batch { columns, rows }
        }))
    }
}
