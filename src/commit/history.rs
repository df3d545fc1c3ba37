//! Conflicts with what other users have committed since a writer read the table.

use std::collections::{BTreeMap, HashSet};

use super::changes::{Changes, conflict};
use crate::error::{Error, Result, ResultExt};
use crate::meta::{Address, CommitKind, IndexManifestEntry, Snapshot};
use crate::options::BucketMode;
use crate::store::FileStore;

pub(super) struct History {
    user: String,
    /// Set in strict mode.
    last_safe_snapshot: Option<i64>,
    /// By snapshot id, so that a long-lived writer's commits read each snapshot once.
    seen: BTreeMap<i64, Option<ForeignCommit>>,
}

struct ForeignCommit {
    user: String,
    kind: CommitKind,
    buckets: HashSet<Address>,
}

impl History {
    pub(super) fn new(user: &str, last_safe_snapshot: Option<i64>) -> Self {
        Self { user: user.to_owned(), last_safe_snapshot, seen: BTreeMap::new() }
    }

    pub(super) fn advance_to(&mut self, published_id: i64) {
        self.last_safe_snapshot = self.last_safe_snapshot.map(|_| published_id);
    }

    pub(super) fn check(
        &mut self,
        store: &FileStore,
        base: &Snapshot,
        changes: &Changes,
    ) -> Result<()> {
        let mode = store.bucket_mode();
        let depends_on_reading = match changes.kind {
            CommitKind::Compact => store.options().layout.needs_lookup(),
            _ => matches!(mode, BucketMode::Dynamic | BucketMode::CrossPartition),
        };
        let read_at = changes.read_at.values().copied().min().filter(|_| depends_on_reading);
        // -1 exempts the first commit.
        let last_safe = self.last_safe_snapshot.filter(|id| *id >= 0);
        let Some(since) = read_at.into_iter().chain(last_safe).min() else { return Ok(()) };
        let earliest = self.catch_up(store, since, base.id)?;
        if let Some(last_safe) = last_safe {
            self.check_strictly(store, last_safe, earliest, changes)?;
        }
        for (bucket, read_at) in changes.read_at.iter().filter(|_| depends_on_reading) {
            let outdates = |other: &ForeignCommit| match (changes.kind, other.kind) {
                (CommitKind::Compact, CommitKind::Append) => false,
                (CommitKind::Compact, _) => other.buckets.contains(bucket),
                (_, CommitKind::Compact) => false,
                _ if mode == BucketMode::CrossPartition => !other.buckets.is_empty(),
                (_, kind) => kind == CommitKind::Overwrite && other.buckets.contains(bucket),
            };
            if let Some((id, other)) = self.after(*read_at).find(|(_, other)| outdates(other)) {
                let user = &other.user;
                let reason = format_args!(
                    "snapshot {id} of user '{user}' changed keys that the writer had looked up"
                );
                return Err(conflict(store, &bucket.0, bucket.1, reason));
            }
        }
        Ok(())
    }

    fn check_strictly(
        &self,
        store: &FileStore,
        last_safe: i64,
        earliest: i64,
        changes: &Changes,
    ) -> Result<()> {
        const OPTION: &str = "commit.strict-mode.last-safe-snapshot";
        if last_safe < earliest - 1 {
            let message = format!("the snapshots that '{OPTION}' asks to check have expired");
            return Err(Error::conflict(message));
        }
        let partitions = changes.partitions();
        for (id, other) in self.after(last_safe) {
            let matters = |bucket: i32| match other.kind {
                CommitKind::Append => changes.kind == CommitKind::Overwrite && bucket >= 0,
                _ => true,
            };
            let mut touched = other.buckets.iter();
            if let Some((partition, bucket)) = touched
                .find(|(partition, bucket)| matters(*bucket) && partitions.contains(partition))
            {
                let user = &other.user;
                let reason = format_args!(
                    "snapshot {id} of user '{user}' changed this partition, and '{OPTION}' is set"
                );
                return Err(conflict(store, partition, *bucket, reason));
            }
        }
        Ok(())
    }

    fn after(&self, id: i64) -> impl Iterator<Item = (i64, &ForeignCommit)> {
        let later = self.seen.range(id.saturating_add(1)..);
        later.filter_map(|(id, other)| Some((*id, other.as_ref()?)))
    }

    /// Reads the retained snapshots after `since`, and returns the earliest retained id.
    fn catch_up(&mut self, store: &FileStore, since: i64, latest: i64) -> Result<i64> {
        let earliest = store.snapshots().earliest_id()?.unwrap_or(latest);
        self.seen.retain(|id, _| (earliest..=latest).contains(id));
        let unread = since.saturating_add(1).max(earliest)..=latest;
        let read = |id| Ok((id, self.read(store, id).optional()?.flatten()));
        let commits = store.env().map_io(unread.filter(|id| !self.seen.contains_key(id)), read)?;
        self.seen.extend(commits);
        Ok(earliest)
    }

    fn read(&self, store: &FileStore, id: i64) -> Result<Option<ForeignCommit>> {
        let (snapshots, manifests) = (store.snapshots(), store.manifests());
        let Some(snapshot) = snapshots.try_get(id)?.filter(|s| s.commit_user != self.user) else {
            return Ok(None);
        };
        let mut buckets = HashSet::new();
        for manifest in manifests.delta_manifests(&snapshot)? {
            buckets.extend(manifests.read(&manifest)?.into_iter().map(|e| (e.partition, e.bucket)));
        }
        if snapshot.commit_kind != CommitKind::Append && snapshot.index_manifest.is_some() {
            let previous = snapshots.try_get(id - 1)?.unwrap_or_default();
            let (old, new) =
                (manifests.index_entries(&previous)?, manifests.index_entries(&snapshot)?);
            let old: HashSet<_> = old.iter().map(|entry| &entry.file.file_name).collect();
            let is_new = |entry: &&IndexManifestEntry| !old.contains(&entry.file.file_name);
            buckets.extend(new.iter().filter(is_new).map(|e| (e.partition.clone(), e.bucket)));
        }
        Ok(Some(ForeignCommit { user: snapshot.commit_user, kind: snapshot.commit_kind, buckets }))
    }
}
