//! The table at one snapshot: its buckets, each with its files, deletion vectors and index files.

mod age;
mod bucket;
mod bucket_selector;
mod cancelled;
mod commits;
mod entries;
mod entry_filter;
mod listed;
mod pass;
mod pk_index;
mod pruner;
mod roots;
mod sections;
mod share;
mod stages;
mod stale_indexes;

use std::sync::Arc;

use self::bucket::UnclaimedIndexes;
use self::pass::Pass;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{
    IndexFileMeta, IndexManifestEntry, Lineage, ManifestFileMeta, Snapshot, SnapshotMark,
};
use crate::store::FileStore;

pub(crate) use age::{age_rank, files_rank_their_rows, runs_oldest_first};
pub(crate) use bucket::Bucket;
pub(crate) use commits::{Commits, PastCommit};
pub(crate) use entries::EntryReader;
pub(crate) use entry_filter::EntryFilter;
pub(crate) use listed::{File, Listed};
pub(crate) use pk_index::PkIndex;
pub(crate) use pruner::{Pruner, ValuePruning, column_stats, file_may_match};
pub(crate) use roots::{
    Root, RootKind, branch_directories, changelog_kind, roots_of_all_branches,
    roots_of_other_branches,
};
pub(crate) use sections::{
    KeyOrder, Section, check_key_order, is_clustered, levels_hold_whole_rows, sorted_sections,
};
pub(crate) use share::Cut;
pub(crate) use stages::Stages;

/// Never changes, and reads manifests only as its buckets are asked for.
#[derive(Clone)]
pub(crate) struct Version {
    store: FileStore,
    /// `None` before the first commit.
    snapshot: Option<Arc<Snapshot>>,
}

impl Version {
    /// Fails if the table is no longer the one that `store` was loaded from.
    pub(crate) fn latest(store: &FileStore) -> Result<Self> {
        Ok(Self { store: store.clone(), snapshot: store.latest_snapshot()?.map(Arc::new) })
    }

    pub(crate) fn at<'a>(store: &FileStore, snapshot: impl Into<Option<&'a Snapshot>>) -> Self {
        Self { store: store.clone(), snapshot: snapshot.into().cloned().map(Arc::new) }
    }

    /// A store that is pinned to no snapshot stands for an empty table.
    pub(crate) fn pinned(store: &FileStore) -> Self {
        Self { store: store.clone(), snapshot: store.pinned_snapshot().cloned() }
    }

    pub(crate) fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_deref()
    }

    /// 0 before the first commit.
    pub(crate) fn id(&self) -> i64 {
        self.mark().id
    }

    pub(crate) fn mark(&self) -> SnapshotMark {
        SnapshotMark::of(self.snapshot())
    }

    /// `earlier` is of a version that was read before this one.
    pub(crate) fn lineage(&self, earlier: SnapshotMark) -> Result<Lineage> {
        self.store.snapshots().lineage(earlier, self.snapshot())
    }

    /// Each bucket that has a file or an index file, once and whole. It ends at the first error.
    pub(crate) fn buckets<'a>(
        &'a self,
        filter: &'a EntryFilter,
    ) -> impl Iterator<Item = Result<Bucket>> + 'a {
        self.buckets_holding(filter, None)
    }

    /// With `row_ids`, leaves out the files that are known to have none of them.
    pub(crate) fn buckets_holding<'a>(
        &'a self,
        filter: &'a EntryFilter,
        row_ids: Option<&'a RowRanges>,
    ) -> impl Iterator<Item = Result<Bucket>> + 'a {
        let (mut stages, mut indexes) = (Stages::new(Cut::BetweenBuckets), None);
        let mut next_stage = move || -> Result<Option<Vec<Bucket>>> {
            let indexes = match &mut indexes {
                Some(indexes) => indexes,
                none => none.insert(self.unclaimed_indexes(filter, |_| true)?),
            };
            if stages.has_ended() {
                return Ok(indexes.take_rest(&self.store));
            }
            let pruner = &Pruner::none(&self.store).within(row_ids);
            let reader = EntryReader { store: &self.store, filter, pruner };
            Ok(Some(indexes.attach(stages.next(|| self.manifests(), &reader)?)))
        };
        let (mut ready, mut has_failed) = (Vec::new().into_iter(), false);
        std::iter::from_fn(move || {
            while ready.len() == 0 && !has_failed {
                match next_stage() {
                    Ok(stage) => ready = stage?.into_iter(),
                    Err(error) => {
                        has_failed = true;
                        return Some(Err(self.explain(error)));
                    }
                }
            }
            ready.next().map(Ok)
        })
    }

    /// For a scan: the files that the pruner leaves, with only the index files of their deletion
    /// vectors. It may stop once the files hold `enough_rows`.
    pub(crate) fn pruned<F: Listed>(
        &self,
        filter: &EntryFilter,
        pruner: &Pruner<'_>,
        enough_rows: Option<u64>,
    ) -> Result<Vec<Bucket<F>>> {
        let read = || {
            let env = self.store.env();
            let vectors = self.has_deletion_vectors().then(|| {
                let (version, filter) = (self.clone(), filter.clone());
                let read =
                    move || version.unclaimed_indexes(&filter, IndexFileMeta::holds_deletions);
                if env.is_remote() { env.spawn_io(read) } else { env.spawn(read) }
            });
            let (all, pass) = (self.manifests()?, Pass::whole(env)?);
            let reader = EntryReader { store: &self.store, filter, pruner };
            let pieces = reader.live(&all, &all, &pass, enough_rows)?;
            let live = pass.hand_over(pieces)?;
            Ok(match vectors {
                Some(vectors) => vectors.join()?.attach(live),
                None => live,
            })
        };
        read().map_err(|error| self.explain(error))
    }

    /// Like [`Self::pruned`], for the next stage. Each call must have the same filter and pruner.
    pub(crate) fn pruned_stage<F: Listed>(
        &self,
        filter: &EntryFilter,
        pruner: &Pruner<'_>,
        stages: &mut Stages,
    ) -> Result<Vec<Bucket<F>>> {
        let mut read = || {
            let vectors = self
                .has_deletion_vectors()
                .then(|| self.unclaimed_indexes(filter, IndexFileMeta::holds_deletions))
                .transpose()?;
            let live = stages
                .next(|| self.manifests(), &EntryReader { store: &self.store, filter, pruner })?;
            Ok(match vectors {
                Some(vectors) => vectors.copy_to(live),
                None => live,
            })
        };
        read().map_err(|error| self.explain(error))
    }

    /// How many entries lie in the manifests that the filter cannot rule out.
    pub(crate) fn entries_to_read(&self, filter: &EntryFilter) -> Result<u64> {
        let mut entries = 0_u64;
        for manifest in self.manifests().map_err(|error| self.explain(error))? {
            if filter.keeps_manifest(&manifest, self.store.partition_fields())? {
                entries = entries.saturating_add(manifest.added_files + manifest.deleted_files);
            }
        }
        Ok(entries)
    }

    /// Parts of buckets, without index files, for work on a bucket that is too large to hold.
    pub(crate) fn for_each_piece(
        &self,
        filter: &EntryFilter,
        row_ids: Option<&RowRanges>,
        mut visit: impl FnMut(Bucket) -> Result<()>,
    ) -> Result<()> {
        let reader = EntryReader {
            store: &self.store,
            filter,
            pruner: &Pruner::none(&self.store).within(row_ids),
        };
        let mut stages = Stages::new(Cut::Anywhere);
        while !stages.has_ended() {
            let visited = stages
                .next(|| self.manifests(), &reader)
                .and_then(|pieces| pieces.into_iter().try_for_each(&mut visit));
            visited.map_err(|error| self.explain(error))?;
        }
        Ok(())
    }

    /// Those of all buckets.
    pub(crate) fn indexes(&self) -> Result<Arc<Vec<IndexManifestEntry>>> {
        self.snapshot()
            .map_or(Ok(Arc::default()), |snapshot| self.store.manifests().index_entries(snapshot))
    }

    /// A handle may be older than the option that turned them on.
    pub(crate) fn has_deletion_vectors(&self) -> bool {
        let may_differ =
            |it: &Snapshot| it.index_manifest.is_some() && it.schema_id > self.store.schema().id;
        self.store.options().layout.deletion_vectors || self.snapshot().is_some_and(may_differ)
    }

    fn manifests(&self) -> Result<Vec<ManifestFileMeta>> {
        self.snapshot()
            .map_or(Ok(Vec::new()), |snapshot| self.store.manifests().data_manifests(snapshot))
    }

    fn unclaimed_indexes(
        &self,
        filter: &EntryFilter,
        is_wanted: fn(&IndexFileMeta) -> bool,
    ) -> Result<UnclaimedIndexes> {
        UnclaimedIndexes::new(&self.store, &self.indexes()?, filter, is_wanted)
    }

    /// A file that is missing because the snapshot has gone is SNAPSHOT_EXPIRED.
    fn explain(&self, error: Error) -> Error {
        self.store.snapshots().unless_gone(SnapshotMark::of(self.snapshot()), error)
    }
}
