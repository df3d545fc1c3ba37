//! Real-time writes: rows that this process's scans see before they are committed.

use std::sync::Arc;

use super::boundary::{Status, destroy, guard, produce, produce_handle, required};
use super::commit_messages::paimon_commit_messages;
use super::context::assign;
use super::options::{options, paimon_option};
use super::owned::paimon_buffer;
use super::read::paimon_read_context;
use super::scan::paimon_scan_context;
use super::table::{paimon_table, table_of};
use super::write::{paimon_write, paimon_write_context};
use crate::error::{Error, Result};
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::table::{committed_offset, committed_offsets};

/// The uncommitted rows of one branch of one table. Shared between threads.
pub struct paimon_realtime_context(Arc<RealtimeContext>);

fn store_of(table: Option<&paimon_table>) -> Result<&Arc<FileStore>> {
    Ok(table_of(table)?.as_file_store("real-time writes")?.store())
}

fn shared(realtime: Option<&paimon_realtime_context>) -> Option<Arc<RealtimeContext>> {
    realtime.map(|realtime| realtime.0.clone())
}

/// Makes an empty context, for the write, scan and read contexts of this table and branch. The
/// table needs `realtime.enabled` and a fixed number of buckets. A primary-key table must
/// deduplicate or update partially, without `sequence.field` and `changelog-producer`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_realtime_context_new(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_realtime_context>,
) -> Status {
    produce_handle(out, || RealtimeContext::new(store_of(table)?).map(paimon_realtime_context))
}

/// Frees the rows that a snapshot covers; 0 is the latest. Splits keep the rows that they need.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_realtime_context_refresh(
    realtime: Option<&paimon_realtime_context>,
    snapshot_id: i64,
) -> Status {
    guard(|| required(realtime, "realtime")?.0.refresh((snapshot_id != 0).then_some(snapshot_id)))
}

/// Frees the handle. The rows live as long as anything that was given it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_realtime_context_destroy(realtime: Option<Box<paimon_realtime_context>>) {
    destroy(realtime);
}

/// Makes real-time writers, or with NULL ordinary ones. Their batches start with an int64 column
/// `_REALTIME_OFFSET`, which is not stored and must rise within each partition and bucket. The
/// messages of `paimon_write_prepare_commit` carry the offsets, and `paimon_commit_apply` stores
/// them with the rows. Commit them in the order of preparation. These writers never compact.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_realtime(
    context: Option<&mut paimon_write_context>,
    realtime: Option<&paimon_realtime_context>,
) -> Status {
    assign(context.map(|it| &mut it.0), |settings| settings.realtime = shared(realtime))
}

/// Adds the uncommitted rows to batch scans of the latest snapshot; NULL does not. A split that has
/// such rows can be read once, in this process, within `realtime.read-view-ttl`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_realtime(
    context: Option<&mut paimon_scan_context>,
    realtime: Option<&paimon_realtime_context>,
) -> Status {
    assign(context.map(|it| &mut it.0), |settings| settings.realtime = shared(realtime))
}

/// Lets reads take the splits of scans with the same real-time context; NULL does not.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_context_set_realtime(
    context: Option<&mut paimon_read_context>,
    realtime: Option<&paimon_realtime_context>,
) -> Status {
    assign(context.map(|it| &mut it.0), |settings| settings.realtime = shared(realtime))
}

/// Freezes a real-time writer's rows so far into large batches. With `realtime.spill-enabled` they
/// move to the local disk. They stay visible, and the writer can go on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_seal(writer: Option<&mut paimon_write>) -> Status {
    guard(|| required(writer, "writer")?.writer.seal())
}

/// The half-open ranges of real-time offsets that the messages cover, as a JSON array such as
/// `[{"partition":{"dt":"a"},"bucket":0,"start":10,"end":16}]`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_export_offset_ranges(
    messages: Option<&paimon_commit_messages>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let ranges = required(messages, "messages")?.0.offset_ranges()?;
        serde_json::to_string(&ranges).map(paimon_buffer::new).map_err(Error::internal)
    })
}

/// `out` gets the offset at which to replay a bucket's input: one past the last that is committed,
/// or -1 if none is recorded. `partition` gives each partition column's value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_get_realtime_offset(
    table: Option<&paimon_table>,
    partition: *const paimon_option,
    partition_count: usize,
    bucket: i32,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        // SAFETY: the caller passes that many pairs.
        let pairs = unsafe { options(partition, partition_count, "partition") }?;
        let spec = pairs.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        Ok(committed_offset(store_of(table)?, &spec, bucket)?.unwrap_or(-1))
    })
}

/// All committed offsets, as the JSON that is stored:
/// `{"version":1,"offsets":[{"partition":{"dt":"a"},"bucket":0,"offset":16}]}`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_export_realtime_offsets(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || committed_offsets(store_of(table)?)?.to_json().map(paimon_buffer::new))
}
