//! Runs of batches parked on the local disk. The file has no name, so it vanishes even if we are
//! killed.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::read_record_batch;
use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_ipc::{MetadataVersion, root_as_message};
use arrow_schema::{Field, Schema, SchemaRef};
use once_cell::sync::OnceCell;

use super::try_zeroed;
use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, Metric, unnamed_file};
use crate::types::{Batch, BatchStream};

/// That of the widest values, decimals.
const ALIGNMENT: usize = 16;

/// Holds any number of runs behind one descriptor, and any thread may add to it. It is created
/// with its first batch, and goes with the last of its runs.
pub(crate) struct SpillFile {
    env: Env,
    directory: PathBuf,
    file: OnceCell<Arc<File>>,
    end: AtomicU64,
}

impl SpillFile {
    /// Without a directory, the system's temporary one is used.
    pub(crate) fn new(env: &Env, directory: Option<&str>) -> Self {
        let directory = directory.map_or_else(std::env::temp_dir, PathBuf::from);
        Self { env: env.clone(), directory, file: OnceCell::new(), end: AtomicU64::new(0) }
    }

    /// How much has been written.
    pub(crate) fn bytes(&self) -> u64 {
        self.end.load(Relaxed)
    }

    /// Writes a run in parts of about `part_bytes`, which is what reading it back takes.
    pub(crate) fn park(
        &self,
        batches: impl Iterator<Item = Result<Batch>>,
        part_bytes: usize,
    ) -> Result<SpilledRun> {
        let mut run = SpilledRun::default();
        for batch in batches {
            let (batch, mut start) = (batch?, 0);
            let _held = self.env.reserve(batch.memory_size()).ok();
            while start < batch.rows {
                let rows = batch.rows_within(start, part_bytes);
                self.append(&mut run, &batch.slice(start, rows))?;
                start += rows;
            }
        }
        Ok(run)
    }

    /// Adds one part to a run of this file. All its parts have the same types, and a column.
    pub(crate) fn append(&self, run: &mut SpilledRun, batch: &Batch) -> Result<()> {
        self.env.check()?;
        // Spilling is the answer to a refusal, so it goes on after another.
        let _encoded = self.env.reserve(batch.memory_size()).ok();
        let file = self.file()?;
        let (file, schema) = run.place.get_or_insert_with(|| {
            let field = |column: &ArrayRef| Field::new("", column.data_type().clone(), true);
            (file, Arc::new(Schema::new(batch.columns.iter().map(field).collect::<Vec<_>>())))
        });
        let (_, encoded) = IpcDataGenerator::default().encode(
            &RecordBatch::try_new(schema.clone(), batch.columns.clone())?,
            &mut DictionaryTracker::new(false),
            &IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?,
            &mut Default::default(),
        )?;
        let (body, header) = (encoded.arrow_data, encoded.ipc_message);
        let bytes = body.len() + header.len();
        let offset = self.end.fetch_add(bytes as u64, Relaxed);
        (file.write_all_at(&body, offset))
            .and_then(|()| file.write_all_at(&header, offset + body.len() as u64))
            .context(|| format!("cannot spill to {}", self.directory.display()))?;
        self.env.count(Metric::BytesSpilled, bytes as u64);
        let end_row = run.parts.last().map_or(0, |part| part.end_row) + batch.rows as u64;
        run.parts.push(Part { offset, body_bytes: body.len(), bytes, end_row });
        Ok(())
    }

    /// Room for bytes that are no batch.
    pub(crate) fn region(&self, bytes: u64) -> Result<SpilledBytes> {
        let file = self.file()?;
        self.env.count(Metric::BytesSpilled, bytes);
        Ok(SpilledBytes { file, offset: self.end.fetch_add(bytes, Relaxed) })
    }

    /// Another file in the same place, which comes and goes on its own.
    pub(crate) fn sibling(&self) -> Self {
        let (env, directory) = (self.env.clone(), self.directory.clone());
        Self { env, directory, file: OnceCell::new(), end: AtomicU64::new(0) }
    }

    /// Only the runs so far keep their file open from here on. A later one begins a new file.
    pub(crate) fn leave_to_runs(&mut self) {
        self.file.take();
    }

    fn file(&self) -> Result<Arc<File>> {
        let file = self.file.get_or_try_init(|| unnamed_file(&self.directory).map(Arc::new));
        file.cloned().context(|| format!("cannot spill to {}", self.directory.display()))
    }
}

/// A stretch of a spill file. Positions count from its start.
pub(crate) struct SpilledBytes {
    file: Arc<File>,
    offset: u64,
}

impl SpilledBytes {
    pub(crate) fn write(&self, position: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, self.offset + position).context(|| "cannot spill")
    }

    pub(crate) fn read(&self, position: u64, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(bytes, self.offset + position).context(|| "a spill file")
    }
}

/// Its parts can be read in any order, and any number of times.
#[derive(Default)]
pub(crate) struct SpilledRun {
    /// Once it has a part.
    place: Option<(Arc<File>, SchemaRef)>,
    parts: Vec<Part>,
}

/// An Arrow IPC message, body first.
struct Part {
    offset: u64,
    body_bytes: usize,
    bytes: usize,
    end_row: u64,
}

impl SpilledRun {
    /// The place of the part that holds a row, the part's first row, and its size.
    pub(crate) fn find(&self, row: u64) -> Option<(usize, u64, usize)> {
        let place = self.parts.partition_point(|part| part.end_row <= row);
        let first_row = place.checked_sub(1).map_or(0, |before| self.parts[before].end_row);
        Some((place, first_row, self.parts.get(place)?.bytes))
    }

    /// The caller charges for it.
    pub(crate) fn read(&self, place: usize) -> Result<Batch> {
        let lost = || Error::io("a spill file has lost its rows");
        let ((file, schema), part) =
            self.place.as_ref().zip(self.parts.get(place)).ok_or_else(lost)?;
        let mut bytes = try_zeroed(part.bytes as u64)?;
        file.read_exact_at(&mut bytes, part.offset).map_err(|_| lost())?;
        let bytes = Buffer::from_vec(bytes);
        let message = root_as_message(&bytes[part.body_bytes..]).map_err(|_| lost())?;
        let header = message.header_as_record_batch().ok_or_else(lost)?;
        let batch = read_record_batch(
            &bytes,
            header,
            schema.clone(),
            &HashMap::new(),
            None,
            &MetadataVersion::V5,
        );
        let (_, columns, rows) = batch.map_err(|_| lost())?.into_parts();
        Ok(Batch { columns, rows })
    }

    /// Each is charged until it is handed over.
    pub(crate) fn into_batches(self, env: &Env) -> BatchStream {
        Arc::new(self).batches(env)
    }

    /// [`Self::into_batches`], for a run that is read more than once.
    pub(crate) fn batches(self: Arc<Self>, env: &Env) -> BatchStream {
        let env = env.clone();
        Box::new((0..self.parts.len()).map(move |place| {
            env.check()?;
            let _memory = env.reserve(self.parts[place].bytes)?;
            self.read(place)
        }))
    }
}
