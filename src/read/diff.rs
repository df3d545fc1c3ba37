//! The rows that differ between two states of a bucket.

use arrow::array::make_comparator;
use arrow::compute::SortOptions;

use crate::error::Result;
use crate::merge::{Aligned, KeyValueBatch, Merger, align};
use crate::types::{BatchStream, RowKind};

/// New and changed rows as they are afterwards and, with `keep_retractions`, those that went.
/// Both streams have all of the merger's fields, since a change in any column counts.
pub(super) fn differences(
    [before, after]: [BatchStream<KeyValueBatch>; 2],
    merger: &Merger,
    keep_retractions: bool,
) -> BatchStream<KeyValueBatch> {
    let keys = &merger.roles().heads[..merger.roles().key_count];
    let aligned = align(vec![before, after], merger.fields().len(), keys);
    Box::new(aligned.map(move |aligned| {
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
pub(super) fn retracted(batches: BatchStream<KeyValueBatch>) -> BatchStream<KeyValueBatch> {
    Box::new(batches.map(|batch| {
        batch.map(|batch| KeyValueBatch {
            kinds: vec![RowKind::DELETE; batch.len()].into(),
            ..batch
        })
    }))
}
