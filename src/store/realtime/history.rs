//! The offsets that snapshots record.

use std::collections::BTreeSet;

use crate::error::{ErrorCode, Result};
use crate::meta::{CommitKind, Offsets, Snapshot};
use crate::store::FileStore;

pub(crate) struct OffsetHistory {
    pub(crate) highest: Offsets,
    /// False if some of the snapshots have expired.
    pub(crate) is_complete: bool,
}

/// Other implementations do not carry the property forward, so older snapshots may have to tell.
pub(crate) fn stored_offsets(store: &FileStore, snapshot: Option<&Snapshot>) -> Result<Offsets> {
    let (snapshots, Some(last)) = (store.snapshots(), snapshot) else {
        return Ok(Offsets::default());
    };
    if Offsets::file_of(last).is_some() {
        return recorded_offsets(store, last);
    }
    if !Offsets::were_ever_stored(store.io(), store.paths())? {
        return Ok(Offsets::default());
    }
    let (mut snapshot, mut overwritten) = (last.clone(), Vec::new());
    let mut offsets = loop {
        if Offsets::file_of(&snapshot).is_some() {
            break recorded_offsets(store, &snapshot)?;
        }
        if snapshot.commit_kind == CommitKind::Overwrite {
            if snapshot.is_ours() {
                return Ok(Offsets::default());
            }
            for manifest in store.manifests().delta_manifests(&snapshot)? {
                overwritten.extend(
                    store.manifests().read(&manifest)?.into_iter().map(|entry| entry.partition),
                );
            }
        }
        match snapshots.try_get(snapshot.id - 1)? {
            Some(before) => snapshot = before,
            None => break Offsets::read_hint(store.io(), store.paths(), snapshot.id)?,
        }
    };
    let names =
        overwritten.iter().map(|partition| store.paths().partition_names().owned_spec(partition));
    let names = names.collect::<Result<BTreeSet<_>>>()?;
    offsets.0.retain(|(partition, _), _| !names.contains(partition));
    Ok(offsets)
}

fn recorded_offsets(store: &FileStore, snapshot: &Snapshot) -> Result<Offsets> {
    let offsets = Offsets::read(store.io(), store.paths(), snapshot);
    offsets.map_err(|error| store.snapshots().unless_expired(snapshot.id, error))
}

/// For when the snapshots that name the offsets have expired. Call it whenever they change.
pub(crate) fn restate_offsets_hint(store: &FileStore, latest: &Snapshot) -> Result<()> {
    if Offsets::were_ever_stored(store.io(), store.paths())? {
        stored_offsets(store, Some(latest))?.write_hint(store.io(), store.paths(), latest.id)?;
    }
    Ok(())
}

/// Of `last` and the snapshots between `after` and it. An overwrite forgets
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
            match recorded_offsets(store, &earlier) {
                Err(error) if error.code() == ErrorCode::SnapshotExpired => return Ok(history),
                offsets => history.highest.raise_to(&offsets?),
            }
        }
        later_file = file;
    }
    Ok(OffsetHistory { is_complete: true, ..history })
}
