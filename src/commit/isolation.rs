//! A commit that names the snapshot which it read fails if others have changed what it read.

use super::changes::{Changes, conflict};
use super::overwrite::Partitions;
use super::past::Past;
use crate::error::{Error, Result};
use crate::meta::{
    CommitKind, FileKind, Lineage, ManifestEntry, POSTPONE_BUCKET, Snapshot, SnapshotMark,
};
use crate::predicate::Predicate;
use crate::scan::visible_levels;
use crate::store::FileStore;
use crate::version::{EntryFilter, PastCommit, file_may_match};

/// What the statement behind a commit has read.
#[derive(Clone)]
pub(crate) struct ReadBasis {
    /// 0 if the table had none.
    pub(crate) snapshot_id: i64,
    /// `None` is all rows. The partitions that the commit replaces count whatever it says.
    pub(crate) filter: Option<Predicate>,
    /// Whether it read [hidden](is_hidden) files too.
    pub(crate) saw_hidden_rows: bool,
}

/// Whether batch scans leave the file out until it has been compacted.
pub(crate) fn is_hidden(store: &FileStore, entry: &ManifestEntry) -> bool {
    entry.bucket == POSTPONE_BUCKET
        || visible_levels(store).is_some_and(|levels| !levels.contains(&entry.file.level))
}

pub(super) struct Isolation {
    read: ReadBasis,
    /// `None` if the snapshot had gone by the time that the committer was made.
    mark: Option<SnapshotMark>,
    partitions: EntryFilter,
}

impl Isolation {
    pub(super) fn new(store: &FileStore, mut read: ReadBasis) -> Result<Self> {
        let is_partition = |id| store.partition_fields().iter().any(|field| field.id == id);
        let partition_filter = read.filter.as_ref().and_then(|it| it.only_fields(is_partition));
        if store.has_primary_key() {
            // A version that fails the filter may take the place of one that passed.
            let is_key = |id| is_partition(id) || store.key_fields().iter().any(|key| key.id == id);
            read.filter = read.filter.and_then(|filter| filter.only_fields(is_key));
        }
        let mark = match read.snapshot_id {
            0 => Some(SnapshotMark::EMPTY),
            id => store.snapshots().try_get(id)?.as_ref().map(Snapshot::mark),
        };
        Ok(Self { read, mark, partitions: EntryFilter { partition_filter, ..Default::default() } })
    }

    /// `changes` include the removal of what is `replaced`. `past` sees all partitions.
    pub(super) fn check(
        &self,
        store: &FileStore,
        past: &mut Past,
        replaced: Option<&Partitions>,
        changes: &Changes,
    ) -> Result<()> {
        let since = self.read.snapshot_id;
        let lineage = self.mark.map(|mark| past.base.lineage(mark)).transpose()?;
        if since > past.base.id() || lineage == Some(Lineage::Replaced) || !past.reach(since)? {
            return Err(Error::conflict(format_args!(
                "snapshot {since}, which the statement read, has expired or was rolled back"
            )));
        }
        for commit in past.after(since) {
            self.check_commit(store, commit, replaced)?;
        }
        let is_lost = |entry: &&ManifestEntry| replaced.is_some() && self.is_unread(store, entry);
        changes.of_kind(FileKind::Delete).find(is_lost).map_or(Ok(()), |entry| {
            let reason = "it has rows that no scan shows yet, and they would be replaced unread; \
                          compact the table first";
            Err(conflict(store, &entry.partition, entry.bucket, reason))
        })
    }

    fn is_unread(&self, store: &FileStore, entry: &ManifestEntry) -> bool {
        !self.read.saw_hidden_rows && is_hidden(store, entry)
    }

    fn check_commit(
        &self,
        store: &FileStore,
        commit: &PastCommit,
        replaced: Option<&Partitions>,
    ) -> Result<()> {
        let Snapshot { id, commit_user, commit_kind, .. } = &commit.snapshot;
        let refuse = |partition, bucket| {
            let reason = format_args!(
                "snapshot {id} of user '{commit_user}' changed rows after the statement read \
                 snapshot {}",
                self.read.snapshot_id
            );
            Err(conflict(store, partition, bucket, reason))
        };
        let is_replaced =
            |partition| replaced.map_or(Ok(false), |it| it.contains(store, partition));
        let is_compaction = *commit_kind == CommitKind::Compact;
        for entry @ ManifestEntry { kind, partition, bucket, file, .. } in &commit.files {
            let brings_to_light = *kind == FileKind::Delete && self.is_unread(store, entry);
            let was_read = || match &self.read.filter {
                Some(filter) if filter.is_never() => Ok(false),
                Some(filter) => file_may_match(store, partition, file, filter),
                None => Ok(true),
            };
            if (!is_compaction || brings_to_light) && (is_replaced(partition)? || was_read()?) {
                return refuse(partition, *bucket);
            }
        }
        for index in commit.new_indexes.iter().filter(|index| index.file.holds_deletions()) {
            let (partition, fields) = (&index.partition, store.partition_fields());
            if !is_compaction
                && (is_replaced(partition)?
                    || self.partitions.keeps_partition(partition, fields)?)
            {
                return refuse(partition, index.bucket);
            }
        }
        Ok(())
    }
}
