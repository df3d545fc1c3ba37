//! Primary-key tables: an edit stands unless a version that it has not seen has one of its keys.

use std::collections::HashSet;
use std::sync::Arc;

use super::since::{Since, overlapping_edits, partitions_of, rival};
use crate::commit::is_hidden;
use crate::edit::editor::address_fields;
use crate::edit::partitions::partition_removals;
use crate::error::{Error, Result};
use crate::meta::{Address, CommitKind, CommitMessage, FileKind, ManifestEntry, POSTPONE_BUCKET};
use crate::options::BucketMode;
use crate::read::BucketFiles;
use crate::scan::visible_levels;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{EntryFilter, File, PastCommit, Version};
use crate::write::{Digest, Digests, SpillingMap};

#[derive(Default)]
pub(super) struct KeyCheck {
    digests: Digests,
    /// Each key with the place of the message that writes it. They are read when first needed.
    own: Option<SpillingMap<Digest, u32>>,
    /// What depends only on the edit and its snapshot is checked once.
    has_begun: bool,
    /// Whether it failed over versions that were in the table, but not yet in its scans.
    pub(super) met_hidden_rows: bool,
}

impl KeyCheck {
    /// The messages for the latest snapshot, if they are others.
    pub(super) fn rebase(
        &mut self,
        since: &Since<'_>,
        messages: &[CommitMessage],
    ) -> Result<Option<Vec<CommitMessage>>> {
        if messages.iter().any(|message| !message.data.deleted_files.is_empty()) {
            return rebase_removals(since, messages);
        }
        let (store, written) =
            (since.store, messages.iter().filter(|it| !it.data.new_files.is_empty()));
        let buckets: HashSet<Address> = written.clone().map(CommitMessage::address).collect();
        // Elsewhere a key can change its bucket.
        let is_fixed = matches!(store.bucket_mode(), BucketMode::Fixed | BucketMode::Postpone);
        let may_clash = |entry: &&ManifestEntry| {
            !is_fixed
                || entry.bucket == POSTPONE_BUCKET
                || buckets.contains(&(entry.partition.clone(), entry.bucket))
        };
        if !std::mem::replace(&mut self.has_begun, true) {
            if buckets.len() < written.count() {
                self.read_own(store, messages)?;
            }
            for entry in hidden_files(since, messages)?.iter().filter(may_clash) {
                self.met_hidden_rows = self.shares_a_key(store, messages, entry)?;
                if self.met_hidden_rows {
                    return Err(Error::conflict(
                        "one of the keys has a version that no scan shows until it is compacted",
                    ));
                }
            }
        }
        for commit in since.commits.iter().filter(|commit| changes_rows(commit)) {
            let mut vectors =
                commit.new_indexes.iter().filter(|index| index.file.holds_deletions());
            if vectors.any(|index| buckets.contains(&(index.partition.clone(), index.bucket))) {
                return Err(rival(commit, "deleted rows of the same bucket"));
            }
            for entry in commit.files.iter().filter(may_clash) {
                if self.shares_a_key(store, messages, entry)? {
                    return Err(rival(commit, "changed one of the same keys"));
                }
            }
        }
        Ok(None)
    }

    fn read_own(&mut self, store: &Arc<FileStore>, messages: &[CommitMessage]) -> Result<()> {
        let mut own =
            SpillingMap::new(store.env(), store.options().read.spill_directory.as_deref())?;
        for (place, message) in (0..).zip(messages) {
            for file in &message.data.new_files {
                for keys in keys_of(store, &self.digests, &message.partition, message.bucket, file)?
                {
                    let keys = keys?;
                    let table = own.with_keys(keys.iter().copied())?;
                    let repeated =
                        keys.into_iter().filter(|key| *table.entry(*key).or_insert(place) != place);
                    // A key that moves is written in two buckets.
                    if repeated.count() > 0 && store.bucket_mode() != BucketMode::CrossPartition {
                        return Err(overlapping_edits("key"));
                    }
                }
            }
        }
        self.own = Some(own);
        Ok(())
    }

    fn shares_a_key(
        &mut self,
        store: &Arc<FileStore>,
        messages: &[CommitMessage],
        entry: &ManifestEntry,
    ) -> Result<bool> {
        if self.own.is_none() {
            self.read_own(store, messages)?;
        }
        let own =
            self.own.as_mut().ok_or_else(|| Error::internal("an edit's keys were not read"))?;
        for keys in keys_of(store, &self.digests, &entry.partition, entry.bucket, &entry.file)? {
            let keys = keys?;
            let table = own.with_keys(keys.iter().copied())?;
            if keys.iter().any(|key| table.contains_key(key)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn changes_rows(commit: &PastCommit) -> bool {
    matches!(commit.snapshot.commit_kind, CommitKind::Append | CommitKind::Overwrite)
}

/// Those of retractions too.
fn keys_of<'a>(
    store: &Arc<FileStore>,
    digests: &'a Digests,
    partition: &BinaryRow,
    bucket: i32,
    file: &File,
) -> Result<impl Iterator<Item = Result<Vec<Digest>>> + use<'a>> {
    let files = BucketFiles::new(store.clone(), partition, bucket)?;
    Ok(files
        .key_values(file, &address_fields(store)?, None)
        .map(|next| digests.of(&next?.1.columns)))
}

/// The files of the snapshot that was read whose rows the edit could not see.
fn hidden_files(since: &Since<'_>, messages: &[CommitMessage]) -> Result<Vec<ManifestEntry>> {
    let (store, mut hidden) = (since.store, Vec::new());
    let partitions = match store.bucket_mode() {
        BucketMode::Postpone => partitions_of(messages),
        _ if visible_levels(store).is_none() => return Ok(hidden),
        BucketMode::CrossPartition => EntryFilter::default(),
        _ => partitions_of(messages),
    };
    let level_0 = EntryFilter { levels: Some(0..=0), ..partitions };
    for bucket in Version::pinned(&*since.as_read()?).buckets(&level_0) {
        hidden.extend(bucket?.entries(FileKind::Add).filter(|entry| is_hidden(store, entry)));
    }
    Ok(hidden)
}

/// For the removal of whole partitions, whose files compactions may have exchanged.
fn rebase_removals(
    since: &Since<'_>,
    messages: &[CommitMessage],
) -> Result<Option<Vec<CommitMessage>>> {
    if messages.iter().any(|message| !message.data.new_files.is_empty()) {
        return Err(Error::invalid_argument(
            "the deletion of whole partitions of a primary-key table takes a commit of its own; \
             to replace their rows, overwrite them",
        ));
    }
    let partitions: HashSet<_> = messages.iter().map(|message| &message.partition).collect();
    let is_involved = |commit: &&&PastCommit| {
        let of_indexes = commit.new_indexes.iter().map(|index| &index.partition);
        commit
            .files
            .iter()
            .map(|entry| &entry.partition)
            .chain(of_indexes)
            .any(|it| partitions.contains(it))
    };
    let mut involved = since.commits.iter().filter(is_involved);
    if involved.clone().next().is_none() {
        return Ok(None);
    }
    match involved.find(|commit| changes_rows(commit)) {
        Some(commit) => Err(rival(commit, "changed a partition that is to be deleted")),
        None => partition_removals(since.latest, &partitions_of(messages)).map(Some),
    }
}
