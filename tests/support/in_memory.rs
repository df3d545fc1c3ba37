//! Storage, time and chance that exist only in a test.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;

use crate::error::{Error, Result};
use crate::io::{FileStatus, FileSystem, Principal, PutMode, ReadableFile, WritableFile, path};
use crate::runtime::{Ambient, Env, Executor, Runtime, RuntimeConfig};
use crate::table::Storage;

/// Stands still unless something sleeps or changes a file.
pub(crate) struct Clock {
    millis: AtomicI64,
    chance: Mutex<Rng>,
}

impl Ambient for Clock {
    fn now_millis(&self) -> i64 {
        self.millis.load(Ordering::Relaxed)
    }

    fn uptime(&self) -> Duration {
        Duration::from_millis(self.now_millis() as u64)
    }

    fn sleep(&self, time: Duration) {
        self.millis.fetch_add(time.as_nanos().div_ceil(1_000_000) as i64, Ordering::Relaxed);
    }

    fn uuid(&self) -> uuid::Uuid {
        uuid::Builder::from_random_bytes(self.chance.lock().unwrap().u128(..).to_le_bytes())
            .into_uuid()
    }
}

/// Each file with the time of its last change. A directory exists while it holds something.
type Files = BTreeMap<String, (Bytes, i64)>;

/// Clones share their files.
#[derive(Clone)]
pub(crate) struct MemoryFileSystem {
    files: Arc<Mutex<Files>>,
    pub(crate) clock: Arc<Clock>,
}

impl MemoryFileSystem {
    pub(crate) fn new(seed: u64) -> Self {
        let clock = Clock { millis: 1_800_000_000_000.into(), chance: Rng::with_seed(seed).into() };
        Self { files: Arc::default(), clock: clock.into() }
    }

    /// A copy with files of its own.
    pub(crate) fn fork(&self) -> Self {
        Self {
            files: Arc::new(self.files.lock().unwrap().clone().into()),
            clock: self.clock.clone(),
        }
    }

    /// What a new process has: an empty cache. It has no threads, so its calls keep their order.
    pub(crate) fn process(&self, view: impl FileSystem + 'static) -> Storage {
        self.process_on(None, view)
    }

    /// With an executor, it has work in the background.
    pub(crate) fn process_on(
        &self,
        executor: Option<Arc<dyn Executor>>,
        view: impl FileSystem + 'static,
    ) -> Storage {
        let config = RuntimeConfig {
            threads: executor.is_some().into(),
            io_threads: Some(0),
            executor,
            ambient: self.clock.clone(),
            ..RuntimeConfig::default()
        };
        Storage::from(&Env::new(Runtime::new(config))).with_file_system(Arc::new(view))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Files, i64) -> T) -> T {
        change(&mut self.files.lock().unwrap(), self.clock.millis.fetch_add(1, Ordering::Relaxed))
    }
}

fn below<'a>(
    files: &'a Files,
    directory: &str,
) -> impl Iterator<Item = (&'a String, &'a (Bytes, i64))> + use<'a> {
    let directory = directory.trim_end_matches('/');
    // `0` is the character after the slash.
    files.range(format!("{directory}/")..format!("{directory}0"))
}

fn status(name: &str, file: Option<&(Bytes, i64)>) -> FileStatus {
    let (size, modified_millis) =
        file.map_or((0, 0), |(content, time)| (content.len() as u64, *time));
    FileStatus { name: name.to_owned(), size, is_dir: file.is_none(), modified_millis }
}

fn missing() -> Error {
    Error::not_found("no such file")
}

impl FileSystem for MemoryFileSystem {
    fn open(&self, _: &Env, path: &str, _: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        Ok(Box::new(Content(self.files.lock().unwrap().get(path).ok_or_else(missing)?.0.clone())))
    }

    fn create(&self, _: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        Ok(Box::new(Upload { storage: self.clone(), path: path.to_owned(), content: Vec::new() }))
    }

    fn put(&self, _: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        self.change(|files, now| {
            if mode == PutMode::IfAbsent && files.contains_key(path) {
                return Err(Error::already_exists("the file exists"));
            }
            files.insert(path.to_owned(), (content, now));
            Ok(())
        })
    }

    fn stat(&self, _: &Env, path: &str) -> Result<FileStatus> {
        let files = self.files.lock().unwrap();
        let exists = files.contains_key(path) || below(&files, path).next().is_some();
        exists.then(|| status(path::file_name(path), files.get(path))).ok_or_else(missing)
    }

    fn list(&self, _: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        let (files, start) =
            (self.files.lock().unwrap(), directory.trim_end_matches('/').len() + 1);
        let child = |(path, file): (&String, _)| match path[start..].split_once('/') {
            Some((name, _)) => status(name, None),
            None => status(&path[start..], Some(file)),
        };
        let mut children: Vec<_> =
            below(&files, directory).map(child).filter(|child| !child.name.is_empty()).collect();
        children.dedup();
        Ok(children)
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        self.put(env, &path::join(path, ""), Bytes::new(), PutMode::Replace)
    }

    fn remove(&self, _: &Env, path: &str, recursive: bool) -> Result<()> {
        self.change(|files, _| {
            let inside: Vec<_> = below(files, path).map(|(path, _)| path.clone()).collect();
            if !recursive && !inside.is_empty() {
                return Err(Error::io("the directory is not empty"));
            }
            let gone = inside
                .iter()
                .map(String::as_str)
                .chain([path])
                .filter_map(|path| files.remove(path));
            if gone.count() > 0 { Ok(()) } else { Err(missing()) }
        })
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        if self.stat(env, to).is_ok() {
            return Err(Error::already_exists("the target exists"));
        }
        self.stat(env, from)?;
        self.change(|files, _| {
            let inside: Vec<_> = below(files, from).map(|(path, _)| path.clone()).collect();
            for path in inside.iter().map(String::as_str).chain([from]) {
                let moved =
                    files.remove(path).map(|file| ([to, &path[from.len()..]].concat(), file));
                files.extend(moved);
            }
        });
        Ok(())
    }

    /// All processes share a local cache, if they have one.
    fn hash_principal(&self, env: &Env, _: &str, state: &mut dyn Hasher) -> Result<()> {
        Principal::Named("memory".into()).hash_into(env, state);
        Ok(())
    }

    fn is_remote(&self, _: &str) -> bool {
        false
    }
}

struct Content(Bytes);

impl ReadableFile for Content {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, _: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let part = self.0.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(part.ok_or_else(|| Error::corrupt("the file ends early"))?);
        Ok(())
    }
}

struct Upload {
    storage: MemoryFileSystem,
    path: String,
    content: Vec<u8>,
}

impl WritableFile for Upload {
    fn write(&mut self, _: &Env, bytes: &[u8]) -> Result<()> {
        self.content.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>, env: &Env) -> Result<()> {
        self.storage.put(env, &self.path, self.content.into(), PutMode::Fresh)
    }
}
