//! Streaming scans.

use super::boundary::{Status, guard, if_known, items, produce, produce_handle, required};
use super::context::assign;
use super::owned::paimon_buffer;
use super::plan::paimon_plan;
use super::scan::{paimon_scan, paimon_scan_context};
use crate::error::Result;
use crate::meta::Position;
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
/// SNAPSHOT_EXPIRED, and one that is missing or lies beyond the table NOT_FOUND. It is INVALID_STATE
/// once a rollback, a fast-forward or a new table has replaced a snapshot that the stream has
/// planned. A failed call can be repeated.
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
/// batch scan. After a rollback the same id can name another snapshot, which a new scan cannot tell
/// from the id. To keep a position across restarts, prefer `paimon_scan_serialize_checkpoint`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_restore(scan: Option<&mut paimon_scan>, checkpoint: i64) -> Status {
    guard(|| stream_of(scan)?.restore(position(checkpoint)))
}

/// The position of `paimon_scan_checkpoint`, as bytes for `paimon_scan_restore_serialized`. Unlike
/// the id, they let a new scan notice that a rollback, a fast-forward or a new table has replaced
/// what was read. INVALID_STATE for a batch scan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_serialize_checkpoint(
    scan: Option<&mut paimon_scan>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        stream_of(scan)?.position()?.unwrap_or(Position::at(0)).to_json().map(paimon_buffer::new)
    })
}

/// Like `paimon_scan_restore`, from the bytes of `paimon_scan_serialize_checkpoint`. If the last
/// snapshot that was read has been replaced since, `paimon_scan_next_plan` is INVALID_STATE.
/// Damaged bytes are CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_scan_restore_serialized(
    scan: Option<&mut paimon_scan>,
    data: *const u8,
    size: usize,
) -> Status {
    guard(|| {
        let stream = stream_of(scan)?;
        // SAFETY: the caller passes that many bytes.
        let saved = Position::from_json(unsafe { items(data, size, "data") }?);
        let saved = saved.map_err(|error| error.context("the serialized checkpoint is damaged"))?;
        stream.restore_position(position(saved.next_snapshot).and(Some(saved)))
    })
}

/// Says that all plans before a checkpoint are processed. With `consumer-id` set, the checkpoint
/// is stored in the table: later scans of that consumer start there, and expiry waits for them.
/// Nothing is stored if the table or branch has gone (NOT_FOUND), or the checkpoint's history has
/// been replaced (INVALID_STATE). INVALID_STATE for a batch scan.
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
