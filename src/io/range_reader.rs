//! Reads parts of a file piece by piece, through one reused buffer.

use std::ops::Range;

use super::{InputFile, try_zeroed};
use crate::error::Result;

/// The least that one request to a remote store should fetch.
const REMOTE_READ_BYTES: u64 = 4 << 20;

pub(crate) struct RangeReader {
    file: InputFile,
    expected: Vec<Range<u64>>,
    buffer: Vec<u8>,
    /// The bytes of the file that `buffer` starts with.
    held: Range<u64>,
}

impl RangeReader {
    /// `expected` are the ascending parts that will probably be asked for.
    pub(crate) fn new(file: InputFile, expected: Vec<Range<u64>>) -> Self {
        Self { file, expected, buffer: Vec::new(), held: 0..0 }
    }

    /// If the bytes must be fetched, `ahead` more are, which the caller will want next.
    pub(crate) fn get(&mut self, range: Range<u64>, ahead: u64) -> Result<&[u8]> {
        if range.start < self.held.start || range.end > self.held.end {
            let end = (range.end + ahead).max(self.read_ahead_end(range.start));
            let length = (end - range.start) as usize;
            self.held = 0..0;
            if self.buffer.len() < length {
                self.buffer = try_zeroed((length + length / 16) as u64)?;
            }
            self.file.read_at(range.start, &mut self.buffer[..length])?;
            self.held = range.start..end;
        }
        let start = (range.start - self.held.start) as usize;
        Ok(&self.buffer[start..start + (range.end - range.start) as usize])
    }

    fn read_ahead_end(&self, start: u64) -> u64 {
        if !self.file.is_remote() {
            return start;
        }
        let limit = (start + REMOTE_READ_BYTES).min(self.file.size());
        let reached = &self.expected[..self.expected.partition_point(|part| part.start < limit)];
        reached.last().map_or(start, |part| part.end.min(limit))
    }
}
