//! Some primary-key tables show new versions, or log them, only once they are compacted. Another
//! commit may take the files that such a compaction was made from, which must not fail the edit.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::since::partitions_of;
use crate::commit::{BATCH_IDENTIFIER, TableCommit, wait_to_retry};
use crate::compact::in_writer;
use crate::edit::editor::Unhanded;
use crate::error::{ErrorCode, Result};
use crate::meta::{Address, Author, CommitMessage, Increment};
use crate::runtime::{LogLevel, lock};
use crate::store::{Change, FileStore};
use crate::version::{Bucket, File, Version};
use crate::write::Checkpoint;

/// The messages' new files, with compactions that fit this version.
pub(super) fn redo(
    store: &Arc<FileStore>,
    latest: &Version,
    messages: &[CommitMessage],
) -> Result<Vec<CommitMessage>> {
    let mut buckets = stored_buckets(latest, messages)?;
    let mut data = Vec::new();
    for message in messages.iter().filter(|message| !message.data.is_empty()) {
        if let Some((_, new)) = buckets.get_mut(&message.address()) {
            new.extend_from_slice(&message.data.new_files);
        }
        data.push(CommitMessage { compact: Increment::default(), ..message.clone() });
    }
    data.extend(compact(store, latest, buckets.into_values())?.hand_over());
    Ok(data)
}

/// Empties level 0 of the messages' buckets, if the table's writers do that. The outcome of the
/// commit does not depend on it, so a failure only goes to the log.
pub(super) fn reveal(commit: &mut TableCommit, messages: &[CommitMessage]) {
    let store = commit.store().clone();
    let layout = &store.options().layout;
    if store.has_primary_key()
        && layout.needs_lookup()
        && !layout.write_only
        && let Err(error) = empty_level_0(commit, &store, messages)
    {
        store.env().log(LogLevel::Warn, "commit", format_args!("left rows in level 0: {error}"));
    }
}

fn empty_level_0(
    commit: &mut TableCommit,
    store: &Arc<FileStore>,
    messages: &[CommitMessage],
) -> Result<()> {
    let started = store.env().uptime();
    let mut first_seen: Option<Vec<File>> = None;
    for retries in 0.. {
        let latest = Version::latest(store)?;
        let buckets = stored_buckets(&latest, messages)?;
        // What comes later is for its own writer to compact.
        let level_0 =
            buckets.values().flat_map(|(bucket, _)| &bucket.files).filter(|it| it.level == 0);
        let due = first_seen.get_or_insert_with(|| level_0.cloned().collect());
        let is_due = |(bucket, _): &(Bucket, _)| {
            bucket.files.iter().any(|it| it.level == 0 && due.contains(it))
        };
        let mut written = compact(store, &latest, buckets.into_values().filter(is_due))?;
        if written.messages.is_empty() {
            break;
        }
        match commit.commit(BATCH_IDENTIFIER, &written.messages.clone().into()) {
            Err(error) if error.code() == ErrorCode::Conflict => {
                wait_to_retry(store, started, retries)?
            }
            Err(error) if error.code() != ErrorCode::CommitUnknown => return Err(error),
            outcome => {
                written.messages.clear();
                outcome?;
            }
        }
    }
    Ok(())
}

/// The real buckets that the messages name, each with room for files that it does not have yet.
fn stored_buckets(
    latest: &Version,
    messages: &[CommitMessage],
) -> Result<BTreeMap<Address, (Bucket, Vec<File>)>> {
    let empty = |message: &CommitMessage| {
        let total = message.total_buckets.unwrap_or(-1);
        (
            message.address(),
            (Bucket::empty(message.partition.clone(), message.bucket, total), Vec::new()),
        )
    };
    let mut buckets: BTreeMap<_, _> =
        messages.iter().filter(|it| it.bucket >= 0).map(empty).collect();
    for stored in latest.buckets(&partitions_of(messages)) {
        let stored = stored?;
        if let Some((bucket, _)) = buckets.get_mut(&stored.address()) {
            // One that has only index files does not know its total.
            let total = if stored.files.is_empty() { bucket.total } else { stored.total };
            *bucket = stored;
            bucket.total = total;
        }
    }
    Ok(buckets)
}

fn compact(
    store: &Arc<FileStore>,
    latest: &Version,
    buckets: impl Iterator<Item = (Bucket, Vec<File>)>,
) -> Result<Unhanded> {
    let compactors =
        in_writer(&store.with(Change::Stamp(latest.mark(), Author::new(store.env()))), true);
    let written = Mutex::new(Unhanded::new(store));
    store.env().map(buckets, |(bucket, new)| {
        let mut compactor = compactors.create(&bucket)?;
        compactor.add_files(&new)?;
        let mut message = CommitMessage::new(bucket.partition, bucket.number, Some(bucket.total));
        let last = Checkpoint { identifier: BATCH_IDENTIFIER, ..Checkpoint::default() };
        message.compact = compactor.prepare_commit(last)?;
        message.check_from_snapshot = Some(latest.id());
        lock(&written).messages.extend((!message.is_empty()).then_some(message));
        Ok(())
    })?;
    Ok(written.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner))
}
