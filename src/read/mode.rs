//! How a bucket's files are read.

use super::file_scan::Batching;
use crate::options::{SkippedFiles, TableOptions};
use crate::runtime::Env;
use crate::types::system_fields::{SEQUENCE_NUMBER_ID, VALUE_KIND_ID};
use crate::types::{DataField, usual_row_bytes};

/// Never changes. A part of a read that needs less freedom derives its own.
#[derive(Clone, Copy)]
pub(super) struct ReadMode {
    pub(super) batch_rows: usize,
    /// Whether filters that need not be exact only prune.
    pub(super) prunes_only: bool,
    /// Whether a file's metadata may stand in for its rows' sequence numbers.
    pub(super) ranks_by_file: bool,
    /// Whether it may stand in for their kinds, where it tells that they are all additions.
    pub(super) hides_kinds: bool,
    /// Whether a merge may give its rows in any order.
    pub(super) is_unordered: bool,
    /// How many threads one merge may be divided among.
    pub(super) threads: usize,
    /// How many streams hold their batches side by side, and so share one step's memory.
    pub(super) streams: usize,
    pub(super) skipped: SkippedFiles,
}

impl ReadMode {
    /// For the library's own reads. What is rewritten without a file loses it for good.
    pub(super) fn faithful(options: &TableOptions) -> Self {
        let (batch_rows, skipped) = (options.read.batch_rows, SkippedFiles::default());
        Self {
            batch_rows,
            prunes_only: false,
            ranks_by_file: false,
            hides_kinds: false,
            is_unordered: false,
            threads: 1,
            streams: 1,
            skipped,
        }
    }

    /// For a caller's read.
    pub(super) fn requested(batch_rows: usize, is_exact: bool, skipped: SkippedFiles) -> Self {
        Self {
            batch_rows,
            prunes_only: !is_exact,
            ranks_by_file: false,
            hides_kinds: false,
            is_unordered: false,
            threads: 1,
            streams: 1,
            skipped,
        }
    }

    /// For a merge whose rows go straight to the caller.
    pub(super) fn merging(self, threads: usize, is_unordered: bool, shown: &[DataField]) -> Self {
        let hides = |id| shown.iter().all(|field| field.id != id);
        // Where a corrupt file ends must not depend on the number of threads.
        Self {
            threads: if self.skipped.corrupt { 1 } else { threads },
            ranks_by_file: hides(SEQUENCE_NUMBER_ID),
            hides_kinds: hides(VALUE_KIND_ID),
            is_unordered,
            ..self
        }
    }

    /// For one of several runs of a merge. A key that one of them skips must be missing from all.
    pub(super) fn among_runs(self, files_rank_rows: bool) -> Self {
        Self { prunes_only: false, ranks_by_file: self.ranks_by_file && files_rank_rows, ..self }
    }

    pub(super) fn exact(self) -> Self {
        Self { prunes_only: false, ..self }
    }

    pub(super) fn among(self, streams: usize) -> Self {
        Self { streams, ..self }
    }

    /// For a stream of these fields, from files that store so much for each row.
    pub(super) fn batching(
        self,
        env: &Env,
        fields: &[DataField],
        stored_row_bytes: u64,
    ) -> Batching {
        let row_bytes = usual_row_bytes(fields).max(stored_row_bytes as usize);
        Batching::new(env, self.batch_rows, self.streams, row_bytes)
    }

    pub(super) fn skipping_nothing(self) -> Self {
        Self { skipped: SkippedFiles::default(), ..self }
    }
}
