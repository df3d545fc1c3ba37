//! Whether a table's history still leads to where a stream has come.

use super::history::History;
use crate::error::{Error, ErrorCode, Result};
use crate::io::path;
use crate::meta::{Position, Snapshot, SnapshotMark};
use crate::store::FileStore;

pub(super) enum Next {
    Ready(Box<Snapshot>),
    /// With all that the latest snapshot tells of the position.
    Awaited(Position),
}

/// Fails if the snapshot is of another history, or can never come.
pub(super) fn next_at(store: &FileStore, history: &History, position: Position) -> Result<Next> {
    let id = position.next_snapshot;
    let mut next = history.try_get(id)?;
    if next.is_none() {
        let latest = SnapshotMark::of(store.latest_snapshot()?.as_ref());
        if latest.id == id - 1 {
            check_follows(position, Some(latest))?;
            return Ok(Next::Awaited(Position::after(latest)));
        }
        if latest.id < id {
            // A catalog may not have heard of the latest snapshot yet.
            let previous = history.try_get(id - 1)?.map(|previous| previous.mark());
            check_follows(position, previous.or(Some(latest)))?;
            if previous.is_some() {
                return Ok(Next::Awaited(position));
            }
        }
        // It may have come meanwhile.
        next = history.try_get(id)?;
    }
    let Some(next) = next else {
        return Err(store.snapshots().missing(id)?.context("the stream cannot go on"));
    };
    store.check_can_read(Some(&next))?;
    let previous = match next.parent() {
        None if position.previous().is_some() => history.try_get(id - 1)?.map(|it| it.mark()),
        known => known,
    };
    if let Err(replaced) = check_follows(position, previous) {
        // It may be a stray, which the next commit removes.
        let is_at_latest =
            position.previous() == Some(SnapshotMark::of(store.latest_snapshot()?.as_ref()));
        return if is_at_latest { Ok(Next::Awaited(position)) } else { Err(replaced) };
    }
    Ok(Next::Ready(next.into()))
}

/// `found` is the snapshot that now comes last before the position, if that is known.
fn check_follows(position: Position, found: Option<SnapshotMark>) -> Result<()> {
    match position.previous().zip(found) {
        Some((read, found)) if read != found => Err(replaced(read.id)),
        _ => Ok(()),
    }
}

pub(super) fn replaced(snapshot_id: i64) -> Error {
    Error::invalid_state(format_args!(
        "the stream is at a snapshot {snapshot_id} that the table no longer has, as after a \
         rollback or fast-forward or when a table is created anew; start it anew, and reset its \
         consumer"
    ))
}

/// Leaves no trace of a table or branch that has gone, or goes meanwhile.
pub(crate) fn store_consumer(store: &FileStore, id: &str, position: Position) -> Result<()> {
    let (consumers, io) = (store.consumers(), store.io());
    let file = consumers.path(id)?;
    store.check_can_read(None)?;
    consumers.reset(id, position)?;
    store.check_can_read(None).inspect_err(|error| {
        if matches!(error.code(), ErrorCode::NotFound | ErrorCode::InvalidState) {
            // The directories go only if they are empty.
            let traces = [&*file, path::parent(&file), store.paths().branch_root()];
            drop(traces.into_iter().try_for_each(|trace| io.remove(trace)));
        }
    })
}
