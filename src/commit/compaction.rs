//! Committing as much of a compaction as does not conflict.

use std::collections::{HashMap, HashSet};

use super::attempt::Attempts;
use super::changes::Changes;
use super::job::Job;
use crate::error::ErrorCode;
use crate::error::Result;
use crate::meta::{CommitMessage, Increment};
use crate::options::BucketMode;
use crate::runtime::LogLevel;
use crate::store::FileStore;

/// Messages that stand or fall together.
type Unit = Vec<CommitMessage>;

impl Attempts<'_> {
    /// Returns the snapshot's id, and adds the messages that were left out to `dropped`. CONFLICT if
    /// that would be all.
    pub(super) fn compact(
        &mut self,
        job: &Job<'_>,
        messages: &[CommitMessage],
        dropped: &mut Vec<CommitMessage>,
    ) -> Result<i64> {
        let mut units = units(&self.store, messages);
        let mut lost = Vec::new();
        loop {
            let error = match self.run(&Job { changes: &changes_of(&self.store, &units)?, ..*job })
            {
                Err(error) if error.code() == ErrorCode::Conflict && units.len() > 1 => error,
                outcome => return outcome.inspect(|_| dropped.append(&mut lost)),
            };
            let (mut kept, lost_before) = (Vec::new(), lost.len());
            self.sift(job, &units, &mut kept, &mut lost)?;
            if kept.is_empty() || lost.len() == lost_before {
                return Err(error);
            }
            let note = format_args!(
                "left {} of {} parts of a compaction out: {error}",
                units.len() - kept.len(),
                units.len()
            );
            self.store.env().log(LogLevel::Warn, "commit", note);
            units = kept;
        }
    }

    /// By halves, since few of many parts conflict and each check reads manifests.
    fn sift(
        &mut self,
        job: &Job<'_>,
        units: &[Unit],
        kept: &mut Vec<Unit>,
        lost: &mut Vec<CommitMessage>,
    ) -> Result<()> {
        if !self.conflicts(&Job { changes: &changes_of(&self.store, units)?, ..*job })? {
            kept.extend_from_slice(units);
        } else if let [only] = units {
            lost.extend_from_slice(only);
        } else {
            for half in <[_; 2]>::from(units.split_at(units.len() / 2)) {
                self.sift(job, half, kept, lost)?;
            }
        }
        Ok(())
    }
}

fn changes_of(store: &FileStore, units: &[Unit]) -> Result<Changes> {
    Ok(Changes::collect(store, units.iter().flatten())?.1)
}

fn units(store: &FileStore, messages: &[CommitMessage]) -> Vec<Unit> {
    // Without buckets, a message is a task of its own only if it says what replaces what.
    let is_half = |CommitMessage { compact, .. }: &&CommitMessage| {
        !compact.is_empty() && (compact.deleted_files.is_empty() || compact.new_files.is_empty())
    };
    let entangled: HashSet<_> =
        messages.iter().filter(is_half).map(|half| &half.partition).collect();
    let (mut units, mut places) = (Vec::<Unit>::new(), HashMap::new());
    for (place, message) in
        messages.iter().enumerate().filter(|(_, message)| !message.compact.is_empty())
    {
        let part = match store.bucket_mode() {
            // Placing postponed rows takes them out of one bucket and puts them into the others.
            BucketMode::Postpone => 0,
            BucketMode::Unaware if entangled.contains(&message.partition) => 0,
            BucketMode::Unaware => place as i64,
            _ => message.bucket.into(),
        };
        let place = *places.entry((&message.partition, part)).or_insert(units.len());
        units.resize_with(units.len().max(place + 1), Vec::new);
        units[place].push(CommitMessage { data: Increment::default(), ..message.clone() });
    }
    units
}
