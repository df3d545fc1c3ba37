//! Deleting the rows that match a filter, from metadata alone where that tells enough.

use std::sync::Arc;

use arrow_array::RecordBatch;
use roaring::RoaringBitmap;

use super::editor::{Unhanded, address_fields};
use super::keyed::KeyedEdit;
use super::partitions::partition_removals;
use super::positional::{PositionalEdit, Target, Targets};
use super::{Edit, at_snapshot, hand_over};
use crate::error::Result;
use crate::meta::CommitMessage;
use crate::options::ChangelogProducer;
use crate::predicate::{Filter, Predicate};
use crate::read::{ReadSpec, TableRead, filterable_fields};
use crate::scan::{Plan, ScanSpec, TableScan};
use crate::store::{Change, FileStore};
use crate::version::{EntryFilter, Version, file_may_match};
use crate::write::WriteSpec;

/// No filter matches all rows. Their number goes to `rows`, which may take a read of their keys.
pub(crate) fn delete_where(
    store: &FileStore,
    spec: WriteSpec,
    snapshot_id: i64,
    filter: Option<&Filter>,
    rows: Option<&mut u64>,
) -> Result<Vec<CommitMessage>> {
    let (given, store) = (store, at_snapshot(store, &spec, snapshot_id)?);
    // The filter sees timestamps as the caller's reads do, and the edit with all their digits.
    let seen = given.with(Change::Pin(store.pinned_snapshot().cloned()));
    let filter = filter.map(|filter| filter.bind(&filterable_fields(&seen), true)).transpose()?;
    let is_partition = |id| store.partition_fields().iter().any(|field| field.id == id);
    let partition_filter = filter.as_ref().and_then(|filter| filter.only_fields(is_partition));
    let partitions = EntryFilter { partition_filter, ..EntryFilter::default() };
    let takes_whole_partitions = filter.iter().flat_map(Predicate::field_ids).all(is_partition);
    let options = store.options();
    // Streams pass over the overwrite that removes files.
    let owes_changelog = options.layout.changelog_producer != ChangelogProducer::None
        || options.write.deletes_produce_changelog;
    let (messages, count) = if !store.has_primary_key() {
        delete_positions(store, &seen, spec, &partitions, filter.as_ref())?
    } else if takes_whole_partitions && !owes_changelog {
        let version = Version::pinned(&store);
        let count = if rows.is_some() { count_rows(&seen, filter)? } else { 0 };
        let messages = partition_removals(&version, &partitions)?;
        (hand_over(&version, Unhanded { store, messages })?, count)
    } else {
        delete_keys(store, &seen, spec, filter)?
    };
    if let Some(rows) = rows {
        *rows = count;
    }
    Ok(messages)
}

fn plan(store: &Arc<FileStore>, filter: Option<Predicate>) -> Result<Plan> {
    if store.pinned_snapshot().is_none() {
        return Ok(Plan::default());
    }
    let mut scan = TableScan::new(store.clone(), ScanSpec { filter, ..ScanSpec::default() })?;
    Ok(scan.next_plan()?.unwrap_or_default())
}

fn count_rows(store: &Arc<FileStore>, partitions: Option<Predicate>) -> Result<u64> {
    let plan = plan(store, partitions)?;
    if let Some(known) = plan.exact_row_count() {
        return Ok(known);
    }
    let batches = TableRead::new(store.clone(), ReadSpec::default())?.read_splits(plan.splits)?;
    batches.map(|batch| Ok(batch?.rows as u64)).sum()
}

fn delete_keys(
    store: Arc<FileStore>,
    seen: &Arc<FileStore>,
    spec: WriteSpec,
    filter: Option<Predicate>,
) -> Result<(Vec<CommitMessage>, u64)> {
    let editor = KeyedEdit::new(&store, spec)?;
    editor.check_takes_deletes()?;
    let splits = plan(seen, filter.clone())?.splits;
    let keys =
        ReadSpec { fields: address_fields(&store)?, filter, exact: true, ..ReadSpec::default() };
    let read = TableRead::new(seen.clone(), keys)?;
    let mut edit = Edit::of(store, Box::new(editor));
    let mut count = 0;
    for keys in read.read_splits(splits)? {
        count += edit.delete(&RecordBatch::try_new(read.arrow_schema().clone(), keys?.columns)?)?;
    }
    Ok((edit.prepare_commit()?, count))
}

fn delete_positions(
    store: Arc<FileStore>,
    seen: &FileStore,
    spec: WriteSpec,
    partitions: &EntryFilter,
    filter: Option<&Predicate>,
) -> Result<(Vec<CommitMessage>, u64)> {
    let editor = PositionalEdit::new(&store, spec, partitions)?;
    let targets = editor.targets();
    let counts = store.env().map(targets.all(), |target| {
        editor.remove(target, &matching_rows(seen, targets, target, filter)?)
    });
    let explain = |error| store.snapshots().unless_gone(targets.version.mark(), error);
    let count = counts.map_err(explain)?.into_iter().sum();
    Ok((Edit::of(store, Box::new(editor)).prepare_commit()?, count))
}

/// They may include rows that were deleted before.
fn matching_rows(
    store: &FileStore,
    targets: &Targets,
    target: &Target,
    filter: Option<&Predicate>,
) -> Result<RoaringBitmap> {
    let (keys, partition) = (store.partition_fields(), &targets.bucket_of(target).partition);
    let values = partition.values(keys)?;
    let on_rows = filter.and_then(|filter| {
        filter.weaken(|leaf| match keys.iter().position(|key| key.id == leaf.field_id) {
            Some(place) if leaf.matches(&values[place]) => None,
            Some(_) => Some(Predicate::never()),
            None => Some(leaf.clone().into()),
        })
    });
    let Some(filter) = on_rows else { return Ok(target.all_rows()) };
    let may_match = |filter: &Predicate| file_may_match(store, partition, &target.anchor, filter);
    if filter.is_never() || !may_match(&filter)? {
        return Ok(RoaringBitmap::new());
    }
    if !may_match(&filter.complement())? {
        return Ok(target.all_rows());
    }
    let (mut fields, tested) = (filterable_fields(store), filter.field_ids());
    fields.retain(|field| tested.contains(&field.id));
    let mut rows = RoaringBitmap::new();
    for next in targets.read(target, &fields, Some(&filter), None)? {
        rows.extend(next?.0.iter());
    }
    Ok(rows)
}
