//! The bytes of one ORC stream, fetched and decompressed as they are needed.

use std::ops::Range;

use bytes::Bytes;
use prost::Message;

use crate::error::{Error, Result};
use crate::format::Charge;
use crate::format::orc::blocks::{Blocks, HEADER_BYTES};
use crate::io::InputFile;

/// Metadata that decompresses to more than this is damaged.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// The decoded run that the reader of a stream may hold.
const RUN_BYTES: usize = 4 << 10;

/// A file with one stretch of it in memory.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) file: InputFile,
    start: u64,
    held: Bytes,
}

impl Source {
    pub(super) fn new(file: InputFile) -> Self {
        Self { file, start: 0, held: Bytes::new() }
    }

    pub(super) fn holding(&self, range: Range<u64>) -> Result<Self> {
        Ok(Self { file: self.file.clone(), start: range.start, held: self.read(range)? })
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held.len()
    }

    pub(super) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let end = self.start + self.held.len() as u64;
        if self.start <= range.start && range.start <= range.end && range.end <= end {
            let (from, to) = (range.start - self.start, range.end - self.start);
            return Ok(self.held.slice(from as usize..to as usize));
        }
        self.file.read(range)
    }
}

pub(super) struct Stream {
    source: Source,
    blocks: Blocks,
    unfetched: Range<u64>,
    /// Little beyond this offset will be needed.
    expected_end: u64,
    fetched: Bytes,
    block: Bytes,
    position: usize,
    /// Of the allocations that `fetched` and `block` lie in.
    buffer_bytes: [usize; 2],
    pub(super) memory: Option<Charge>,
}

#[cold]
fn truncated() -> Error {
    Error::corrupt("an ORC stream ends too early")
}

impl Stream {
    pub(super) fn new(
        source: &Source,
        blocks: Blocks,
        range: Range<u64>,
        expected_end: u64,
    ) -> Self {
        let (source, fetched, block) = (source.clone(), Bytes::new(), Bytes::new());
        Self {
            source,
            blocks,
            unfetched: range,
            expected_end,
            fetched,
            block,
            position: 0,
            buffer_bytes: [0; 2],
            memory: None,
        }
    }

    /// Reads a range of the file that holds one protobuf message.
    pub(super) fn message<M: Message + Default>(
        source: &Source,
        blocks: Blocks,
        range: Range<u64>,
    ) -> Result<M> {
        let mut stream = Self::new(source, blocks, range.clone(), range.end);
        let mut content = Vec::new();
        while !(stream.fetched.is_empty() && stream.unfetched.is_empty()) {
            stream.next_block()?;
            content.extend_from_slice(&stream.block);
            if content.len() > MAX_MESSAGE_BYTES {
                return Err(Error::corrupt("ORC metadata expands to an impossible size"));
            }
        }
        M::decode(&content[..]).map_err(Error::corrupt)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8> {
        while self.position == self.block.len() {
            self.next_block()?;
        }
        self.position += 1;
        Ok(self.block[self.position - 1])
    }

    /// Hands out the next `count` bytes piece by piece, so nothing is allocated by `count`.
    pub(super) fn consume(&mut self, mut count: usize, mut take: impl FnMut(&[u8])) -> Result<()> {
        loop {
            let length = count.min(self.block.len() - self.position);
            take(&self.block[self.position..self.position + length]);
            self.position += length;
            count -= length;
            if count == 0 {
                return Ok(());
            }
            self.next_block()?;
        }
    }

    pub(super) fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(1 << 20));
        while bytes.len() < count {
            let step = (count - bytes.len()).min(1 << 20);
            // It doubles as the bytes turn out to be there, but not beyond their number.
            let room = if bytes.capacity() - bytes.len() < step {
                bytes.len().min(count - bytes.len())
            } else {
                0
            };
            bytes.try_reserve_exact(room.max(step)).map_err(Error::memory_limit)?;
            self.consume(step, |piece| bytes.extend_from_slice(piece))?;
        }
        Ok(bytes)
    }

    #[cold]
    fn next_block(&mut self) -> Result<()> {
        if self.blocks.are_used() {
            self.fetch(HEADER_BYTES)?;
            let header = self.fetched.split_to(HEADER_BYTES);
            let header = u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize;
            self.fetch(header >> 1)?;
            let stored = self.fetched.split_to(header >> 1);
            let is_original = header & 1 == 1;
            self.block = if is_original {
                stored
            } else {
                let mut block = self.blocks.decompress(&stored)?;
                block.shrink_to_fit();
                self.charge([self.buffer_bytes[0], block.len()])?;
                block.into()
            };
        } else {
            self.fetch(1)?;
            self.block = std::mem::take(&mut self.fetched);
        }
        self.position = 0;
        Ok(())
    }

    fn charge(&mut self, buffer_bytes: [usize; 2]) -> Result<()> {
        self.buffer_bytes = buffer_bytes;
        let bytes = buffer_bytes[0] + buffer_bytes[1] + RUN_BYTES;
        self.memory.as_mut().map_or(Ok(()), |memory| memory.resize(bytes))
    }

    /// Makes sure that `count` stored bytes are at hand.
    fn fetch(&mut self, count: usize) -> Result<()> {
        let missing = count.saturating_sub(self.fetched.len()) as u64;
        let Range { start, end } = self.unfetched;
        if missing == 0 {
            return Ok(());
        } else if missing > end.saturating_sub(start) {
            return Err(truncated());
        }
        let (least, most) = match self.source.file.is_remote() {
            true => (256 << 10, 8 << 20),
            false => (4 << 10, 512 << 10),
        };
        let most = most.min(self.source.file.env().step_bytes() as u64 / 2);
        let length = self
            .expected_end
            .saturating_sub(start)
            .max(least)
            .min(most)
            .max(missing)
            .min(end - start);
        self.charge([self.fetched.len() + length as usize, self.buffer_bytes[1]])?;
        let more = self.source.read(start..start + length)?;
        self.unfetched.start += more.len() as u64;
        self.fetched = match self.fetched.is_empty() {
            true => more,
            false => [&self.fetched[..], &more].concat().into(),
        };
        Ok(())
    }
}
