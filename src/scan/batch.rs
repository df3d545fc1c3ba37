//! The one plan of a batch scan.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::global_index::indexed_row_ids;
use super::history::{first_created_from, last_compacted};
use super::limit::apply_limit;
use super::planner::{Extent, Planner};
use super::travel::named_snapshot;
use super::{Plan, ReadView, incremental, row_ids_of};
use crate::error::Result;
use crate::meta::Snapshot;
use crate::options::{MergeEngineKind, ScanStart};
use crate::store::FileStore;

/// A snapshot, and the time from which its files count.
type State = (Option<Arc<Snapshot>>, Option<i64>);

pub(super) fn plan(
    planner: &Planner,
    limit: Option<u64>,
    view: Option<Arc<ReadView>>,
) -> Result<Plan> {
    let store = &planner.store;
    // The latest snapshot is vouched for as it is read, and a pinned one has been.
    let is_latest = matches!(store.options().scan.start, ScanStart::Latest | ScanStart::LatestFull);
    let check = || match is_latest || store.pinned_snapshot().is_some() {
        true => Ok(()),
        false => store.check_can_read(None),
    };
    check()?;
    let mut plan = match &store.options().scan.start {
        ScanStart::LatestDelta => incremental::latest_delta(planner),
        ScanStart::Between(start, end) => incremental::between(planner, start, end),
        ScanStart::BetweenTimes(start, end) => incremental::between_times(planner, *start, *end),
        ScanStart::ToAutoTag(name) => incremental::to_auto_tag(planner, name),
        // Nothing says which snapshot a caller's row ids came from, so they publish no view.
        _ if view.is_none() && planner.row_ids.is_some() => match &planner.row_ids {
            Some(row_ids) if row_ids.is_empty() => Ok(Plan::default()),
            _ => plan_state(planner, limit, choose_snapshot(&planner.store)?),
        },
        _ if ReadView::suits(&planner.store) => {
            let view = view.map_or_else(|| ReadView::latest(&planner.store), Ok)?;
            let plan = plan_state(planner, limit, (view.snapshot.clone(), None))?;
            Ok(Plan { view: Some(view), ..plan })
        }
        _ => plan_state(planner, limit, choose_snapshot(&planner.store)?),
    }?;
    check()?;
    if let Some(limit) = limit {
        apply_limit(&mut plan, limit);
    }
    Ok(plan)
}

fn plan_state(planner: &Planner, limit: Option<u64>, state: State) -> Result<Plan> {
    let store = &*planner.store;
    let (Some(snapshot), created_from) = state else {
        return Ok(Plan::default());
    };
    let layout = &store.options().layout;
    let levels = visible_levels(store);
    let every_row_counts = !store.has_primary_key()
        && !layout.deletion_vectors
        && !layout.data_evolution
        && planner.row_filter.is_none();
    let by_filter =
        planner.row_filter.as_ref().filter(|_| layout.data_evolution).and_then(row_ids_of);
    let by_index = match (&planner.row_filter, &planner.row_ids) {
        (Some(filter), None) if layout.data_evolution => {
            indexed_row_ids(store, &snapshot, &planner.entries, filter)
                .map_err(|error| store.snapshots().unless_gone(snapshot.mark(), error))?
        }
        _ => None,
    };
    let row_ids = [planner.row_ids.clone(), by_filter, by_index].into_iter().flatten();
    let extent = Extent {
        row_ids: row_ids.reduce(|given, by_filter| given.intersect(&by_filter)),
        files_stand_alone: levels.is_some(),
        levels,
        created_from,
        enough_rows: limit.filter(|_| every_row_counts),
    };
    planner.state(&snapshot, extent)
}

fn choose_snapshot(store: &FileStore) -> Result<State> {
    if let Some(pinned) = store.pinned_snapshot() {
        return Ok((Some(pinned.clone()), None));
    }
    let latest = || store.latest_snapshot();
    let (snapshot, created_from) = match store.options().scan.start {
        ScanStart::LatestFull | ScanStart::Latest => (latest()?, None),
        ScanStart::CompactedFull => (last_compacted(store)?, None),
        ScanStart::FileCreationTime(millis) => (latest()?, Some(millis)),
        ScanStart::CreationTime(millis) => match first_created_from(store, millis)? {
            Some(first) => (Some(store.snapshots().get(first.id)?), None),
            None => (latest()?, Some(millis)),
        },
        _ => (named_snapshot(store)?, None),
    };
    Ok((snapshot.map(Arc::new), created_from))
}

/// Some tables resolve level 0 by compaction, and until then its rows are not visible.
pub(super) fn visible_levels(store: &FileStore) -> Option<RangeInclusive<i32>> {
    let options = store.options();
    let skips_level_0 = match options.layout.deletion_vectors {
        true => !options.scan.merge_level_0_with_deletion_vectors,
        false => options.layout.merge_engine == MergeEngineKind::FirstRow,
    };
    (store.has_primary_key() && skips_level_0).then_some(1..=i32::MAX)
}
