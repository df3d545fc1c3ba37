//! Managing the recorded progress of streaming readers.

use super::age::millis_ago;
use crate::error::{Error, Result};
use crate::meta::{Position, SnapshotMark};
use crate::options::Operation;
use crate::scan::store_consumer;
use crate::store::FileStore;

pub(crate) fn next_snapshot(store: &FileStore, id: &str) -> Result<i64> {
    store.consumers().next_snapshot(id)?.ok_or_else(|| missing(id))
}

/// The snapshot, or its changelog, must be retained, or else be the next to come.
pub(crate) fn reset(store: &FileStore, id: &str, next_snapshot: i64) -> Result<()> {
    let snapshots = store.snapshots();
    let mut position = Position::after(SnapshotMark::of(store.latest_snapshot()?.as_ref()));
    if position.next_snapshot != next_snapshot {
        let next = match store.changelogs().try_get(next_snapshot)? {
            Some(next) => next,
            None => snapshots.get(next_snapshot)?,
        };
        let previous = match next.parent() {
            None => snapshots.try_get(next.id - 1)?.map(|previous| previous.mark()),
            known => known,
        };
        position = previous.map_or(Position::at(next_snapshot), Position::after);
    }
    store_consumer(store, id, position)
}

pub(crate) fn delete(store: &FileStore, id: &str) -> Result<()> {
    let file = store.consumers().path(id)?;
    if store.io().exists(&file)? { store.io().remove(&file) } else { Err(missing(id)) }
}

/// Removes those that have not moved for `consumer.expiration-time`, and returns their ids.
pub(crate) fn expire(store: &FileStore) -> Result<Vec<String>> {
    store.check(Operation::Upkeep)?;
    let Some(lifetime) = store.options().retention.consumer_lifetime else { return Ok(Vec::new()) };
    let (consumers, mut expired) = (store.consumers(), Vec::new());
    for (id, _) in consumers.all()? {
        let file = consumers.path(&id)?;
        if store
            .io()
            .stat(&file)?
            .is_some_and(|file| file.modified_millis < millis_ago(store.env(), lifetime))
        {
            store.io().remove(&file)?;
            expired.push(id);
        }
    }
    Ok(expired)
}

fn missing(id: &str) -> Error {
    Error::not_found(format_args!("consumer '{id}' does not exist"))
}
