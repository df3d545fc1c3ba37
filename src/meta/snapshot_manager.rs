//! A branch's directory of numbered snapshots, with its hints. Ids are reused after a rollback, so
//! nothing here is cached.

use super::{Keeper, Matter, Snapshot, SnapshotMark, json};
use crate::error::{Error, ErrorCode, Result};
use crate::io::{FileIo, PutMode, path};

const EARLIEST: &str = "EARLIEST";
const LATEST: &str = "LATEST";
/// How often to look again when a rollback removes the snapshot just found.
const RACE_ATTEMPTS: usize = 20;

/// Whether one snapshot was made from another, by any number of commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lineage {
    Descends,
    /// By a rollback, a fast-forward or another table.
    Replaced,
    /// The snapshots that would tell have expired.
    Unknown,
}

#[derive(Clone)]
pub(crate) struct SnapshotManager {
    io: FileIo,
    directory: String,
    prefix: &'static str,
    keeper: Keeper,
}

impl SnapshotManager {
    pub(crate) fn new(io: FileIo, branch_root: &str) -> Self {
        let directory = path::join(branch_root, "snapshot");
        Self { io, directory, prefix: "snapshot-", keeper: Keeper::default() }
    }

    /// A catalog may then say which snapshot is the latest.
    pub(crate) fn kept_by(self, keeper: Keeper) -> Self {
        Self { keeper, ..self }
    }

    /// `changelog/`, which holds the expired snapshots whose changelog is retained longer.
    pub(crate) fn of_changelogs(io: FileIo, branch_root: &str) -> Self {
        let directory = path::join(branch_root, "changelog");
        Self { io, directory, prefix: "changelog-", keeper: Keeper::default() }
    }

    pub(crate) fn directory(&self) -> &str {
        &self.directory
    }

    pub(crate) fn path(&self, id: i64) -> String {
        format!("{}/{}{id}", self.directory, self.prefix)
    }

    pub(crate) fn exists(&self, id: i64) -> Result<bool> {
        self.io.is_file(&self.path(id))
    }

    /// Blames a missing file on the expiry of the snapshot that named it, if that is gone too.
    pub(crate) fn unless_expired(&self, id: i64, error: Error) -> Error {
        blame(id, error, || Ok(!self.exists(id)?))
    }

    /// [`Self::unless_expired`], also if another snapshot has taken the id since.
    pub(crate) fn unless_gone(&self, mark: SnapshotMark, error: Error) -> Error {
        blame(mark.id, error, || Ok(!self.holds(mark)?))
    }

    /// Whether this very snapshot is stored, and not another with its id.
    pub(crate) fn holds(&self, mark: SnapshotMark) -> Result<bool> {
        Ok(self.try_get(mark.id)?.is_some_and(|stored| stored.mark() == mark))
    }

    pub(crate) fn try_get(&self, id: i64) -> Result<Option<Snapshot>> {
        let stored =
            json::read(&self.io, &self.path(id), |json| match Snapshot::from_json(json)? {
                snapshot if snapshot.id == id => Ok(snapshot),
                other => Err(Error::corrupt(format_args!("it holds snapshot {}", other.id))),
            })?;
        if stored.is_none() && self.keeper.is_catalog() && self.earliest_file()?.is_none() {
            return self.in_catalog(Some(id));
        }
        Ok(stored)
    }

    /// SNAPSHOT_EXPIRED below the retained range, and otherwise NOT_FOUND.
    pub(crate) fn get(&self, id: i64) -> Result<Snapshot> {
        match self.try_get(id)? {
            Some(snapshot) => Ok(snapshot),
            None => Err(self.missing(id)?),
        }
    }

    /// The error for a snapshot that is not there.
    pub(crate) fn missing(&self, id: i64) -> Result<Error> {
        let Some((earliest, latest)) = self.id_range()? else {
            let message = format!("snapshot {id} does not exist: the table has no snapshot");
            return Ok(Error::not_found(message));
        };
        let (code, fate) = match (Snapshot::FIRST_ID..earliest).contains(&id) {
            true => (ErrorCode::SnapshotExpired, "has expired"),
            false => (ErrorCode::NotFound, "does not exist"),
        };
        let message = format!("snapshot {id} {fate}: the table has {earliest} to {latest}");
        Ok(Error::new(code, message))
    }

    /// By listing, ascending.
    pub(crate) fn ids(&self) -> Result<Vec<i64>> {
        let files = self.file_ids()?;
        if files.is_empty() && self.keeper.is_catalog() {
            let kept = self.newest_first().map(|snapshot| snapshot.map(|snapshot| snapshot.id));
            return Ok(kept.collect::<Result<Vec<_>>>()?.into_iter().rev().collect());
        }
        Ok(files)
    }

    /// The earliest and latest id.
    pub(crate) fn id_range(&self) -> Result<Option<(i64, i64)>> {
        Ok(self.earliest_id()?.zip(self.latest_id()?))
    }

    pub(crate) fn latest_id(&self) -> Result<Option<i64>> {
        Ok(self.latest()?.map(|latest| latest.id))
    }

    pub(crate) fn latest(&self) -> Result<Option<Snapshot>> {
        self.keeper.decide(
            Matter::Optional,
            |catalog, env, branch| catalog.latest_snapshot(env, branch),
            || self.latest_file(),
        )
    }

    fn latest_file(&self) -> Result<Option<Snapshot>> {
        let hint = self.hint(LATEST)?.filter(|id| *id < i64::MAX);
        if let Some(id) = hint
            && !self.exists(id + 1)?
            && let Some(snapshot) = self.try_get(id)?
        {
            return Ok(Some(snapshot));
        }
        for _ in 0..RACE_ATTEMPTS {
            let ids = self.file_ids()?;
            // What lies beyond a gap after the hint is a stray, left by a commit that met a rollback.
            let mut runs = ids.chunk_by(|id, next| id + 1 == *next);
            let hinted = runs.clone().find(|run| hint.is_some_and(|id| run.contains(&id)));
            let Some(mut id) = hinted.or(runs.next_back()).and_then(<[i64]>::last).copied() else {
                return Ok(None);
            };
            while let Some(snapshot) = self.try_get(id)? {
                if hint == Some(id) || !self.is_stray(&snapshot)? {
                    return Ok(Some(snapshot));
                }
                id -= 1;
            }
        }
        let directory = path::printable(&self.directory);
        Err(Error::unavailable(format_args!("{directory}: listed snapshots keep disappearing")))
    }

    /// Whether another snapshot than its parent now lies before it.
    pub(crate) fn is_stray(&self, snapshot: &Snapshot) -> Result<bool> {
        let Some(parent) = snapshot.parent() else { return Ok(false) };
        let is_misplaced = self.try_get(parent.id)?.is_some_and(|before| before.mark() != parent);
        // A fast-forward may have left older snapshots before the earliest.
        Ok(is_misplaced && self.hint(EARLIEST)? != Some(snapshot.id))
    }

    /// `later` was the latest snapshot at some time after `earlier` was.
    pub(crate) fn lineage(
        &self,
        earlier: SnapshotMark,
        later: Option<&Snapshot>,
    ) -> Result<Lineage> {
        let top = SnapshotMark::of(later);
        let found = match later.and_then(Snapshot::parent) {
            _ if earlier == SnapshotMark::EMPTY => Some(earlier),
            _ if earlier.id >= top.id => Some(top),
            Some(parent) if parent.id == earlier.id => Some(parent),
            _ => match self.earliest_id()? {
                Some(earliest) if earliest == earlier.id + 1 => {
                    self.try_get(earliest)?.and_then(|next| next.parent())
                }
                // A snapshot before the earliest may be left from another history, so it can only disprove.
                Some(earliest) if earliest > earlier.id => self
                    .try_get(earlier.id)?
                    .map(|left| left.mark())
                    .filter(|mark| *mark != earlier),
                _ => self.try_get(earlier.id)?.map(|snapshot| snapshot.mark()),
            },
        };
        Ok(found.map_or(Lineage::Unknown, |mark| {
            if mark == earlier { Lineage::Descends } else { Lineage::Replaced }
        }))
    }

    pub(crate) fn earliest_id(&self) -> Result<Option<i64>> {
        match self.earliest_file()? {
            None => Ok(self.in_catalog(None)?.map(|snapshot| snapshot.id)),
            found => Ok(found),
        }
    }

    /// From the latest snapshot back to the earliest that has not expired meanwhile.
    pub(crate) fn newest_first(&self) -> impl Iterator<Item = Result<Snapshot>> {
        std::iter::successors(self.latest().transpose(), |newer| {
            self.try_get(newer.as_ref().ok()?.id - 1).transpose()
        })
    }

    /// Creates the snapshot's file; ALREADY_EXISTS if its id is taken. Hints are left alone.
    pub(crate) fn put_if_absent(&self, snapshot: &Snapshot) -> Result<()> {
        self.io.put(&self.path(snapshot.id), snapshot.to_json()?, PutMode::IfAbsent)
    }

    pub(crate) fn write_latest_hint(&self, id: i64) -> Result<()> {
        self.io.put(&path::join(&self.directory, LATEST), id.to_string(), PutMode::Hint)
    }

    /// Durable, and so are the changes to the directory before it.
    pub(crate) fn confirm_latest(&self, id: i64) -> Result<()> {
        self.io.put(&path::join(&self.directory, LATEST), id.to_string(), PutMode::Replace)
    }

    pub(crate) fn latest_hint(&self) -> Result<Option<i64>> {
        self.hint(LATEST)
    }

    pub(crate) fn earliest_hint(&self) -> Result<Option<i64>> {
        self.hint(EARLIEST)
    }

    pub(crate) fn write_earliest_hint(&self, id: i64) -> Result<()> {
        self.io.put(&path::join(&self.directory, EARLIEST), id.to_string(), PutMode::Hint)
    }

    /// Durable, and so are the removals before it: no snapshot comes back without its files.
    pub(crate) fn confirm_removals_before(&self, id: i64) -> Result<()> {
        self.io.put(&path::join(&self.directory, EARLIEST), id.to_string(), PutMode::Replace)
    }

    fn file_ids(&self) -> Result<Vec<i64>> {
        json::list_ids(&self.io, &self.directory, self.prefix)
    }

    fn earliest_file(&self) -> Result<Option<i64>> {
        match self.hint(EARLIEST)? {
            Some(id) if self.exists(id)? => Ok(Some(id)),
            _ => Ok(self.file_ids()?.first().copied()),
        }
    }

    /// For a catalog that writes no snapshot files. Where it does, they say what has expired.
    pub(crate) fn in_catalog(&self, id: Option<i64>) -> Result<Option<Snapshot>> {
        self.keeper.decide(
            Matter::Optional,
            |catalog, env, branch| catalog.snapshot(env, branch, id),
            || Ok(None),
        )
    }

    /// A hint may be missing, damaged or in the middle of being replaced.
    fn hint(&self, name: &str) -> Result<Option<i64>> {
        match self.io.read(&path::join(&self.directory, name), None) {
            Ok(text) => Ok(String::from_utf8_lossy(&text).trim().parse().ok()),
            Err(_) => self.io.env().check().map(|()| None),
        }
    }
}

fn blame(id: i64, error: Error, is_gone: impl FnOnce() -> Result<bool>) -> Error {
    if error.is_not_found() && is_gone().unwrap_or(false) {
        return Error::snapshot_expired(format_args!("snapshot {id} no longer exists: {error}"));
    }
    error
}
