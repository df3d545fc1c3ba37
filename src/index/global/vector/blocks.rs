//! The bytes of a vector index, in blocks. The format has no checksum, so the summary of a file that
//! we wrote has one for each block. Other implementations ignore them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use paimon_vindex_core::io::{ReadRequest, SeekWrite};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::IndexFile;
use crate::io::{InputFile, OutputFile};
use crate::runtime::{Env, Slot};

const LEAST_BLOCK_BYTES: u64 = 64 << 10;
/// Every scan and commit holds the summaries of all files, so blocks grow with the file.
const USUAL_BLOCKS: u64 = 256;
const MOST_BLOCKS: u64 = 1 << 16;

/// Java reads it as a map of strings.
#[derive(Serialize, Deserialize)]
struct Summary {
    #[serde(rename = "libpaimon.block-size")]
    block_size: String,
    #[serde(rename = "libpaimon.crc32")]
    checksums: String,
}

pub(super) struct Blocks {
    file_size: u64,
    block_bytes: u64,
    /// If there are any, four bytes for each block.
    checksums: Vec<u8>,
    cached: Vec<Arc<Slot<Vec<u8>>>>,
}

impl Blocks {
    pub(super) fn new(file: &IndexFile) -> Result<Self> {
        let mut block_bytes = file.size.div_ceil(MOST_BLOCKS).max(LEAST_BLOCK_BYTES);
        let mut checksums = Vec::new();
        if let Ok(summary) = serde_json::from_str::<Summary>(&file.summary) {
            block_bytes = summary.block_size.parse().unwrap_or(0);
            checksums = STANDARD.decode(summary.checksums).unwrap_or_default();
            if block_bytes == 0 || file.size.div_ceil(block_bytes) != checksums.len() as u64 / 4 {
                return Err(Error::corrupt("its checksums do not fit its size"));
            }
        }
        let cached = (0..file.size.div_ceil(block_bytes)).map(|_| Arc::default()).collect();
        Ok(Self { file_size: file.size, block_bytes, checksums, cached })
    }

    pub(super) fn memory_size(&self) -> usize {
        self.cached.len() * 64
    }

    /// Past the cache.
    pub(super) fn read(&self, file: &InputFile, range: Range<u64>) -> Result<Bytes> {
        let blocks = self.holding(&range)?;
        let whole = if self.checksums.is_empty() { range.clone() } else { self.bytes_of(&blocks) };
        let _memory = file.env().reserve((whole.end - whole.start) as usize)?;
        let bytes = file.read(whole.clone())?;
        let checksums = self.checksums.chunks_exact(4).zip(0..).skip(blocks.start as usize);
        for (content, (checksum, block)) in bytes.chunks(self.block_bytes as usize).zip(checksums) {
            if crc32fast::hash(content).to_be_bytes() != checksum {
                let start = block * self.block_bytes;
                return Err(Error::corrupt(format_args!("the checksum at byte {start} is wrong")));
            }
        }
        Ok(bytes.slice((range.start - whole.start) as usize..(range.end - whole.start) as usize))
    }

    /// Through the cache. `open` is only called if a block is missing.
    pub(super) fn fill(
        &self,
        env: &Env,
        open: impl FnOnce() -> Result<InputFile>,
        requests: &mut [ReadRequest<'_>],
    ) -> Result<()> {
        let range_of = |it: &ReadRequest<'_>| it.pos..it.pos.saturating_add(it.buf.len() as u64);
        let (mut held, mut missing) = (BTreeMap::new(), Vec::new());
        for request in requests.iter() {
            for block in self.holding(&range_of(request))? {
                match self.cached[block as usize].get() {
                    Some(content) => drop(held.insert(block, content)),
                    None => missing.push(block..block + 1),
                }
            }
        }
        if !missing.is_empty() {
            let file = open()?;
            let load = |run: &Range<u64>| {
                let bytes = self.read(&file, self.bytes_of(run))?;
                let keep = |(block, content): (u64, &[u8])| {
                    let slot = &self.cached[block as usize];
                    (block, env.lookup_cache().memory().fill(slot, content.to_vec(), content.len()))
                };
                Ok(Vec::from_iter(
                    run.clone().zip(bytes.chunks(self.block_bytes as usize)).map(keep),
                ))
            };
            held.extend(
                env.map_io(RowRanges::union_of(missing).ranges(), load)?.into_iter().flatten(),
            );
        }
        for request in requests {
            let mut offset = (request.pos % self.block_bytes) as usize;
            let blocks = held.range(self.holding(&range_of(request))?);
            let mut rest = &mut *request.buf;
            for (_, content) in blocks {
                let (filled, later) = rest.split_at_mut(rest.len().min(content.len() - offset));
                filled.copy_from_slice(&content[offset..][..filled.len()]);
                (rest, offset) = (later, 0);
            }
        }
        Ok(())
    }

    fn holding(&self, range: &Range<u64>) -> Result<Range<u64>> {
        if range.start > range.end || range.end > self.file_size {
            return Err(Error::corrupt(format_args!("bytes {range:?} lie outside the file")));
        }
        Ok(range.start / self.block_bytes..range.end.div_ceil(self.block_bytes))
    }

    fn bytes_of(&self, blocks: &Range<u64>) -> Range<u64> {
        blocks.start * self.block_bytes
            ..blocks.end.saturating_mul(self.block_bytes).min(self.file_size)
    }
}

/// Writes a file a block at a time.
pub(super) struct BlockWriter {
    file: OutputFile,
    block_bytes: usize,
    open: Vec<u8>,
    checksums: Vec<u8>,
}

impl BlockWriter {
    pub(super) fn new(file: OutputFile, expected_size: u64) -> Self {
        let block_bytes = (expected_size / USUAL_BLOCKS).max(LEAST_BLOCK_BYTES) as usize;
        Self { file, block_bytes, open: Vec::new(), checksums: Vec::new() }
    }

    /// The file's size and summary.
    pub(super) fn finish(mut self) -> Result<(u64, Vec<u8>)> {
        if !self.open.is_empty() {
            self.end_block()?;
        }
        let summary = Summary {
            block_size: self.block_bytes.to_string(),
            checksums: STANDARD.encode(&self.checksums),
        };
        Ok((self.file.finish()?, serde_json::to_vec(&summary).map_err(Error::internal)?))
    }

    fn end_block(&mut self) -> Result<()> {
        self.checksums.extend(crc32fast::hash(&self.open).to_be_bytes());
        self.file.append(&self.open)?;
        self.open.clear();
        Ok(())
    }
}

impl SeekWrite for BlockWriter {
    fn write_all(&mut self, mut bytes: &[u8]) -> std::io::Result<()> {
        while !bytes.is_empty() {
            let (fitting, rest) =
                bytes.split_at(bytes.len().min(self.block_bytes - self.open.len()));
            self.open.extend_from_slice(fitting);
            if self.open.len() == self.block_bytes {
                self.end_block()?;
            }
            bytes = rest;
        }
        Ok(())
    }

    fn pos(&self) -> u64 {
        self.file.size() + self.open.len() as u64
    }
}
