//! Cuts a stream of text into records, and counts its lines.

use std::io::Read;

use memchr::{memchr_iter, memchr2, memmem};

use super::compression;
use crate::error::{Error, Result};
use crate::io::InputFile;
use crate::runtime::{Env, Reservation};

const READ_BYTES: usize = 256 << 10;
pub(super) const MAX_RECORD_BYTES: usize = 64 << 20;
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone)]
pub(super) enum LineEnd {
    /// `\n`, `\r\n` or `\r`, whichever of them the options name.
    Usual,
    Other(Vec<u8>),
}

impl LineEnd {
    pub(super) fn of(delimiter: &str) -> Self {
        match delimiter {
            "\n" | "\r\n" | "\r" => Self::Usual,
            other => Self::Other(other.into()),
        }
    }

    pub(super) fn max_length(&self) -> usize {
        if let Self::Other(end) = self { end.len() } else { 2 }
    }

    /// The length of the line end that the bytes start with.
    pub(super) fn leading(&self, bytes: &[u8]) -> Option<usize> {
        match (self, bytes) {
            (Self::Usual, [b'\r', b'\n', ..]) => Some(2),
            (Self::Usual, [b'\r' | b'\n', ..]) => Some(1),
            (Self::Usual, _) => None,
            (Self::Other(end), _) => bytes.starts_with(end).then_some(end.len()),
        }
    }

    pub(super) fn position(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Usual => memchr2(b'\n', b'\r', bytes),
            Self::Other(end) => memmem::find(bytes, end),
        }
    }

    /// The first line's length without and with its end; `None` if more bytes could change that.
    pub(super) fn first_line(&self, bytes: &[u8], is_all: bool) -> Option<(usize, usize)> {
        match self.position(bytes) {
            Some(at) if is_all || at + self.max_length() <= bytes.len() => {
                Some((at, at + self.leading(&bytes[at..])?))
            }
            _ => is_all.then_some((bytes.len(), bytes.len())),
        }
    }
}

pub(super) struct Records {
    input: Box<dyn Read + Send>,
    env: Env,
    line_end: LineEnd,
    buffer: Vec<u8>,
    memory: Reservation,
    /// Of the next record, in the buffer.
    start: usize,
    is_exhausted: bool,
    /// Where the latest record starts, from 1.
    pub(super) line: u64,
    next_line: u64,
    /// The bytes of all records so far.
    pub(super) consumed: u64,
}

impl Records {
    pub(super) fn open(file: InputFile, line_delimiter: &str) -> Result<Self> {
        let env = file.env().clone();
        let mut records = Self {
            input: compression::open(file)?,
            line_end: LineEnd::of(line_delimiter),
            buffer: Vec::new(),
            memory: env.reserve(0)?,
            env,
            start: 0,
            is_exhausted: false,
            line: 1,
            next_line: 1,
            consumed: 0,
        };
        records.refill()?;
        if matches!(records.buffer[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(Error::unsupported("text in UTF-16; save the file as UTF-8"));
        } else if records.buffer.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            records.start = BYTE_ORDER_MARK.len();
        }
        Ok(records)
    }

    /// `measure` is given the unread bytes, and whether they are all that is left. It tells the
    /// record's length with its line end, or asks for more bytes with `None`.
    pub(super) fn next(
        &mut self,
        mut measure: impl FnMut(&LineEnd, &[u8], bool) -> Result<Option<usize>>,
    ) -> Result<Option<&[u8]>> {
        self.line = self.next_line;
        let length = loop {
            let unread = &self.buffer[self.start..];
            if unread.is_empty() && self.is_exhausted {
                return Ok(None);
            }
            match measure(&self.line_end, unread, self.is_exhausted)? {
                Some(length) => break length,
                None => self.refill()?,
            }
        };
        let record = &self.buffer[self.start..][..length];
        self.start += length;
        self.consumed += length as u64;
        self.next_line += memchr_iter(b'\n', record).count().max(1) as u64;
        Ok(Some(record))
    }

    /// Without its end.
    pub(super) fn next_line(&mut self) -> Result<Option<&[u8]>> {
        let mut content = 0;
        let record = self.next(|line_end, bytes, is_all| {
            Ok(line_end.first_line(bytes, is_all).map(|(without, with)| {
                content = without;
                with
            }))
        })?;
        Ok(record.map(|record| &record[..content]))
    }

    fn refill(&mut self) -> Result<()> {
        self.env.check()?;
        self.buffer.drain(..self.start);
        self.start = 0;
        if self.buffer.len() >= MAX_RECORD_BYTES {
            return Err(Error::unsupported(
                "a record of over 64 MiB; is a quote left open, or the line delimiter wrong?",
            ));
        }
        // Doubling keeps the time spent on a long record linear.
        let wanted = self.buffer.len().max(READ_BYTES).min(MAX_RECORD_BYTES - self.buffer.len());
        self.memory.resize(self.buffer.capacity().max(self.buffer.len() + wanted))?;
        let mut filled = self.buffer.len();
        self.buffer.try_reserve_exact(wanted).map_err(Error::memory_limit)?;
        self.buffer.resize(filled + wanted, 0);
        while filled < self.buffer.len() && !self.is_exhausted {
            let read = self.input.read(&mut self.buffer[filled..]);
            // An error that is not from storage is from a decompressor.
            let read = read.map_err(|error| error.downcast().unwrap_or_else(Error::corrupt))?;
            filled += read;
            self.is_exhausted = read == 0;
        }
        self.buffer.truncate(filled);
        Ok(())
    }
}

pub(super) fn as_utf8(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Error::corrupt("the text is not valid UTF-8"))
}
