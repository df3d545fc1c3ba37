//! Taking the last snapshots off a branch while others may be committing to it.

use crate::error::{Error, Result};
use crate::meta::Snapshot;
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// Makes the snapshot `kept` the latest by removing `later`, which are all after it in ascending
/// order. CONFLICT if another commit lands meanwhile, and after any error they are put back.
///
/// The latest goes last. Until then commits build on it and not on a state in between, and the
/// check for a newer snapshot tells whether one did.
pub(super) fn retreat(store: &FileStore, kept: i64, later: &[Snapshot]) -> Result<()> {
    let (snapshots, Some((latest, between))) = (store.snapshots(), later.split_last()) else {
        return Ok(());
    };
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
        if kept > 0 && !snapshots.exists(kept)? {
            return Err(Error::snapshot_expired(format_args!("snapshot {kept} has just expired")));
        }
        // Which also makes the removals durable before their files go.
        snapshots.confirm_latest(kept)
    };
    steps().inspect_err(|_| {
        if let Err(error) = restore(&store.with_io(store.io().uncancellable()), later) {
            store.env().log(
                LogLevel::Warn,
                "maintain",
                format_args!("could not put all snapshots back: {error}"),
            );
        }
    })
}

/// Ascending, and only until it finds that a commit has begun another history.
fn restore(store: &FileStore, later: &[Snapshot]) -> Result<()> {
    let snapshots = store.snapshots();
    let expired_before = snapshots.earliest_hint()?.unwrap_or(0);
    for snapshot in later.iter().filter(|snapshot| snapshot.id >= expired_before) {
        if snapshots.try_get(snapshot.id)?.is_none_or(|stored| stored.mark() != snapshot.mark()) {
            snapshots.put_if_absent(snapshot)?;
        }
    }
    Ok(())
}
