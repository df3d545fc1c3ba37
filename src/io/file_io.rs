//! A file system under a scope: checks for cancellation, counts, and names the path in errors.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{FileStatus, FileSystem, PutMode, ReadableFile, Staging, WritableFile, path};
use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, LogLevel, Metric};

#[derive(Clone)]
pub(crate) struct FileIo {
    file_system: Arc<dyn FileSystem>,
    env: Env,
    staging: Option<Arc<Staging>>,
}

fn request<T>(env: &Env, kind: Metric, path: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
    env.check()?;
    env.count(kind, 1);
    call().context(|| path::printable(path))
}

impl FileIo {
    pub(crate) fn new(file_system: Arc<dyn FileSystem>, env: Env) -> Self {
        Self { file_system, env, staging: None }
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    pub(crate) fn with_env(&self, env: Env) -> Self {
        Self { env, ..self.clone() }
    }

    /// A copy whose [`PutMode::Fresh`] files wait in `staging`.
    pub(crate) fn with_staging(&self, staging: Arc<Staging>) -> Self {
        Self { staging: Some(staging), ..self.clone() }
    }

    /// For cleaning up and for finishing a commit, which go on after a cancellation.
    pub(crate) fn uncancellable(&self) -> Self {
        self.with_env(self.env.with_scope(Arc::default()))
    }

    pub(crate) fn open(&self, path: &str, size: Option<u64>) -> Result<InputFile> {
        self.env.check()?;
        let file =
            self.file_system.open(&self.env, path, size).context(|| path::printable(path))?;
        let is_remote = self.file_system.is_remote(path);
        Ok(InputFile { file: file.into(), path: path.into(), is_remote, env: self.env.clone() })
    }

    /// Reads a whole file. Its size, if known, may save a request.
    pub(crate) fn read(&self, path: &str, size: Option<u64>) -> Result<Bytes> {
        let read = || self.file_system.read(&self.env, path, size);
        let content = request(&self.env, Metric::ReadRequests, path, read)?;
        self.env.count(Metric::BytesRead, content.len() as u64);
        Ok(content)
    }

    /// Starts a file with a new, unique name.
    pub(crate) fn create(&self, path: &str) -> Result<OutputFile> {
        let create = || self.file_system.create(&self.env, path);
        let file = request(&self.env, Metric::WriteRequests, path, create)?;
        Ok(OutputFile { file, path: path.into(), size: 0, env: self.env.clone() })
    }

    pub(crate) fn put(&self, path: &str, content: impl Into<Bytes>, mode: PutMode) -> Result<()> {
        let content = content.into();
        if let (Some(staging), PutMode::Fresh) = (&self.staging, mode) {
            return staging.add(path, content);
        }
        let size = content.len() as u64;
        let put = || self.file_system.put(&self.env, path, content, mode);
        request(&self.env, Metric::WriteRequests, path, put)?;
        self.env.count(Metric::BytesWritten, size);
        Ok(())
    }

    /// See [`FileSystem::put_fresh`].
    pub(super) fn put_fresh(&self, files: &[(String, Bytes)]) -> Result<()> {
        let Some((first, _)) = files.first() else { return Ok(()) };
        let put = || self.file_system.put_fresh(&self.env, files);
        request(&self.env, Metric::WriteRequests, path::parent(first), put)?;
        self.env.count(Metric::WriteRequests, files.len() as u64 - 1);
        self.env.count(Metric::BytesWritten, files.iter().map(|file| file.1.len() as u64).sum());
        Ok(())
    }

    pub(crate) fn stat(&self, path: &str) -> Result<Option<FileStatus>> {
        self.other(path, || self.file_system.stat(&self.env, path)).optional()
    }

    pub(crate) fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.stat(path)?.is_some())
    }

    /// Sorted by name. A missing directory is empty.
    pub(crate) fn list(&self, directory: &str) -> Result<Vec<FileStatus>> {
        let listed = self.other(directory, || self.file_system.list(&self.env, directory));
        let mut children = listed.optional()?.unwrap_or_default();
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(children)
    }

    pub(crate) fn make_dir(&self, path: &str) -> Result<()> {
        self.other(path, || self.file_system.make_dir(&self.env, path))
    }

    /// Removes a file or an empty directory. A missing one is no error.
    pub(crate) fn remove(&self, path: &str) -> Result<()> {
        self.other(path, || self.file_system.remove(&self.env, path, false)).optional().map(drop)
    }

    pub(crate) fn remove_all(&self, paths: &[String]) -> Result<()> {
        self.env.map_io(paths, |path| self.remove(path)).map(drop)
    }

    pub(crate) fn remove_tree(&self, path: &str) -> Result<()> {
        self.other(path, || self.file_system.remove(&self.env, path, true)).optional().map(drop)
    }

    /// Cleans up after a failure. What stays behind is an orphan, so a failure is only logged.
    pub(crate) fn remove_quietly(&self, path: &str) {
        if let Err(error) = self.uncancellable().remove(path) {
            self.env.log(LogLevel::Warn, "io", format_args!("left a file behind: {error}"));
        }
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.other(from, || self.file_system.rename(&self.env, from, to))
    }

    fn other<T>(&self, path: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        request(&self.env, Metric::OtherRequests, path, call)
    }
}

#[derive(Clone)]
pub(crate) struct InputFile {
    file: Arc<dyn ReadableFile>,
    path: Arc<str>,
    is_remote: bool,
    env: Env,
}

impl InputFile {
    pub(crate) fn size(&self) -> u64 {
        self.file.size()
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    /// See [`FileSystem::is_remote`].
    pub(crate) fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// A range that leaves the file is CORRUPT, before anything is allocated.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.counted(range.clone(), || self.file.read(&self.env, range))
    }

    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range = offset..offset.saturating_add(buffer.len() as u64);
        self.counted(range, || self.file.read_at(&self.env, offset, buffer))
    }

    fn counted<T>(&self, range: Range<u64>, read: impl FnOnce() -> Result<T>) -> Result<T> {
        request(&self.env, Metric::ReadRequests, &self.path, || {
            if range.start > range.end || range.end > self.size() {
                let size = self.size();
                return Err(Error::corrupt(format_args!(
                    "bytes {range:?} lie outside the file, which has {size}"
                )));
            }
            self.env.count(Metric::BytesRead, range.end - range.start);
            read()
        })
    }
}

/// Unbuffered. Dropping it unfinished discards the file.
pub(crate) struct OutputFile {
    file: Box<dyn WritableFile>,
    path: String,
    size: u64,
    env: Env,
}

impl OutputFile {
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.env.check()?;
        self.file.write(&self.env, bytes).context(|| path::printable(&self.path))?;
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
    pub(crate) fn finish(self) -> Result<u64> {
        self.file.finish(&self.env).context(|| path::printable(&self.path))?;
        Ok(self.size)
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
