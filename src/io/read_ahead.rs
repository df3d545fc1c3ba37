//! Fetches the parts of a remote file that a reader will want: neighbours in one request, long
//! stretches in several, and all of them before they are needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::fetch::{Fetch, Need};
use super::source::Source;
use crate::error::Result;
use crate::runtime::{Env, lock};

/// The most that one request fetches.
const BLOCK_BYTES: u64 = 4 << 20;
/// Fewer unwanted bytes than this cost less than another request.
const BRIDGED_GAP_BYTES: u64 = 256 << 10;
/// What one reader may have fetched and not yet begun to use.
const AHEAD_BYTES: u64 = 32 << 20;

/// Consecutive bytes that will be read front to back.
pub(crate) struct Stretch {
    /// A column, say. Its stretches are read in the order of the file, beside those of others.
    pub(crate) lane: usize,
    pub(crate) bytes: Range<u64>,
    /// When it is read, in any unit that all lanes share, such as rows.
    pub(crate) period: Range<u64>,
}

pub(super) struct ReadAhead {
    source: Source,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Ascending and disjoint.
    pieces: Vec<Piece>,
    blocks: Vec<Block>,
    /// The blocks that were not yet fetched ahead. The last is needed first.
    waiting: Vec<usize>,
    ahead_bytes: u64,
    /// Each lane's pieces that it has not yet left behind. The last is the earliest.
    lanes: HashMap<usize, Vec<usize>>,
}

/// A part of a stretch that lies in one block.
struct Piece {
    bytes: Range<u64>,
    lane: usize,
    block: usize,
}

struct Block {
    bytes: Range<u64>,
    first_use: u64,
    /// Its pieces that their lanes have not left behind.
    users: usize,
    fetch: Option<Arc<Fetch>>,
    is_ahead: bool,
}

impl ReadAhead {
    pub(super) fn new(source: Source, mut stretches: Vec<Stretch>, file_size: u64) -> Self {
        let mut state = State::default();
        stretches.sort_by_key(|stretch| stretch.bytes.start);
        for Stretch { lane, bytes, period } in stretches {
            let covered = state.pieces.last().map_or(0, |piece| piece.bytes.end);
            let bytes = bytes.start.max(covered)..bytes.end.min(file_size);
            for start in bytes.clone().step_by(BLOCK_BYTES as usize) {
                let progress = (start - bytes.start) as f64 / (bytes.end - bytes.start) as f64;
                let time = period.start + (progress * (period.end - period.start) as f64) as u64;
                state.add(lane, start..bytes.end.min(start + BLOCK_BYTES), time);
            }
        }
        state.waiting = (0..state.blocks.len()).collect();
        state.waiting.sort_by_key(|block| state.blocks[*block].first_use);
        state.waiting.reverse();
        state.lanes.values_mut().for_each(|pieces| pieces.reverse());
        Self { source, state: Mutex::new(state) }
    }

    /// The range in consecutive parts. `None` if it was not expected, or memory is short.
    pub(super) fn get(&self, env: &Env, range: Range<u64>) -> Result<Option<Vec<Bytes>>> {
        let Some(needed) = lock(&self.state).advance(env, &self.source, range) else {
            return Ok(None);
        };
        let part = |(fetch, within): (Arc<Fetch>, Range<usize>)| {
            Ok(fetch.get()?.map(|bytes| bytes.slice(within)))
        };
        needed.into_iter().map(part).collect()
    }
}

impl Drop for State {
    /// So that the requests stop side by side, and not one after the other.
    fn drop(&mut self) {
        self.blocks.iter().flat_map(|block| &block.fetch).for_each(|fetch| fetch.abandon());
    }
}

impl State {
    fn add(&mut self, lane: usize, bytes: Range<u64>, time: u64) {
        match self.blocks.last_mut() {
            Some(block)
                if bytes.start - block.bytes.end <= BRIDGED_GAP_BYTES
                    && bytes.end - block.bytes.start <= BLOCK_BYTES =>
            {
                block.bytes.end = bytes.end;
                block.first_use = block.first_use.min(time);
                block.users += 1;
            }
            _ => self.blocks.push(Block {
                bytes: bytes.clone(),
                first_use: time,
                users: 1,
                fetch: None,
                is_ahead: false,
            }),
        }
        self.lanes.entry(lane).or_default().push(self.pieces.len());
        self.pieces.push(Piece { bytes, lane, block: self.blocks.len() - 1 });
    }

    /// Moves a lane to `range`, and returns the fetches that hold it, each with its part.
    fn advance(
        &mut self,
        env: &Env,
        source: &Source,
        mut range: Range<u64>,
    ) -> Option<Vec<(Arc<Fetch>, Range<usize>)>> {
        let first = self.pieces.partition_point(|piece| piece.bytes.end <= range.start);
        let piece = self.pieces.get(first).filter(|piece| piece.bytes.start <= range.start)?;
        let mut index = piece.block;
        self.leave_pieces_before(first);
        let mut needed = Vec::new();
        while !range.is_empty() {
            let block = self.blocks.get_mut(index).filter(|block| block.users > 0)?;
            let start = range.start.checked_sub(block.bytes.start)?;
            if std::mem::take(&mut block.is_ahead) {
                self.ahead_bytes -= block.length();
            }
            if block.fetch.is_none() {
                block.fetch = Fetch::start(env, source, block.bytes.clone(), Need::Now);
            }
            range.start = range.end.min(block.bytes.end);
            let within = start as usize..(range.start - block.bytes.start) as usize;
            needed.push((block.fetch.clone()?, within));
            index += 1;
        }
        self.fetch_ahead(env, source);
        Some(needed)
    }

    /// A short piece stays while the next is read: it may be a dictionary that is loaded late.
    fn leave_pieces_before(&mut self, current: usize) {
        let Some(lane) = self.lanes.get_mut(&self.pieces[current].lane) else { return };
        while let [.., next, earliest] = lane[..]
            && earliest < current
        {
            let piece = &self.pieces[earliest];
            if next == current && piece.bytes.end - piece.bytes.start < BLOCK_BYTES / 2 {
                break;
            }
            lane.pop();
            let block = &mut self.blocks[piece.block];
            block.users -= 1;
            if block.users == 0 {
                block.fetch = None;
                if std::mem::take(&mut block.is_ahead) {
                    self.ahead_bytes -= block.length();
                }
            }
        }
    }

    fn fetch_ahead(&mut self, env: &Env, source: &Source) {
        while let Some(block) = self.waiting.last().map(|index| &mut self.blocks[*index]) {
            if block.fetch.is_none() && block.users > 0 {
                if env.io_threads() == 0 || self.ahead_bytes + block.length() > AHEAD_BYTES {
                    return;
                }
                block.fetch = Fetch::start(env, source, block.bytes.clone(), Need::Later);
                if block.fetch.is_none() {
                    return;
                }
                block.is_ahead = true;
                self.ahead_bytes += block.length();
            }
            self.waiting.pop();
        }
    }
}

impl Block {
    fn length(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}
