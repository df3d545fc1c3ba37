//! The offsets that snapshots record.

use crate::error::{ErrorCode, Result};
use crate::meta::{Offsets, Snapshot};
use crate::store::FileStore;

pub(crate) struct OffsetHistory {
    pub(crate) highest: Offsets,
    /// False if some of the snapshots have expired.
    pub(crate) is_complete: bool,
}

pub(crate) fn stored_offsets(store: &FileStore, snapshot: Option<&Snapshot>) -> Result<Offsets> {
    let Some(snapshot) = snapshot else { return Ok(Offsets::default()) };
    let offsets = Offsets::read(store.io(), store.paths(), snapshot);
    offsets.map_err(|error| store.snapshots().unless_expired(snapshot.id, error))
}

/// Of `last` and the snapshots between `after` and it. An overwrite or a commit by Java forgets
/// offsets, so `last` alone does not tell all that was committed.
pub(crate) fn offsets_since(
    store: &FileStore,
    after: i64,
    last: Option<&Snapshot>,
) -> Result<OffsetHistory> {
    let mut history = OffsetHistory { highest: stored_offsets(store, last)?, is_complete: false };
    let mut later_file = last.and_then(Offsets::file_of).map(str::to_owned);
    for id in (after.saturating_add(1)..last.map_or(0, |last| last.id)).rev() {
        let Some(earlier) = store.snapshots().try_get(id)? else { return Ok(history) };
        let file = Offsets::file_of(&earlier).map(str::to_owned);
        if file != later_file {
            match stored_offsets(store, Some(&earlier)) {
                Err(error) if error.code() == ErrorCode::SnapshotExpired => return Ok(history),
                offsets => history.highest.raise_to(&offsets?),
            }
        }
        later_file = file;
    }
    Ok(OffsetHistory { is_complete: true, ..history })
}
