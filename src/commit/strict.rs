//! `commit.strict-mode.last-safe-snapshot`: nobody else may have rewritten the changed partitions.

use super::call::Call;
use super::changes::{Changes, conflict};
use super::past::Past;
use crate::error::{Error, Result};
use crate::meta::{CommitKind, Snapshot};
use crate::store::FileStore;

const OPTION: &str = "commit.strict-mode.last-safe-snapshot";

pub(super) fn check(
    store: &FileStore,
    past: &mut Past,
    last_safe: i64,
    call: Call<'_>,
    changes: &Changes,
) -> Result<()> {
    // -1 exempts the first commit.
    if last_safe < 0 {
        return Ok(());
    }
    if last_safe > past.base.id() || !past.reach(last_safe)? {
        return Err(Error::conflict(format_args!(
            "the snapshots that '{OPTION}' asks to check have expired"
        )));
    }
    let partitions = changes.partitions();
    for commit in past.after(last_safe).filter(|commit| !call.is_in_stream_of(&commit.snapshot)) {
        let Snapshot { id, commit_user, commit_kind, .. } = &commit.snapshot;
        let matters = |bucket: i32| {
            *commit_kind != CommitKind::Append
                || changes.kind == CommitKind::Overwrite && bucket >= 0
        };
        let indexes = commit.new_indexes.iter().filter(|_| *commit_kind != CommitKind::Append);
        let mut touched = commit
            .files
            .iter()
            .map(|it| (&it.partition, it.bucket))
            .chain(indexes.map(|it| (&it.partition, it.bucket)));
        if let Some((partition, bucket)) =
            touched.find(|(partition, bucket)| matters(*bucket) && partitions.contains(partition))
        {
            let reason = format_args!(
                "snapshot {id} of user '{commit_user}' changed this partition, and '{OPTION}' is set"
            );
            return Err(conflict(store, partition, bucket, reason));
        }
    }
    Ok(())
}
