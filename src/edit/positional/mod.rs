//! Edits of append tables. A change only marks its row, and each file is visited once, at the end.

mod finish;
mod marks;
mod new_values;
mod targets;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use roaring::RoaringBitmap;

use super::editor::{Editor, Staged, Unhanded};
use super::values::Values;
use crate::commit::BATCH_IDENTIFIER;
use crate::error::Result;
use crate::meta::Author;
use crate::read::Positions;
use crate::runtime::lock;
use crate::store::{Change, FileStore};
use crate::types::datum_at;
use crate::version::{EntryFilter, Version};
use crate::write::{TableWrite, WriteSpec};
use marks::{Changes, needs_vectors};
use new_values::NewValues;
use targets::RowAddress;

pub(super) use targets::{Target, Targets, read_vector};

pub(super) struct PositionalEdit {
    store: Arc<FileStore>,
    spec: WriteSpec,
    targets: Targets,
    changes: Mutex<Changes>,
    inserts: Mutex<TableWrite>,
}

impl PositionalEdit {
    /// The store is pinned to the snapshot. Only rows of these partitions can be changed.
    pub(super) fn new(
        store: &FileStore,
        spec: WriteSpec,
        partitions: &EntryFilter,
    ) -> Result<Self> {
        let store =
            store.with(Change::Stamp(Version::pinned(store).mark(), Author::new(store.env())));
        // A compaction would take the very files that the edit changes.
        let spec = WriteSpec { compactors: None, ..spec };
        Ok(Self {
            inserts: TableWrite::new(store.clone(), spec.clone())?.into(),
            targets: Targets::new(&store, partitions)?,
            changes: Changes { marks: BTreeMap::new(), values: NewValues::new(&store)? }.into(),
            store,
            spec,
        })
    }

    pub(super) fn targets(&self) -> &Targets {
        &self.targets
    }

    /// Returns how many of the rows were there to be deleted.
    pub(super) fn remove(&self, target: &Target, rows: &RoaringBitmap) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        let mut changes = lock(&self.changes);
        let marks = changes.marks_of(self.store.env(), &self.targets, target)?;
        let new = rows - &marks.settled;
        marks.settled |= &new;
        marks.removed |= &new;
        marks.charge()?;
        Ok(new.len())
    }

    /// Gives rows of a field group new values, whatever else becomes of them. The positions count
    /// from `first`.
    pub(super) fn rewrite(
        &self,
        target: &Target,
        first: u32,
        positions: &Positions,
        values: &Values,
    ) -> Result<()> {
        let positions = || positions.iter().map(|position| first + position);
        let mut changes = lock(&self.changes);
        let marks = changes.marks_of(self.store.env(), &self.targets, target)?;
        marks.rewritten_in(&values.places).extend(positions());
        marks.charge()?;
        let addresses: Vec<_> = positions().map(|position| target.address(position)).collect();
        changes.values.add(values, &addresses, &Vec::from_iter(0..addresses.len() as u32))
    }

    /// For each row, whether it stays in its field group.
    fn which_stay(&self, addresses: &[RowAddress], values: Option<&Values>) -> Result<Vec<bool>> {
        let has_groups = self.store.options().layout.data_evolution;
        let mut stays = vec![has_groups && values.is_some(); addresses.len()];
        let keys = self.store.partition_fields();
        for (index, place) in self.store.schema().positions_of(keys).into_iter().enumerate() {
            let Some(column) = values.and_then(|values| values.column_at(place)) else { continue };
            for (row, stays) in stays.iter_mut().enumerate().filter(|(_, stays)| **stays) {
                let bucket = self.targets.bucket_of(self.targets.resolve(addresses[row]).0);
                *stays = datum_at(column, row)?
                    == bucket.partition.view().get(index, keys[index].kind())?;
            }
        }
        if has_groups && !self.targets.uses_vectors && stays.contains(&false) {
            return Err(needs_vectors());
        }
        Ok(stays)
    }

    fn mark(
        &self,
        addresses: &[RowAddress],
        stays: &[bool],
        values: Option<&Values>,
    ) -> Result<u64> {
        let mut changes = lock(&self.changes);
        let mut order: Vec<u32> = (0..addresses.len() as u32).collect();
        order.sort_by_key(|row| addresses[*row as usize]);
        let resolve = |row: &u32| self.targets.resolve(addresses[*row as usize]);
        let mut taken = Vec::with_capacity(order.len());
        for rows in order.chunk_by(|a, b| resolve(a).0.number == resolve(b).0.number) {
            let marks = changes.marks_of(self.store.env(), &self.targets, resolve(&rows[0]).0)?;
            for row in rows {
                let position = resolve(row).1;
                if !marks.settled.insert(position) {
                    continue;
                }
                taken.push(*row);
                match values {
                    Some(values) if stays[*row as usize] => {
                        marks.rewritten_in(&values.places).insert(position)
                    }
                    Some(_) => marks.removed.insert(position) && marks.moved.insert(position),
                    None => marks.removed.insert(position),
                };
            }
            marks.charge()?;
        }
        if let Some(values) = values {
            changes.values.add(values, addresses, &taken)?;
        }
        Ok(taken.len() as u64)
    }
}

impl Editor for PositionalEdit {
    fn stage(&self, addresses: &RecordBatch, values: Option<Values>) -> Result<Staged<'_>> {
        let addresses = self.targets.locate(addresses)?;
        let stays = self.which_stay(&addresses, values.as_ref())?;
        Ok(Staged {
            bytes: values.as_ref().map_or(0, |values| values.batch.byte_size()),
            take: Box::new(move || self.mark(&addresses, &stays, values.as_ref())),
        })
    }

    /// The writer checks the rows as it takes them, and itself remembers a failure midway.
    fn stage_inserts<'a>(&'a self, rows: &'a RecordBatch) -> Result<Staged<'a>> {
        lock(&self.inserts).write(rows)?;
        Ok(Staged { bytes: 0, take: Box::new(|| Ok(0)) })
    }

    fn finish(self: Box<Self>) -> Result<Unhanded> {
        let Self { store, spec, targets, changes, inserts } = *self;
        let mut written = Unhanded::new(&store);
        written.messages = lock(&inserts).prepare_commit(BATCH_IDENTIFIER)?;
        drop(inserts);
        let mut changes = changes.into_inner().unwrap_or_else(PoisonError::into_inner);
        changes.values.sort();
        finish::write_changes(&store, spec, &targets, &changes, written)
    }
}
