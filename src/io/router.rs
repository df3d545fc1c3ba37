//! Sends each path to the back end of its scheme, since external paths may leave the table's.

use std::ops::Deref;

use bytes::Bytes;

use super::{FileStatus, FileSystem, LocalFileSystem, PutMode, ReadableFile, WritableFile, path};
use crate::error::{Error, Result};
use crate::runtime::Env;

#[derive(Default)]
pub(crate) struct SchemeRouter;

impl SchemeRouter {
    fn route(&self, path: &str) -> Result<impl Deref<Target = dyn FileSystem> + use<>> {
        match path::scheme(path) {
            Some(scheme) if !scheme.eq_ignore_ascii_case("file") => {
                Err(Error::unsupported(format_args!("no file system serves the scheme '{scheme}'")))
            }
            _ => Ok(&LocalFileSystem as &dyn FileSystem),
        }
    }
}

impl FileSystem for SchemeRouter {
    fn open(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        self.route(path)?.open(env, path, size)
    }

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        self.route(path)?.create(env, path)
    }

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        self.route(path)?.put(env, path, content, mode)
    }

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus> {
        self.route(path)?.stat(env, path)
    }

    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        self.route(directory)?.list(env, directory)
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        self.route(path)?.make_dir(env, path)
    }

    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()> {
        self.route(path)?.remove(env, path, recursive)
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        self.route(from)?.rename(env, from, to)
    }

    fn read(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Bytes> {
        self.route(path)?.read(env, path, size)
    }

    fn put_fresh(&self, env: &Env, files: &[(String, Bytes)]) -> Result<()> {
        files.first().map_or(Ok(()), |(path, _)| self.route(path)?.put_fresh(env, files))
    }

    fn is_remote(&self, path: &str) -> bool {
        self.route(path).is_ok_and(|back_end| back_end.is_remote(path))
    }
}
