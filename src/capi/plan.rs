//! Plans and splits.

use std::ffi::CString;
use std::sync::Arc;

use super::boundary::{
    Status, access, c_string, destroy, if_known, items, produce_handle, required,
};
use crate::error::Result;
use crate::scan::{Plan, ReadView, Split};

/// The splits of one snapshot. Shared between threads.
pub struct paimon_plan {
    pub(super) plan: Plan,
    splits: Vec<paimon_split>,
    pub(super) view: Option<paimon_snapshot_read_view>,
}

/// Files that are read together. Shared between threads.
pub struct paimon_split(pub(super) Split);

impl paimon_plan {
    pub(super) fn new(plan: Plan) -> Self {
        let view = plan.view.clone().map(paimon_snapshot_read_view::new);
        Self { view, splits: plan.splits.iter().cloned().map(paimon_split).collect(), plan }
    }
}

/// # Safety
/// As for [`items`].
pub(super) unsafe fn splits_of(
    first: *const Option<&paimon_split>,
    count: usize,
) -> Result<Vec<Split>> {
    // SAFETY: the caller's promise.
    let splits = unsafe { items(first, count, "splits") }?.iter();
    splits.map(|split| Ok(required(*split, "splits")?.0.clone())).collect()
}

/// The snapshot that was planned, or 0 if there was none.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_snapshot_id(plan: Option<&paimon_plan>) -> i64 {
    access(plan, |plan| plan.plan.snapshot_id.unwrap_or(0))
}

/// Stores the id of the planned snapshot's schema, and returns true. It returns false if no
/// snapshot was planned, and for a system table that lists metadata. An id above that of the table
/// handle's schema means that the table was altered after you loaded it. Load it again: to read a
/// column that has been widened or made nullable since is INVALID_STATE.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_schema_id(plan: Option<&paimon_plan>, out: Option<&mut i64>) -> bool {
    if_known(plan, out, |plan| plan.plan.schema_id)
}

/// The number of splits.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_split_count(plan: Option<&paimon_plan>) -> usize {
    access(plan, |plan| plan.splits.len())
}

/// A split that lives as long as the plan, or NULL past the end.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_split(
    plan: Option<&paimon_plan>,
    index: usize,
) -> Option<&paimon_split> {
    access(plan, |plan| plan.splits.get(index))
}

/// The sum of `paimon_split_row_count` over the splits.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_row_count(plan: Option<&paimon_plan>) -> u64 {
    access(plan, |plan| plan.plan.splits.iter().map(Split::row_count).fold(0, u64::saturating_add))
}

/// Frees a plan and the splits that it lent out. Streams over them live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_destroy(plan: Option<Box<paimon_plan>>) {
    destroy(plan);
}

/// The rows in the split's files, before merging, deleting and filtering. It is an upper bound,
/// and so UINT64_MAX for a format table or a system table that lists metadata.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_row_count(split: Option<&paimon_split>) -> u64 {
    access(split, |split| split.0.row_count())
}

/// The size of the split's data files.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_byte_size(split: Option<&paimon_split>) -> u64 {
    access(split, |split| split.0.byte_size())
}

/// The bucket that the split's files belong to.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_bucket(split: Option<&paimon_split>) -> i32 {
    access(split, |split| split.0.bucket())
}

/// Makes a cheap copy that you own, and that outlives the plan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_clone(
    split: Option<&paimon_split>,
    out: Option<&mut *mut paimon_split>,
) -> Status {
    produce_handle(out, || Ok(paimon_split(required(split, "split")?.0.clone())))
}

/// Frees a split that you own. Never pass one that a plan lent you.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_split_destroy(split: Option<Box<paimon_split>>) {
    destroy(split);
}

/// The parsed snapshot and schema that a plan was made from, for one table path and branch. It
/// never changes or refreshes, and pins no files: once its snapshot has expired, scans, reads and
/// lookups that miss a file give SNAPSHOT_EXPIRED. Shared between threads.
#[derive(Clone)]
pub struct paimon_snapshot_read_view {
    pub(super) view: Arc<ReadView>,
    pub(super) location: CString,
    pub(super) branch: CString,
}

impl paimon_snapshot_read_view {
    pub(super) fn new(view: Arc<ReadView>) -> Self {
        Self { location: c_string(&view.location), branch: c_string(&view.branch), view }
    }
}
