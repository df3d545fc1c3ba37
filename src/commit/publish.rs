//! The one step of a commit that others can see.

use super::recovery;
use super::through_catalog;
use crate::error::{Error, ErrorCode, Result};
use crate::meta::Matter;
use crate::meta::{ManifestEntry, Snapshot};
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// How often the same snapshot file is sent while storage neither has it nor accepts it.
const PUT_ATTEMPTS: usize = 3;

pub(crate) struct Publication<'a> {
    pub(crate) base: Option<&'a Snapshot>,
    pub(crate) snapshot: &'a Snapshot,
    /// The snapshot's delta.
    pub(crate) files: &'a [ManifestEntry],
}

/// False if another commit came first. Any error but COMMIT_UNKNOWN promises that the snapshot is
/// not published and never will be, since its manifests are then deleted.
pub(super) fn publish(store: &FileStore, publication: &Publication<'_>) -> Result<bool> {
    store.keeper().decide(
        Matter::Binding,
        |catalog, _, _| through_catalog::publish(catalog, store, publication),
        || through_files(store, publication),
    )
}

fn through_files(store: &FileStore, publication: &Publication<'_>) -> Result<bool> {
    let id = publication.snapshot.id;
    if publication.base.is_some() && !store.snapshots().exists(id - 1)? {
        return Ok(false);
    }
    store.env().check()?;
    let store = &*store.with_io(store.io().uncancellable());
    let Some(puts) = create(store, publication.snapshot)? else { return Ok(false) };
    match is_in_history(store, publication).map_err(|error| unknown(id, error))? {
        Some(true) => {}
        Some(false) => {
            let removed = store.io().remove(&store.snapshots().path(id));
            removed.map_err(|error| unknown(id, error))?;
            // The snapshot that expired may have been an earlier put of this one.
            return if puts == 1 { Ok(false) } else { Err(unknown(id, "its id has expired")) };
        }
        None => return Err(unknown(id, "the snapshots around it have expired")),
    }
    if let Err(error) = store.snapshots().write_latest_hint(id) {
        store.env().log(LogLevel::Warn, "commit", format_args!("left a stale hint: {error}"));
    }
    Ok(true)
}

pub(super) fn unknown(id: i64, cause: impl std::fmt::Display) -> Error {
    Error::commit_unknown(format_args!("snapshot {id} may or may not be published: {cause}"))
}

/// How many puts it took, or `None` if the id is another snapshot's. A failed put proves nothing,
/// not even ALREADY_EXISTS, which a client that retries gets for its own write.
fn create(store: &FileStore, snapshot: &Snapshot) -> Result<Option<usize>> {
    let (snapshots, id) = (store.snapshots(), snapshot.id);
    let mut puts = 0;
    loop {
        puts += 1;
        let Err(error) = snapshots.put_if_absent(snapshot) else { return Ok(Some(puts)) };
        let is_refusal = matches!(
            error.code(),
            ErrorCode::Unsupported | ErrorCode::PermissionDenied | ErrorCode::InvalidArgument
        );
        match snapshots.try_get(id) {
            Ok(Some(stored)) => return Ok((stored.uuid == snapshot.uuid).then_some(puts)),
            Ok(None) if is_refusal && puts == 1 => return Err(error),
            _ if puts == PUT_ATTEMPTS => return Err(unknown(id, error)),
            _ => {}
        }
    }
}

/// A slow commit may find its id free only because that snapshot has come and expired, and
/// nobody would ever read it. Snapshots expire oldest first. `None` if there is no telling.
fn is_in_history(store: &FileStore, publication: &Publication<'_>) -> Result<Option<bool>> {
    let (snapshots, id) = (store.snapshots(), publication.snapshot.id);
    if publication.base.is_some() && snapshots.exists(id - 1)? {
        return Ok(Some(true));
    }
    if snapshots.ids()?.last().is_none_or(|latest| *latest <= id) {
        return Ok(Some(true));
    }
    let Some(successor) = snapshots.try_get(id + 1)? else {
        return Ok(snapshots.exists(id)?.then_some(false));
    };
    let manifests = store.manifests();
    let inherited =
        manifests.read_list(&successor.base_manifest_list, successor.base_manifest_list_size)?;
    let written = manifests.delta_manifests(publication.snapshot)?;
    if written.iter().all(|manifest| inherited.contains(manifest)) {
        let keeps_indexes = publication.snapshot.index_manifest == successor.index_manifest;
        return Ok((!written.is_empty() || keeps_indexes).then_some(true));
    }
    // The successor may have merged our manifests into others.
    let witness = super::changes::witness(publication.files);
    witness.map(|file| recovery::lists_entry(store, &inherited, file)).transpose()
}
