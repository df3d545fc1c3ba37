//! Whether the messages' writers were set up for this commit, and their messages come in order.
//!
//! Only the names of our own files tell. Those of other implementations pass.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::changes::{Changes, conflict};
use super::past::Past;
use crate::error::{Error, Result};
use crate::meta::{Author, CommitKind, FileKind, ManifestEntry, ordinal_of};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::write::repeat_a_key;

/// `changes` include the removal of all that an overwrite replaces.
pub(super) fn check_overwriting(
    store: &FileStore,
    past: &Past,
    changes: &Changes,
    overwrites: bool,
) -> Result<()> {
    if changes.kind == CommitKind::Compact
        || changes.authors().all(|it| it.overwrites == overwrites)
    {
        return Ok(());
    }
    let looks_keys_up = store.options().layout.needs_lookup()
        || matches!(store.bucket_mode(), BucketMode::Dynamic | BucketMode::CrossPartition);
    if !overwrites && past.base.snapshot().is_some() {
        Err(Error::invalid_argument(
            "the messages are those of a writer that overwrites; set the committer to overwrite too",
        ))
    } else if overwrites && looks_keys_up && changes.of_kind(FileKind::Delete).next().is_some() {
        Err(Error::invalid_argument(
            "the messages build on the rows that they would replace; set their writer to overwrite too",
        ))
    } else {
        Ok(())
    }
}

/// Without slots, two writers may each put one key into another partition.
pub(super) fn check_keys_have_one_home(store: &Arc<FileStore>, data: &Changes) -> Result<()> {
    if store.bucket_mode() != BucketMode::CrossPartition {
        return Ok(());
    }
    let authors: HashSet<Author> = data.authors().collect();
    if authors.len() > 1
        && !authors.iter().all(|author| author.has_slot)
        && repeat_a_key(store, &data.buckets(FileKind::Add))?
    {
        return Err(Error::invalid_argument(
            "two writers of one commit have the same key; give each a slot, and route the rows",
        ));
    }
    Ok(())
}

/// Older versions of a key would be put after those of their writer's later checkpoint.
pub(super) fn check_order(store: &FileStore, past: &mut Past, changes: &Changes) -> Result<()> {
    let applies = store.has_primary_key() && changes.kind == CommitKind::Append;
    let since = changes.bases.values().copied().min();
    let Some(since) = since.filter(|since| applies && *since < past.base.id()) else {
        return Ok(());
    };
    past.reach(since)?;
    let place = |entry: &ManifestEntry| {
        let name = &entry.file.file_name;
        Some(((Author::of(name)?, entry.partition.clone(), entry.bucket), ordinal_of(name)?))
    };
    let own: HashMap<_, _> = changes.files.iter().filter_map(place).collect();
    let appends = past.after(since).filter(|it| it.snapshot.commit_kind == CommitKind::Append);
    for commit in appends {
        for (source, ordinal) in commit.files.iter().filter_map(place) {
            if own.get(&source).is_some_and(|own| *own < ordinal) {
                let reason = format_args!(
                    "snapshot {} has later rows of the same writer; commit its messages in order",
                    commit.snapshot.id
                );
                return Err(conflict(store, &source.1, source.2, reason));
            }
        }
    }
    Ok(())
}
