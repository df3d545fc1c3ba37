//! Taking the last snapshots off a branch while others may be committing to it.

use super::candidates::Candidates;
use crate::error::{Error, Result};
use crate::meta::{FileKind, Snapshot};
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// Makes the snapshot `kept` the latest by removing `later`, which are all after it in ascending
/// order. CONFLICT if another commit lands meanwhile, and after an error they are put back
/// unless all have gone for good.
///
/// The latest goes last. Until then commits build on it and not on a state in between, and the
/// check for a newer snapshot tells whether one did.
pub(super) fn retreat(
    store: &FileStore,
    kept: Option<&Snapshot>,
    later: &[Snapshot],
) -> Result<()> {
    let Some((latest, between)) = later.split_last() else { return Ok(()) };
    // If the retreat dies halfway, the history goes on without these snapshots. A repeated commit
    // must then still learn that their files have been in the table.
    let mut files = Candidates::new(store);
    for snapshot in between {
        files.add_listed_files(&snapshot.delta_manifest_list, Some(FileKind::Add))?;
    }
    let snapshots = store.snapshots();
    let check_unsurpassed = || match snapshots.exists(latest.id + 1)? {
        true => {
            Err(Error::conflict(format_args!("snapshot {} was committed meanwhile", latest.id + 1)))
        }
        false => Ok(()),
    };
    let steps = || {
        check_unsurpassed()?;
        snapshots.confirm_latest(latest.id)?;
        between.iter().try_for_each(|snapshot| store.io().remove(&snapshots.path(snapshot.id)))?;
        check_unsurpassed()?;
        store.io().remove(&snapshots.path(latest.id))?;
        check_unsurpassed()?;
        match kept {
            Some(kept) if !snapshots.holds(kept.mark())? => Err(Error::snapshot_expired(
                format_args!("snapshot {} has just expired or been rolled back", kept.id),
            )),
            _ => Ok(()),
        }
    };
    store.deletion_journal().while_noted(files.appended.iter().map(String::as_str), || {
        steps().inspect_err(|_| {
            if let Err(error) = restore(&store.with_io(store.io().uncancellable()), kept, later) {
                store.env().log(
                    LogLevel::Warn,
                    "maintain",
                    format_args!("could not put all snapshots back: {error}"),
                );
            }
        })?;
        // Which also makes the removals durable before their files go. A put that fails may still have
        // taken effect, so there is no way back from here.
        snapshots.confirm_latest(kept.map_or(0, |kept| kept.id))
    })
}

/// Ascending, and only until it finds that a commit has begun another history.
fn restore(store: &FileStore, kept: Option<&Snapshot>, later: &[Snapshot]) -> Result<()> {
    let snapshots = store.snapshots();
    let expired_before = snapshots.earliest_hint()?.unwrap_or(0);
    // Another rollback has then taken them off too, and deleted files of theirs.
    if let Some(kept) = kept.filter(|kept| kept.id >= expired_before)
        && !snapshots.holds(kept.mark())?
    {
        return Ok(());
    }
    if let Some(latest) = later.last()
        && !store.io().is_file(&store.paths().manifest(&latest.delta_manifest_list))?
    {
        return Ok(());
    }
    for snapshot in later.iter().filter(|snapshot| snapshot.id >= expired_before) {
        if !snapshots.holds(snapshot.mark())? {
            snapshots.put_if_absent(snapshot)?;
        }
    }
    Ok(())
}
