//! A cache on the local disk, of blocks of files that never change.

mod file;
mod key;
mod kinds;
mod ring;

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) use file::CacheableFile;
pub(crate) use kinds::FileClass;
use ring::Ring;

use crate::error::Result;
use crate::runtime::Env;

/// A block is at most this part of the cache.
const LEAST_BLOCKS: u64 = 16;

pub(crate) struct CacheConfig {
    pub(crate) directory: PathBuf,
    pub(crate) most_bytes: u64,
    pub(crate) block_bytes: u64,
    pub(crate) classes: Vec<FileClass>,
}

/// Whatever becomes of its file, a read gives the bytes that the file system gave to the same
/// principal.
#[derive(Clone)]
pub(crate) struct LocalCache {
    ring: Arc<Ring>,
    block_bytes: usize,
    classes: Vec<FileClass>,
    /// Whether it also takes paths that are not remote.
    takes_local_paths: bool,
    /// How the names of the table's own data files start.
    data_prefixes: Vec<String>,
}

impl LocalCache {
    /// Fails only if the directory cannot be one.
    pub(crate) fn open(env: &Env, config: CacheConfig) -> Result<Self> {
        Ok(Self {
            ring: Arc::new(Ring::open(env, config.directory, config.most_bytes)?),
            block_bytes: config.block_bytes.min(config.most_bytes / LEAST_BLOCKS) as usize,
            classes: config.classes,
            takes_local_paths: false,
            data_prefixes: Vec::new(),
        })
    }

    pub(crate) fn also_for_local_paths(self) -> Self {
        Self { takes_local_paths: true, ..self }
    }

    pub(crate) fn with_data_prefixes(&self, data_prefixes: Vec<String>) -> Self {
        Self { data_prefixes, ..self.clone() }
    }
}

/// Who reads, where the file system can tell. See [`super::FileSystem::hash_principal`].
#[derive(Clone)]
pub(crate) enum Principal {
    /// The host's word, which holds in every process.
    Named(String),
    /// A [`super::FileSystem::identity`], which means nothing outside one runtime.
    Transient(u64),
}

impl Principal {
    /// A blank name is none, lest all whose setting is missing pass for one.
    pub(crate) fn named(name: &str) -> Option<Self> {
        (!name.trim().is_empty()).then(|| Self::Named(name.into()))
    }

    pub(crate) fn hash_into(&self, env: &Env, mut state: &mut dyn Hasher) {
        match self {
            Self::Named(name) => ("named", name).hash(&mut state),
            Self::Transient(identity) => ("transient", env.runtime_id(), identity).hash(&mut state),
        }
    }
}
