//! What one snapshot is to hold, and on which conditions.

use std::cell::Cell;
use std::collections::HashSet;

use super::call::Call;
use super::changes::Changes;
use super::committable::Committable;
use super::isolation::Isolation;
use super::overwrite::Partitions;
use super::past::Past;
use crate::error::{Error, Result};
use crate::meta::{Author, SnapshotMark};

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) call: Call<'a>,
    pub(super) committable: &'a Committable,
    pub(super) changes: &'a Changes,
    /// Of all the call's files.
    pub(super) authors: &'a HashSet<Author>,
    /// Each attempt removes whatever these partitions hold by then.
    pub(super) replaced: Option<&'a Partitions>,
    /// A compaction that must apply afterwards, or else nothing is published.
    pub(super) followed_by: Option<(&'a Changes, Bond)>,
    pub(super) operation: Option<&'static str>,
    /// The name of a new file of statistics, and the schema that it describes.
    pub(super) analysis: Option<(&'a str, i64)>,
    pub(super) isolation: Option<&'a Isolation>,
    pub(super) footing: Option<&'a Footing>,
}

/// The only snapshot that some changes may be put on.
pub(super) struct Footing {
    base: SnapshotMark,
    is_lost: Cell<bool>,
}

impl Footing {
    pub(super) fn on(base: SnapshotMark) -> Self {
        Self { base, is_lost: Cell::new(false) }
    }

    pub(super) fn check(&self, past: &Past) -> Result<()> {
        self.is_lost.set(past.base.mark() != self.base);
        if self.is_lost() { Err(Error::conflict("another commit came first")) } else { Ok(()) }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.get()
    }
}

/// Why new rows should rather fail than lose their compaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bond {
    /// The table shows rows or changes only once they are compacted.
    Readers,
    /// Another commit has taken files that a stream's writer still counts on.
    Writer,
}
