//! A directory on the disk, for the parsers that open their files themselves.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;

/// New and empty, and removed when it is dropped.
pub(super) struct Scratch(pub(super) PathBuf);

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = format!("paimon-fuzz-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed));
        let directory = std::env::temp_dir().join(name);
        std::fs::create_dir(&directory)?;
        Ok(Self(directory))
    }

    /// Returns the file's path.
    pub(super) fn put(&self, name: &str, content: &[u8]) -> Result<String> {
        let file = self.0.join(name);
        std::fs::write(&file, content)?;
        Ok(file.to_string_lossy().into())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(std::fs::remove_dir_all(&self.0));
    }
}
