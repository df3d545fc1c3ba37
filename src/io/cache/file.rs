//! Reading one file through the cache. Only what reaches the file system counts as a request.

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::key::KeyHasher;
use super::ring::View;
use super::{FileClass, LocalCache};
use crate::error::{Error, Result};
use crate::io::{FileSystem, ReadableFile, path, try_zeroed};
use crate::runtime::{Env, Metric, lock};

/// Above this, two more requests for the ends of a range cost less than a copy of all of it.
const MOST_STAGED_BYTES: u64 = 16 << 20;

/// A file that never changes, and is of a class that the cache takes.
pub(in crate::io) struct CacheableFile {
    cache: Arc<LocalCache>,
    file_system: Arc<dyn FileSystem>,
    path: String,
    class: FileClass,
    /// What the table says, if it does. A file of another size is damaged, and may be mended.
    recorded_size: Option<u64>,
}

/// What the cache holds of a file.
#[derive(Hash)]
enum Part {
    /// Stores repeat the recorded size unchecked, so it answers only those who record the same.
    Size {
        recorded: Option<u64>,
    },
    Block {
        file_size: u64,
        bytes: Range<u64>,
    },
}

/// The parts of one file, for the principal who reads just now.
struct Parts<'a> {
    view: View<'a>,
    keys: KeyHasher,
}

impl Parts<'_> {
    fn get(&self, part: Part, value: &mut [u8]) -> bool {
        self.view.get(self.keys.key(part), value)
    }

    fn put(&self, part: Part, value: &[u8]) {
        self.view.put(self.keys.key(part), value);
    }
}

impl CacheableFile {
    pub(in crate::io) fn new(
        cache: &Arc<LocalCache>,
        file_system: &Arc<dyn FileSystem>,
        path: &str,
        recorded_size: Option<u64>,
    ) -> Option<Self> {
        let class = FileClass::of(path::file_name(path), &cache.data_prefixes)?;
        let is_taken = cache.classes.contains(&class)
            && (cache.takes_local_paths || file_system.is_remote(path));
        is_taken.then(|| Self {
            cache: cache.clone(),
            file_system: file_system.clone(),
            path: path.into(),
            class,
            recorded_size,
        })
    }

    pub(in crate::io) fn may_be_read_whole(&self) -> bool {
        self.class.is_read_whole()
    }

    /// The file system opens a file that the cache knows only when a block of it is missing.
    pub(in crate::io) fn open(self, env: &Env) -> Result<Box<dyn ReadableFile>> {
        let parts = self.parts(env)?;
        if let Some(size) = parts.as_ref().and_then(|parts| self.known_size(parts)) {
            return Ok(Box::new(CachedInput { file: self, size, source: Mutex::default() }));
        }
        let source = self.file_system.open(env, &self.path, self.recorded_size)?;
        let size = source.size();
        if !self.may_have(size) {
            return Ok(source);
        }
        if let Some(parts) = self.still(env, parts.as_ref()) {
            parts.put(self.size_part(), &size.to_le_bytes());
        }
        Ok(Box::new(CachedInput { file: self, size, source: Some(source.into()).into() }))
    }

    /// `fetch` reads the whole file from the file system.
    pub(in crate::io) fn read(
        &self,
        env: &Env,
        fetch: impl FnOnce() -> Result<Bytes>,
    ) -> Result<Bytes> {
        env.check()?;
        // Its failure is that of the request, which names the path.
        let Ok(Some(parts)) = self.parts(env) else { return fetch() };
        if let Some(size) = self.known_size(&parts) {
            let mut content = try_zeroed(size)?;
            if self.fill(env, &parts, size, 0, &mut content)?.is_none() {
                return Ok(content.into());
            }
        }
        let content = fetch()?;
        let size = content.len() as u64;
        if self.may_have(size)
            && let Some(parts) = self.still(env, Some(&parts))
        {
            parts.put(self.size_part(), &size.to_le_bytes());
            self.keep(env, &parts, size, 0, &content)?;
        }
        Ok(content)
    }

    /// `None` while the cache cannot be used.
    fn parts<'a>(&'a self, env: &'a Env) -> Result<Option<Parts<'a>>> {
        let Some(view) = self.cache.ring.view(env) else { return Ok(None) };
        let mut keys = KeyHasher::new(view.secret());
        self.path.hash(&mut keys);
        self.file_system.hash_principal(env, &self.path, &mut keys)?;
        Ok(Some(Parts { view, keys }))
    }

    /// Where to keep a reply. `None` if credentials were replaced since `before` the request, so
    /// that it is not known whose it is.
    fn still<'a>(&'a self, env: &'a Env, before: Option<&Parts<'_>>) -> Option<Parts<'a>> {
        let before = before?.keys.key(());
        self.parts(env).ok()?.filter(|now| now.keys.key(()) == before)
    }

    fn may_have(&self, size: u64) -> bool {
        self.recorded_size.is_none_or(|recorded| recorded == size)
    }

    fn size_part(&self) -> Part {
        Part::Size { recorded: self.recorded_size }
    }

    fn known_size(&self, parts: &Parts<'_>) -> Option<u64> {
        let mut size = [0; 8];
        parts.get(self.size_part(), &mut size).then(|| u64::from_le_bytes(size))
    }

    /// The blocks that a range touches.
    fn blocks(&self, file_size: u64, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let block_bytes = self.cache.block_bytes as u64;
        let starts = (range.start / block_bytes * block_bytes..range.end).step_by(block_bytes as _);
        starts.map(move |start| start..file_size.min(start.saturating_add(block_bytes)))
    }

    /// Fills a buffer from the cache. Gives what is left to do: the blocks from the first that is
    /// missing to the last, since one request costs less than several.
    fn fill(
        &self,
        env: &Env,
        parts: &Parts<'_>,
        file_size: u64,
        offset: u64,
        buffer: &mut [u8],
    ) -> Result<Option<Range<u64>>> {
        let wanted = offset..offset + buffer.len() as u64;
        let mut missing: Option<Range<u64>> = None;
        for block in self.blocks(file_size, wanted.clone()) {
            env.check()?;
            let shared = overlap(&block, &wanted);
            let target = &mut buffer[relative(&shared, offset)];
            let part = Part::Block { file_size, bytes: block.clone() };
            let is_held = if shared == block {
                parts.get(part, target)
            } else if let Some(_memory) = env.reserve_spare(length(&block)) {
                let mut whole = vec![0; length(&block)];
                let is_held = parts.get(part, &mut whole);
                target.copy_from_slice(&whole[relative(&shared, block.start)]);
                is_held
            } else {
                false
            };
            if !is_held {
                // It may have got another principal's bytes, and the request for it may fail.
                target.fill(0);
                missing = Some(missing.map_or(block.start, |so_far| so_far.start)..block.end);
            }
        }
        let fetched = missing.as_ref().map_or(0, |missing| length(&overlap(missing, &wanted)));
        env.count(Metric::CacheBytesRead, (buffer.len() - fetched) as u64);
        Ok(missing)
    }

    /// Keeps the whole blocks among the bytes from `offset` on.
    fn keep(
        &self,
        env: &Env,
        parts: &Parts<'_>,
        file_size: u64,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let given = offset..offset + bytes.len() as u64;
        for block in self.blocks(file_size, given.clone()) {
            env.check()?;
            if overlap(&block, &given) == block {
                let value = &bytes[relative(&block, offset)];
                parts.put(Part::Block { file_size, bytes: block }, value);
            }
        }
        Ok(())
    }
}

struct CachedInput {
    file: CacheableFile,
    size: u64,
    /// Opened by the first miss.
    source: Mutex<Option<Arc<dyn ReadableFile>>>,
}

impl CachedInput {
    fn source(&self, env: &Env) -> Result<Arc<dyn ReadableFile>> {
        if let Some(source) = &*lock(&self.source) {
            return Ok(source.clone());
        }
        // Not under the lock, where a reader of another scope could not be cancelled.
        let opened = self.file.file_system.open(env, &self.file.path, Some(self.size))?;
        if opened.size() != self.size {
            let (found, known) = (opened.size(), self.size);
            return Err(Error::corrupt(format_args!("it has {found} bytes, but had {known}")));
        }
        let opened: Arc<dyn ReadableFile> = opened.into();
        Ok(lock(&self.source).get_or_insert_with(|| opened.clone()).clone())
    }

    /// One request.
    fn fetch(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        env.check()?;
        env.count(Metric::ReadRequests, 1);
        env.count(Metric::BytesRead, buffer.len() as u64);
        self.source(env)?.read_at(env, offset, buffer)
    }

    fn fetch_and_keep(
        &self,
        env: &Env,
        parts: &Parts<'_>,
        offset: u64,
        buffer: &mut [u8],
    ) -> Result<()> {
        self.fetch(env, offset, buffer)?;
        match self.file.still(env, Some(parts)) {
            Some(parts) => self.file.keep(env, &parts, self.size, offset, buffer),
            None => Ok(()),
        }
    }

    /// Fetches consecutive whole blocks, for the part of them that the buffer is to hold. Without
    /// memory for the rest of the first and last, those two are not kept.
    fn fetch_blocks(
        &self,
        env: &Env,
        parts: &Parts<'_>,
        blocks: Range<u64>,
        offset: u64,
        buffer: &mut [u8],
    ) -> Result<()> {
        let shared = overlap(&blocks, &(offset..offset + buffer.len() as u64));
        let block_bytes = self.file.cache.block_bytes as u64;
        if shared != blocks && blocks.end - blocks.start > MOST_STAGED_BYTES.max(2 * block_bytes) {
            let second = blocks.start + block_bytes;
            let last = (blocks.end - 1) / block_bytes * block_bytes;
            return [blocks.start..second, second..last, last..blocks.end]
                .into_iter()
                .try_for_each(|blocks| self.fetch_blocks(env, parts, blocks, offset, buffer));
        }
        let target = &mut buffer[relative(&shared, offset)];
        if shared != blocks
            && let Some(_memory) = env.reserve_spare(length(&blocks))
        {
            let mut staged = try_zeroed(blocks.end - blocks.start)?;
            self.fetch_and_keep(env, parts, blocks.start, &mut staged)?;
            target.copy_from_slice(&staged[relative(&shared, blocks.start)]);
            return Ok(());
        }
        self.fetch_and_keep(env, parts, shared.start, target)
    }
}

impl ReadableFile for CachedInput {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if buffer.is_empty() {
            return Ok(());
        }
        let Some(parts) = self.file.parts(env)? else { return self.fetch(env, offset, buffer) };
        match self.file.fill(env, &parts, self.size, offset, buffer)? {
            Some(missing) => self.fetch_blocks(env, &parts, missing, offset, buffer),
            None => Ok(()),
        }
    }

    fn is_cached(&self) -> bool {
        true
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

/// Where a range of the file lies in a buffer that starts at `start`.
fn relative(range: &Range<u64>, start: u64) -> Range<usize> {
    (range.start - start) as usize..(range.end - start) as usize
}
