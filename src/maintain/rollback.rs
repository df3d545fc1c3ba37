//! Making an earlier snapshot the latest again.

use super::candidates::Candidates;
use super::expire::read_existing;
use super::reachable::sweep;
use super::tags::{self, Source};
use crate::error::Result;
use crate::io::{PutMode, path};
use crate::meta::{RollbackTarget, SnapshotManager};
use crate::store::FileStore;

/// Each step leaves a state that the table once had, so running it again completes it.
pub(super) fn roll_back(store: &FileStore, target: RollbackTarget<'_>) -> Result<()> {
    let target = &match target {
        RollbackTarget::Snapshot { snapshot_id } => {
            Source::find(store, Some(snapshot_id))?.snapshot
        }
        RollbackTarget::Tag { tag_name } => store.tags().get(tag_name)?.snapshot,
    };
    let (snapshots, changelogs) = (store.snapshots(), store.changelogs());
    let later = |directory: &SnapshotManager| {
        let ids = directory.ids()?.into_iter().rev().filter(|id| *id > target.id);
        read_existing(store, directory, ids)
    };
    let (later_snapshots, later_changelogs) = (later(&snapshots)?, later(&changelogs)?);
    let mut later_tags = store.tags().all()?;
    later_tags.retain(|(_, tag)| tag.snapshot.id > target.id);

    let mut candidates = Candidates::new(store);
    let tagged = later_tags.iter().map(|(_, tag)| &tag.snapshot);
    for snapshot in later_snapshots.iter().chain(&later_changelogs).chain(tagged) {
        candidates.add_everything(snapshot)?;
    }
    let mut leaving: Vec<_> = later_changelogs.iter().map(|log| changelogs.path(log.id)).collect();
    leaving.extend(later_snapshots.iter().map(|snapshot| snapshots.path(snapshot.id)));
    let numbered = leaving.len();
    for (name, _) in &later_tags {
        leaving.push(store.tags().path(name)?);
    }

    sweep(store, candidates, &leaving, || {
        let is_restored = !snapshots.exists(target.id)?;
        let becomes_earliest = is_restored || snapshots.earliest_id()? > Some(target.id);
        if is_restored {
            snapshots.put_if_absent(target)?;
        }
        later_tags.iter().try_for_each(|(name, _)| tags::remove_files(store, name))?;
        leaving[..numbered].iter().try_for_each(|file| store.io().remove(file))?;
        if !later_changelogs.is_empty() {
            changelogs.write_latest_hint(changelogs.ids()?.pop().unwrap_or(-1))?;
        }
        if becomes_earliest {
            snapshots.write_earliest_hint(target.id)?;
        }
        // Written durably, which makes the removals above durable before their files go.
        let hint = path::join(snapshots.directory(), "LATEST");
        store.io().put(&hint, target.id.to_string(), PutMode::Replace)
    })
}
