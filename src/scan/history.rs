//! Finding snapshots by time, watermark and kind.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::meta::{CommitKind, Snapshot, SnapshotManager};
use crate::options::ChangelogProducer;
use crate::store::FileStore;

pub(super) struct History {
    snapshots: SnapshotManager,
    /// The expired snapshots whose changes can still be read.
    changelogs: Option<SnapshotManager>,
}

impl History {
    pub(super) fn of_states(store: &FileStore) -> Self {
        Self { snapshots: store.snapshots(), changelogs: None }
    }

    pub(super) fn of_changes(store: &FileStore) -> Self {
        let outlives = store.options().retention.changelog_outlives_snapshots();
        Self { snapshots: store.snapshots(), changelogs: outlives.then(|| store.changelogs()) }
    }

    pub(super) fn try_get(&self, id: i64) -> Result<Option<Snapshot>> {
        match (self.snapshots.try_get(id)?, &self.changelogs) {
            (None, Some(changelogs)) => match changelogs.try_get(id)? {
                // A rollback that failed may have left those of the history that it replaced.
                Some(_) if self.snapshots.earliest_id()? <= Some(id) => Ok(None),
                found => Ok(found),
            },
            (found, _) => Ok(found),
        }
    }

    /// The earliest and latest id.
    pub(super) fn id_range(&self) -> Result<Option<(i64, i64)>> {
        let Some((earliest, latest)) = self.snapshots.id_range()? else { return Ok(None) };
        let changelog = self.changelogs.as_ref().map(SnapshotManager::earliest_id).transpose()?;
        Ok(Some((changelog.flatten().unwrap_or(earliest).min(earliest), latest)))
    }

    /// The last snapshot that passes `is_early`, and the first that does not. Those that pass must
    /// all come first.
    pub(super) fn around(
        &self,
        is_early: impl Fn(&Snapshot) -> bool,
    ) -> Result<(Option<Snapshot>, Option<Snapshot>)> {
        let (mut early, mut late) = (None, None);
        let Some((mut low, mut high)) = self.id_range()? else { return Ok((early, late)) };
        while low <= high {
            let middle = low + (high - low) / 2;
            match self.try_get(middle)? {
                Some(snapshot) if !is_early(&snapshot) => {
                    (high, late) = (middle - 1, Some(snapshot))
                }
                // One that is missing has just expired, and all before it too.
                found => (low, early) = (middle + 1, found),
            }
        }
        Ok((early, late))
    }

    pub(super) fn last_at_or_before(&self, millis: i64) -> Result<Option<Snapshot>> {
        Ok(self.around(|snapshot| snapshot.time_millis <= millis)?.0)
    }

    /// The last snapshot whose watermark is below this one, and the first whose is not. Not every
    /// writer carries the watermark forward, so any snapshot may lack one.
    pub(super) fn around_watermark(
        &self,
        watermark: i64,
    ) -> Result<(Option<Snapshot>, Option<Snapshot>)> {
        let (mut early, mut late) = (None, None);
        let Some((mut low, mut high)) = self.id_range()? else { return Ok((early, late)) };
        while low <= high {
            let middle = low + (high - low) / 2;
            match self.last_with_watermark(low..=middle)? {
                Some(snapshot) if snapshot.watermark >= Some(watermark) => {
                    (high, late) = (snapshot.id - 1, Some(snapshot))
                }
                found => (low, early) = (middle + 1, found.or(early)),
            }
        }
        Ok((early, late))
    }

    fn last_with_watermark(&self, ids: RangeInclusive<i64>) -> Result<Option<Snapshot>> {
        let mut snapshots = ids.rev().map_while(|id| self.try_get(id).transpose());
        snapshots
            .find(|it| it.as_ref().map_or(true, |it| it.real_watermark().is_some()))
            .transpose()
    }
}

/// For a stream or range that was to start before the snapshot `earliest`. It may start there
/// only if the options say so.
pub(super) fn allow_expired_start(
    store: &FileStore,
    start: impl Display,
    earliest: i64,
) -> Result<()> {
    if earliest == Snapshot::FIRST_ID || store.options().scan.passes_over_expired {
        return Ok(());
    }
    Err(Error::snapshot_expired(format_args!(
        "the changes from {start} on have expired, up to snapshot {earliest}; set \
         'scan.expired-start' to 'earliest' to begin there"
    )))
}

/// For `compacted-full`: the last compaction, or the latest snapshot if there is none.
pub(super) fn last_compacted(store: &FileStore) -> Result<Option<Snapshot>> {
    let options = store.options();
    let by_full_compaction = options.layout.changelog_producer == ChangelogProducer::FullCompaction;
    let period = options.scan.commits_per_full_compaction.or(by_full_compaction.then_some(1));
    let is_full = |identifier| period.is_none_or(|n| identifier == i64::MAX || identifier % n == 0);
    let mut latest = None;
    for snapshot in store.snapshots().newest_first() {
        let snapshot = snapshot?;
        if snapshot.commit_kind == CommitKind::Compact && is_full(snapshot.commit_identifier) {
            return Ok(Some(snapshot));
        }
        latest.get_or_insert(snapshot);
    }
    Ok(latest)
}

/// For `from-creation-timestamp`: the first snapshot at or after a time, if it is known to be the
/// first because an earlier one is still there.
pub(super) fn first_created_from(store: &FileStore, millis: i64) -> Result<Option<Snapshot>> {
    let (early, late) = History::of_changes(store).around(|s| s.time_millis < millis)?;
    Ok(early.and(late))
}
