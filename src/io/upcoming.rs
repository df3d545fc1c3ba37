//! Opens the files that a reader will reach next, and fetches what it reads of each first.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use super::{FileIo, InputFile};
use crate::error::Result;
use crate::runtime::{Task, lock};

/// A file that is not taken while this many windows of others are has probably been skipped.
const PATIENCE_WINDOWS: usize = 8;

pub(super) struct Upcoming {
    io: FileIo,
    /// Path and size.
    files: Vec<(String, u64)>,
    places: HashMap<String, usize>,
    state: Mutex<State>,
}

struct State {
    is_started: Vec<bool>,
    /// Oldest first.
    opening: VecDeque<Opening>,
    taken: usize,
}

struct Opening {
    place: usize,
    /// How many files had been taken when it started.
    started_at: usize,
    task: Task<InputFile>,
}

impl Upcoming {
    pub(super) fn new(io: FileIo, files: Vec<(String, u64)>) -> Self {
        let places = files.iter().enumerate().map(|(place, file)| (file.0.clone(), place));
        let state =
            State { is_started: vec![false; files.len()], opening: VecDeque::new(), taken: 0 };
        Self { io, places: places.collect(), files, state: Mutex::new(state) }
    }

    /// The file, if it was opened ahead. Either way, starts on those around it.
    pub(super) fn take(&self, path: &str) -> Option<Result<InputFile>> {
        let (place, window) = (*self.places.get(path)?, self.io.env().io_threads());
        let mut state = lock(&self.state);
        state.taken += 1;
        state.is_started[place] = true;
        let found = state.opening.iter().position(|opening| opening.place == place);
        let found = found.and_then(|index| state.opening.remove(index));

        let stale_before = state.taken.saturating_sub(PATIENCE_WINDOWS * window);
        let stale = state.opening.partition_point(|opening| opening.started_at < stale_before);
        let skipped: Vec<Opening> = state.opening.drain(..stale).collect();

        // A merge opens its files in another order, so earlier ones may still be to come.
        let after = place..self.files.len().min(place + 1 + window);
        for next in after.chain(place.saturating_sub(window)..place) {
            if state.opening.len() < 2 * window && !state.is_started[next] {
                state.is_started[next] = true;
                let opening =
                    Opening { place: next, started_at: state.taken, task: self.open(next) };
                state.opening.push_back(opening);
            }
        }
        drop((state, skipped));
        found.map(|opening| opening.task.join())
    }

    fn open(&self, place: usize) -> Task<InputFile> {
        let (io, (path, size)) = (self.io.clone(), self.files[place].clone());
        self.io.env().spawn_io(move || io.open(&path, Some(size)).inspect(InputFile::fetch_tail))
    }
}
