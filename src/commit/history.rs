//! Conflicts with what others have committed since a writer read the table.
//!
//! A writer's own earlier commits are told by their files' author, since jobs share user names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::changes::{Changes, conflict};
use super::past::Past;
use crate::error::{Error, Result};
use crate::meta::{Author, CommitKind, FileKind, IndexFileMeta, Lineage, ManifestEntry, Snapshot};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{Bucket, PastCommit, Version};
use crate::write::{Retractions, bucket_sharing_a_key, index_has_all_keys};

/// CONFLICT if the changes were made on top of a snapshot that is no longer in the history.
pub(super) fn check_lineage(store: &FileStore, base: &Version, changes: &Changes) -> Result<()> {
    let marks: HashSet<_> = changes.stamps.iter().map(|(stamp, _)| stamp.basis).collect();
    let mut replaced = changes.read_at.values().copied().find(|id| *id > base.id());
    for mark in marks {
        replaced = replaced.or((base.lineage(mark)? == Lineage::Replaced).then_some(mark.id));
    }
    replaced.map_or(Ok(()), |id| {
        Err(Error::conflict(format_args!(
            "the messages were prepared on a snapshot {id} that is gone from the history of \
             branch '{}', as after a rollback or a fast-forward",
            store.branch()
        )))
    })
}

/// What the changes' writers had looked up must still hold.
pub(super) fn check_lookups(
    store: &Arc<FileStore>,
    past: &mut Past,
    changes: &Changes,
    authors: &HashSet<Author>,
) -> Result<()> {
    let check = match (changes.kind, store.bucket_mode()) {
        (CommitKind::Compact, _) if store.options().layout.needs_lookup() => check_older_rows,
        (CommitKind::Append, BucketMode::Dynamic) => check_buckets_of_keys,
        (CommitKind::Append, BucketMode::CrossPartition) => check_homes_of_keys,
        _ => return Ok(()),
    };
    let Some(since) = changes.bases.values().copied().min() else { return Ok(()) };
    past.reach(since)?;
    check(store, past, changes, &|name| {
        Author::of(name).is_some_and(|author| authors.contains(&author))
    })
}

type IsOwn<'a> = &'a dyn Fn(&str) -> bool;

/// A compaction with lookups must have known all files above level 0.
fn check_older_rows(
    store: &Arc<FileStore>,
    past: &Past,
    changes: &Changes,
    is_own: IsOwn<'_>,
) -> Result<()> {
    let basis = check_covered(store, past, changes)?;
    // A writer that overwrites knows all that its buckets hold afterwards.
    let is_own_overwrite = |commit: &&PastCommit| {
        commit.snapshot.commit_kind == CommitKind::Overwrite
            && commit
                .files
                .iter()
                .any(|entry| entry.kind == FileKind::Add && is_own(&entry.file.file_name))
    };
    let since =
        past.after(basis).rfind(is_own_overwrite).map_or(basis, |commit| commit.snapshot.id);
    let mut unknown = HashSet::new();
    for commit in past.after(since) {
        let deleted = commit.files.iter().filter(|entry| entry.kind == FileKind::Delete);
        let deleted: HashSet<_> = deleted.map(|entry| &entry.file.file_name).collect();
        for entry in commit.files.iter().filter(|entry| is_news(changes, commit, entry)) {
            let (name, is_added) = (&entry.file.file_name, entry.kind == FileKind::Add);
            if is_added && !deleted.contains(name) && !is_own(name) {
                unknown.insert(name);
            }
            if commit.snapshot.commit_kind == CommitKind::Overwrite
                || is_added && entry.file.level > 0 && unknown.contains(name)
            {
                return Err(outdated(store, commit, (&entry.partition, entry.bucket)));
            }
        }
    }
    Ok(())
}

/// Only an overwrite takes keys out of a dynamic bucket's hash index.
fn check_buckets_of_keys(
    store: &Arc<FileStore>,
    past: &Past,
    changes: &Changes,
    _: IsOwn<'_>,
) -> Result<()> {
    let since = changes.bases.values().copied().min().unwrap_or(0);
    for commit in
        past.after(since).filter(|commit| commit.snapshot.commit_kind == CommitKind::Overwrite)
    {
        if let Some(entry) = commit.files.iter().find(|entry| is_news(changes, commit, entry)) {
            return Err(outdated(store, commit, (&entry.partition, entry.bucket)));
        }
    }
    if past.covers(since) {
        return Ok(());
    }
    let stored = past.base.indexes()?;
    let hashes = stored.iter().chain(&changes.indexes).filter(|entry| {
        entry.kind == FileKind::Add && entry.file.index_type == IndexFileMeta::HASH
    });
    let indexes: HashMap<_, _> =
        hashes.map(|entry| ((&entry.partition, entry.bucket), &entry.file)).collect();
    for bucket in changes.buckets(FileKind::Add) {
        let index = indexes.get(&(&bucket.partition, bucket.number));
        if !index.map_or(Ok(false), |index| index_has_all_keys(store, &bucket, index))? {
            return Err(conflict(
                store,
                &bucket.partition,
                bucket.number,
                "another commit took keys out of the hash index",
            ));
        }
    }
    Ok(())
}

/// Where keys move between partitions, nobody else may have written one of them.
fn check_homes_of_keys(
    store: &Arc<FileStore>,
    past: &Past,
    changes: &Changes,
    is_own: IsOwn<'_>,
) -> Result<()> {
    let (since, own) = (check_covered(store, past, changes)?, changes.buckets(FileKind::Add));
    let Some(first) = own.first() else { return Ok(()) };
    let mut foreign = Vec::new();
    for commit in past.after(since) {
        match commit.snapshot.commit_kind {
            CommitKind::Overwrite => {
                return Err(outdated(store, commit, (&first.partition, first.number)));
            }
            CommitKind::Append => {
                foreign.extend(commit.files.iter().filter(|entry| !is_own(&entry.file.file_name)))
            }
            CommitKind::Compact | CommitKind::Analyze => {}
        }
    }
    if foreign.is_empty() {
        return Ok(());
    }
    let rivals = Bucket::of_entries(foreign);
    bucket_sharing_a_key(store, &own, &rivals, Retractions::Count)?.map_or(
        Ok(()),
        |(partition, bucket)| {
            Err(conflict(
                store,
                &partition,
                bucket,
                "another commit wrote one of the keys that the writer had looked up",
            ))
        },
    )
}

/// Returns the oldest basis of the changes.
fn check_covered(store: &FileStore, past: &Past, changes: &Changes) -> Result<i64> {
    match changes.bases.iter().min_by_key(|(_, id)| **id) {
        Some(((partition, bucket), id)) if !past.covers(*id) => {
            let reason = format_args!(
                "the commits after snapshot {id}, in which the writer looked keys up, have expired"
            );
            Err(conflict(store, partition, *bucket, reason))
        }
        oldest => Ok(oldest.map_or(0, |(_, id)| *id)),
    }
}

/// Whether the entry is in one of the changed buckets, and its writer had not seen it.
pub(super) fn is_news(changes: &Changes, commit: &PastCommit, entry: &ManifestEntry) -> bool {
    changes
        .bases
        .get(&(entry.partition.clone(), entry.bucket))
        .is_some_and(|basis| *basis < commit.snapshot.id)
}

fn outdated(
    store: &FileStore,
    commit: &PastCommit,
    (partition, bucket): (&BinaryRow, i32),
) -> Error {
    let Snapshot { id, commit_user, .. } = &commit.snapshot;
    conflict(
        store,
        partition,
        bucket,
        format_args!(
            "snapshot {id} of user '{commit_user}' changed keys that the writer had looked up"
        ),
    )
}
