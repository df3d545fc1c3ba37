//! The built-in clients of S3, OSS, Google Cloud Storage and Azure.

#![cfg_attr(
    not(all(feature = "s3", feature = "gcs", feature = "azure")),
    allow(dead_code, unused, reason = "the stores share their configuration types")
)]

mod bucket;
mod conditions;
mod config;
mod directory;
#[cfg(any(test, fuzzing))]
#[path = "../../../fuzz/targets/inside/objects.rs"]
pub(crate) mod fuzzed;
mod issuers;
mod principal;
mod replies;
mod request;
mod transport;
mod upload;

use std::hash::Hasher;
use std::sync::Arc;

use bytes::Bytes;
use object_store::ObjectStoreExt;

pub(crate) use config::{
    AzureCredentials, GcsCredentials, Role, S3Config, S3Credentials, S3Encryption, Service,
    StoreConfig, StoreKind, StoreSettings, amazon_endpoint,
};
pub(crate) use issuers::{Profile, ProfileFiles};

use super::{FileStatus, FileSystem, PutMode, ReadableFile, WritableFile, path};
use crate::error::{Result, ResultExt};
use crate::runtime::Env;
use request::Object;
use upload::Upload;

/// A longer read is split, since one connection is much slower than the network.
const BYTES_PER_READ: usize = 8 << 20;
/// A store copies this much well within the time that a request may take.
const MOST_COPIED_BYTES: u64 = 1 << 30;

pub(crate) struct ObjectStores(pub(crate) Arc<dyn StoreSettings>);

impl ObjectStores {
    fn object(&self, path: &str) -> Result<Object> {
        Object::at(&self.0, path)
    }
}

impl Object {
    fn discard(&self, env: &Env) -> Result<()> {
        self.clean_up(env, |bucket| {
            let key = self.key.clone();
            async move { Ok(bucket.client.delete(&key).await?) }
        })
    }
}

impl FileSystem for ObjectStores {
    /// Given the size, it makes no request, and a missing file fails the first read.
    fn open(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        let object = self.object(path)?;
        let size = size.map_or_else(|| object.head(env).map(|found| found.size), Ok)?;
        Ok(Box::new(Download { object, size }))
    }

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        Ok(Box::new(Upload::new(env, self.object(path)?)?))
    }

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        match mode {
            PutMode::IfAbsent => {
                let object = self.object(path)?;
                object.require_conditions(env)?;
                object.put_if_absent(env, &content)
            }
            _ => self.object(path)?.put(env, &content),
        }
    }

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus> {
        self.object(path)?.stat(env)
    }

    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        self.object(directory)?.list(env)
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        self.object(path)?.make_dir(env)
    }

    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()> {
        let object = self.object(path)?;
        if recursive { object.remove_tree(env) } else { object.remove(env) }
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        self.object(from)?.rename(env, &self.object(to)?)
    }

    fn read(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Bytes> {
        match size {
            Some(size) if size > BYTES_PER_READ as u64 => {
                let file = self.open(env, path, None)?;
                file.read(env, 0..file.size())
            }
            _ => self.object(path)?.read_whole(env),
        }
    }

    fn copy(&self, env: &Env, from: &str, to: &str, size: u64) -> Result<bool> {
        let (from, to) = (self.object(from)?, self.object(to)?);
        let is_direct =
            (from.kind, &from.authority) == (to.kind, &to.authority) && size <= MOST_COPIED_BYTES;
        if is_direct {
            to.copy_from(env, &from.key, size)?;
        }
        Ok(is_direct)
    }

    fn is_file(&self, env: &Env, path: &str) -> Result<bool> {
        match self.object(path)?.head(env).optional()? {
            Some(empty) if empty.size == 0 => Ok(!self.stat(env, path)?.is_dir),
            found => Ok(found.is_some()),
        }
    }

    fn remove_files(&self, env: &Env, paths: &[&str]) -> Result<()> {
        let objects = paths.iter().map(|path| Ok((self.object(path)?, *path)));
        let mut objects = objects.collect::<Result<Vec<_>>>()?;
        objects.sort_by(|a, b| a.0.authority.cmp(&b.0.authority));
        for group in
            objects.chunk_by(|a, b| (a.0.kind, &a.0.authority) == (b.0.kind, &b.0.authority))
        {
            let keys: Vec<_> = group.iter().map(|(object, _)| object.key.clone()).collect();
            let (first, path) = &group[0];
            first.remove_keys(env, &keys).context(|| path::printable(path::parent(path)))?;
        }
        Ok(())
    }

    fn discard(&self, env: &Env, path: &str) -> Result<()> {
        self.object(path)?.discard(env)
    }

    fn identity(&self) -> u64 {
        self.0.identity()
    }

    fn hash_principal(&self, env: &Env, path: &str, state: &mut dyn Hasher) -> Result<()> {
        let object = self.object(path)?;
        self.0.config(env, object.kind, &object.authority)?.hash_principal(env, state)
    }

    fn is_remote(&self, _: &str) -> bool {
        true
    }
}

struct Download {
    object: Object,
    size: u64,
}

impl ReadableFile for Download {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let parts = (offset..).step_by(BYTES_PER_READ).zip(buffer.chunks_mut(BYTES_PER_READ));
        env.map_io(parts, |(start, part)| self.object.read_into(env, start, part)).map(drop)
    }
}
