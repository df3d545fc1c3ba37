//! Batches parked on the local disk. The file has no name, so it vanishes even if we are killed.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;

use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, Metric};

/// Holds any number of sequences of batches behind one descriptor, written one after the other.
pub(crate) struct SpillFile {
    file: Arc<File>,
    env: Env,
}

impl SpillFile {
    /// Without a directory, the system's temporary one is used.
    pub(crate) fn create(env: &Env, directory: Option<&str>) -> Result<Self> {
        let directory = directory.map_or_else(std::env::temp_dir, PathBuf::from);
        let path = directory.join(format!("paimon-spill-{}", uuid::Uuid::new_v4()));
        let mut options = File::options();
        let file = (std::fs::create_dir_all(&directory))
            .and_then(|()| options.read(true).write(true).create_new(true).mode(0o600).open(&path))
            .and_then(|file| std::fs::remove_file(&path).map(|()| file))
            .context(|| format!("cannot spill to {}", directory.display()))?;
        Ok(Self { file: Arc::new(file), env: env.clone() })
    }

    pub(crate) fn start_sequence(&mut self) -> Result<SpillWriter<'_>> {
        let start = (&*self.file).stream_position()?;
        Ok(SpillWriter { spill: self, start, writer: None })
    }
}

pub(crate) struct SpillWriter<'a> {
    spill: &'a SpillFile,
    start: u64,
    writer: Option<StreamWriter<BufWriter<&'a File>>>,
}

impl SpillWriter<'_> {
    /// All batches of a sequence have the schema of the first.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.spill.env.check()?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(
                StreamWriter::try_new_buffered(&*self.spill.file, batch.schema_ref())
                    .map_err(spill_error)?,
            ),
        };
        writer.write(batch).map_err(spill_error)
    }

    pub(crate) fn finish(self) -> Result<SpillReader> {
        self.keep()?.read()
    }

    pub(crate) fn keep(self) -> Result<SpilledSequence> {
        if let Some(mut writer) = self.writer {
            writer.finish().and_then(|()| writer.flush()).map_err(spill_error)?;
        }
        let end = (&*self.spill.file).stream_position()?;
        self.spill.env.count(Metric::BytesSpilled, end - self.start);
        Ok(SpilledSequence(Section { file: self.spill.file.clone(), range: self.start..end }))
    }
}

/// Can be read any number of times, and keeps the file alive.
pub(crate) struct SpilledSequence(Section);

impl SpilledSequence {
    pub(crate) fn read(&self) -> Result<SpillReader> {
        let batches =
            (!self.0.range.is_empty()).then(|| StreamReader::try_new(self.0.clone(), None));
        Ok(SpillReader(batches.transpose().map_err(spill_error)?))
    }
}

/// Gives one sequence back. It holds no batch until asked, and keeps the file alive.
pub(crate) struct SpillReader(Option<StreamReader<Section>>);

impl Iterator for SpillReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.as_mut()?.next()?.map_err(spill_error))
    }
}

#[derive(Clone)]
struct Section {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.range.start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}

fn spill_error(error: ArrowError) -> Error {
    Error::io(format_args!("spill file: {error}"))
}
