//! A file system that fails or pauses at chosen calls, by default over the local disk.

use std::hash::Hasher;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::io::{
    FileIo, FileStatus, FileSystem, LocalFileSystem, PutMode, ReadableFile, WritableFile,
};
use crate::runtime::{Env, Runtime, RuntimeConfig};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The call fails and does nothing.
    Refuse,
    /// The call takes effect and then reports failure.
    LoseReply,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    /// The name of the trait's method.
    pub(crate) verb: &'static str,
    pub(crate) path: &'a str,
}

impl Call<'_> {
    pub(crate) fn only_reads(&self) -> bool {
        matches!(self.verb, "open" | "read" | "read_at" | "stat" | "list")
    }
}

type Rule = dyn Fn(Call<'_>) -> Option<Fault> + Send + Sync;

/// Clones share their rule.
#[derive(Clone)]
pub(crate) struct FaultyFileSystem {
    inner: Arc<dyn FileSystem>,
    rule: Arc<Mutex<Option<Arc<Rule>>>>,
    has_failed: Arc<AtomicBool>,
}

impl Default for FaultyFileSystem {
    fn default() -> Self {
        Self::over(Arc::new(LocalFileSystem))
    }
}

impl FaultyFileSystem {
    pub(crate) fn over(inner: Arc<dyn FileSystem>) -> Self {
        Self { inner, rule: Arc::default(), has_failed: Arc::default() }
    }

    /// Without threads, so that calls come in the same order on every run.
    pub(crate) fn io(&self) -> FileIo {
        let runtime = Runtime::new(RuntimeConfig { threads: 0, ..RuntimeConfig::default() });
        FileIo::new(Arc::new(self.clone()), Env::new(runtime))
    }

    /// The rule sees each call before it runs.
    pub(crate) fn set_rule(
        &self,
        rule: impl Fn(Call<'_>) -> Option<Fault> + Send + Sync + 'static,
    ) {
        self.has_failed.store(false, Ordering::SeqCst);
        *self.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    /// Fails the call after `n` good ones. With `outage`, all later calls are refused as well.
    /// Losing a read's reply is no different from refusing it, so that fault skips reads.
    pub(crate) fn fail_nth(&self, n: usize, fault: Fault, outage: bool) {
        let calls = AtomicUsize::new(0);
        self.set_rule(move |call| {
            let counts = fault == Fault::Refuse || !call.only_reads();
            match calls.fetch_add(counts.into(), Ordering::SeqCst) {
                number if number == n && counts => Some(fault),
                number => (outage && number > n).then_some(Fault::Refuse),
            }
        });
    }

    /// Runs `action` once, just before the first such call on a path that contains `fragment`.
    pub(crate) fn before(
        &self,
        verb: &'static str,
        fragment: &'static str,
        action: impl FnOnce() + Send + 'static,
    ) {
        let action = Mutex::new(Some(action));
        self.set_rule(move |call| {
            if call.verb == verb && call.path.contains(fragment) {
                let action = action.lock().unwrap().take();
                action.into_iter().for_each(|action| action());
            }
            None
        });
    }

    /// Removes the rule, and tells whether it failed any call.
    pub(crate) fn heal(&self) -> bool {
        *self.rule.lock().unwrap() = None;
        self.has_failed.swap(false, Ordering::SeqCst)
    }

    fn call<T>(
        &self,
        verb: &'static str,
        path: &str,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let rule = self.rule.lock().unwrap().clone();
        let Some(fault) = rule.and_then(|rule| rule(Call { verb, path })) else { return run() };
        self.has_failed.store(true, Ordering::SeqCst);
        if fault == Fault::LoseReply {
            drop(run());
        }
        Err(Error::io(format_args!("injected failure of {verb}")))
    }
}

impl FileSystem for FaultyFileSystem {
    fn open(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        let file = self.call("open", path, || self.inner.open(env, path, size))?;
        Ok(Box::new(FaultyFile { file, path: path.into(), faults: self.clone() }))
    }

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        let file = self.call("create", path, || self.inner.create(env, path))?;
        Ok(Box::new(FaultyFile { file, path: path.into(), faults: self.clone() }))
    }

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        self.call("put", path, || self.inner.put(env, path, content, mode))
    }

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus> {
        self.call("stat", path, || self.inner.stat(env, path))
    }

    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        self.call("list", directory, || self.inner.list(env, directory))
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        self.call("make_dir", path, || self.inner.make_dir(env, path))
    }

    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()> {
        self.call("remove", path, || self.inner.remove(env, path, recursive))
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        self.call("rename", from, || self.inner.rename(env, from, to))
    }

    fn read(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Bytes> {
        self.call("read", path, || self.inner.read(env, path, size))
    }

    fn hash_principal(&self, env: &Env, path: &str, state: &mut dyn Hasher) -> Result<()> {
        self.inner.hash_principal(env, path, state)
    }

    fn is_remote(&self, _: &str) -> bool {
        false
    }
}

struct FaultyFile<F> {
    file: F,
    path: String,
    faults: FaultyFileSystem,
}

impl ReadableFile for FaultyFile<Box<dyn ReadableFile>> {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.faults.call("read_at", &self.path, || self.file.read_at(env, offset, buffer))
    }
}

impl WritableFile for FaultyFile<Box<dyn WritableFile>> {
    fn write(&mut self, env: &Env, bytes: &[u8]) -> Result<()> {
        self.faults.call("write", &self.path, || self.file.write(env, bytes))
    }

    fn finish(self: Box<Self>, env: &Env) -> Result<()> {
        let Self { file, path, faults } = *self;
        faults.call("finish", &path, || file.finish(env))
    }
}
