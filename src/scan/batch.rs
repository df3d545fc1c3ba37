//! The plan of a batch scan, whole or in stages.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::global_index::indexed_row_ids;
use super::history::{first_created_from, last_compacted};
use super::limit::apply_limit;
use super::planner::{Extent, Planner};
use super::travel::named_snapshot;
use super::{Plan, ReadView, Split, incremental, pk_index, row_ids_of};
use crate::error::Result;
use crate::meta::Snapshot;
use crate::options::{BucketMode, MergeEngineKind, ScanStart};
use crate::store::FileStore;
use crate::version::{Cut, Stages, Version};

/// A snapshot, and the time from which its files count.
type State = (Option<Arc<Snapshot>>, Option<i64>);

/// A batch scan that has chosen what it reads.
pub(super) struct BatchPlan {
    source: Source,
    view: Option<Arc<ReadView>>,
    /// How many rows the limit still asks for.
    missing_rows: Option<u64>,
}

enum Source {
    /// `None` once it is given out.
    Planned(Option<Plan>),
    State {
        snapshot: Arc<Snapshot>,
        extent: Extent,
        stages: Option<Stages>,
    },
}

pub(super) fn plan(
    planner: &Planner,
    limit: Option<u64>,
    view: Option<Arc<ReadView>>,
) -> Result<Plan> {
    Ok(BatchPlan::new(planner, limit, view)?.next(planner)?.unwrap_or_default())
}

impl BatchPlan {
    pub(super) fn new(
        planner: &Planner,
        limit: Option<u64>,
        mut view: Option<Arc<ReadView>>,
    ) -> Result<Self> {
        let store = &planner.store;
        check_can_read(store)?;
        let planned = |plan| Source::Planned(Some(plan));
        let (given_view, state) = (view.take(), |state| source_of(planner, limit, state));
        let source = match &store.options().scan.start {
            ScanStart::LatestDelta => incremental::latest_delta(planner).map(planned),
            ScanStart::Between(start, end) => {
                incremental::between(planner, start, end).map(planned)
            }
            ScanStart::BetweenTimes(start, end) => {
                incremental::between_times(planner, *start, *end).map(planned)
            }
            ScanStart::ToAutoTag(name) => incremental::to_auto_tag(planner, name).map(planned),
            // Nothing says which snapshot a caller's row ids came from, so they publish no view.
            _ if given_view.is_none() && planner.row_ids.is_some() => match &planner.row_ids {
                Some(row_ids) if row_ids.is_empty() => Ok(planned(Plan::default())),
                _ => state(choose_snapshot(store)?),
            },
            _ if ReadView::suits(store) => {
                let view = view.insert(given_view.map_or_else(|| ReadView::latest(store), Ok)?);
                state((view.snapshot.clone(), None))
            }
            _ => state(choose_snapshot(store)?),
        }?;
        Ok(Self { source, view, missing_rows: limit })
    }

    /// The snapshot whose state is planned, and whether all rows of its partitions are.
    pub(super) fn state(&self) -> Option<(Arc<Snapshot>, bool)> {
        let Source::State { snapshot, extent, .. } = &self.source else { return None };
        Some((snapshot.clone(), extent.row_ids.is_none() && extent.created_from.is_none()))
    }

    pub(super) fn view(&self) -> Option<Arc<ReadView>> {
        self.view.clone()
    }

    /// Makes it read only a few manifests for each plan, as far as the table allows.
    pub(super) fn in_stages(mut self, store: &FileStore) -> Self {
        let options = store.options();
        if let Source::State { stages, .. } = &mut self.source
            && !options.scan.sort_partitions
        {
            let files_stand_alone =
                store.bucket_mode() == BucketMode::Unaware && !options.layout.data_evolution;
            *stages = Some(Stages::eager(if files_stand_alone {
                Cut::Anywhere
            } else {
                Cut::BetweenBuckets
            }));
        }
        self
    }

    /// There is at least one, which may have no splits.
    pub(super) fn next(&mut self, planner: &Planner) -> Result<Option<Plan>> {
        let (plan, is_last) = match &mut self.source {
            Source::Planned(plan) => (plan.take(), true),
            Source::State { snapshot, extent, stages } => {
                let mut plan = planner.part_of_state(snapshot, extent, stages.as_mut())?;
                if let Some(filter) = &planner.row_filter
                    && extent.files_stand_alone
                {
                    let store = &planner.store;
                    plan.splits = pk_index::narrow(
                        store,
                        &Version::at(store, &**snapshot),
                        filter,
                        plan.splits,
                    )
                    .map_err(|error| store.snapshots().unless_gone(snapshot.mark(), error))?;
                }
                (Some(plan), stages.as_ref().is_none_or(Stages::has_ended))
            }
        };
        let Some(mut plan) = plan else { return Ok(None) };
        check_can_read(&planner.store)?;
        plan.view = self.view.clone();
        if let Some(missing) = &mut self.missing_rows {
            apply_limit(&mut plan, *missing);
            let counts = plan.splits.iter().filter_map(Split::exact_row_count);
            *missing =
                counts.filter(|_| !plan.needs_row_filter).fold(*missing, u64::saturating_sub);
        }
        if is_last || self.missing_rows == Some(0) {
            self.source = Source::Planned(None);
        }
        Ok(Some(plan))
    }
}

/// The latest snapshot is vouched for as it is read, and a pinned one has been.
fn check_can_read(store: &FileStore) -> Result<()> {
    let is_latest = matches!(store.options().scan.start, ScanStart::Latest | ScanStart::LatestFull);
    if is_latest || store.pinned_snapshot().is_some() { Ok(()) } else { store.check_can_read(None) }
}

fn source_of(planner: &Planner, limit: Option<u64>, state: State) -> Result<Source> {
    let store = &*planner.store;
    let (Some(snapshot), created_from) = state else {
        return Ok(Source::Planned(Some(Plan::default())));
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
    Ok(Source::State { snapshot, extent, stages: None })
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
pub(crate) fn visible_levels(store: &FileStore) -> Option<RangeInclusive<i32>> {
    let options = store.options();
    let skips_level_0 = match options.layout.deletion_vectors {
        true => !options.scan.merge_level_0_with_deletion_vectors,
        false => options.layout.merge_engine == MergeEngineKind::FirstRow,
    };
    (store.has_primary_key() && skips_level_0).then_some(1..=i32::MAX)
}
