//! What lookups have decoded: in memory, and on the local disk once that is too small.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::shelf::{Shelf, Shelved};
use super::slots::SlotBudget;
use super::{Env, FramePool, LogLevel, Metric, Slot};

/// Of the memory, this part describes what is on the disk, once something is.
const DESCRIBING_PART: usize = 8;

#[derive(Clone)]
pub(crate) struct LookupCacheConfig {
    pub(crate) memory_bytes: usize,
    pub(crate) disk_bytes: u64,
    /// `None` for the system's temporary one.
    pub(crate) directory: Option<PathBuf>,
}

impl Default for LookupCacheConfig {
    fn default() -> Self {
        Self { memory_bytes: 512 << 20, disk_bytes: 16 << 30, directory: None }
    }
}

pub(crate) struct LookupCache {
    memory: SlotBudget,
    frames: Arc<FramePool>,
    /// Of room on the disk.
    disk: SlotBudget,
    shelf: Shelf,
    describing_bytes: usize,
    has_warned: AtomicBool,
}

impl LookupCache {
    pub(crate) fn new(config: LookupCacheConfig) -> Self {
        Self {
            memory: SlotBudget::new(config.memory_bytes),
            frames: FramePool::new(config.memory_bytes),
            disk: SlotBudget::new(config.disk_bytes as usize),
            shelf: Shelf::new(config.directory.unwrap_or_else(std::env::temp_dir)),
            describing_bytes: config.memory_bytes / DESCRIBING_PART,
            has_warned: false.into(),
        }
    }

    pub(crate) fn memory(&self) -> &SlotBudget {
        &self.memory
    }

    /// For the bulk of the values in memory.
    pub(crate) fn frames(&self) -> &Arc<FramePool> {
        &self.frames
    }

    /// Fills the slot with a value whose bulk is on the disk and whose rest takes `rest_bytes`,
    /// unless there is no room for it or the disk fails.
    pub(crate) fn shelve<T: Send + Sync + 'static>(
        &self,
        env: &Env,
        slot: &Arc<Slot<T>>,
        bulk: &[&[u8]],
        rest_bytes: usize,
        value: impl FnOnce(Shelved) -> T,
    ) {
        if rest_bytes > self.describing_bytes {
            return;
        }
        // Each is charged the larger of its two shares, so that one budget bounds both.
        let room = Shelf::room_for(bulk.iter().map(|part| part.len()).sum()) as usize;
        let share = self.disk.capacity().div_ceil(self.describing_bytes.max(1));
        let charge = room.max(share.saturating_mul(rest_bytes));
        if charge > self.disk.capacity() {
            return;
        }
        match self.shelf.put(bulk) {
            Ok(shelved) => {
                env.count(Metric::BytesSpilled, room as u64);
                self.memory.set_aside(self.describing_bytes);
                self.disk.fill(slot, value(shelved), charge);
            }
            Err(error) if !self.has_warned.swap(true, Relaxed) => {
                let message = format_args!("cannot keep decoded pages on the local disk: {error}");
                env.log(LogLevel::Warn, "lookup", message);
            }
            Err(_) => {}
        }
    }
}
