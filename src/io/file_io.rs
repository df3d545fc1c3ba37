//! A file system under a scope: checks for cancellation, counts, and names the path in errors.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::cache::{CacheableFile, LocalCache};
use super::input_file::SMALL_FILE_BYTES;
use super::lock::{Locking, TableLock};
use super::output_file::OutputFile;
use super::source::request;
use super::upcoming::Upcoming;
use super::{FileStatus, FileSystem, InputFile, PutMode, Staging, path};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::runtime::{Env, LogLevel, Metric, Scope};

#[derive(Clone)]
pub(crate) struct FileIo {
    file_system: Arc<dyn FileSystem>,
    env: Env,
    staging: Option<Arc<Staging>>,
    upcoming: Option<Arc<Upcoming>>,
    local_cache: Option<Arc<LocalCache>>,
    locking: Locking,
}

impl FileIo {
    pub(crate) fn new(file_system: Arc<dyn FileSystem>, env: Env) -> Self {
        let env = env.on_file_system(file_system.identity(), false);
        let locking = Locking::default();
        Self { file_system, env, staging: None, upcoming: None, local_cache: None, locking }
    }

    pub(crate) fn with_local_cache(self, cache: Option<LocalCache>) -> Self {
        Self { local_cache: cache.map(Arc::new), ..self }
    }

    /// A copy for a table or catalog at `root`. If that is remote, it makes many requests at once.
    pub(crate) fn rooted_at(self, root: &str) -> Self {
        let (identity, is_remote) = (self.file_system.identity(), self.file_system.is_remote(root));
        Self { env: self.env.on_file_system(identity, is_remote), ..self }
    }

    /// A copy that opens these files, given by path and size, before it is asked to. They will
    /// be wanted in about this order. `None` if that would gain nothing.
    pub(crate) fn with_upcoming(&self, files: impl Iterator<Item = (String, u64)>) -> Option<Self> {
        if !self.env.is_remote() || self.env.io_threads() == 0 || self.upcoming.is_some() {
            return None;
        }
        let upcoming = Arc::new(Upcoming::new(self.clone(), files.collect()));
        Some(Self { upcoming: Some(upcoming), ..self.clone() })
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    pub(crate) fn with_scope(&self, scope: Arc<Scope>) -> Self {
        Self { env: self.env.with_scope(scope), upcoming: None, ..self.clone() }
    }

    /// See [`Env::in_background`].
    pub(crate) fn in_background(self) -> Self {
        Self { env: self.env.in_background(), ..self }
    }

    /// A copy for files that may change, of which nothing is therefore cached.
    pub(crate) fn uncached(&self) -> Self {
        Self { env: self.env.clone().uncached(), local_cache: None, ..self.clone() }
    }

    /// A copy whose [`PutMode::Fresh`] files wait in `staging`.
    pub(crate) fn with_staging(&self, staging: Arc<Staging>) -> Self {
        Self { staging: Some(staging), ..self.clone() }
    }

    /// A copy whose [`PutMode::IfAbsent`] files are created under `lock`.
    pub(crate) fn with_lock(self, lock: Option<TableLock>) -> Self {
        Self { locking: lock.map(Arc::new).map(Locking::Needed).unwrap_or_default(), ..self }
    }

    /// Fails if the table needs a lock that nobody can give.
    pub(crate) fn check_lock(&self) -> Result<()> {
        self.locking.check()
    }

    /// A copy that holds the lock for creating `path`, if there is one, for as long as it lives.
    pub(crate) fn locked_for(&self, path: &str) -> Result<Self> {
        Ok(Self { locking: self.locking.acquired(&self.env, path)?, ..self.clone() })
    }

    /// For cleaning up and for finishing a commit, which go on after a cancellation.
    pub(crate) fn uncancellable(&self) -> Self {
        self.with_scope(self.env.scope().shielded().into())
    }

    pub(crate) fn open(&self, path: &str, size: Option<u64>) -> Result<InputFile> {
        self.env.check()?;
        if let Some(file) = self.upcoming.as_ref().and_then(|upcoming| upcoming.take(path)) {
            return file;
        }
        let file = match self.cacheable(path, size) {
            Some(file) => file.open(&self.env),
            None => self.file_system.open(&self.env, path, size),
        };
        let file = file.context(|| path::printable(path))?;
        Ok(InputFile::new(file, path, self.file_system.is_remote(path), &self.env))
    }

    /// Reads a whole file. Its size, if known, may save a request.
    pub(crate) fn read(&self, path: &str, size: Option<u64>) -> Result<Bytes> {
        match self.cacheable(path, size).filter(CacheableFile::may_be_read_whole) {
            Some(file) => file.read(&self.env, || self.fetch(path, size)),
            None => self.fetch(path, size),
        }
    }

    fn cacheable(&self, path: &str, size: Option<u64>) -> Option<CacheableFile> {
        CacheableFile::new(self.local_cache.as_ref()?, &self.file_system, path, size)
    }

    fn fetch(&self, path: &str, size: Option<u64>) -> Result<Bytes> {
        let read = || self.file_system.read(&self.env, path, size);
        let content = request(&self.env, Metric::ReadRequests, path, read)?;
        self.env.count(Metric::BytesRead, content.len() as u64);
        Ok(content)
    }

    /// Reads a range, or up to the end, of a file that never changes and whose other parts will be
    /// wanted too. A small remote one is fetched once for all of them.
    pub(crate) fn read_part(&self, path: &str, range: Range<u64>) -> Result<Bytes> {
        let cached = self.file_system.is_remote(path).then(|| self.env.cache().get::<Bytes>(path));
        if let Some(whole) = cached.flatten().filter(|whole| range.start <= whole.len() as u64) {
            return Ok(
                whole.slice(range.start as usize..range.end.min(whole.len() as u64) as usize)
            );
        }
        let file = self.open(path, None)?;
        if file.is_remote() && file.size() <= SMALL_FILE_BYTES {
            let whole = file.read(0..file.size())?;
            self.env.cache().insert(path, Arc::new(whole), file.size() as usize);
        }
        file.read(range.start..range.end.min(file.size()))
    }

    /// Starts a file with a new, unique name.
    pub(crate) fn create(&self, path: &str) -> Result<OutputFile> {
        let create = || self.file_system.create(&self.env, path);
        let file = request(&self.env, Metric::WriteRequests, path, create)?;
        Ok(OutputFile::new(file, path, &self.env))
    }

    pub(crate) fn put(&self, path: &str, content: impl Into<Bytes>, mode: PutMode) -> Result<()> {
        let content = content.into();
        if let (Some(staging), PutMode::Fresh) = (&self.staging, mode) {
            return staging.add(path, content);
        }
        if mode == PutMode::IfAbsent && !matches!(self.locking, Locking::Unneeded) {
            return self.locked_for(path)?.create_under_lock(path, content);
        }
        self.put_now(path, content, mode)
    }

    /// The lock stands in for a condition that the store may not have.
    fn create_under_lock(&self, path: &str, content: Bytes) -> Result<()> {
        if self.is_file(path)? {
            return Err(Error::already_exists("the file exists").context(path::printable(path)));
        }
        self.locking.confirm(&self.env)?;
        match self.put_now(path, content.clone(), PutMode::IfAbsent) {
            Err(error) if error.code() == ErrorCode::Unsupported => {
                self.put_now(path, content, PutMode::Replace)
            }
            outcome => outcome,
        }
    }

    fn put_now(&self, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        let size = content.len() as u64;
        let put = || self.file_system.put(&self.env, path, content, mode);
        request(&self.env, Metric::WriteRequests, path, put)?;
        self.env.count(Metric::BytesWritten, size);
        Ok(())
    }

    /// Copies a file to a new, unique name, and returns its size. A failure may leave the copy.
    pub(crate) fn copy(&self, from: &str, to: &str) -> Result<u64> {
        let original = self.open(from, None)?;
        let size = original.size();
        let copy = || self.file_system.copy(&self.env, from, to, size);
        if request(&self.env, Metric::WriteRequests, to, copy)? {
            self.env.count(Metric::BytesWritten, size);
            return Ok(size);
        }
        let (mut output, step) = (self.create(to)?, self.env.step_bytes());
        let _part = self.env.reserve(step.min(size as usize))?;
        for start in (0..size).step_by(step) {
            output.append(&original.read(start..size.min(start + step as u64))?)?;
        }
        output.finish()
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

    pub(crate) fn is_file(&self, path: &str) -> Result<bool> {
        self.other(path, || self.file_system.is_file(&self.env, path))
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

    /// Removes files, in batches where the store can. Missing ones are no error.
    pub(crate) fn remove_all(&self, paths: &[String]) -> Result<()> {
        self.env.check()?;
        self.env.count(Metric::OtherRequests, paths.len() as u64);
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        self.file_system.remove_files(&self.env, &paths)
    }

    pub(crate) fn remove_tree(&self, path: &str) -> Result<()> {
        self.other(path, || self.file_system.remove(&self.env, path, true)).optional().map(drop)
    }

    /// Cleans up after a failure. What stays behind is an orphan, so a failure is only logged.
    pub(crate) fn remove_quietly(&self, path: &str) {
        if self.env.is_inherited() {
            return;
        }
        self.env.count(Metric::OtherRequests, 1);
        let removed = self.file_system.discard(&self.env, path);
        if let Err(error) = removed.context(|| path::printable(path)).optional() {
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
