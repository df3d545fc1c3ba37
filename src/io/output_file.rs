//! A new file while it is written.

use super::{WritableFile, path};
use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, Metric};

/// Unbuffered. Dropping it unfinished discards the file.
pub(crate) struct OutputFile {
    /// Taken by finishing or dropping.
    file: Option<Box<dyn WritableFile>>,
    path: String,
    size: u64,
    env: Env,
}

impl OutputFile {
    pub(super) fn new(file: Box<dyn WritableFile>, path: &str, env: &Env) -> Self {
        Self { file: Some(file), path: path.into(), size: 0, env: env.clone() }
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.env.check()?;
        let file = self.file.as_mut().ok_or_else(already_finished)?;
        file.write(&self.env, bytes).context(|| path::printable(&self.path))?;
        self.size += bytes.len() as u64;
        self.env.count(Metric::BytesWritten, bytes.len() as u64);
        Ok(())
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    /// Makes the file durable and returns its size.
    pub(crate) fn finish(mut self) -> Result<u64> {
        self.env.check()?;
        let file = self.file.take().ok_or_else(already_finished)?;
        file.finish(&self.env).context(|| path::printable(&self.path))?;
        Ok(self.size)
    }
}

fn already_finished() -> Error {
    Error::internal("the file is already finished")
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.file.is_some() && self.env.is_inherited() {
            std::mem::forget(self.file.take());
        }
    }
}

impl std::io::Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.append(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
