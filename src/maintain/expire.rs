//! Expiring snapshots and changelog.

use std::ops::RangeInclusive;

use super::candidates::Candidates;
use super::millis_ago;
use super::reachable::sweep;
use crate::error::Result;
use crate::io::{PutMode, path};
use crate::meta::{FileKind, Snapshot, SnapshotManager};
use crate::options::{Operation, Retention};
use crate::store::FileStore;

/// Returns how many expired.
pub(crate) fn expire_snapshots(store: &FileStore) -> Result<u64> {
    store.check(Operation::Upkeep)?;
    let (options, snapshots) = (&store.options().retention, store.snapshots());
    let Some((earliest, latest)) = snapshots.id_range()? else { return Ok(0) };
    // A snapshot was in use until its successor came.
    let time_of = |id| Ok(snapshots.try_get(id + 1)?.map(|next| next.time_millis));
    let mut end = first_retained(store, options.snapshots, earliest..=latest, time_of)?;
    if end > earliest && !options.consumers_hold_changelog_only {
        end = end.min(first_unconsumed(store)?);
    }
    if end <= earliest {
        // Without the hint, every commit would list all snapshots.
        if !store.io().exists(&path::join(snapshots.directory(), "EARLIEST"))? {
            snapshots.write_earliest_hint(earliest)?;
        }
        return Ok(0);
    }
    // By listing, since a fast-forward may have left some before the earliest.
    let ids = snapshots.ids()?.into_iter().take_while(|id| *id < end);
    let expired = read_existing(store, &snapshots, ids)?;
    let Some(oldest_retained) = snapshots.try_get(end)? else { return Ok(0) };

    let mut candidates = Candidates::new(store);
    expired.iter().try_for_each(|snapshot| candidates.add_metadata(snapshot))?;
    for snapshot in expired.iter().chain([&oldest_retained]) {
        candidates.add_listed_files(&snapshot.delta_manifest_list, Some(FileKind::Delete))?;
    }
    let leaving: Vec<_> = expired.iter().map(|snapshot| snapshots.path(snapshot.id)).collect();
    sweep(store, candidates, &leaving, || {
        if options.changelog_outlives_snapshots() {
            keep_as_changelog(store, &expired[expired.partition_point(|it| it.id < earliest)..])?;
        }
        // Oldest first, so that the ids never have a gap.
        leaving.iter().try_for_each(|file| store.io().remove(file))?;
        snapshots.confirm_removals_before(end)
    })?;
    Ok(expired.len() as u64)
}

fn keep_as_changelog(store: &FileStore, expired: &[Snapshot]) -> Result<()> {
    let changelogs = store.changelogs();
    for snapshot in expired {
        store.io().put(&changelogs.path(snapshot.id), snapshot.to_json()?, PutMode::Replace)?;
    }
    expired.last().map_or(Ok(()), |last| changelogs.write_latest_hint(last.id))
}

/// Expires the changelog that has outlived its snapshots, and returns for how many.
pub(crate) fn expire_changelog(store: &FileStore) -> Result<u64> {
    store.check(Operation::Upkeep)?;
    let (options, changelogs) = (&store.options().retention, store.changelogs());
    let Some((earliest, last)) = changelogs.id_range()? else { return Ok(0) };
    let Some(latest) = store.snapshots().latest_id()? else { return Ok(0) };
    let time_of = |id| Ok(changelogs.try_get(id)?.map(|changelog| changelog.time_millis));
    // Java keeps the last one for as long as more can follow.
    let bound = if options.changelog_outlives_snapshots() { last } else { last + 1 };
    let end = first_retained(store, options.changelog, earliest..=latest, time_of)?;
    let end = end.min(bound).min(first_unconsumed(store)?);
    let expired = read_existing(store, &changelogs, earliest..end)?;
    if expired.is_empty() {
        return Ok(0);
    }
    let mut candidates = Candidates::new(store);
    for changelog in &expired {
        candidates.add_metadata(changelog)?;
        candidates.add_listed_files(&changelog.delta_manifest_list, None)?;
    }
    let leaving: Vec<_> = expired.iter().map(|changelog| changelogs.path(changelog.id)).collect();
    sweep(store, candidates, &leaving, || {
        leaving.iter().try_for_each(|file| store.io().remove(file))?;
        changelogs.confirm_removals_before(end)
    })?;
    Ok(expired.len() as u64)
}

fn first_retained(
    store: &FileStore,
    retention: Retention,
    ids: RangeInclusive<i64>,
    time_of: impl Fn(i64) -> Result<Option<i64>>,
) -> Result<i64> {
    let (earliest, latest) = ids.into_inner();
    let limit = earliest.saturating_add(store.options().retention.expire_limit);
    let end = limit.min(latest - retention.min_count + 1);
    let cutoff = millis_ago(store.env(), retention.time);
    for id in earliest.max(latest - retention.max_count + 1)..end {
        if time_of(id)?.is_some_and(|time| time >= cutoff) {
            return Ok(id);
        }
    }
    Ok(end)
}

fn first_unconsumed(store: &FileStore) -> Result<i64> {
    Ok(store.consumers().all()?.into_iter().map(|(_, next)| next).min().unwrap_or(i64::MAX))
}

/// Another process may be expiring the same ones.
pub(super) fn read_existing(
    store: &FileStore,
    directory: &SnapshotManager,
    ids: impl IntoIterator<Item = i64>,
) -> Result<Vec<Snapshot>> {
    Ok(store.env().map_io(ids, |id| directory.try_get(id))?.into_iter().flatten().collect())
}
