//! What the tests share.

pub(crate) mod blobs;
pub(crate) mod columns;
pub(crate) mod edits;
pub(crate) mod executor;
pub(crate) mod faults;
pub(crate) mod imports;
pub(crate) mod in_memory;
pub(crate) mod merge_model;
pub(crate) mod random_filters;
pub(crate) mod sources;
pub(crate) mod synthetic;
pub(crate) mod table;
pub(crate) mod variants;
pub(crate) mod vectors;

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::format::Allowance;
use crate::io::{FileIo, SchemeRouter};
use crate::meta::{FileKind, ManifestEntry, Snapshot};
use crate::runtime::{Env, Runtime, RuntimeConfig};
use crate::store::FileStore;
use crate::version::{EntryFilter, Version};

/// The corpus of Java's tables, which is not part of the project. Tests that need it are ignored,
/// and their names start with `corpus_`.
pub(crate) fn conformance_dir() -> PathBuf {
    std::env::var_os("PAIMON_CONFORMANCE").expect("PAIMON_CONFORMANCE names the corpus").into()
}

/// A runtime of its own, with two threads, and a scope whose metrics start at zero.
pub(crate) fn env() -> Env {
    Env::new(Runtime::new(RuntimeConfig { threads: 2, ..RuntimeConfig::default() }))
}

pub(crate) fn allowance() -> Allowance {
    Allowance::new(&env()).unwrap()
}

pub(crate) fn local_io() -> FileIo {
    FileIo::new(Arc::new(SchemeRouter::default()), env())
}

pub(crate) fn now_millis() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

pub(crate) fn live_files(store: &FileStore, snapshot: &Snapshot) -> Vec<ManifestEntry> {
    let buckets: Vec<_> =
        Version::at(store, snapshot).buckets(&EntryFilter::default()).map(Result::unwrap).collect();
    buckets.iter().flat_map(|bucket| bucket.entries(FileKind::Add)).collect()
}

/// The same table under more options, which no validation sees.
pub(crate) fn with_options(store: &FileStore, pairs: &[(&str, &str)]) -> Result<Arc<FileStore>> {
    let options = store.options().raw.overlaid_with(&pairs.iter().copied().collect());
    FileStore::open(
        store.io().clone(),
        store.paths().root(),
        Some(store.branch()),
        store.schema().clone(),
        &options,
    )
}
