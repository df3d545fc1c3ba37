//! Time travel: from the options that name a past state to its snapshot.

use std::sync::Arc;

use super::history::History;
use crate::error::{Error, ErrorCode, Result};
use crate::meta::Snapshot;
use crate::options::ScanStart;
use crate::store::Change;
use crate::store::FileStore;

/// Pins the snapshot that the store's options name, and takes the columns that it had.
pub(crate) fn time_travel(store: Arc<FileStore>) -> Result<Arc<FileStore>> {
    if store.pinned_snapshot().is_some() {
        return Ok(store);
    }
    // A stream may start at a snapshot that has gone or is yet to come. A batch scan will fail.
    let may_start_stream = matches!(
        store.options().scan.start,
        ScanStart::Snapshot(_) | ScanStart::SnapshotFull(_) | ScanStart::Timestamp(_)
    );
    let is_absent = |code| matches!(code, ErrorCode::NotFound | ErrorCode::SnapshotExpired);
    let snapshot = match named_snapshot(&store) {
        Ok(Some(snapshot)) => snapshot,
        Err(error) if !(may_start_stream && is_absent(error.code())) => return Err(error),
        _ => return Ok(store),
    };
    let schema = store.schema_by_id(snapshot.schema_id)?;
    Ok(store.at_schema(schema)?.with(Change::Pin(Some(snapshot.into()))))
}

/// `None` if the options name no past state.
pub(crate) fn named_snapshot(store: &FileStore) -> Result<Option<Snapshot>> {
    Ok(Some(match &store.options().scan.start {
        ScanStart::Snapshot(id) | ScanStart::SnapshotFull(id) => store.snapshots().get(*id)?,
        ScanStart::Tag(name) => store.tags().get(name)?.snapshot,
        ScanStart::Timestamp(millis) => at_time(store, *millis)?,
        ScanStart::Watermark(watermark) => at_watermark(store, *watermark)?,
        ScanStart::Version(version) => at_version(store, version)?,
        _ => return Ok(None),
    }))
}

fn at_time(store: &FileStore, millis: i64) -> Result<Snapshot> {
    let missing = |code, reason: &str| {
        Error::new(code, format_args!("there is no snapshot at or before time {millis}: {reason}"))
    };
    match History::of_states(store).around(|snapshot| snapshot.time_millis <= millis)? {
        (Some(snapshot), _) => Ok(snapshot),
        (None, None) => Err(missing(ErrorCode::NotFound, "the table has none")),
        (None, Some(earliest)) => {
            let is_first = earliest.id == Snapshot::FIRST_ID;
            let code = if is_first { ErrorCode::NotFound } else { ErrorCode::SnapshotExpired };
            Err(missing(code, &format!("the earliest is from {}", earliest.time_millis)))
        }
    }
}

/// Ids, tags and watermarks mean nothing across branches. So `other` is read as it was when the
/// snapshot that `own` names was committed, or at the time that it names. `None` if it has
/// no snapshot, or was made later.
pub(crate) fn contemporary(
    own: &FileStore,
    named: &Snapshot,
    other: &FileStore,
) -> Result<Option<Snapshot>> {
    let start = &own.options().scan.start;
    let millis = if let ScanStart::Timestamp(millis) = start { *millis } else { named.time_millis };
    let earliest = match History::of_states(other).around(|it| it.time_millis <= millis)? {
        (None, Some(earliest)) if earliest.id != Snapshot::FIRST_ID => earliest,
        // As in Java, the first snapshot stands for all time before it.
        (found, first) => return Ok(found.or(first)),
    };
    // The branch was made later, from a snapshot that both have.
    let shared = own.snapshots().try_get(earliest.id)?;
    if shared.is_some_and(|shared| shared.mark() == earliest.mark()) {
        return Ok(None);
    }
    let tag = match start {
        ScanStart::Tag(name) | ScanStart::Version(name) => other.tags().try_get(name)?,
        _ => None,
    };
    let expired =
        || Error::snapshot_expired(format_args!("its snapshot of time {millis} has expired"));
    tag.map(|tag| Some(tag.snapshot)).ok_or_else(expired)
}

fn at_watermark(store: &FileStore, watermark: i64) -> Result<Snapshot> {
    let history = History::of_states(store);
    let (below, Some(first)) = history.around_watermark(watermark)? else {
        return Err(Error::not_found(format_args!(
            "no snapshot has reached watermark {watermark}"
        )));
    };
    let is_whole = || history.try_get(Snapshot::FIRST_ID).map(|found| found.is_some());
    if below.is_none() && first.watermark != Some(watermark) && !is_whole()? {
        return Err(Error::snapshot_expired(format_args!(
            "the first snapshot to reach watermark {watermark} may have expired: all that are \
             left have a higher one"
        )));
    }
    Ok(first)
}

fn at_version(store: &FileStore, version: &str) -> Result<Snapshot> {
    if let Some(tag) = store.tags().try_get(version)? {
        return Ok(tag.snapshot);
    }
    let number = |text: &str| text.trim().parse().ok();
    match (number(version), version.strip_prefix("watermark-").and_then(number)) {
        (Some(id), _) => store.snapshots().get(id),
        (_, Some(watermark)) => at_watermark(store, watermark),
        _ => Err(Error::not_found(format_args!(
            "version '{version}' is no tag, snapshot id or watermark-<number>"
        ))),
    }
}
