//! Snapshot read views.

use std::ffi::c_char;

use arrow_array::ffi::FFI_ArrowSchema;

use super::arrow_export::produce_schema;
use super::boundary::{Status, access, destroy, produce_handle, required};
use super::context::assign;
use super::owned::paimon_buffer;
use super::plan::{paimon_plan, paimon_snapshot_read_view};
use super::read::paimon_read_context;
use super::scan::paimon_scan_context;
use super::table::schema_as_read;

/// The plan's view, which lives as long as the plan. Only batch scans of the latest snapshot have
/// one; for other plans this is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_read_view(
    plan: Option<&paimon_plan>,
) -> Option<&paimon_snapshot_read_view> {
    access(plan, |plan| plan.view.as_ref())
}

/// Makes a cheap copy that you own, and that outlives the plan and table.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_clone(
    view: Option<&paimon_snapshot_read_view>,
    out: Option<&mut *mut paimon_snapshot_read_view>,
) -> Status {
    produce_handle(out, || required(view, "view").cloned())
}

/// The table's normalized path. It lives as long as the view.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_location(
    view: Option<&paimon_snapshot_read_view>,
) -> *const c_char {
    access(view, |view| view.location.as_ptr())
}

/// The branch's name. It lives as long as the view.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_branch(
    view: Option<&paimon_snapshot_read_view>,
) -> *const c_char {
    access(view, |view| view.branch.as_ptr())
}

/// The snapshot, or 0 if the table had none.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_snapshot_id(
    view: Option<&paimon_snapshot_read_view>,
) -> i64 {
    access(view, |view| view.view.snapshot.as_ref().map_or(0, |snapshot| snapshot.id))
}

/// The columns of the view's schema, as `paimon_table_export_schema` gives those of the table that
/// was planned.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_export_schema(
    view: Option<&paimon_snapshot_read_view>,
    out: Option<&mut FFI_ArrowSchema>,
) -> Status {
    produce_schema(out, || {
        let view = &required(view, "view")?.view;
        Ok(schema_as_read(&view.schema.fields, view.timestamps_in_micros))
    })
}

/// The view's schema as JSON, which `paimon_table_open` takes.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_export_schema_json(
    view: Option<&paimon_snapshot_read_view>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || required(view, "view")?.view.schema.to_json().map(paimon_buffer::new))
}

/// Frees a view that you own. Never pass one that a plan lent you.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_snapshot_read_view_destroy(view: Option<Box<paimon_snapshot_read_view>>) {
    destroy(view);
}

/// Plans the view's snapshot with the view's schema, reading no hint, snapshot or current schema.
/// `paimon_scan_new` refuses a view of another path or branch, and any scan but a batch scan of
/// the latest snapshot, with INVALID_ARGUMENT. NULL removes the view.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_read_view(
    context: Option<&mut paimon_scan_context>,
    view: Option<&paimon_snapshot_read_view>,
) -> Status {
    assign(context.map(|context| &mut context.0), |settings| {
        settings.view = view.map(|view| view.view.clone())
    })
}

/// Reads with the view's schema instead of the table's. `paimon_read_new` refuses what
/// `paimon_scan_new` does. NULL removes the view.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_read_view(
    context: Option<&mut paimon_read_context>,
    view: Option<&paimon_snapshot_read_view>,
) -> Status {
    assign(context.map(|context| &mut context.0), |settings| {
        settings.view = view.map(|view| view.view.clone())
    })
}
