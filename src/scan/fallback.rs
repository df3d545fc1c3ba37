//! One plan from two branches: each partition comes from the first of them that has it.

use std::collections::HashSet;
use std::sync::Arc;

use super::planner::Planner;
use super::split::BranchSplit;
use super::{Plan, Split, TableScan, batch};
use crate::error::Result;
use crate::options::ScanStart;
use crate::store::Change;

/// The plans of the preferred branch and of the other one, which share no partition.
pub(crate) fn plan_both(scans: [&TableScan; 2], limit: Option<u64>) -> Result<[Plan; 2]> {
    let [preferred, fallback] = scans.map(|scan| &scan.planner);
    let preferred = pinned(preferred)?;
    let first = batch::plan(&preferred, limit, None)?;
    let mut second = batch::plan(fallback, None, None)?;
    drop_partitions_of(&first, &mut second);
    // A partition is present even if the filter or the limit leaves nothing of it.
    let is_narrowed = limit.is_some() || preferred.row_filter.is_some();
    if is_narrowed && first.snapshot_id.is_some() && !second.splits.is_empty() {
        let mut whole = Planner { row_filter: None, ..preferred };
        whole.entries.partitions =
            Some(second.splits.iter().map(|split| split.partition().clone()).collect());
        drop_partitions_of(&batch::plan(&whole, None, None)?, &mut second);
    }
    Ok([marked(first, false), marked(second, true)])
}

fn drop_partitions_of(preferred: &Plan, fallback: &mut Plan) {
    let present: HashSet<_> = preferred.splits.iter().map(Split::partition).collect();
    fallback.splits.retain(|split| !present.contains(split.partition()));
}

/// Planning it twice gives one snapshot.
fn pinned(planner: &Planner) -> Result<Planner> {
    let store = &planner.store;
    let store = match store.options().scan.start {
        ScanStart::Latest | ScanStart::LatestFull if store.pinned_snapshot().is_none() => {
            store.with(Change::Pin(store.latest_snapshot()?.map(Arc::new)))
        }
        _ => store.clone(),
    };
    Ok(Planner { store, ..planner.clone() })
}

fn marked(plan: Plan, is_fallback: bool) -> Plan {
    let mark = |split| Split::Branch(Arc::new(BranchSplit { split, is_fallback }));
    Plan { splits: plan.splits.into_iter().map(mark).collect(), view: None, ..plan }
}
