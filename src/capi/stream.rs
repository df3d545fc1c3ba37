//! Streaming scans.

use super::boundary::{Status, guard, produce, required};
use super::context::assign;
use super::plan::paimon_plan;
use super::scan::{paimon_scan, paimon_scan_context};
use super::split::if_known;
use crate::error::Result;
use crate::scan::TableScan;

fn stream_of(scan: Option<&mut paimon_scan>) -> Result<&mut TableScan> {
    required(scan, "scan")?.0.as_stream()
}

fn position(checkpoint: i64) -> Option<i64> {
    (checkpoint != 0).then_some(checkpoint)
}

/// Makes the scan follow the table from where `scan.mode` or `consumer-id` says. Each call of
/// `paimon_scan_next_plan` then plans the next commit with changes. It never waits: with nothing
/// new, the plan has snapshot id 0 and no splits. A next snapshot that has expired is
/// SNAPSHOT_EXPIRED, and one beyond the table NOT_FOUND. A failed call can be repeated.
///
/// Read the plans in order, each split with `paimon_read_split`, and ask for row kinds.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_streaming(
    context: Option<&mut paimon_scan_context>,
    streaming: bool,
) -> Status {
    assign(context.map(|context| &mut context.0), |settings| settings.streaming = streaming)
}

/// The position after the plans returned so far: the id of the next snapshot, or 0 if the stream
/// has not begun. INVALID_STATE for a batch scan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_checkpoint(
    scan: Option<&mut paimon_scan>,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || Ok(stream_of(scan)?.checkpoint()?.unwrap_or(0)))
}

/// Goes on from a checkpoint, of this scan or an earlier one. 0 starts afresh. INVALID_STATE for a
/// batch scan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_restore(scan: Option<&mut paimon_scan>, checkpoint: i64) -> Status {
    guard(|| stream_of(scan)?.restore(position(checkpoint)))
}

/// Says that all plans before a checkpoint are processed. With `consumer-id` set, the checkpoint
/// is stored in the table: later scans of that consumer start there, and expiry waits for them.
/// INVALID_STATE for a batch scan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_notify_checkpoint_complete(
    scan: Option<&mut paimon_scan>,
    checkpoint: i64,
) -> Status {
    guard(|| stream_of(scan)?.notify_checkpoint_complete(position(checkpoint)))
}

/// Stores the watermark of the plan's snapshot, and returns true, if it has one.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_plan_watermark(plan: Option<&paimon_plan>, out: Option<&mut i64>) -> bool {
    if_known(plan, out, |plan| plan.plan.watermark)
}
