//! Expiring snapshots and changelog.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::age::millis_ago;
use super::candidates::Candidates;
use super::reachable::{live_in, sweep_within};
use super::roots::{Neighbours, Reach};
use crate::error::{Error, Result, ResultExt};
use crate::io::{PutMode, path};
use crate::meta::{FileKind, Snapshot, SnapshotManager};
use crate::options::{Operation, Retention};
use crate::store::FileStore;
use crate::version::{RootKind, changelog_kind};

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
    let Some(first) = snapshots.try_get(earliest)? else { return Ok(0) };
    // A fast-forward may have left some before the earliest, and a rollback that died, a gap.
    let is_tidy = store.env().cache().get::<NothingBefore>(&tidiness_key(store, &first)).is_some();
    let listed = if is_tidy && snapshots.exists(end)? {
        Vec::from_iter(earliest..=end)
    } else {
        snapshots.ids()?
    };
    let (ids, later) = listed.split_at(listed.partition_point(|id| *id < end));
    let Some(oldest_retained) =
        later.first().map(|id| snapshots.try_get(*id)).transpose()?.flatten()
    else {
        return Ok(0);
    };
    let end = oldest_retained.id;
    let mut expired =
        read_existing(store, &snapshots, ids.iter().copied().filter(|id| *id != earliest))?;
    let stranded = expired.partition_point(|snapshot| snapshot.id < earliest);
    expired.insert(stranded, first);
    let is_unbroken = stranded == 0 && expired.len() as i64 == end - earliest;

    let mut candidates = Candidates::new(store);
    for snapshot in &expired {
        if is_unbroken {
            candidates.add_metadata(snapshot)?
        } else {
            candidates.add_everything(snapshot)?
        }
    }
    for snapshot in expired.iter().chain([&oldest_retained]) {
        candidates.add_listed_files(&snapshot.delta_manifest_list, Some(FileKind::Delete))?;
    }
    if options.changelog_outlives_snapshots() {
        keep_as_changelog(store, &expired[stranded..])?;
    }
    let mut neighbours = Neighbours { leaving: earliest..end, roots: Vec::new() };
    let mut is_near = is_unbroken && neighbours.add_snapshots(store, [end, latest])?;
    if let Some((oldest, newest)) = store.changelogs().id_range()?.filter(|_| is_near) {
        is_near =
            neighbours.add_changelogs(store, (earliest - 1).min(newest).max(oldest)..=newest)?;
        spare_appended(store, &mut candidates, oldest)?;
    }
    let reach = if is_near { Reach::Near(&neighbours) } else { Reach::Everywhere };
    let leaving: Vec<_> = expired.iter().map(|snapshot| snapshots.path(snapshot.id)).collect();
    sweep_within(store, &reach, candidates, &leaving, || {
        remove_snapshots(store, &expired, &oldest_retained)
    })?;
    store.env().cache().insert(&tidiness_key(store, &oldest_retained), Arc::new(NothingBefore), 0);
    Ok(expired.len() as u64)
}

/// In the cache: no file lies before this snapshot's, which spares listing them all.
struct NothingBefore;

fn tidiness_key(store: &FileStore, snapshot: &Snapshot) -> String {
    format!("{}#{}", store.snapshots().path(snapshot.id), snapshot.base_manifest_list)
}

/// CONFLICT if a rollback has made one of them the latest.
fn remove_snapshots(
    store: &FileStore,
    expired: &[Snapshot],
    oldest_retained: &Snapshot,
) -> Result<()> {
    let snapshots = store.snapshots();
    let is_rolled_back = || -> Result<bool> {
        Ok(match snapshots.try_get(oldest_retained.id)? {
            Some(stored) => stored.mark() != oldest_retained.mark(),
            // Or else another expiry is ahead of this one.
            None => snapshots.ids()?.first().is_none_or(|first| *first < oldest_retained.id),
        })
    };
    let raced = || Error::conflict("a rollback or another expiry came first");
    if is_rolled_back()? {
        return Err(raced());
    }
    // Oldest first, so that the ids never have a gap.
    expired.iter().try_for_each(|snapshot| store.io().remove(&snapshots.path(snapshot.id)))?;
    if !snapshots.exists(oldest_retained.id)? && snapshots.ids()?.is_empty() {
        let target = snapshots.latest_hint()?;
        expired
            .iter()
            .filter(|snapshot| Some(snapshot.id) == target)
            .try_for_each(|target| snapshots.put_if_absent(target))?;
        return Err(raced());
    }
    snapshots.confirm_removals_before(oldest_retained.id)
}

/// Streams of a table without a changelog producer read the files that its retained changelogs
/// appended: all but those that were live before the oldest.
fn spare_appended(
    store: &FileStore,
    candidates: &mut Candidates<'_>,
    oldest_changelog: i64,
) -> Result<()> {
    if changelog_kind(Some(store.schema())) != RootKind::DeltaChangelog
        || candidates.appended.is_empty()
    {
        return Ok(());
    }
    let oldest = store.changelogs().try_get(oldest_changelog)?;
    let base = oldest.map(|it| {
        store.manifests().read_list(&it.base_manifest_list, it.base_manifest_list_size).optional()
    });
    let older = live_in(store, candidates, &base.transpose()?.flatten().unwrap_or_default())
        .optional()?
        .unwrap_or_default();
    let spared: Vec<_> = candidates.appended.extract_if(|name| !older.contains(name)).collect();
    spared.iter().for_each(|name| drop(candidates.paths.remove(name)));
    Ok(())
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
    let Some((first_snapshot, latest)) = store.snapshots().id_range()? else { return Ok(0) };
    let time_of = |id| Ok(changelogs.try_get(id)?.map(|changelog| changelog.time_millis));
    // Java keeps the last one for as long as more can follow.
    let bound = if options.changelog_outlives_snapshots() { last } else { last + 1 };
    let end = first_retained(store, options.changelog, earliest..=latest, time_of)?;
    // An expiry that failed may have left snapshots beside their copies.
    let end = end.min(bound).min(first_snapshot).min(first_unconsumed(store)?);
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
    let mut neighbours = Neighbours { leaving: earliest..end, roots: Vec::new() };
    let is_near = expired.len() as i64 == end - earliest
        && neighbours.add_snapshots(store, [first_snapshot, latest])?
        && neighbours.add_changelogs(store, end..=end.min(last))?;
    let reach = if is_near { Reach::Near(&neighbours) } else { Reach::Everywhere };
    sweep_within(store, &reach, candidates, &leaving, || {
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
