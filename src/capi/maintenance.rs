//! Expiry, rollback, consumers and orphan cleaning.

use std::sync::Arc;

use super::boundary::{Status, Text, guard, produce, produce_handle};
use super::owned::paimon_strings;
use super::table::{paimon_table, table_of};
use crate::error::Result;
use crate::maintain::{self, consumers};
use crate::meta::RollbackTarget;
use crate::store::FileStore;
use crate::table::CommitContext;

/// Upkeep follows the table's options as they are now, and never acts on a table that has taken the
/// handle's place.
pub(super) fn current_store_of(
    table: Option<&paimon_table>,
    operation: &str,
) -> Result<Arc<FileStore>> {
    table_of(table)?.as_file_store(operation)?.store().current()
}

/// Expires the snapshots that the table's `snapshot.*` options no longer keep, even if it is
/// `write-only`; `paimon_table_copy` sets others for one call. `out` gets their number, which is
/// at most `snapshot.expire.limit`. No file goes that a snapshot, tag or changelog of any branch
/// reaches, and none at all if one of those is unreadable. That holds for all that deletes files.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_expire_snapshots(
    table: Option<&paimon_table>,
    out: Option<&mut u64>,
) -> Status {
    produce(out, || maintain::expire_snapshots(&*current_store_of(table, "expiring snapshots")?))
}

/// Expires the changelog that has outlived its snapshots, by the `changelog.*` options. `out` gets
/// the number of snapshots whose changelog went.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_expire_changelog(
    table: Option<&paimon_table>,
    out: Option<&mut u64>,
) -> Status {
    produce(out, || maintain::expire_changelog(&*current_store_of(table, "expiring changelog")?))
}

/// Drops the partitions that are older than `partition.expiration-time`, which must be set. `out`
/// gets their names, such as `dt=2024-01-01/hour=3`. Their files go when the snapshots expire.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_expire_partitions(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let mut commit = CommitContext::new(table_of(table)?.clone()).new_commit()?;
        commit.expire_partitions().map(paimon_strings::new)
    })
}

/// Makes a snapshot the latest, and deletes the later snapshots, their tags and their files. An
/// expired snapshot will do if a tag holds it. Writes that were prepared on a deleted snapshot
/// conflict. It is CONFLICT itself, and changes nothing, if a commit lands while it runs. If it
/// fails, call it again.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_rollback_to_snapshot(
    table: Option<&paimon_table>,
    snapshot_id: i64,
) -> Status {
    guard(|| {
        maintain::roll_back(
            &*current_store_of(table, "rollback")?,
            RollbackTarget::Snapshot { snapshot_id },
        )
    })
}

/// Like `paimon_table_rollback_to_snapshot`, for a tag's snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_rollback_to_tag(table: Option<&paimon_table>, name: Text) -> Status {
    guard(|| {
        maintain::roll_back(
            &*current_store_of(table, "rollback")?,
            RollbackTarget::Tag { tag_name: name.get("name")? },
        )
    })
}

/// Deletes the files that no branch reaches and that were last changed before `older_than_millis`,
/// counted from 1970. With 0 that is one day ago. It must precede the start of every write that
/// may yet be committed. `out` gets the paths. A dry run only lists them.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_remove_orphan_files(
    table: Option<&paimon_table>,
    older_than_millis: i64,
    dry_run: bool,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let cutoff = (older_than_millis != 0).then_some(older_than_millis);
        maintain::remove_orphans(&*current_store_of(table, "orphan cleaning")?, cutoff, dry_run)
            .map(paimon_strings::new)
    })
}

/// The ids of the streaming readers that have recorded their progress, sorted.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_consumers(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        let all = current_store_of(table, "consumers")?.consumers().all()?;
        Ok(paimon_strings::new(all.iter().map(|(id, _)| id)))
    })
}

/// `out` gets the snapshot that a consumer reads next. NOT_FOUND if there is no such consumer.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_get_consumer(
    table: Option<&paimon_table>,
    id: Text,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        consumers::next_snapshot(&*current_store_of(table, "consumers")?, id.get("id")?)
    })
}

/// Creates or moves a consumer. That snapshot and later ones do not expire until it moves on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_reset_consumer(
    table: Option<&paimon_table>,
    id: Text,
    next_snapshot_id: i64,
) -> Status {
    guard(|| {
        consumers::reset(&*current_store_of(table, "consumers")?, id.get("id")?, next_snapshot_id)
    })
}

/// Forgets a consumer. NOT_FOUND if there is none of this id.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_delete_consumer(table: Option<&paimon_table>, id: Text) -> Status {
    guard(|| consumers::delete(&*current_store_of(table, "consumers")?, id.get("id")?))
}

/// Forgets the consumers that have not moved for `consumer.expiration-time`. `out` gets their ids.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_expire_consumers(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        consumers::expire(&*current_store_of(table, "consumers")?).map(paimon_strings::new)
    })
}
