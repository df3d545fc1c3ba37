//! The one door to storage.

mod cache;
mod fetch;
mod file_io;
#[cfg(feature = "hdfs")]
mod hdfs;
mod input_file;
#[cfg(any(feature = "hive", feature = "hdfs"))]
mod kerberos;
mod local;
mod lock;
#[cfg(feature = "object-stores")]
pub(crate) mod object;
mod output_file;
pub(crate) mod path;
mod range_reader;
mod read_ahead;
mod router;
mod source;
mod spill;
mod staging;
mod upcoming;

use std::hash::Hasher;
use std::ops::Range;

use bytes::Bytes;

pub(crate) use cache::{CacheConfig, FileClass, LocalCache, Principal};
pub(crate) use file_io::FileIo;
#[cfg(feature = "hdfs")]
pub(crate) use hdfs::{Caller, Cluster, Hdfs};
pub(crate) use input_file::InputFile;
#[cfg(any(feature = "hive", feature = "hdfs"))]
pub(crate) use kerberos::Login;
#[cfg(feature = "hive")]
pub(crate) use kerberos::SecurityContext;
pub(crate) use local::LocalFileSystem;
pub(crate) use lock::{Lease, Locks, TableLock};
pub(crate) use output_file::OutputFile;
pub(crate) use range_reader::RangeReader;
pub(crate) use read_ahead::Stretch;
pub(crate) use router::SchemeRouter;
pub(crate) use spill::{SpillFile, SpilledBytes, SpilledRun};
pub(crate) use staging::Staging;

use crate::error::{Result, ResultExt};
use crate::runtime::Env;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileStatus {
    /// The last component of the path.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) is_dir: bool,
    pub(crate) modified_millis: i64,
}

impl FileStatus {
    /// Whether the store records parts of a second.
    pub(crate) fn has_fine_time(&self) -> bool {
        self.modified_millis % 1000 != 0
    }

    /// Whether the store's clock had moved on by then, so that any later change alters the time.
    pub(crate) fn is_settled_by(&self, millis: i64) -> bool {
        let tick = if self.has_fine_time() { 20 } else { 2000 };
        self.modified_millis > 0 && self.modified_millis < millis.saturating_sub(tick)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PutMode {
    /// Atomic and durable; ALREADY_EXISTS if the path is taken. Publishes snapshots and schemas.
    IfAbsent,
    /// Atomic and durable.
    Replace,
    /// Atomic, but a crash may undo it.
    Hint,
    /// Durable. The name is unique and nobody reads it yet, so it need not be atomic.
    Fresh,
}

/// A storage back end. Paths arrive whole and verbatim. A missing path is NOT_FOUND everywhere.
/// Writing creates missing parent directories. The core calls it through [`FileIo`].
pub(crate) trait FileSystem: Send + Sync {
    fn open(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Box<dyn ReadableFile>>;

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>>;

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()>;

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus>;

    /// The direct children of a directory, in any order.
    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>>;

    fn make_dir(&self, env: &Env, path: &str) -> Result<()>;

    /// Removes a file or an empty directory, or with `recursive` a whole tree.
    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()>;

    /// Moves a file or directory; ALREADY_EXISTS if the target is taken.
    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()>;

    /// Reads a whole file.
    fn read(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Bytes> {
        let file = self.open(env, path, size)?;
        file.read(env, 0..file.size())
    }

    /// Stores several files of one directory, each as [`PutMode::Fresh`] would.
    fn put_fresh(&self, env: &Env, files: &[(String, Bytes)]) -> Result<()> {
        env.map_io(files, |(path, content)| self.put(env, path, content.clone(), PutMode::Fresh))
            .map(drop)
    }

    /// Copies a file of this size to a new, unique name, durably, if the back end can do that
    /// without its bytes passing through the caller.
    fn copy(&self, _env: &Env, _from: &str, _to: &str, _size: u64) -> Result<bool> {
        Ok(false)
    }

    /// Cheaper than `stat` where directories have to be searched for.
    fn is_file(&self, env: &Env, path: &str) -> Result<bool> {
        Ok(self.stat(env, path).optional()?.is_some_and(|status| !status.is_dir))
    }

    /// Missing files are no error.
    fn remove_files(&self, env: &Env, paths: &[&str]) -> Result<()> {
        let remove = |path: &&str| self.remove(env, path, false).context(|| path::printable(path));
        env.map_io(paths, |path| remove(path).optional()).map(drop)
    }

    /// Removes a file even though the scope has stopped. A back end that may stall then goes on in
    /// the background.
    fn discard(&self, env: &Env, path: &str) -> Result<()> {
        self.remove(&env.with_scope(env.scope().shielded().into()), path, false)
    }

    /// Equal only for file systems in which each path is the same file, and as accessible.
    fn identity(&self) -> u64 {
        0
    }

    /// Hashes who reads `path` just now, and from which store. Those who hash the same share the
    /// file in the [`LocalCache`], even if they are different processes.
    fn hash_principal(&self, env: &Env, _path: &str, state: &mut dyn Hasher) -> Result<()> {
        Principal::Transient(self.identity()).hash_into(env, state);
        Ok(())
    }

    /// Whether requests are slow enough that readers should make few large ones, ahead of need.
    fn is_remote(&self, path: &str) -> bool;
}

pub(crate) trait ReadableFile: Send + Sync {
    fn size(&self) -> u64;

    /// Fills the buffer; CORRUPT if the file ends first.
    fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()>;

    fn read(&self, env: &Env, range: Range<u64>) -> Result<Bytes> {
        let mut buffer = try_zeroed(range.end - range.start)?;
        self.read_at(env, range.start, &mut buffer)?;
        Ok(buffer.into())
    }

    /// Fills buffers from their offsets, which ascend and leave small gaps, in one request.
    fn read_scattered(&self, env: &Env, targets: &mut [(u64, &mut [u8])]) -> Result<()> {
        if let [(offset, only)] = targets {
            return self.read_at(env, *offset, only);
        }
        let span = span_of(targets);
        scatter(&self.read(env, span.clone())?, span.start, targets);
        Ok(())
    }

    /// Whether reads go through the [`LocalCache`], which counts those that become requests.
    fn is_cached(&self) -> bool {
        false
    }
}

fn span_of(targets: &[(u64, &mut [u8])]) -> Range<u64> {
    let end = targets.last().map_or(0, |(offset, last)| offset + last.len() as u64);
    targets.first().map_or(0, |(offset, _)| *offset)..end
}

/// `bytes` are those of the file from `start` on.
fn scatter(bytes: &[u8], start: u64, targets: &mut [(u64, &mut [u8])]) {
    for (offset, target) in targets {
        target.copy_from_slice(&bytes[(*offset - start) as usize..][..target.len()]);
    }
}

/// Dropping it unfinished discards the file.
pub(crate) trait WritableFile: Send {
    fn write(&mut self, env: &Env, bytes: &[u8]) -> Result<()>;

    /// Makes the file durable and visible.
    fn finish(self: Box<Self>, env: &Env) -> Result<()>;
}

/// For lengths that come from stored bytes: an absurd one is an error and not an abort.
pub(crate) fn try_zeroed(length: u64) -> Result<Vec<u8>> {
    Ok(vec![0; allocatable(length)?])
}

/// The length, unless the system refuses that many bytes.
pub(crate) fn allocatable(length: u64) -> Result<usize> {
    let refuse =
        || crate::error::Error::memory_limit(format_args!("cannot allocate {length} bytes"));
    let length = usize::try_from(length).map_err(|_| refuse())?;
    if length > 64 << 20 {
        Vec::<u8>::new().try_reserve_exact(length).map_err(|_| refuse())?;
    }
    Ok(length)
}

/// Like [`try_zeroed`], for a buffer that is used again.
pub(crate) fn try_resize<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> Result<()> {
    let more = length.saturating_sub(buffer.len());
    buffer.try_reserve(more).map_err(crate::error::Error::memory_limit)?;
    buffer.resize(length, T::default());
    Ok(())
}
