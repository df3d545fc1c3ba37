//! The rows that real-time writers have taken and that are not known to be committed.
//!
//! A segment is freed only once some snapshot covers it. So whoever first pins the segments and
//! then reads the latest snapshot finds every row in one of the two.

mod history;
mod segment;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::FileStore;
use crate::error::{Error, Result};
use crate::io::path;
use crate::meta::{Address, BucketName, Lineage, Offsets, Snapshot, SnapshotMark};
use crate::options::{BucketMode, ChangelogProducer, MergeEngineKind, Operation};
use crate::runtime::lock;
use crate::types::TypeKind;

pub(crate) use history::{offsets_since, restate_offsets_hint, stored_offsets};
pub(crate) use segment::{Segment, Ticket, joinable};

/// Of one branch of one table.
pub(crate) struct RealtimeContext {
    id: uuid::Uuid,
    store: Arc<FileStore>,
    state: Mutex<State>,
}

struct State {
    buckets: HashMap<Address, Bucket>,
    /// The highest offsets of any snapshot that was looked at.
    committed: Offsets,
    /// The newest of those snapshots.
    seen_snapshot: SnapshotMark,
    tickets: Vec<Weak<Ticket>>,
}

struct Bucket {
    name: BucketName,
    /// Ascending.
    segments: Vec<Arc<Segment>>,
    has_writer: bool,
}

/// What a scan must add to its snapshot in one bucket.
pub(crate) struct Uncommitted {
    pub(crate) address: Address,
    /// The rows before it are in the snapshot.
    pub(crate) first_offset: i64,
    pub(crate) segments: Vec<Arc<Segment>>,
}

impl RealtimeContext {
    pub(crate) fn new(store: &Arc<FileStore>) -> Result<Arc<Self>> {
        check_suitable(store)?;
        let latest = store.latest_snapshot()?;
        let state = State {
            buckets: HashMap::new(),
            committed: stored_offsets(store, latest.as_ref())?,
            seen_snapshot: SnapshotMark::of(latest.as_ref()),
            tickets: Vec::new(),
        };
        Ok(Arc::new(Self { id: store.env().uuid(), store: store.clone(), state: state.into() }))
    }

    /// For each writer, scan and read that is given this context.
    pub(crate) fn check_serves(&self, store: &FileStore) -> Result<()> {
        self.store.env().check()?;
        let place = |of: &FileStore| {
            format!("branch '{}' at {}", of.branch(), path::printable(of.paths().root()))
        };
        if store.paths().branch_root() != self.store.paths().branch_root() {
            return Err(Error::invalid_argument(format_args!(
                "the real-time context is of {}, but the table is {}",
                place(&self.store),
                place(store)
            )));
        }
        if self.store.schema().fields != store.schema().fields
            || self.store.options().layout.bucket != store.options().layout.bucket
        {
            return Err(Error::invalid_argument(
                "the real-time context was made for other columns or another number of buckets",
            ));
        }
        Ok(())
    }

    /// Frees what a snapshot, or the latest, covers.
    pub(crate) fn refresh(&self, snapshot_id: Option<i64>) -> Result<()> {
        self.store.env().check()?;
        let (seen, snapshots) = (lock(&self.state).seen_snapshot, self.store.snapshots());
        let latest = self.latest_after(&self.store, seen)?;
        let named = snapshot_id
            .filter(|id| *id != SnapshotMark::of(latest.as_ref()).id || latest.is_none());
        let snapshot = named.map_or(Ok(latest), |id| snapshots.get(id).map(Some))?;
        self.catch_up(&self.store, seen, snapshot.as_ref()).map(drop)
    }

    /// The latest snapshot, and with it each row that was written before this call, once.
    pub(crate) fn pin(&self, store: &FileStore) -> Result<(Option<Snapshot>, Vec<Uncommitted>)> {
        let state = lock(&self.state);
        let pin = |(address, bucket): (&Address, &Bucket)| {
            (address.clone(), bucket.name.clone(), bucket.segments.clone())
        };
        let (pinned, seen) =
            (state.buckets.iter().map(pin).collect::<Vec<_>>(), state.seen_snapshot);
        drop(state);
        let snapshot = self.latest_after(store, seen)?;
        let covered = self.catch_up(store, seen, snapshot.as_ref())?;
        let rest = pinned.into_iter().filter_map(|(address, name, mut segments)| {
            let first_offset = covered.0.get(&name).copied().unwrap_or(0);
            segments.retain(|segment| segment.offsets.end > first_offset);
            (!segments.is_empty()).then_some(Uncommitted { address, first_offset, segments })
        });
        Ok((snapshot, rest.collect()))
    }

    pub(crate) fn issue(&self, segments: Vec<Arc<Segment>>, lifetime: Duration) -> Arc<Ticket> {
        let valid_until = self.store.env().uptime().saturating_add(lifetime);
        let ticket = Arc::new(Ticket::new(self.id, valid_until, segments));
        lock(&self.state).tickets.push(Arc::downgrade(&ticket));
        ticket
    }

    pub(crate) fn redeem(&self, ticket: &Ticket) -> Result<Vec<Arc<Segment>>> {
        if ticket.context != self.id {
            return Err(Error::invalid_argument("the split is of another real-time context"));
        }
        ticket.redeem(self.store.env())
    }

    /// Makes the caller the bucket's only writer, and returns the bucket's committed offset.
    pub(crate) fn claim(&self, address: &Address, name: &BucketName) -> Result<Option<i64>> {
        let mut state = lock(&self.state);
        // By name, which a null and a blank partition value share, and with it their offset.
        if let Some(bucket) = state.buckets.values().find(|bucket| bucket.name == *name) {
            let obstacle = if bucket.has_writer { "another writer" } else { "uncommitted files" };
            let place = self.store.paths().relative_bucket_path(&address.0, address.1)?;
            return Err(Error::invalid_state(format_args!(
                "{place} has {obstacle} in this real-time context"
            )));
        }
        let bucket = Bucket { name: name.clone(), segments: Vec::new(), has_writer: true };
        state.buckets.insert(address.clone(), bucket);
        Ok(state.committed.0.get(name).copied())
    }

    /// The newest snapshot that was looked at, and the bucket's committed offset by then.
    pub(crate) fn last_seen(&self, name: &BucketName) -> (i64, Option<i64>) {
        let state = lock(&self.state);
        (state.seen_snapshot.id, state.committed.0.get(name).copied())
    }

    /// In each claimed bucket, replaces the segments from an offset on. Scans see all or nothing.
    pub(crate) fn publish<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a Address, i64, &'a [Arc<Segment>])>,
    ) {
        let mut state = lock(&self.state);
        for (address, from, segments) in changes {
            let Some(Bucket { segments: all, .. }) = state.buckets.get_mut(address) else {
                continue;
            };
            all.truncate(all.partition_point(|segment| segment.offsets.start < from));
            all.extend_from_slice(segments);
        }
    }

    /// Ends a claim, and forgets the rows from an offset on.
    pub(crate) fn abandon(&self, address: &Address, from: i64) {
        let mut state = lock(&self.state);
        let Some(bucket) = state.buckets.get_mut(address) else { return };
        bucket.has_writer = false;
        bucket.segments.retain(|segment| segment.offsets.start < from);
        if bucket.segments.is_empty() {
            state.buckets.remove(address);
        }
    }

    /// The rows that were freed are in `seen`, and in no history that has replaced it.
    fn latest_after(&self, store: &FileStore, seen: SnapshotMark) -> Result<Option<Snapshot>> {
        let latest = store.latest_snapshot()?;
        if self.store.snapshots().lineage(seen, latest.as_ref())? == Lineage::Replaced {
            return Err(Error::invalid_state(format_args!(
                "the real-time context has seen a snapshot {} that is gone from the history, \
                 as after a rollback; make a new context",
                seen.id
            )));
        }
        Ok(latest)
    }

    /// Returns, and frees, what `snapshot` and those between `seen` and it cover.
    fn catch_up(
        &self,
        store: &FileStore,
        seen: SnapshotMark,
        snapshot: Option<&Snapshot>,
    ) -> Result<Offsets> {
        let covered = offsets_since(store, seen.id, snapshot)?.highest;
        let mut state = lock(&self.state);
        state.seen_snapshot =
            std::cmp::max_by_key(state.seen_snapshot, SnapshotMark::of(snapshot), |mark| mark.id);
        state.committed.raise_to(&covered);
        state.buckets.retain(|_, bucket| {
            let end = covered.0.get(&bucket.name).copied().unwrap_or(0);
            bucket.segments.retain(|segment| segment.offsets.end > end);
            bucket.has_writer || !bucket.segments.is_empty()
        });
        state
            .tickets
            .retain(|ticket| ticket.upgrade().is_some_and(|ticket| ticket.is_valid(store.env())));
        Ok(covered)
    }
}

impl std::fmt::Debug for RealtimeContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RealtimeContext").field("id", &self.id).finish_non_exhaustive()
    }
}

fn check_suitable(store: &FileStore) -> Result<()> {
    let (options, has_key) = (store.options(), store.has_primary_key());
    let layout = &options.layout;
    store.check(Operation::Realtime)?;
    if !options.realtime.enabled {
        return Err(Error::invalid_argument("real-time writes need 'realtime.enabled'='true'"));
    }
    let merges = [MergeEngineKind::Deduplicate, MergeEngineKind::PartialUpdate];
    let is_blob = |kind: &TypeKind| *kind == TypeKind::Blob;
    let obstacles = [
        (layout.data_evolution, "'data-evolution.enabled'"),
        (store.schema().fields.iter().any(|it| it.kind().contains(&is_blob)), "BLOB columns"),
        (store.bucket_mode() != BucketMode::Fixed, "no fixed 'bucket' count"),
        (has_key && !merges.contains(&layout.merge_engine), "this 'merge-engine'"),
        (has_key && !layout.sequence_fields.is_empty(), "a 'sequence.field'"),
        (layout.changelog_producer != ChangelogProducer::None, "a 'changelog-producer'"),
    ];
    match obstacles.into_iter().find(|(applies, _)| *applies) {
        Some((_, what)) => Err(Error::unsupported(format_args!("real-time writes with {what}"))),
        None => Ok(()),
    }
}
