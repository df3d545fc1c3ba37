//! Writes the versions of an edit where the next read will find them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::commit::BATCH_IDENTIFIER;
use crate::compact::{bucket_count, in_writer};
use crate::edit::editor::Unhanded;
use crate::error::Result;
use crate::meta::POSTPONE_BUCKET;
use crate::options::{BucketMode, Tuning};
use crate::store::{Change, FileStore};
use crate::types::{Batch, BinaryRow};
use crate::version::{EntryFilter, Version};
use crate::write::{Partitions, Rows, TableWrite, WriteSpec};

/// No scan shows postponed rows, so such a table's go straight to its buckets, whose number each
/// partition has for itself.
pub(super) struct KeyedWriter {
    store: Arc<FileStore>,
    spec: WriteSpec,
    /// By their number of buckets.
    writers: BTreeMap<i32, TableWrite>,
    totals: HashMap<BinaryRow, i32>,
}

impl KeyedWriter {
    pub(super) fn new(store: &Arc<FileStore>, spec: WriteSpec) -> Result<Self> {
        let mut this =
            Self { store: store.clone(), spec, writers: BTreeMap::new(), totals: HashMap::new() };
        // A table that cannot be written is refused before any work is done.
        this.writer(if this.is_postponed() { 1 } else { store.options().layout.bucket })?;
        Ok(this)
    }

    fn is_postponed(&self) -> bool {
        self.store.bucket_mode() == BucketMode::Postpone
    }

    pub(super) fn write(&mut self, rows: Rows) -> Result<()> {
        if rows.batch.rows == 0 {
            return Ok(());
        }
        if !self.is_postponed() {
            let total = self.store.options().layout.bucket;
            return self.writer(total)?.write_rows(std::iter::once(Ok(rows)));
        }
        let keys = self.store.partition_fields();
        let columns = columns_at(&rows.batch, &self.store.schema().positions_of(keys));
        let partitions = Partitions::of(keys, &columns, rows.batch.rows)?;
        let totals = partitions.distinct.iter().map(|partition| self.total_of(partition));
        let totals = totals.collect::<Result<Vec<_>>>()?;
        let mut by_total: BTreeMap<i32, Vec<u32>> = BTreeMap::new();
        for (row, partition) in (0..).zip(&partitions.of_row) {
            by_total.entry(totals[*partition as usize]).or_default().push(row);
        }
        for (total, own) in by_total {
            self.writer(total)?.write_rows(std::iter::once(rows.take(&own)))?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Unhanded> {
        let mut written = Unhanded::new(&self.store);
        for mut writer in self.writers.into_values() {
            written.messages.extend(writer.prepare_commit(BATCH_IDENTIFIER)?);
        }
        Ok(written)
    }

    fn writer(&mut self, total: i32) -> Result<&mut TableWrite> {
        Ok(match self.writers.entry(total) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let store = self.store.with(Change::Tuning(Tuning::Buckets(total)));
                let compactors = Some(in_writer(&store, true));
                new.insert(TableWrite::new(store, WriteSpec { compactors, ..self.spec.clone() })?)
            }
        })
    }

    /// What a compaction job would choose.
    fn total_of(&mut self, partition: &BinaryRow) -> Result<i32> {
        if let Some(known) = self.totals.get(partition) {
            return Ok(*known);
        }
        let (mut waiting, mut present) = (Vec::new(), None);
        let filter = EntryFilter::of_partitions([partition.clone()]);
        for bucket in Version::latest(&self.store)?.buckets(&filter) {
            let bucket = bucket?;
            if bucket.number == POSTPONE_BUCKET {
                waiting = bucket.files;
            } else if !bucket.files.is_empty() {
                present = Some(bucket.total);
            }
        }
        let total = bucket_count(&self.store, &waiting, present)?;
        self.totals.insert(partition.clone(), total);
        Ok(total)
    }
}

pub(super) fn columns_at(rows: &Batch, places: &[usize]) -> Vec<ArrayRef> {
    places.iter().map(|place| rows.columns[*place].clone()).collect()
}
