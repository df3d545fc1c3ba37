//! What the tests share.

pub(crate) mod blobs;
pub(crate) mod columns;
pub(crate) mod faults;
pub(crate) mod merge_model;
pub(crate) mod random_filters;
pub(crate) mod sources;
pub(crate) mod synthetic;
pub(crate) mod table;
pub(crate) mod vectors;

use std::path::PathBuf;
use std::sync::Arc;

use crate::io::{FileIo, SchemeRouter};
use crate::runtime::{Env, Runtime, RuntimeConfig};

/// The corpus of Java's tables and byte vectors, which is not part of the project.
pub(crate) fn conformance_dir() -> Option<PathBuf> {
    let directory = std::env::var_os("PAIMON_CONFORMANCE").map(PathBuf::from);
    if directory.is_none() {
        eprintln!("SKIPPED: PAIMON_CONFORMANCE does not name the conformance corpus");
    }
    directory
}

/// A runtime of its own, with two threads, and a scope whose metrics start at zero.
pub(crate) fn env() -> Env {
    Env::new(Runtime::new(RuntimeConfig { threads: 2, ..RuntimeConfig::default() }))
}

pub(crate) fn local_io() -> FileIo {
    FileIo::new(Arc::new(SchemeRouter::default()), env())
}
