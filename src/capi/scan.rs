//! Scans and their contexts.

use super::boundary::{Status, Text, destroy, produce, produce_handle, required};
use super::context::{assign, set_branch, set_option};
use super::plan::paimon_plan;
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::table::{Scan, ScanContext};

/// The settings of scans, reusable. One thread at a time.
pub struct paimon_scan_context(pub(super) ScanContext);

/// Turns snapshots into plans. One thread at a time.
pub struct paimon_scan(pub(super) Box<dyn Scan>);

fn inner(context: Option<&mut paimon_scan_context>) -> Option<&mut ScanContext> {
    context.map(|context| &mut context.0)
}

/// Makes a context for a batch scan of the whole table.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_new(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_scan_context>,
) -> Status {
    produce_handle(out, || Ok(paimon_scan_context(ScanContext::new(table_of(table)?.clone()))))
}

/// Leaves out files in which no row can match. A scan only prunes, so give the read the same
/// filter. NULL removes the filter.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_filter(
    context: Option<&mut paimon_scan_context>,
    filter: Option<&paimon_predicate>,
) -> Status {
    assign(inner(context), |settings| settings.filter = filter.map(|filter| filter.0.clone()))
}

/// With false, the filter's names match in any letter case, and one that matches two columns is
/// INVALID_ARGUMENT. The default is true.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_case_sensitive(
    context: Option<&mut paimon_scan_context>,
    case_sensitive: bool,
) -> Status {
    assign(inner(context), |settings| settings.ignore_case = !case_sensitive)
}

/// Lets the plan stop once its splits surely hold this many rows. They may hold more.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_limit(
    context: Option<&mut paimon_scan_context>,
    rows: u64,
) -> Status {
    assign(inner(context), |settings| settings.limit = Some(rows))
}

/// Makes a batch scan give its splits in several plans of at most this many, all of one snapshot.
/// Call `paimon_scan_next_plan` until it gives NULL, or you will miss rows. Manifests are read only
/// as plans are asked for, so a large table needs little memory. 0, the default, gives one whole
/// plan. With any other number and streaming, `paimon_scan_new` is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_splits_per_plan(
    context: Option<&mut paimon_scan_context>,
    splits: usize,
) -> Status {
    assign(inner(context), |settings| settings.max_splits = std::num::NonZeroUsize::new(splits))
}

/// Sets an option that only tunes this scan. Options are never merged again: `paimon_scan_new`
/// refuses one that differs from the table's, or would change its layout, storage or snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_option(
    context: Option<&mut paimon_scan_context>,
    key: Text,
    value: Text,
) -> Status {
    set_option(inner(context), key, value)
}

/// Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_scan_new`
/// refuses any name but the table's. NULL or a blank name chooses nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_branch(
    context: Option<&mut paimon_scan_context>,
    branch: Text,
) -> Status {
    set_branch(inner(context), branch)
}

/// Frees a context. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_destroy(context: Option<Box<paimon_scan_context>>) {
    destroy(context);
}

/// Validates and copies the context. A filter that does not fit the table's columns, and an
/// option or branch that contradicts the table, are INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_new(
    context: Option<&paimon_scan_context>,
    out: Option<&mut *mut paimon_scan>,
) -> Status {
    produce_handle(out, || required(context, "context")?.0.new_scan().map(paimon_scan))
}

/// Plans the next part of the scan. A batch scan has one plan, unless
/// `paimon_scan_context_set_splits_per_plan` asks for several. An empty table's plan has no splits.
/// Once the scan has ended, the call succeeds and `out` is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_next_plan(
    scan: Option<&mut paimon_scan>,
    out: Option<&mut *mut paimon_plan>,
) -> Status {
    produce(out, || {
        let plan = required(scan, "scan")?.0.next_plan()?.map(paimon_plan::new);
        Ok(plan.map(Box::new).map(Box::into_raw).unwrap_or_default())
    })
}

/// Frees a scan. Its plans live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_destroy(scan: Option<Box<paimon_scan>>) {
    destroy(scan);
}
