//! Sends each path to the back end of its scheme, since external paths may leave the table's.

use std::hash::Hasher;
use std::sync::Arc;

use bytes::Bytes;

use super::{
    FileStatus, FileSystem, LocalFileSystem, Principal, PutMode, ReadableFile, WritableFile, path,
};
use crate::error::{Error, Result};
use crate::runtime::{Env, fingerprint};

/// By default it serves only the local disk.
#[derive(Default)]
pub(crate) struct SchemeRouter {
    /// The host's, by scheme. They come first.
    mapped: Vec<(String, Arc<dyn FileSystem>)>,
    hdfs: Option<Arc<dyn FileSystem>>,
    /// They serve every other scheme but `file`.
    stores: Option<Arc<dyn FileSystem>>,
    /// Who reads the paths that are not the host's, whatever credentials are used at the time.
    principal: Option<Principal>,
}

impl SchemeRouter {
    pub(crate) fn new(
        stores: Option<Arc<dyn FileSystem>>,
        hdfs: Option<Arc<dyn FileSystem>>,
    ) -> Self {
        Self { mapped: Vec::new(), hdfs, stores, principal: None }
    }

    pub(crate) fn with_principal(self, principal: Option<Principal>) -> Self {
        Self { principal, ..self }
    }

    /// Adds the file systems that the runtime maps to schemes.
    pub(crate) fn with_schemes_of(self, env: &Env) -> Self {
        let mapped = env.file_systems::<Arc<dyn FileSystem>>();
        Self {
            mapped: mapped.map(|(scheme, host)| (scheme.clone(), host.clone())).collect(),
            ..self
        }
    }

    fn route(&self, path: &str) -> Result<&dyn FileSystem> {
        let scheme = path::scheme(path).unwrap_or("file");
        match self.mapped.iter().find(|(mapped, _)| mapped.eq_ignore_ascii_case(scheme)) {
            Some((_, host)) => Ok(&**host),
            None if scheme.eq_ignore_ascii_case("file") => Ok(&LocalFileSystem),
            None if scheme.eq_ignore_ascii_case("hdfs") => {
                self.hdfs.as_deref().ok_or_else(|| unserved(scheme))
            }
            None => self.stores.as_deref().ok_or_else(|| unserved(scheme)),
        }
    }
}

pub(super) fn unserved(scheme: &str) -> Error {
    Error::unsupported(format_args!(
        "this build has no client for the scheme '{scheme}', and the host gave no file system for it"
    ))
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

    fn copy(&self, env: &Env, from: &str, to: &str, size: u64) -> Result<bool> {
        let scheme = |path| path::scheme(path).unwrap_or("file");
        Ok(scheme(from) == scheme(to) && self.route(from)?.copy(env, from, to, size)?)
    }

    fn is_file(&self, env: &Env, path: &str) -> Result<bool> {
        self.route(path)?.is_file(env, path)
    }

    fn remove_files(&self, env: &Env, paths: &[&str]) -> Result<()> {
        let mut paths = paths.to_vec();
        paths.sort_by_key(|path| path::scheme(path));
        let mut groups = paths.chunk_by(|a, b| path::scheme(a) == path::scheme(b));
        groups.try_for_each(|group| self.route(group[0])?.remove_files(env, group))
    }

    fn discard(&self, env: &Env, path: &str) -> Result<()> {
        self.route(path)?.discard(env, path)
    }

    /// The map of schemes is the runtime's, as the cache is.
    fn identity(&self) -> u64 {
        fingerprint((
            self.mapped.is_empty(),
            [&self.stores, &self.hdfs].map(|client| client.as_ref().map(|it| it.identity())),
        ))
    }

    fn hash_principal(&self, env: &Env, path: &str, state: &mut dyn Hasher) -> Result<()> {
        let scheme = path::scheme(path).unwrap_or("file");
        let is_mapped = self.mapped.iter().any(|(mapped, _)| mapped.eq_ignore_ascii_case(scheme));
        match &self.principal {
            Some(principal) if !is_mapped => principal.hash_into(env, state),
            _ => self.route(path)?.hash_principal(env, path, state)?,
        }
        Ok(())
    }

    fn is_remote(&self, path: &str) -> bool {
        self.route(path).is_ok_and(|back_end| back_end.is_remote(path))
    }
}
