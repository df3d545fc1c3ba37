//! Committing an edit beside other writers.
//!
//! Each round brings the edit up to the latest snapshot, or finds that another commit has changed
//! the same rows, and then commits on top of exactly that snapshot. A round that is overtaken
//! leaves only the newest commits for the next to look at.

mod by_value;
mod compactions;
mod keys;
mod marker;
mod named;
mod positions;
mod since;

use std::collections::HashSet;
use std::sync::Arc;

use crate::commit::{Committable, Landing, TableCommit, wait_to_retry};
use crate::error::{Error, ErrorCode, Result};
use crate::meta::{CommitMessage, Increment, Lineage, Snapshot, SnapshotMark};
use crate::options::{BucketMode, Tuning};
use crate::store::{Change, FileStore};
use crate::version::{Commits, EntryFilter, Version};
use crate::write::remove_new_files;
use keys::KeyCheck;
use marker::{PROPERTY, is_marker, name_of, read_mark, written_names};
use since::{Since, partitions_of};

pub(super) use marker::markers;
pub(super) use since::is_gone;

/// Commits any messages. `is_retry` says that an earlier call may have published them.
pub(crate) fn commit(
    commit: &mut TableCommit,
    identifier: i64,
    committable: &Committable,
    is_retry: bool,
) -> Result<Option<i64>> {
    let read = match read_mark(&committable.messages)? {
        Some(_) if commit.overwrites() => {
            return Err(Error::invalid_argument("an edit's messages cannot overwrite"));
        }
        Some(read) => read,
        None if is_retry => return commit.filter_and_commit(identifier, committable),
        None => return commit.commit(identifier, committable),
    };
    let store = commit.store().with(Change::Tuning(Tuning::Editing));
    let mut current = committable.clone();
    current.messages = distinct(&committable.messages);
    current.properties.insert(PROPERTY.to_owned(), name_of(&committable.messages));
    let mut statement =
        Statement { store, read, current, made: Vec::new(), keys: KeyCheck::default() };
    let outcome = statement.commit(commit, identifier, is_retry);
    let Statement { store, current, made, .. } = statement;
    let (given, current) = (&committable.messages[..], &current.messages[..]);
    match &outcome {
        Ok(Outcome::Published(_)) => remove_all_but(&store, &[given, &made], &[current]),
        Err(error) if error.code() != ErrorCode::CommitUnknown => {
            remove_all_but(&store, &[&made], &[given]);
        }
        _ => remove_all_but(&store, &[&made], &[given, current]),
    }
    match outcome {
        Ok(Outcome::Published(id)) => Ok(id),
        Ok(Outcome::Found(id)) => Ok(id.filter(|_| !is_retry)),
        // The earlier call's outcome stays unknown.
        Err(error)
            if is_retry && matches!(error.code(), ErrorCode::Io | ErrorCode::Unavailable) =>
        {
            Err(error.with_code(ErrorCode::CommitUnknown))
        }
        Err(error) => Err(error),
    }
}

/// Without the markers, and without the messages that were given before.
fn distinct(messages: &[CommitMessage]) -> Vec<CommitMessage> {
    let mut seen = HashSet::new();
    let is_first = |message: &&CommitMessage| {
        let mut names = written_names(&message.data).chain(written_names(&message.compact));
        !is_marker(message) && names.next().is_none_or(|name| seen.insert(name.to_owned()))
    };
    messages.iter().filter(is_first).cloned().collect()
}

enum Outcome {
    Published(Option<i64>),
    /// An earlier call has committed it, in this snapshot unless that has expired.
    Found(Option<i64>),
}

/// An edit on its way into the table.
struct Statement {
    store: Arc<FileStore>,
    /// The snapshot that `current` is right for.
    read: SnapshotMark,
    current: Committable,
    /// The messages that have taken the place of the caller's at some time.
    made: Vec<CommitMessage>,
    keys: KeyCheck,
}

impl Statement {
    fn commit(
        &mut self,
        commit: &mut TableCommit,
        identifier: i64,
        is_retry: bool,
    ) -> Result<Outcome> {
        let store = self.store.clone();
        let (started, mut retries) = (store.env().uptime(), 0);
        loop {
            let latest = Version::latest(&store)?;
            let mut commits = Commits::new(match store.bucket_mode() {
                BucketMode::CrossPartition => EntryFilter::default(),
                _ => partitions_of(&self.current.messages),
            });
            let is_covered = commits.read(&latest, self.read.id)?;
            let commits: Vec<_> = commits.after(self.read.id).collect();
            if let Some(own) = commits.iter().rfind(|commit| self.made_snapshot(&commit.snapshot)) {
                compactions::reveal(commit, &self.current.messages);
                return Ok(Outcome::Found(Some(own.snapshot.id)));
            }
            if !is_covered && commit.has_taken_in(&self.current.messages)? {
                return Ok(Outcome::Found(None));
            }
            if !is_covered || latest.lineage(self.read)? == Lineage::Replaced {
                return Err(is_gone(self.read.id));
            }
            let since = Since { store: &store, read: self.read, latest: &latest, commits };
            let caught_up = self.catch_up(&since);
            if self.keys.met_hidden_rows && since.commits.is_empty() {
                // Their writer may have died, and no attempt can succeed while they are hidden.
                compactions::reveal(commit, &self.current.messages);
            }
            caught_up.map_err(|error| since.explain(error))?;
            self.read = latest.mark();
            if let Landing::Done(id) = self.land(commit, &latest, identifier, is_retry)? {
                if commit.has_dropped() {
                    compactions::reveal(commit, &self.current.messages);
                }
                return Ok(Outcome::Published(id));
            }
            wait_to_retry(&store, started, retries)?;
            retries += 1;
        }
    }

    fn made_snapshot(&self, snapshot: &Snapshot) -> bool {
        let name = snapshot.properties.as_ref().and_then(|all| all.get(PROPERTY));
        name == self.current.properties.get(PROPERTY)
    }

    fn catch_up(&mut self, since: &Since<'_>) -> Result<()> {
        let messages = &self.current.messages;
        since.check_none_committed(messages)?;
        since.check_bucket_totals(messages)?;
        let rebased = match self.store.has_primary_key() {
            true => self.keys.rebase(since, messages)?,
            false => positions::rebase(since, messages)?,
        };
        if let Some(rebased) = rebased {
            self.replace(rebased);
        }
        Ok(())
    }

    /// A compaction that the new versions depend on is done again if it no longer fits.
    fn land(
        &mut self,
        commit: &mut TableCommit,
        latest: &Version,
        identifier: i64,
        is_retry: bool,
    ) -> Result<Landing> {
        let compacts = self.current.messages.iter().any(|message| !message.compact.is_empty());
        match commit.commit_onto(latest.mark(), identifier, &self.current, is_retry) {
            Err(error)
                if error.code() == ErrorCode::Conflict
                    && compacts
                    && self.store.has_primary_key() =>
            {
                let since =
                    Since { store: &self.store, read: self.read, latest, commits: Vec::new() };
                let redone = compactions::redo(&self.store, latest, &self.current.messages);
                let redone = redone.map_err(|error| since.explain(error))?;
                self.replace(redone);
                commit.commit_onto(latest.mark(), identifier, &self.current, is_retry)
            }
            outcome => outcome,
        }
    }

    fn replace(&mut self, messages: Vec<CommitMessage>) {
        self.made.extend_from_slice(&messages);
        self.current.messages = messages;
    }
}

/// Deletes the files of the increments in `lists` that are in none of the `kept` lists.
fn remove_all_but(store: &FileStore, lists: &[&[CommitMessage]], kept: &[&[CommitMessage]]) {
    let kept = kept.iter().copied().flatten().flat_map(|message| [&message.data, &message.compact]);
    let kept: HashSet<&str> = kept.flat_map(written_names).collect();
    let unless_kept =
        |increment: &Increment| match written_names(increment).any(|name| kept.contains(name)) {
            true => Increment::default(),
            false => increment.clone(),
        };
    for message in lists.iter().copied().flatten() {
        let (data, compact) = (unless_kept(&message.data), unless_kept(&message.compact));
        let address = CommitMessage::new(message.partition.clone(), message.bucket, None);
        remove_new_files(store, &CommitMessage { data, compact, ..address });
    }
}
