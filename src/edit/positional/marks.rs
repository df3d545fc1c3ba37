//! What an edit has noted so far about the rows of each file.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use roaring::RoaringBitmap;

use super::new_values::NewValues;
use super::targets::{Target, Targets};
use crate::edit::values::Places;
use crate::error::{Error, Result};
use crate::runtime::{Env, Reservation};

pub(super) struct Changes {
    /// By the target's number.
    pub(super) marks: BTreeMap<u32, Marks>,
    pub(super) values: NewValues,
}

/// What becomes of the rows of one target.
pub(super) struct Marks {
    /// The rows that were deleted before, and those that have had their change.
    pub(super) settled: RoaringBitmap,
    /// Those that the snapshot shows and that leave the target.
    pub(super) removed: RoaringBitmap,
    /// Those of `removed` that go to a new file, with new values.
    pub(super) moved: RoaringBitmap,
    /// With data evolution: some columns, and the rows that get new values for them and stay.
    pub(super) rewritten: Vec<(Places, RoaringBitmap)>,
    /// How many rows the snapshot shows.
    shown: u64,
    memory: Reservation,
}

impl Marks {
    pub(super) fn rewritten_in(&mut self, places: &Places) -> &mut RoaringBitmap {
        let known = self.rewritten.iter().position(|(same, _)| same == places);
        let index = known.unwrap_or_else(|| {
            self.rewritten.push((places.clone(), RoaringBitmap::new()));
            self.rewritten.len() - 1
        });
        &mut self.rewritten[index].1
    }

    pub(super) fn charge(&mut self) -> Result<()> {
        let rewritten = self.rewritten.iter().map(|(_, rows)| rows);
        let bitmaps = rewritten.chain([&self.settled, &self.removed, &self.moved]);
        // Their lists grow by doubling.
        let bytes: usize = bitmaps.map(|rows| 2 * rows.serialized_size()).sum();
        self.memory.resize(size_of::<Self>() + bytes)
    }
}

impl Changes {
    pub(super) fn marks_of(
        &mut self,
        env: &Env,
        targets: &Targets,
        target: &Target,
    ) -> Result<&mut Marks> {
        Ok(match self.marks.entry(target.number) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let settled = targets.deleted(target)?;
                new.insert(Marks {
                    shown: target.anchor.row_count.saturating_sub(settled.len()),
                    settled,
                    removed: RoaringBitmap::new(),
                    moved: RoaringBitmap::new(),
                    rewritten: Vec::new(),
                    memory: env.reserve(0)?,
                })
            }
        })
    }
}

/// Rewriting the group instead would give its other rows new ids.
pub(super) fn needs_vectors() -> Error {
    Error::unsupported(
        "deleting rows, or moving them to another partition, in a table with \
         'data-evolution.enabled' but without 'deletion-vectors.enabled'",
    )
}

impl Marks {
    pub(super) fn is_emptied(&self) -> bool {
        !self.removed.is_empty() && self.removed.len() >= self.shown && self.rewritten.is_empty()
    }
}
