//! Into how many pieces a read divides its splits, for the threads that it has.

use crate::runtime::Env;
use crate::scan::Split;

/// Smaller pieces of a file would spend too much on opening it and on its dictionaries.
const LEAST_PIECE_ROWS: u64 = 1 << 17;

/// How freely the rows of some splits may be read.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub(super) threads: usize,
    /// What one merge may take of them.
    pub(super) threads_per_split: usize,
    pub(super) rows_per_piece: u64,
    pub(super) is_unordered: bool,
}

impl Spread {
    pub(super) fn on_one_thread(is_unordered: bool) -> Self {
        Self { threads: 1, threads_per_split: 1, rows_per_piece: u64::MAX, is_unordered }
    }

    pub(super) fn over(env: &Env, splits: &[Split]) -> Self {
        let rows = splits.iter().map(Split::row_count).fold(0, u64::saturating_add);
        let (threads, workers) = (env.threads(), env.workers().max(1) as u64);
        let rows_per_piece = rows.div_ceil(workers).max(LEAST_PIECE_ROWS);
        Self {
            threads,
            threads_per_split: threads.div_ceil(splits.len().max(1)),
            rows_per_piece,
            is_unordered: true,
        }
    }
}
