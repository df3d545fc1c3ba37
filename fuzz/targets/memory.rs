//! Files in memory, so that no path in an input reaches the disk.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::io::{FileIo, FileStatus, FileSystem, InputFile, PutMode, ReadableFile, WritableFile};
use crate::runtime::{Env, Runtime, RuntimeConfig, lock};

pub(super) const PATH: &str = "/file";

pub(crate) type Files = BTreeMap<String, Bytes>;

/// All work is on the calling thread.
pub(super) static CONFIG: LazyLock<RuntimeConfig> =
    LazyLock::new(|| RuntimeConfig { threads: 0, ..RuntimeConfig::default() });

/// With empty caches.
pub(crate) fn new_env() -> Env {
    Env::new(Runtime::new(CONFIG.clone()))
}

/// Clones share their files.
#[derive(Clone, Default)]
pub(super) struct Memory {
    files: Arc<Mutex<Files>>,
    /// Each read that ends before its file does is a block, and gets a valid checksum at its end.
    pub(super) repairs_blocks: bool,
}

impl Memory {
    pub(super) fn of(files: Files) -> Self {
        Self { files: Mutex::new(files).into(), repairs_blocks: false }
    }

    pub(super) fn files(&self) -> Files {
        lock(&self.files).clone()
    }

    pub(super) fn with(self, path: &str, content: &[u8]) -> Self {
        lock(&self.files).insert(path.to_owned(), Bytes::copy_from_slice(content));
        self
    }

    pub(super) fn into_io(self) -> FileIo {
        FileIo::new(Arc::new(self), new_env())
    }

    fn content(&self, path: &str) -> Result<Bytes> {
        lock(&self.files).get(path).cloned().ok_or_else(|| Error::not_found("no such file"))
    }
}

/// Holds one file, at [`PATH`].
pub(super) fn io_of(content: &[u8]) -> FileIo {
    Memory::default().with(PATH, content).into_io()
}

pub(super) fn file_of(content: &[u8]) -> Result<InputFile> {
    io_of(content).open(PATH, None)
}

fn status(name: &str, content: &Bytes) -> FileStatus {
    FileStatus { name: name.into(), size: content.len() as u64, is_dir: false, modified_millis: 1 }
}

impl FileSystem for Memory {
    fn open(&self, _: &Env, path: &str, _: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        Ok(Box::new(File { content: self.content(path)?, repairs_blocks: self.repairs_blocks }))
    }

    fn create(&self, _: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        Ok(Box::new(NewFile { memory: self.clone(), path: path.into(), content: Vec::new() }))
    }

    fn put(&self, _: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        if mode == PutMode::IfAbsent && self.content(path).is_ok() {
            return Err(Error::already_exists("the file exists"));
        }
        lock(&self.files).insert(path.to_owned(), content);
        Ok(())
    }

    fn stat(&self, _: &Env, path: &str) -> Result<FileStatus> {
        Ok(status(crate::io::path::file_name(path), &self.content(path)?))
    }

    fn list(&self, _: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        let child = |(path, content): (&String, &Bytes)| {
            let name = path.strip_prefix(directory)?.strip_prefix('/')?;
            (!name.contains('/')).then(|| status(name, content))
        };
        Ok(lock(&self.files).iter().filter_map(child).collect())
    }

    fn make_dir(&self, _: &Env, _: &str) -> Result<()> {
        Ok(())
    }

    fn remove(&self, _: &Env, path: &str, _: bool) -> Result<()> {
        lock(&self.files).remove(path).map(drop).ok_or_else(|| Error::not_found("no such file"))
    }

    fn rename(&self, _: &Env, _: &str, _: &str) -> Result<()> {
        Err(Error::unsupported("renaming"))
    }

    /// Everybody is the same reader, so a seed's cache file serves any process.
    fn hash_principal(&self, _: &Env, _: &str, _: &mut dyn Hasher) -> Result<()> {
        Ok(())
    }

    fn is_remote(&self, _: &str) -> bool {
        false
    }
}

struct NewFile {
    memory: Memory,
    path: String,
    content: Vec<u8>,
}

impl WritableFile for NewFile {
    fn write(&mut self, _: &Env, bytes: &[u8]) -> Result<()> {
        self.content.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>, env: &Env) -> Result<()> {
        self.memory.put(env, &self.path, self.content.into(), PutMode::Fresh)
    }
}

struct File {
    content: Bytes,
    repairs_blocks: bool,
}

impl ReadableFile for File {
    fn size(&self) -> u64 {
        self.content.len() as u64
    }

    fn read_at(&self, _: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let stored = self.content.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(stored.ok_or_else(|| Error::corrupt("the file ends too early"))?);
        Ok(())
    }

    fn read(&self, _: &Env, range: Range<u64>) -> Result<Bytes> {
        let stored = self.content.slice(range.start as usize..range.end as usize);
        Ok(match stored.split_last_chunk::<4>() {
            Some((block, _)) if self.repairs_blocks && range.end < self.size() => {
                [block, &crc32fast::hash(block).to_le_bytes()].concat().into()
            }
            _ => stored,
        })
    }
}
