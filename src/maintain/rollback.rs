//! Making an earlier snapshot the latest again.

use super::candidates::Candidates;
use super::expire::read_existing;
use super::reachable::sweep;
use super::retreat::retreat;
use super::tags::{self, Source};
use crate::error::{Error, Result, ResultExt};
use crate::meta::{RollbackTarget, Snapshot, SnapshotManager};
use crate::store::FileStore;
use crate::store::realtime::restate_offsets_hint;

/// Until one step the table is as it was, and after it running it again completes it.
pub(super) fn roll_back(store: &FileStore, target: RollbackTarget<'_>) -> Result<()> {
    let target = &match target {
        RollbackTarget::Snapshot { snapshot_id } => {
            Source::find(store, Some(snapshot_id))?.snapshot
        }
        RollbackTarget::Tag { tag_name } => store.tags().get(tag_name)?.snapshot,
    };
    let (snapshots, changelogs) = (store.snapshots(), store.changelogs());
    let later = |directory: &SnapshotManager| {
        read_existing(store, directory, directory.ids()?.into_iter().filter(|id| *id > target.id))
    };
    let (later_snapshots, stored) = (later(&snapshots)?, snapshots.try_get(target.id)?);
    let is_replaced = match &stored {
        Some(stored) => stored.mark() != target.mark(),
        None => snapshots.latest_id()?.is_some_and(|latest| latest < target.id),
    };
    if is_replaced {
        return Err(Error::invalid_state(format_args!(
            "the tag is of a snapshot {} that was rolled back or replaced",
            target.id
        )));
    }
    if stored.is_none() {
        restore_from_tag(store, target)?;
    }
    if let Err(error) = retreat(store, Some(target), &later_snapshots) {
        if stored.is_none()
            && snapshots.latest_id().is_ok_and(|latest| latest > Some(target.id))
            && !snapshots.exists(target.id + 1).unwrap_or(true)
        {
            store.io().remove_quietly(&snapshots.path(target.id));
        }
        return Err(error);
    }
    if snapshots.earliest_hint()?.is_none_or(|earliest| earliest > target.id)
        && snapshots.ids()?.first() == Some(&target.id)
        || stored.is_none()
    {
        snapshots.write_earliest_hint(target.id)?;
    }
    restate_offsets_hint(store, target)?;

    // Commits may have begun to use the ids again.
    let is_undone = |snapshot: &Snapshot| {
        Ok::<_, Error>(
            snapshot.id > target.id
                && snapshots.try_get(snapshot.id)?.is_none_or(|it| it.mark() != snapshot.mark()),
        )
    };
    let mut later_tags = Vec::new();
    for (name, tag) in store.tags().all()? {
        later_tags.extend(is_undone(&tag.snapshot)?.then_some((name, tag)));
    }
    let later_changelogs = later(&changelogs)?;
    let mut candidates = Candidates::undone(store);
    let tagged = later_tags.iter().map(|(_, tag)| &tag.snapshot);
    for snapshot in later_snapshots.iter().chain(&later_changelogs).chain(tagged) {
        candidates.add_everything(snapshot)?;
    }
    later_tags.iter().try_for_each(|(name, _)| tags::remove_files(store, name))?;
    later_changelogs
        .iter()
        .rev()
        .try_for_each(|log| store.io().remove(&changelogs.path(log.id)))?;
    if !later_changelogs.is_empty() {
        changelogs.confirm_latest(changelogs.ids()?.pop().unwrap_or(-1))?;
    }
    sweep(store, candidates, &[], || Ok(())).context(|| "rolled back, but the files remain")
}

/// Another rollback may delete the tag, and with it the snapshot's files.
fn restore_from_tag(store: &FileStore, target: &Snapshot) -> Result<()> {
    let check_tagged =
        || match store.tags().all()?.iter().any(|(_, tag)| tag.snapshot.mark() == target.mark()) {
            true => Ok(()),
            false => {
                Err(Error::snapshot_expired(format_args!("snapshot {} has just gone", target.id)))
            }
        };
    check_tagged()?;
    store.snapshots().put_if_absent(target)?;
    check_tagged().inspect_err(|_| store.io().remove_quietly(&store.snapshots().path(target.id)))
}
