//! Big-endian reading of an index, which fetches only around what is asked for.

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;
use roaring::RoaringBitmap;

use crate::error::{Error, ErrorCode, Result};
use crate::io::InputFile;

const LOCAL_FETCH: u64 = 1 << 10;
const REMOTE_FETCH: u64 = 1 << 20;
const LARGEST_FETCH: u64 = 8 << 20;

pub(super) struct Cursor {
    file: Option<InputFile>,
    size: u64,
    buffer: Bytes,
    buffer_start: u64,
    position: u64,
    /// Of the section being read.
    end: u64,
}

impl Cursor {
    pub(super) fn over_bytes(buffer: Bytes) -> Self {
        let size = buffer.len() as u64;
        Self { file: None, size, buffer, buffer_start: 0, position: 0, end: size }
    }

    pub(super) fn over_file(file: InputFile) -> Self {
        let size = file.size();
        Self { file: Some(file), size, end: size, ..Self::over_bytes(Bytes::new()) }
    }

    pub(super) fn enter(&mut self, section: Range<u64>) {
        (self.position, self.end) = (section.start, section.end.min(self.size));
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    pub(super) fn remaining(&self) -> u64 {
        self.end.saturating_sub(self.position)
    }

    pub(super) fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// Makes sure that the next bytes are at hand.
    pub(super) fn fetch(&mut self, count: u64) -> Result<()> {
        if self.position.saturating_add(count) > self.end {
            return Err(Error::corrupt("the index is cut short"));
        }
        let buffered = self.buffer_start..=self.buffer_start + self.buffer.len() as u64;
        let continues = buffered.contains(&self.position);
        let at_hand = continues && buffered.contains(&(self.position + count));
        let Some(file) = self.file.as_ref().filter(|_| !at_hand) else { return Ok(()) };
        // Reading straight on fetches more each time.
        let ahead = if continues { (2 * self.buffer.len() as u64).min(LARGEST_FETCH) } else { 0 };
        let end = match file.is_remote() {
            true => self.size.min(self.position + count.max(ahead).max(REMOTE_FETCH)),
            false => self.end.min(self.position + count.max(ahead).max(LOCAL_FETCH)),
        };
        (self.buffer, self.buffer_start) = (file.read(self.position..end)?, self.position);
        Ok(())
    }

    /// Whether this many scattered reads cost more than one of the whole rest.
    pub(super) fn prefers_one_read(&self, reads: u64) -> bool {
        let remote = self.file.as_ref().is_some_and(InputFile::is_remote);
        reads * if remote { REMOTE_FETCH } else { 8 * LOCAL_FETCH } >= self.remaining()
    }

    pub(super) fn take(&mut self, count: u64) -> Result<&[u8]> {
        self.fetch(count)?;
        let start = (self.position - self.buffer_start) as usize;
        self.position += count;
        Ok(&self.buffer[start..start + count as usize])
    }

    /// A signed integer of 1 to 8 bytes.
    pub(super) fn integer(&mut self, width: u64) -> Result<i64> {
        let bytes = self.take(width)?;
        Ok(bytes[1..].iter().fold((bytes[0] as i8).into(), |high, low| high << 8 | i64::from(*low)))
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// A length, count or offset.
    pub(super) fn count(&mut self) -> Result<u64> {
        let count = self.integer(4)?;
        count.try_into().map_err(|_| Error::corrupt(format_args!("a length is {count}")))
    }

    pub(super) fn bitmap(&mut self) -> Result<RoaringBitmap> {
        RoaringBitmap::deserialize_from(self).map_err(|error| {
            error.downcast::<Error>().unwrap_or_else(|other| Error::new(ErrorCode::Corrupt, other))
        })
    }
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        out.copy_from_slice(self.take(out.len() as u64)?);
        Ok(out.len())
    }
}

/// Java reads lengths and offsets as signed 32-bit integers. The container refuses an index that
/// is large enough for one to wrap.
pub(super) fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_be_bytes());
}
