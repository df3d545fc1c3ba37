//! A file that is open for reading. A remote one is read in few requests.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::fetch::{Fetch, Need};
use super::read_ahead::ReadAhead;
use super::source::Source;
use super::{ReadableFile, Stretch, path, scatter, span_of, try_zeroed};
use crate::error::{Error, Result};
use crate::runtime::Env;

/// Up to this size, one request for a whole remote file beats several for its parts.
pub(super) const SMALL_FILE_BYTES: u64 = 2 << 20;
/// The end of a larger one, where formats keep their footers and indexes.
const TAIL_BYTES: u64 = 512 << 10;

#[derive(Clone)]
pub(crate) struct InputFile {
    source: Source,
    env: Env,
    /// Only a remote file has one. It is fetched when it is first read.
    tail: Option<Arc<OnceLock<Option<Arc<Fetch>>>>>,
    read_ahead: Option<Arc<ReadAhead>>,
}

impl InputFile {
    pub(super) fn new(file: Box<dyn ReadableFile>, path: &str, is_remote: bool, env: &Env) -> Self {
        let source = Source { file: file.into(), path: path.into() };
        Self { source, env: env.clone(), tail: is_remote.then(Arc::default), read_ahead: None }
    }

    pub(crate) fn size(&self) -> u64 {
        self.source.file.size()
    }

    pub(crate) fn path(&self) -> &str {
        &self.source.path
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    /// See [`super::FileSystem::is_remote`].
    pub(crate) fn is_remote(&self) -> bool {
        self.tail.is_some()
    }

    /// A copy that fetches these stretches together, and before they are asked for. Other reads
    /// still work. The stretches are not worked out if the file is local or small.
    pub(crate) fn expecting(
        &self,
        stretches: impl FnOnce() -> Result<Vec<Stretch>>,
    ) -> Result<Self> {
        if !self.is_remote() || self.size() <= SMALL_FILE_BYTES {
            return Ok(self.clone());
        }
        let read_ahead = ReadAhead::new(self.source.clone(), stretches()?, self.size());
        Ok(Self { read_ahead: Some(Arc::new(read_ahead)), ..self.clone() })
    }

    /// A range that leaves the file is CORRUPT, before anything is allocated.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.check(&range)?;
        match self.held(&range)?.as_deref() {
            None => self.source.read(&self.env, range),
            Some([whole]) => Ok(whole.clone()),
            Some(parts) => {
                let mut joined = try_zeroed(range.end - range.start)?;
                join(parts, &mut joined);
                Ok(joined.into())
            }
        }
    }

    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range = offset..offset.saturating_add(buffer.len() as u64);
        self.check(&range)?;
        match self.held(&range)? {
            None => return self.source.read_at(&self.env, offset, buffer),
            Some(parts) => join(&parts, buffer),
        }
        Ok(())
    }

    /// See [`ReadableFile::read_scattered`].
    pub(crate) fn read_scattered(&self, targets: &mut [(u64, &mut [u8])]) -> Result<()> {
        let (span, env) = (span_of(targets), &self.env);
        self.check(&span)?;
        if self.is_remote() && span.start >= self.tail_range().start {
            scatter(&self.read(span.clone())?, span.start, targets);
            return Ok(());
        }
        // A remote or cached range arrives whole, with its gaps, before it is shared out.
        let is_staged = (self.is_remote() || self.source.file.is_cached()) && targets.len() > 1;
        let memory = is_staged.then(|| env.reserve_spare((span.end - span.start) as usize));
        if let Some(None) = memory {
            let (first, second) = targets.split_at_mut(targets.len() / 2);
            return self.read_scattered(first).and_then(|()| self.read_scattered(second));
        }
        let read = || self.source.file.read_scattered(env, targets);
        self.source.request(env, span.end - span.start, read)
    }

    /// Starts the request that a reader makes first, if there is memory for it.
    pub(super) fn fetch_tail(&self) {
        if let Some(tail) = &self.tail
            && let Some(fetch) =
                Fetch::start(&self.env, &self.source, self.tail_range(), Need::Later)
        {
            tail.get_or_init(|| Some(fetch));
        }
    }

    fn check(&self, range: &Range<u64>) -> Result<()> {
        if range.start > range.end || range.end > self.size() {
            let (path, size) = (path::printable(self.path()), self.size());
            return Err(Error::corrupt(format_args!(
                "{path}: bytes {range:?} lie outside the file, which has {size}"
            )));
        }
        Ok(())
    }

    fn tail_range(&self) -> Range<u64> {
        let size = self.size();
        if size <= SMALL_FILE_BYTES { 0..size } else { size - TAIL_BYTES..size }
    }

    /// The range in consecutive parts, unless it needs a request of its own.
    fn held(&self, range: &Range<u64>) -> Result<Option<Vec<Bytes>>> {
        let Some(tail) = &self.tail else { return Ok(None) };
        self.env.check()?;
        if range.is_empty() {
            return Ok(Some(Vec::new()));
        }
        if let Some(read_ahead) = &self.read_ahead
            && let Some(parts) = read_ahead.get(&self.env, range.clone())?
        {
            return Ok(Some(parts));
        }
        let Some(start) = range.start.checked_sub(self.tail_range().start) else { return Ok(None) };
        let fetch = || Fetch::start(&self.env, &self.source, self.tail_range(), Need::Now);
        let Some(fetch) = tail.get_or_init(fetch) else { return Ok(None) };
        let within = start as usize..(start + range.end - range.start) as usize;
        Ok(fetch.get()?.map(|bytes| vec![bytes.slice(within)]))
    }
}

fn join(parts: &[Bytes], mut buffer: &mut [u8]) {
    for part in parts {
        let (filled, rest) = buffer.split_at_mut(part.len());
        filled.copy_from_slice(part);
        buffer = rest;
    }
}
