//! A streaming scan: perhaps one plan of a whole state, then a plan for each commit with changes.

use super::Plan;
use super::history::{History, allow_expired_start, first_created_from, last_compacted};
use super::planner::{Changes, Extent, Planner};
use super::position::{Next, next_at, replaced};
use crate::error::{Error, Result, ResultExt};
use crate::meta::{CommitKind, Position, Snapshot, SnapshotMark, TableSchema};
use crate::options::{ChangelogProducer, ScanStart};
use crate::store::FileStore;

#[derive(Default)]
pub(super) struct Stream {
    /// `None` until the start is known.
    position: Option<Position>,
    has_ended: bool,
}

enum Beginning {
    /// The table has no snapshot yet.
    Unknown,
    /// With the time from which its files count.
    State(Box<Snapshot>, Option<i64>),
    Changes(Position),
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

    pub(super) fn at(position: Option<Position>) -> Self {
        Self { position, has_ended: false }
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.position
    }

    /// After a failure the position is at the snapshot that failed, so nothing is lost.
    pub(super) fn next_plan(&mut self, planner: &Planner) -> Result<Option<Plan>> {
        if self.has_ended {
            return Ok(None);
        }
        if let Some(position) = self.position {
            return self.follow(planner, position);
        }
        let store = &*planner.store;
        store.check_can_read(None)?;
        match beginning(store)? {
            Beginning::Unknown => Ok(Some(Plan::default())),
            Beginning::Changes(position) => self.follow(planner, position),
            Beginning::State(snapshot, created_from) => {
                store.check_can_read(Some(&snapshot))?;
                let plan = planner.state(&snapshot, first_extent(store, created_from))?;
                self.position = Some(Position::after(snapshot.mark()));
                self.has_ended = is_past_the_end(store, &snapshot);
                Ok(Some(plan))
            }
        }
    }

    fn follow(&mut self, planner: &Planner, mut position: Position) -> Result<Option<Plan>> {
        let store = &*planner.store;
        let history = History::of_changes(store);
        let delay = store.options().scan.stream_delay.map(|delay| delay.as_millis() as i128);
        loop {
            self.position = Some(position);
            let snapshot = match next_at(store, &history, position)? {
                Next::Ready(snapshot) => snapshot,
                Next::Awaited(position) => {
                    self.position = Some(position);
                    return Ok(Some(Plan::default()));
                }
            };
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
            position = Position::after(snapshot.mark());
            if !plan.splits.is_empty() {
                self.position = Some(position);
                return Ok(Some(plan));
            }
        }
    }
}

fn beginning(store: &FileStore) -> Result<Beginning> {
    let options = &store.options().scan;
    let history = History::of_changes(store);
    let state = |snapshot: Option<Snapshot>, created_from| {
        snapshot
            .map_or(Beginning::Unknown, |snapshot| Beginning::State(snapshot.into(), created_from))
    };
    let changes_from = |position: Position| -> Result<Beginning> {
        let id = position.next_snapshot;
        Ok(match history.id_range()? {
            None if position.previous().is_none() => Beginning::Unknown,
            Some((earliest, _)) if id < earliest => {
                allow_expired_start(store, format_args!("snapshot {id}"), earliest)?;
                Beginning::Changes(Position::at(earliest))
            }
            _ => Beginning::Changes(position),
        })
    };
    if let Some(consumer) =
        options.consumer_id.as_ref().filter(|_| !options.ignore_consumer_progress)
        && let Some(position) = store.consumers().position(consumer)?
    {
        return changes_from(position).context(|| format!("consumer '{consumer}'"));
    }
    if let Some(named) = store.pinned_snapshot()
        && !matches!(options.start, ScanStart::Timestamp(_))
        && history.try_get(named.id)?.is_some_and(|found| found.mark() != named.mark())
    {
        return Err(replaced(named.id));
    }
    let snapshots = store.snapshots();
    Ok(match options.start {
        ScanStart::Latest => {
            Beginning::Changes(Position::after(SnapshotMark::of(snapshots.latest()?.as_ref())))
        }
        ScanStart::CompactedFull => state(last_compacted(store)?, None),
        ScanStart::Snapshot(id) => changes_from(Position::at(id))?,
        ScanStart::Version(_) => {
            changes_from(Position::at(store.pinned_snapshot().map_or(0, |pinned| pinned.id)))?
        }
        ScanStart::SnapshotFull(id) => {
            let Some(earliest) = snapshots.earliest_id()? else { return Ok(Beginning::Unknown) };
            if id < earliest {
                allow_expired_start(store, format_args!("snapshot {id}"), earliest)?;
            }
            state(Some(snapshots.get(id.max(earliest))?), None)
        }
        ScanStart::Timestamp(millis) => match history.around(|s| s.time_millis < millis)? {
            (Some(last), _) => Beginning::Changes(Position::after(last.mark())),
            (None, Some(first)) => {
                if millis < first.time_millis {
                    allow_expired_start(store, format_args!("time {millis}"), first.id)?;
                }
                Beginning::Changes(Position::at(first.id))
            }
            (None, None) => Beginning::Unknown,
        },
        ScanStart::FileCreationTime(millis) => state(snapshots.latest()?, Some(millis)),
        ScanStart::CreationTime(millis) => match first_created_from(store, millis)? {
            Some(first) => Beginning::Changes(Position::at(first.id)),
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
        _ if has_changelog => {
            check_still_produced(&planner.store, snapshot)?;
            planner.changes(snapshot, Changes::Changelog)
        }
        CommitKind::Append => planner.changes(snapshot, Changes::Delta),
        _ => Ok(Plan::default()),
    }
}

/// A stream of a changelog that the table has stopped producing would look idle for ever.
fn check_still_produced(store: &FileStore, snapshot: &Snapshot) -> Result<()> {
    let is_produced = |schema: &TableSchema| {
        schema
            .options
            .text("changelog-producer")
            .is_some_and(|it| !it.trim().eq_ignore_ascii_case("none"))
    };
    if snapshot.schema_id > store.schema().id
        && snapshot.changelog_manifest_list.is_none()
        && is_produced(store.schema())
        && !is_produced(&*store.schema_by_id(snapshot.schema_id)?)
    {
        return Err(Error::invalid_state(format_args!(
            "the table has no 'changelog-producer' any more at snapshot {}; load it again",
            snapshot.id
        )));
    }
    Ok(())
}

fn is_past_the_end(store: &FileStore, snapshot: &Snapshot) -> bool {
    store.options().scan.end_watermark.zip(snapshot.watermark).is_some_and(|(end, own)| own > end)
}
