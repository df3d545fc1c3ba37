//! The built-in client of HDFS.

mod cluster;
mod files;

use std::collections::HashMap;
use std::hash::Hasher;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

pub(crate) use cluster::{Caller, Cluster};

use super::{FileStatus, FileSystem, Principal, PutMode, ReadableFile, WritableFile, path};
use crate::error::{Error, Result};
use crate::runtime::{Env, fingerprint, lock};
use files::{Input, Node, Output};

type Configure = dyn Fn(&str) -> Result<Cluster> + Send + Sync;

pub(crate) struct Hdfs {
    identity: u64,
    configure: Box<Configure>,
    /// By the authority of a path.
    clusters: Mutex<HashMap<String, Arc<Cluster>>>,
}

impl Hdfs {
    /// See [`FileSystem::identity`]. `configure` gives the cluster of an authority.
    pub(crate) fn new(
        identity: u64,
        configure: impl Fn(&str) -> Result<Cluster> + Send + Sync + 'static,
    ) -> Self {
        Self { identity, configure: Box::new(configure), clusters: Mutex::default() }
    }

    fn cluster(&self, env: &Env, location: &str) -> Result<Arc<Cluster>> {
        env.check()?;
        let authority = path::split(location).1;
        if let Some(known) = lock(&self.clusters).get(authority) {
            return Ok(known.clone());
        }
        let cluster = Arc::new((self.configure)(authority)?);
        Ok(lock(&self.clusters).entry(authority.into()).or_insert(cluster).clone())
    }

    fn node(&self, env: &Env, location: &str) -> Result<Node> {
        let path = format!("/{}", path::split(location).2.trim_matches('/'));
        Ok(Node { cluster: self.cluster(env, location)?, path })
    }
}

impl FileSystem for Hdfs {
    fn open(&self, env: &Env, path: &str, _: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        Ok(Box::new(Input::open(env, self.node(env, path)?)?))
    }

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        Ok(Box::new(Output::new(env, self.node(env, path)?)))
    }

    /// A file shows while it is written, so only a rename publishes one atomically.
    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        let target = self.node(env, path)?;
        if mode == PutMode::Fresh {
            return target.write(env, &content);
        }
        let name = format!(".{}.{}.tmp", path::file_name(path), uuid::Uuid::new_v4());
        let staged = self.node(env, &path::join(path::parent(path), &name))?;
        staged.write(env, &content)?;
        let renamed = staged.rename(env, &target, mode != PutMode::IfAbsent);
        renamed.inspect_err(|_| drop(staged.discard(env)))
    }

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus> {
        self.node(env, path)?.stat(env)
    }

    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        self.node(env, directory)?.list(env)
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        self.node(env, path)?.make_dir(env)
    }

    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()> {
        self.node(env, path)?.remove(env, recursive)
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        let source = self.node(env, from)?;
        let target = self.node(env, to)?;
        if path::scheme(from) != path::scheme(to)
            || source.cluster.address != target.cluster.address
        {
            return Err(Error::unsupported("moving files out of their HDFS cluster"));
        }
        source.stat(env)?;
        self.make_dir(env, path::parent(to))?;
        source.rename(env, &target, false)
    }

    fn discard(&self, env: &Env, path: &str) -> Result<()> {
        self.node(&env.for_cleaning(), path)?.discard(env)
    }

    fn identity(&self) -> u64 {
        self.identity
    }

    fn hash_principal(&self, env: &Env, path: &str, state: &mut dyn Hasher) -> Result<()> {
        Principal::Transient(fingerprint(self.cluster(env, path)?)).hash_into(env, state);
        Ok(())
    }

    fn is_remote(&self, _: &str) -> bool {
        true
    }
}
