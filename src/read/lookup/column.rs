//! The blocks of one column of one file, and where the cache has them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::block::Block;
use crate::format::Zone;
use crate::runtime::{Env, Slot};
use crate::types::Datum;

/// One read of the disk takes as long as copying so many bytes.
const BYTES_PER_READ: usize = 4096;
/// Among scattered keys, a block that enters memory only displaces one that is as useful. So it
/// waits until its reads have cost several times as much as bringing it in.
const PATIENCE: usize = 16;
const BYTES_PER_BLOCK: usize = 320;

/// Shared through the runtime's cache by all lookups that read this column of this file.
pub(super) struct Column {
    /// Where each block's rows end.
    ends: Vec<u64>,
    /// Of every block of a column that ascends, or of none.
    bounds: Vec<(Datum<'static>, Datum<'static>)>,
    pub(super) blocks: Vec<Homes>,
    /// Of the block that was decoded last.
    pub(super) block_bytes: AtomicU64,
}

/// Of one block.
#[derive(Default)]
pub(super) struct Homes {
    pub(super) memory: Arc<Slot<Block>>,
    pub(super) disk: Arc<Slot<Block>>,
    pub(super) has_been_in_memory: AtomicBool,
    /// Since it was last brought into memory.
    disk_reads: AtomicUsize,
}

impl Column {
    /// Zones that do not cover the file give way to blocks of `block_rows`.
    pub(super) fn new(zones: Vec<Zone>, row_count: u64, block_rows: u64, ascends: bool) -> Self {
        let (ends, bounds): (Vec<u64>, Option<Vec<_>>) = match zones.last() {
            Some(last) if last.end == row_count => (
                zones.iter().map(|zone| zone.end).collect(),
                zones.into_iter().map(|zone| zone.bounds.filter(|_| ascends)).collect(),
            ),
            _ => {
                let counts = 1..=row_count.div_ceil(block_rows);
                (counts.map(|count| row_count.min(count * block_rows)).collect(), None)
            }
        };
        let blocks = ends.iter().map(|_| Homes::default()).collect();
        Self { ends, bounds: bounds.unwrap_or_default(), blocks, block_bytes: 0.into() }
    }

    pub(super) fn byte_size(&self) -> usize {
        self.ends.len() * BYTES_PER_BLOCK
    }

    pub(super) fn rows(&self, block: usize) -> Range<u64> {
        block.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[block]
    }

    pub(super) fn block_with(&self, row: u64) -> usize {
        self.ends.partition_point(|end| *end <= row).min(self.ends.len() - 1)
    }

    /// Those whose bounds admit the value, if the column ascends.
    pub(super) fn blocks_for(&self, value: &Datum<'_>) -> Range<usize> {
        if value.is_null() || self.bounds.is_empty() {
            return 0..self.ends.len();
        }
        let first = self.bounds.partition_point(|(_, max)| max < value);
        let count = match &self.bounds[first..] {
            [(min, max), ..] if value < max => usize::from(min <= value),
            rest => rest.partition_point(|(min, _)| min <= value),
        };
        first..first + count
    }
}

impl Homes {
    pub(super) fn is_cached(&self) -> bool {
        self.memory.is_filled() || self.disk.is_filled()
    }

    /// The block, if the cache has it. So many values will be read from it.
    #[inline]
    pub(super) fn cached(&self, env: &Env, reads: usize) -> Option<Arc<Block>> {
        self.memory.get().or_else(|| self.on_disk(env, reads))
    }

    fn on_disk(&self, env: &Env, reads: usize) -> Option<Arc<Block>> {
        let block = self.disk.get()?;
        let (worth, so_far) =
            (block.disk_bytes()? / BYTES_PER_READ, self.disk_reads.fetch_add(reads, Relaxed));
        if (reads > worth.max(1) || so_far > PATIENCE * worth.max(1))
            && let Some(copy) = block.brought_into_memory(env)
        {
            self.disk_reads.store(0, Relaxed);
            return Some(self.keep(env, copy));
        }
        Some(block)
    }

    pub(super) fn keep(&self, env: &Env, block: Block) -> Arc<Block> {
        let bytes = block.byte_size();
        let kept = env.lookup_cache().memory().fill(&self.memory, block, bytes);
        self.has_been_in_memory.store(true, Relaxed);
        kept
    }
}
