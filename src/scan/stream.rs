//! A streaming scan: perhaps one plan of a whole state, then a plan for each commit with changes.

use super::Plan;
use super::history::{History, first_created_from, last_compacted};
use super::planner::{Changes, Extent, Planner};
use crate::error::{Error, Result};
use crate::meta::{CommitKind, Snapshot};
use crate::options::{ChangelogProducer, ScanStart};
use crate::store::FileStore;

/// While waiting for a snapshot, every so many polls check that it can still come.
const POLLS_PER_RANGE_CHECK: u32 = 16;

#[derive(Default)]
pub(super) struct Stream {
    /// `None` until the start is known.
    next_snapshot: Option<i64>,
    has_ended: bool,
    idle_polls: u32,
}

enum Beginning {
    /// The table has no snapshot yet.
    Unknown,
    /// With the time from which its files count.
    State(Box<Snapshot>, Option<i64>),
    ChangesOf(i64),
}

impl Stream {
    pub(super) fn new(store: &FileStore) -> Result<Self> {
        use ScanStart::{Between, BetweenTimes, LatestDelta, Tag, ToAutoTag, Version, Watermark};
        let options = &store.options().scan;
        if let Some(consumer) = &options.consumer_id {
            store.consumers().path(consumer)?;
        }
        let what = match &options.start {
            Tag(_) => "a tag",
            Watermark(_) => "a watermark",
            Version(version) if version.trim().parse::<i64>().is_err() => "a tag or watermark",
            LatestDelta | Between(..) | BetweenTimes(..) | ToAutoTag(_) => "an incremental range",
            _ => return Ok(Self::default()),
        };
        Err(Error::invalid_argument(format_args!("a streaming scan cannot start from {what}")))
    }

    pub(super) fn at(next_snapshot: Option<i64>) -> Self {
        Self { next_snapshot, ..Self::default() }
    }

    pub(super) fn next_snapshot(&self) -> Option<i64> {
        self.next_snapshot
    }

    /// After a failure the position is at the snapshot that failed, so nothing is lost.
    pub(super) fn next_plan(&mut self, planner: &Planner) -> Result<Option<Plan>> {
        if self.has_ended {
            return Ok(None);
        }
        if let Some(next) = self.next_snapshot {
            return self.follow(planner, next);
        }
        let store = &*planner.store;
        match beginning(store)? {
            Beginning::Unknown => Ok(Some(Plan::default())),
            Beginning::ChangesOf(id) => {
                self.next_snapshot = Some(id);
                self.follow(planner, id)
            }
            Beginning::State(snapshot, created_from) => {
                let plan = planner.state(&snapshot, first_extent(store, created_from))?;
                self.next_snapshot = Some(snapshot.id + 1);
                self.has_ended = is_past_the_end(store, &snapshot);
                Ok(Some(plan))
            }
        }
    }

    fn follow(&mut self, planner: &Planner, mut id: i64) -> Result<Option<Plan>> {
        let store = &*planner.store;
        let history = History::of_changes(store);
        let delay = store.options().scan.stream_delay.map(|delay| delay.as_millis() as i128);
        while let Some(snapshot) = history.try_get(id)? {
            self.idle_polls = 0;
            if is_past_the_end(store, &snapshot) {
                self.has_ended = true;
                return Ok(None);
            }
            if delay.is_some_and(|delay| {
                i128::from(store.env().now_millis()) - delay < snapshot.time_millis.into()
            }) {
                return Ok(Some(Plan::default()));
            }
            let plan = changes_of(planner, &snapshot)?;
            id += 1;
            self.next_snapshot = Some(id);
            if !plan.splits.is_empty() {
                return Ok(Some(plan));
            }
        }
        if self.idle_polls == 0 {
            check_can_come(store, &history, id)?;
        }
        self.idle_polls = (self.idle_polls + 1) % POLLS_PER_RANGE_CHECK;
        Ok(Some(Plan::default()))
    }
}

fn beginning(store: &FileStore) -> Result<Beginning> {
    let options = &store.options().scan;
    let history = History::of_changes(store);
    let state = |snapshot: Option<Snapshot>, created_from| {
        snapshot
            .map_or(Beginning::Unknown, |snapshot| Beginning::State(snapshot.into(), created_from))
    };
    let changes_from = |id: i64| -> Result<Beginning> {
        let earliest = history.id_range()?.map(|(earliest, _)| earliest);
        Ok(earliest.map_or(Beginning::Unknown, |earliest| Beginning::ChangesOf(id.max(earliest))))
    };
    if let Some(consumer) =
        options.consumer_id.as_ref().filter(|_| !options.ignore_consumer_progress)
        && let Some(next) = store.consumers().next_snapshot(consumer)?
    {
        return changes_from(next);
    }
    let snapshots = store.snapshots();
    Ok(match options.start {
        ScanStart::Latest => Beginning::ChangesOf(snapshots.latest_id()?.unwrap_or(0) + 1),
        ScanStart::CompactedFull => state(last_compacted(store)?, None),
        ScanStart::Snapshot(id) => changes_from(id)?,
        ScanStart::Version(_) => {
            changes_from(store.pinned_snapshot().map_or(0, |pinned| pinned.id))?
        }
        ScanStart::SnapshotFull(id) => {
            let first = snapshots.earliest_id()?.map(|earliest| snapshots.get(id.max(earliest)));
            state(first.transpose()?, None)
        }
        ScanStart::Timestamp(millis) => match history.around(|s| s.time_millis < millis)? {
            (_, Some(first)) => Beginning::ChangesOf(first.id),
            (Some(last), None) => Beginning::ChangesOf(last.id + 1),
            (None, None) => Beginning::Unknown,
        },
        ScanStart::FileCreationTime(millis) => state(snapshots.latest()?, Some(millis)),
        ScanStart::CreationTime(millis) => match first_created_from(store, millis)? {
            Some(first) => Beginning::ChangesOf(first.id),
            None => state(snapshots.latest()?, Some(millis)),
        },
        _ => state(snapshots.latest()?, None),
    })
}

/// Leaves out the levels whose rows a later compaction will report as changelog.
fn first_extent(store: &FileStore, created_from: Option<i64>) -> Extent {
    let top_level = store.options().compaction.universal.top_level;
    let levels = match store.options().layout.changelog_producer {
        ChangelogProducer::Lookup => Some(1..=i32::MAX),
        ChangelogProducer::FullCompaction => Some(top_level..=top_level),
        ChangelogProducer::None | ChangelogProducer::Input => None,
    };
    Extent { levels, created_from, ..Extent::default() }
}

fn changes_of(planner: &Planner, snapshot: &Snapshot) -> Result<Plan> {
    let (options, has_key) = (planner.store.options(), planner.store.has_primary_key());
    let has_changelog = options.layout.changelog_producer != ChangelogProducer::None;
    match snapshot.commit_kind {
        CommitKind::Overwrite if has_key && options.scan.stream_overwrites => {
            planner.overwrite(snapshot)
        }
        CommitKind::Overwrite if !has_key && options.scan.stream_append_overwrites => {
            planner.changes(snapshot, Changes::Delta)
        }
        _ if has_changelog => planner.changes(snapshot, Changes::Changelog),
        CommitKind::Append => planner.changes(snapshot, Changes::Delta),
        _ => Ok(Plan::default()),
    }
}

fn is_past_the_end(store: &FileStore, snapshot: &Snapshot) -> bool {
    store.options().scan.end_watermark.zip(snapshot.watermark).is_some_and(|(end, own)| own > end)
}

/// Waiting for a snapshot that has expired, or after the table was made anew, would never end.
fn check_can_come(store: &FileStore, history: &History, id: i64) -> Result<()> {
    let (earliest, latest) = history.id_range()?.unwrap_or((Snapshot::FIRST_ID, 0));
    if (earliest..=latest + 1).contains(&id) {
        return Ok(());
    }
    Err(store.snapshots().missing(id)?.context("the stream cannot go on"))
}
