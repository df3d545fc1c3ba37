//! The rows that differ between two states of a bucket.

use std::sync::Arc;

use arrow_ord::ord::make_comparator;
use arrow_schema::SortOptions;

use super::spread::Spread;
use super::{TableRead, filterable_fields};
use crate::error::{Error, Result};
use crate::merge::{Aligned, KeyValueBatch, Merger, run_of};
use crate::read::merged::filtered;
use crate::read::{BucketFiles, MergeRead};
use crate::runtime::Env;
use crate::scan::{DiffSplit, FileSet};
use crate::types::system_fields::is_address;
use crate::types::{BatchStream, RowKind};

impl TableRead {
    pub(super) fn diff_pieces(&self, split: &DiffSplit) -> Result<Vec<BatchStream>> {
        if self.spec.fields.iter().any(is_address) {
            return Err(Error::unsupported("row addresses in a diff"));
        }
        let bucket = BucketFiles::new(self.store.clone(), &split.partition, split.bucket)?;
        let merged = |set: &FileSet, read: &MergeRead| {
            self.tuned(bucket.clone(), set).merged(&set.files, read)
        };
        let (filter, keep_retractions) = (self.spec.filter.clone(), self.spec.keep_retractions);
        match &self.merger {
            None if self.store.options().layout.data_evolution => {
                Err(Error::unsupported("a diff of a table with 'data-evolution.enabled'"))
            }
            None => self.file_pieces(
                &self.tuned(bucket.clone(), &split.after),
                &split.after.files,
                None,
                Spread::on_one_thread(false),
            ),
            Some(merger) if split.is_streaming => {
                let read = self.merge_read(merger, filter, false);
                self.shape_merged(
                    merger,
                    vec![retracted(merged(&split.before, &read)?), merged(&split.after, &read)?],
                )
            }
            Some(_) => {
                let filter = filter.map(|filter| filter.on_whole_columns());
                let (schema, keys) = (self.store.schema(), self.store.key_fields());
                let merger = Arc::new(Merger::new(
                    schema,
                    self.store.options(),
                    &filterable_fields(&self.store),
                )?);
                let key_filter = filter
                    .as_ref()
                    .and_then(|all| all.only_fields(|id| keys.iter().any(|key| key.id == id)));
                let read = self.merge_read(&merger, key_filter, keep_retractions);
                let states = [merged(&split.before, &read)?, merged(&split.after, &read)?];
                let changes = filtered(
                    differences(self.store.env(), states, &merger, keep_retractions),
                    merger.fields(),
                    filter,
                );
                self.shape_merged(&merger, vec![changes])
            }
        }
    }
}

/// New and changed rows as they are afterwards and, with `keep_retractions`, those that went.
/// Both streams have all of the merger's fields, since a change in any column counts.
fn differences(
    env: &Env,
    states: [BatchStream<KeyValueBatch>; 2],
    merger: &Merger,
    keep_retractions: bool,
) -> BatchStream<KeyValueBatch> {
    let runs = states.map(|state| run_of(state, merger.roles()));
    Box::new(merger.align(env, runs.into()).map(move |aligned| {
        let changes = changes(&aligned?)?;
        if keep_retractions { Ok(changes) } else { changes.without_retractions() }
    }))
}

fn changes(Aligned { batch, stream_ends, versions }: &Aligned) -> Result<KeyValueBatch> {
    let comparators =
        batch.columns.iter().map(|column| make_comparator(column, column, SortOptions::default()));
    let comparators = comparators.collect::<Result<Vec<_>, _>>()?;
    let is_retraction = |row: u32| RowKind::is_retraction(batch.kinds[row as usize]);
    let is_same = |a: u32, b: u32| {
        is_retraction(a) == is_retraction(b)
            && comparators.iter().all(|compare| compare(a as usize, b as usize).is_eq())
    };
    let is_before = |row: u32| row < stream_ends[0];
    let changed = versions.groups().filter_map(|group| match *group {
        [only] => (!is_before(only) || !is_retraction(only)).then_some(only),
        [before, .., after] => (!is_same(before, after)).then_some(after),
        [] => None,
    });
    let rows: Vec<u32> = changed.collect();
    let kinds = rows
        .iter()
        .map(|row| if is_before(*row) { RowKind::DELETE } else { batch.kinds[*row as usize] });
    Ok(KeyValueBatch { kinds: kinds.collect(), ..batch.take(&rows)? })
}

/// Turns rows into their retractions.
fn retracted(batches: BatchStream<KeyValueBatch>) -> BatchStream<KeyValueBatch> {
    Box::new(batches.map(|batch| {
        batch.map(|batch| KeyValueBatch {
            kinds: vec![RowKind::DELETE; batch.len()].into(),
            ..batch
        })
    }))
}
