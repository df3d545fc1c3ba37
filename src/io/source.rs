//! Requests that heed the scope, are counted and name their path.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{ReadableFile, path};
use crate::error::{Result, ResultExt};
use crate::runtime::{Env, Metric};

pub(super) fn request<T>(
    env: &Env,
    kind: Metric,
    path: &str,
    call: impl FnOnce() -> Result<T>,
) -> Result<T> {
    env.check()?;
    env.count(kind, 1);
    call().context(|| path::printable(path))
}

/// Each read of it is one request.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) file: Arc<dyn ReadableFile>,
    pub(super) path: Arc<str>,
}

impl Source {
    pub(super) fn read(&self, env: &Env, range: Range<u64>) -> Result<Bytes> {
        self.request(env, range.end - range.start, || self.file.read(env, range))
    }

    pub(super) fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.request(env, buffer.len() as u64, || self.file.read_at(env, offset, buffer))
    }

    pub(super) fn request<T>(
        &self,
        env: &Env,
        bytes: u64,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if self.file.is_cached() {
            env.check()?;
            return read().context(|| path::printable(&self.path));
        }
        env.count(Metric::BytesRead, bytes);
        request(env, Metric::ReadRequests, &self.path, read)
    }
}
