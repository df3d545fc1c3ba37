//! The lookup cache's memory, in frames of one size that pass from an evicted value to the next.
//! An allocator keeps what was freed for the thread that had allocated it, so that other threads
//! would grow the process, and wait for the kernel to supply every page.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::sync::lock;

const FRAME_BYTES: usize = 4096;
const MOST_SPARE_BYTES: usize = 8 << 20;

type Frame = Box<[u8]>;

pub(crate) struct FramePool {
    most_spare: usize,
    spare: Mutex<Vec<Frame>>,
}

/// Bytes that no longer change.
pub(crate) struct Framed {
    /// Only the last may be short.
    frames: Vec<Frame>,
    pool: Arc<FramePool>,
}

impl FramePool {
    pub(super) fn new(cache_bytes: usize) -> Arc<Self> {
        let most_spare = MOST_SPARE_BYTES.min(cache_bytes / 16) / FRAME_BYTES;
        Arc::new(Self { most_spare, spare: Mutex::default() })
    }

    /// Joins the parts.
    pub(crate) fn copy(self: &Arc<Self>, parts: &[&[u8]]) -> Framed {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut spare = {
            let mut spare = lock(&self.spare);
            let kept = spare.len().saturating_sub(length / FRAME_BYTES);
            spare.split_off(kept)
        };
        let (mut parts, mut part) = (parts.iter(), &[][..]);
        let frame = |start: usize| {
            let size = FRAME_BYTES.min(length - start);
            let mut frame = spare.pop().map_or_else(|| Vec::with_capacity(size), Vec::from);
            frame.clear();
            while frame.len() < size {
                if part.is_empty() {
                    part = parts.next().copied().unwrap_or_default();
                }
                let taken;
                (taken, part) = part.split_at(part.len().min(size - frame.len()));
                frame.extend_from_slice(taken);
            }
            frame.into_boxed_slice()
        };
        Framed { frames: (0..length).step_by(FRAME_BYTES).map(frame).collect(), pool: self.clone() }
    }
}

impl Framed {
    /// From a position to the end of its frame. No number of up to 16 bytes spans two frames if it
    /// lies at a multiple of its size.
    #[inline]
    pub(crate) fn onwards(&self, start: usize) -> &[u8] {
        &self.frames[start / FRAME_BYTES][start % FRAME_BYTES..]
    }

    /// A copy only if the range spans frames.
    #[inline]
    pub(crate) fn get(&self, range: Range<usize>) -> Cow<'_, [u8]> {
        if range.is_empty() {
            return Cow::Borrowed(&[]);
        }
        let (first, start) = (range.start / FRAME_BYTES, range.start % FRAME_BYTES);
        if let Some(bytes) = self.frames[first].get(start..start + range.len()) {
            return Cow::Borrowed(bytes);
        }
        let mut joined = Vec::with_capacity(range.len());
        joined.extend_from_slice(&self.frames[first][start..]);
        for frame in &self.frames[first + 1..range.end.div_ceil(FRAME_BYTES)] {
            joined.extend_from_slice(&frame[..FRAME_BYTES.min(range.len() - joined.len())]);
        }
        Cow::Owned(joined)
    }

    /// With what the allocator and the list of frames add.
    pub(crate) fn byte_size(&self) -> usize {
        self.frames.iter().map(|frame| frame.len() + 32).sum()
    }
}

impl Drop for Framed {
    fn drop(&mut self) {
        // Nobody waits for this lock here: it may be held for ever in the child of a `fork`.
        let Ok(mut spare) = self.pool.spare.try_lock() else { return };
        let whole = self.frames.iter().take_while(|frame| frame.len() == FRAME_BYTES).count();
        let room = self.pool.most_spare.saturating_sub(spare.len());
        spare.extend(self.frames.drain(..whole.min(room)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back_from_new_and_reused_frames() {
        let (pool, mut random) =
            (FramePool::new(16 * 3 * FRAME_BYTES), fastrand::Rng::with_seed(1));
        for length in [0, 1, FRAME_BYTES, 5 * FRAME_BYTES + 7, 2 * FRAME_BYTES, 4 * FRAME_BYTES] {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let framed = pool.copy(&[&bytes[..length / 3], &[], &bytes[length / 3..]]);
            assert_eq!(*framed.get(0..length), bytes);
            for _ in 0..50 {
                let start = random.usize(..=length);
                let end = random.usize(start..=length);
                assert_eq!(*framed.get(start..end), bytes[start..end]);
            }
        }
        assert_eq!(pool.spare.lock().unwrap().len(), 3);
        let _taken = pool.copy(&[&[0; 2 * FRAME_BYTES + 1]]);
        assert_eq!(pool.spare.lock().unwrap().len(), 1);
    }
}
