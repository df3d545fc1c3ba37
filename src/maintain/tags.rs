//! Creating, renaming and deleting tags.

use std::time::Duration;

use super::age::wall_clock_millis_ago;
use super::candidates::Candidates;
use super::reachable::sweep;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::{PutMode, path};
use crate::meta::{MAIN_BRANCH, PartitionRegistry, RegisteredPartition, Snapshot, Tag, TagSummary};
use crate::options::Operation;
use crate::store::FileStore;

/// Tags a snapshot, or the latest. Without a lifetime, `tag.default-time-retained` applies.
pub(crate) fn create(
    store: &FileStore,
    name: &str,
    snapshot_id: Option<i64>,
    lifetime: Option<Duration>,
) -> Result<()> {
    let file = store.tags().path(name)?;
    let source = Source::find(store, snapshot_id)?;
    let json = source.tag_json(store, lifetime)?;
    store.io().put(&file, json, PutMode::IfAbsent).map_err(|error| name_taken(error, name))?;
    source.confirm(store, || store.io().uncancellable().remove(&file))?;
    summarize(store, name);
    register(store, name)?;
    write_success_file(store, name)
}

/// Points an existing tag at another snapshot, and deletes the files that only it kept.
pub(crate) fn replace(
    store: &FileStore,
    name: &str,
    snapshot_id: Option<i64>,
    lifetime: Option<Duration>,
) -> Result<()> {
    let (file, old) = (store.tags().path(name)?, store.tags().get(name)?);
    let source = Source::find(store, snapshot_id)?;
    release(store, &file, &old, || {
        store.io().put(&file, source.tag_json(store, lifetime)?, PutMode::Replace)?;
        source.confirm(store, || {
            store.io().uncancellable().put(&file, old.to_json()?, PutMode::Replace)
        })?;
        summarize(store, name);
        Ok(())
    })
}

/// Also deletes the files that only this tag kept.
pub(crate) fn delete(store: &FileStore, name: &str) -> Result<()> {
    let (file, tag) = (store.tags().path(name)?, store.tags().get(name)?);
    release(store, &file, &tag, || remove_files(store, name))
}

pub(crate) fn rename(store: &FileStore, name: &str, new_name: &str) -> Result<()> {
    let tags = store.tags();
    let (from, to) = (tags.path(name)?, tags.path(new_name)?);
    let json = tags.get(name)?.to_json()?;
    // At every moment one of the two keeps the files, on any storage.
    store.io().put(&to, json, PutMode::IfAbsent).map_err(|error| name_taken(error, new_name))?;
    if !store.io().exists(&from)? {
        store.io().uncancellable().remove(&to)?;
        return Err(Error::not_found(format_args!("tag '{name}' was deleted meanwhile")));
    }
    summarize(store, new_name);
    register(store, new_name)?;
    write_success_file(store, new_name)?;
    remove_files(store, name)
}

/// Deletes the tags whose lifetime is over, and returns their names.
pub(crate) fn expire(store: &FileStore) -> Result<Vec<String>> {
    let mut expired = Vec::new();
    let is_due = |tag: &TagSummary| {
        tag.expires_at.is_some_and(|time| time < store.env().wall_clock_millis())
    };
    for TagSummary { name, .. } in store.tags().summaries(None)?.into_iter().filter(is_due) {
        if let Some(tag) = store.tags().try_get(&name)?
            && let (Some(created), Some(lifetime)) = (tag.create_time, tag.time_retained)
            && created.and_utc().timestamp_millis() < wall_clock_millis_ago(store.env(), lifetime)
        {
            release(store, &store.tags().path(&name)?, &tag, || remove_files(store, &name))?;
            expired.push(name);
        }
    }
    Ok(expired)
}

/// The tag's own file, its success marker and its partition in the catalog.
pub(super) fn remove_files(store: &FileStore, name: &str) -> Result<()> {
    if let Some((registry, partition)) = as_partition(store, name) {
        registry.remove(store.env(), &partition)?;
    }
    store.io().remove(&store.tags().path(name)?)?;
    success_file(store, name).map_or(Ok(()), |file| store.io().remove(&file))
}

/// The tag stands without it, and the next commit makes up for a failure.
pub(super) fn summarize(store: &FileStore, written: &str) {
    drop(store.tags().summaries(Some(written)));
}

fn release(
    store: &FileStore,
    file: &str,
    tag: &Tag,
    remove: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut candidates = Candidates::new(store);
    candidates.add_everything(&tag.snapshot)?;
    sweep(store, candidates, &[file.to_owned()], remove)
}

/// Other engines read only the main branch.
fn as_partition<'a>(
    store: &'a FileStore,
    name: &str,
) -> Option<(&'a dyn PartitionRegistry, RegisteredPartition)> {
    if store.branch() != MAIN_BRANCH {
        return None;
    }
    let key = store.options().commit.tag_partition_key.as_deref()?;
    Some((store.partition_registry()?, store.registered_partition(vec![(key, name.into())])))
}

fn register(store: &FileStore, name: &str) -> Result<()> {
    let Some((registry, partition)) = as_partition(store, name) else { return Ok(()) };
    registry.add(store.env(), &[partition]).context(|| "the tag exists, but not as a partition")
}

fn name_taken(error: Error, name: &str) -> Error {
    match error.code() {
        ErrorCode::AlreadyExists => {
            Error::already_exists(format_args!("tag '{name}' already exists"))
        }
        _ => error,
    }
}

fn success_file(store: &FileStore, name: &str) -> Option<String> {
    let file = format!("tag/tag-success-file/{name}_SUCCESS");
    let is_wanted = store.options().retention.tags.success_files;
    is_wanted.then(|| path::join(store.paths().branch_root(), &file))
}

fn write_success_file(store: &FileStore, name: &str) -> Result<()> {
    let Some(file) = success_file(store, name) else { return Ok(()) };
    let now = store.env().now_millis();
    let json = serde_json::json!({"creationTime": now, "modificationTime": now});
    store.io().put(&file, json.to_string(), PutMode::Replace)
}

/// A snapshot, and the file that it was found in: its own, or a tag's once it has expired.
pub(super) struct Source {
    pub(super) snapshot: Snapshot,
    pub(crate) file: String,
}

impl Source {
    pub(super) fn find(store: &FileStore, id: Option<i64>) -> Result<Self> {
        let snapshots = store.snapshots();
        let retained = |snapshot: Snapshot| Self { file: snapshots.path(snapshot.id), snapshot };
        let Some(id) = id else {
            let latest = snapshots.latest()?.map(retained);
            return latest.ok_or_else(|| Error::not_found("the table has no snapshot"));
        };
        if let Some(snapshot) = snapshots.try_get(id)? {
            return Ok(retained(snapshot));
        }
        match store.tags().all()?.into_iter().find(|(_, tag)| tag.snapshot.id == id) {
            Some((name, tag)) => {
                Ok(Self { snapshot: tag.snapshot, file: store.tags().path(&name)? })
            }
            None => Err(snapshots.missing(id)?),
        }
    }

    /// Old readers fail on a creation time, so Java writes one only with a lifetime.
    fn tag_json(&self, store: &FileStore, lifetime: Option<Duration>) -> Result<String> {
        store.check(Operation::Upkeep)?;
        let time_retained = lifetime.or(store.options().retention.tags.default_lifetime);
        let create_time = time_retained.map(|_| store.env().wall_clock());
        Tag { snapshot: self.snapshot.clone(), create_time, time_retained }.to_json()
    }

    /// If the source went before its copy was in place, its files may be going too.
    fn confirm(&self, store: &FileStore, undo: impl FnOnce() -> Result<()>) -> Result<()> {
        let id = self.snapshot.id;
        let error = match store
            .io()
            .uncancellable()
            .read(&self.file, None)
            .and_then(|json| Tag::from_json(&json))
            .optional()
        {
            Ok(Some(stored)) if stored.snapshot.mark() == self.snapshot.mark() => return Ok(()),
            Ok(_) => Error::snapshot_expired(format_args!(
                "snapshot {id} has just expired or been rolled back"
            )),
            Err(error) => error,
        };
        undo().and(Err(error))
    }
}
