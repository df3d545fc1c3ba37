//! Reads parts of a file piece by piece, through one reused buffer.

use std::ops::Range;

use super::{InputFile, try_zeroed};
use crate::error::Result;

pub(crate) struct RangeReader {
    file: InputFile,
    buffer: Vec<u8>,
    /// The bytes of the file that `buffer` starts with.
    held: Range<u64>,
}

impl RangeReader {
    pub(crate) fn new(file: InputFile) -> Self {
        Self { file, buffer: Vec::new(), held: 0..0 }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.buffer.capacity()
    }

    /// If the bytes must be fetched, `ahead` more are, which the caller will want next.
    pub(crate) fn get(&mut self, range: Range<u64>, ahead: u64) -> Result<&[u8]> {
        if range.start < self.held.start || range.end > self.held.end {
            let end = range.end + ahead;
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
}
