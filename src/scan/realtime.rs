//! A plan of the latest snapshot and of the real-time rows that it does not cover.

use std::collections::HashMap;
use std::sync::Arc;

use super::planner::Planner;
use super::split::RealtimeSplit;
use super::{FileSet, Plan, ScanSpec, Split, batch};
use crate::error::{Error, Result};
use crate::merge::Merger;
use crate::options::ScanStart;
use crate::options::Tuning;
use crate::store::Change;
use crate::store::FileStore;
use crate::store::realtime::{RealtimeContext, Uncommitted};

pub(super) fn check(context: &RealtimeContext, store: &FileStore, spec: &ScanSpec) -> Result<()> {
    context.check_serves(store)?;
    if spec.view.is_some() {
        return Err(super::ReadView::refusal("real-time scans"));
    }
    let is_latest = matches!(store.options().scan.start, ScanStart::Latest | ScanStart::LatestFull);
    let refused = [
        (spec.streaming, "streaming scans"),
        (!is_latest || store.pinned_snapshot().is_some(), "time-travel and incremental scans"),
        (spec.top_level_only && store.has_primary_key(), "scans of a primary-key table's '$ro'"),
    ];
    match refused.into_iter().find(|(applies, _)| *applies) {
        Some((_, scans)) => {
            Err(Error::invalid_argument(format_args!("{scans} take no real-time context")))
        }
        None => Ok(()),
    }
}

pub(super) fn plan(context: &RealtimeContext, planner: &Planner) -> Result<Plan> {
    let store = &planner.store;
    let (snapshot, uncommitted) = context.pin(store)?;
    let mut wanted = Vec::new();
    for bucket in uncommitted {
        let (partition, number) = &bucket.address;
        if planner.entries.keeps_bucket(partition, *number, store.partition_fields())? {
            wanted.push(bucket);
        }
    }
    let snapshot_id = snapshot.as_ref().map_or(0, |snapshot| snapshot.id);
    let mut plan = match snapshot {
        Some(snapshot) => {
            let on_disk = disk_planner(planner, !wanted.is_empty())?;
            let store = on_disk.store.with(Change::Pin(Some(snapshot.into())));
            batch::plan(&Planner { store, ..on_disk }, None, None)?
        }
        None => Plan::default(),
    };
    plan.needs_row_filter = planner.row_filter.is_some();

    let merging = wanted.iter().filter(|_| store.has_primary_key());
    let mut files: HashMap<_, _> =
        merging.map(|it| (it.address.clone(), FileSet::default())).collect();
    plan.splits.retain(|split| {
        match (split, files.get_mut(&(split.partition().clone(), split.bucket()))) {
            (Split::Data(split), Some(set)) => {
                for (file, deletion) in split.data.iter() {
                    set.files.push(file.clone());
                    set.deletion_files.get_or_insert_default().push(deletion.cloned());
                }
                false
            }
            _ => true,
        }
    });
    for Uncommitted { address, first_offset, segments } in wanted {
        plan.splits.push(Split::Realtime(Arc::new(RealtimeSplit {
            snapshot_id,
            data: files.remove(&address).unwrap_or_default(),
            partition: address.0,
            bucket: address.1,
            first_offset,
            rows_in_memory: segments.iter().map(|segment| segment.rows as u64).sum(),
            bytes_in_memory: segments.iter().map(|segment| segment.bytes as u64).sum(),
            ticket: context.issue(segments, store.options().realtime.ticket_lifetime),
        })));
    }
    Ok(plan)
}

fn disk_planner(planner: &Planner, has_memory: bool) -> Result<Planner> {
    let mut planner = planner.clone();
    if planner.store.options().layout.deletion_vectors {
        // Committed rows must not vanish until someone compacts them.
        planner.store = planner.store.with(Change::Tuning(Tuning::ShowLevel0));
    }
    let store = &planner.store;
    // A stored row that fails the filter may pass it once an update in memory completes it.
    if has_memory && store.has_primary_key() && !Merger::chooses_rows(store.options()) {
        let is_key = |id| store.key_fields().iter().any(|key| key.id == id);
        planner.row_filter = planner.row_filter.and_then(|filter| filter.only_fields(is_key));
    }
    Ok(planner)
}
