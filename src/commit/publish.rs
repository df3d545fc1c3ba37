//! The one step of a commit that others can see.

use std::collections::HashSet;

use super::once::named_in;
use super::publication::{Publication, unknown};
use super::through_catalog;
use crate::error::{Error, ErrorCode, Result};
use crate::meta::{FileKind, Matter, Snapshot, SnapshotMark, serial_of};
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// How often the same snapshot file is sent while storage neither has it nor accepts it.
const PUT_ATTEMPTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Published,
    /// Another commit came first.
    Lost,
    /// Its parent or its schema was taken back. A rollback that gives up may still restore it.
    Withdrawn,
}

/// Any error but COMMIT_UNKNOWN promises that the snapshot is
/// not published and never will be, since its manifests are then deleted.
pub(super) fn publish(store: &FileStore, publication: &Publication<'_>) -> Result<Outcome> {
    store.keeper().decide(
        Matter::Binding,
        |catalog, _, _| {
            Ok(if through_catalog::publish(catalog, store, publication)? {
                Outcome::Published
            } else {
                Outcome::Lost
            })
        },
        || through_files(store, publication),
    )
}

fn through_files(store: &FileStore, publication: &Publication<'_>) -> Result<Outcome> {
    let id = publication.snapshot.id;
    let store = &*store.with_io(store.io().locked_for(&store.snapshots().path(id))?);
    if publication.base.is_some() && !store.snapshots().exists(id - 1)? {
        return Ok(Outcome::Lost);
    }
    remove_stray_successor(store, publication)?;
    store.env().check()?;
    let store = &*store.with_io(store.io().uncancellable());
    let Some(puts) = create(store, publication.snapshot)? else { return Ok(Outcome::Lost) };
    let standing = standing(store, publication).map_err(|error| unknown(id, error))?;
    let Some(outcome) = standing else {
        return Err(unknown(id, "the snapshots around it have expired"));
    };
    if outcome != Outcome::Published {
        let snapshots = store.snapshots();
        let is_own = |stored: Option<Snapshot>| {
            stored.is_some_and(|stored| stored.uuid == publication.snapshot.uuid)
        };
        let removed = snapshots.try_get(id).and_then(|stored| {
            if is_own(stored) { store.io().remove(&snapshots.path(id)) } else { Ok(()) }
        });
        removed.map_err(|error| unknown(id, error))?;
        // The snapshot that expired may have been an earlier put of this one.
        return if puts == 1 { Ok(outcome) } else { Err(unknown(id, "its id has expired")) };
    }
    if let Err(error) = store.snapshots().write_latest_hint(id) {
        store.env().log(LogLevel::Warn, "commit", format_args!("left a stale hint: {error}"));
    }
    Ok(outcome)
}

/// A commit that met a rollback and then died leaves a snapshot ahead of the history. It would
/// become the latest once the ids reach it, and undo all commits since the rollback.
fn remove_stray_successor(store: &FileStore, publication: &Publication<'_>) -> Result<()> {
    let (snapshots, id) = (store.snapshots(), publication.snapshot.id);
    let is_current = || {
        Ok::<_, Error>(
            SnapshotMark::of(snapshots.latest()?.as_ref()) == SnapshotMark::of(publication.base),
        )
    };
    if snapshots.exists(id + 1)? && !snapshots.exists(id)? && is_current()? {
        store.io().remove(&snapshots.path(id + 1))?;
    }
    Ok(())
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
            Ok(Some(stored)) if stored.uuid == snapshot.uuid => return Ok(Some(puts)),
            Ok(Some(stored)) => {
                if stored.parent() != snapshot.parent()
                    && snapshots.latest_id()? < Some(id)
                    && snapshots.is_stray(&stored)?
                {
                    store.io().remove(&snapshots.path(id))?;
                }
                return Ok(None);
            }
            // The lock was lost before the put.
            Ok(None) if error.code() == ErrorCode::Conflict && puts == 1 => return Ok(None),
            Ok(None) if is_refusal && puts == 1 => return Err(error),
            _ if puts == PUT_ATTEMPTS => return Err(unknown(id, error)),
            _ => {}
        }
    }
}

/// A slow commit may find its id free only because that snapshot has come and expired, or was
/// rolled back, and nobody would ever read it. `None` if there is no telling.
fn standing(store: &FileStore, publication: &Publication<'_>) -> Result<Option<Outcome>> {
    let (snapshots, id) = (store.snapshots(), publication.snapshot.id);
    let parent = publication.base.map(|_| snapshots.try_get(id - 1)).transpose()?.flatten();
    if let Some((stored, base)) = parent.zip(publication.base) {
        return Ok(Some(
            if stored.mark() == base.mark() && has_schemas(store, publication.snapshot)? {
                Outcome::Published
            } else {
                Outcome::Withdrawn
            },
        ));
    }
    let ids = snapshots.ids()?;
    if ids.last().is_none_or(|latest| *latest <= id) {
        // Snapshots expire oldest first, and a rollback leaves older ones.
        let earliest =
            snapshots.earliest_hint()?.filter(|hint| ids.contains(hint)).or(ids.first().copied());
        return Ok(Some(if earliest == Some(id) {
            Outcome::Published
        } else {
            Outcome::Withdrawn
        }));
    }
    Ok(is_inherited(store, publication)?
        .map(|is| if is { Outcome::Published } else { Outcome::Lost }))
}

/// A fast-forward can replace the later schemas and no snapshot.
fn has_schemas(store: &FileStore, snapshot: &Snapshot) -> Result<bool> {
    if snapshot.schema_id == 0 {
        return Ok(true);
    }
    match store.check_not_replaced() {
        Err(error) if error.code() == ErrorCode::InvalidState => Ok(false),
        Ok(()) if snapshot.schema_id > store.schema().id => {
            store.io().is_file(&store.schemas().path(snapshot.schema_id))
        }
        outcome => outcome.map(|()| true),
    }
}

/// Whether the next snapshot was made from this one.
fn is_inherited(store: &FileStore, publication: &Publication<'_>) -> Result<Option<bool>> {
    let (snapshots, id) = (store.snapshots(), publication.snapshot.id);
    let Some(successor) = snapshots.try_get(id + 1)? else {
        return Ok(snapshots.exists(id)?.then_some(false));
    };
    if let Some(parent) = successor.parent() {
        return Ok(Some(parent == publication.snapshot.mark()));
    }
    let manifests = store.manifests();
    let inherited =
        manifests.read_list(&successor.base_manifest_list, successor.base_manifest_list_size)?;
    let written = manifests.delta_manifests(publication.snapshot)?;
    if written.iter().all(|manifest| inherited.contains(manifest)) {
        let keeps_indexes = publication.snapshot.index_manifest == successor.index_manifest;
        return Ok((!written.is_empty() || keeps_indexes).then_some(true));
    }
    // The successor may have merged our manifests into others.
    let deleted = publication.files.iter().filter(|entry| entry.kind == FileKind::Delete);
    let deleted: HashSet<_> = deleted.map(|entry| &entry.file.file_name).collect();
    let Some(witness) =
        publication.files.iter().find(|entry| !deleted.contains(&entry.file.file_name))
    else {
        return Ok(None);
    };
    let sought = HashSet::from([serial_of(&witness.file.file_name)]);
    Ok(Some(
        !store
            .env()
            .map_io(&inherited, |manifest| named_in(store, manifest, &sought))?
            .concat()
            .is_empty(),
    ))
}
