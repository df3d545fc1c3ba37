//! The three kinds of plan: a snapshot's state, the changes it committed, and the difference
//! between two states.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::diff::{Side, check_same_bucket_totals, pair_up};
use super::field_groups::split_field_groups;
use super::file_set::deletions_of;
use super::packing::Group;
use super::split_files::SplitFiles;
use super::splitter::{in_plan_order, split_for_batch, split_in_order, split_whole_files};
use super::{DataSplit, FileSet, Plan, RowSelection, Split};
use crate::error::Result;
use crate::format::RowRanges;
use crate::meta::{DataFileMeta, EncodedFile, ManifestFileMeta, Snapshot};
use crate::options::{BucketMode, ChangelogProducer};
use crate::predicate::Predicate;
use crate::store::FileStore;
use crate::version::{
    Bucket, EntryFilter, EntryReader, Listed, Pruner, Stages, ValuePruning, Version,
};

#[derive(Clone)]
pub(super) struct Planner {
    pub(super) store: Arc<FileStore>,
    /// Its partition filter is exact.
    pub(super) entries: EntryFilter,
    /// The whole filter, unless the partition filter says it all.
    pub(super) row_filter: Option<Predicate>,
    /// The rows that the caller asked for.
    pub(super) row_ids: Option<RowRanges>,
}

/// Which part of a snapshot's state to plan.
#[derive(Default)]
pub(super) struct Extent {
    pub(super) levels: Option<RangeInclusive<i32>>,
    /// No key has live rows in two files of these levels.
    pub(super) files_stand_alone: bool,
    pub(super) created_from: Option<i64>,
    pub(super) enough_rows: Option<u64>,
    /// Only with data evolution. The splits select these rows.
    pub(super) row_ids: Option<RowRanges>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Changes {
    Delta,
    Changelog,
}

impl Planner {
    pub(super) fn new(store: Arc<FileStore>, filter: Option<Predicate>) -> Self {
        let is_partition = |id| store.partition_fields().iter().any(|field| field.id == id);
        let partition_filter = filter.as_ref().and_then(|filter| filter.only_fields(is_partition));
        let row_filter = filter.filter(|filter| !filter.field_ids().into_iter().all(is_partition));
        let entries = EntryFilter { partition_filter, ..EntryFilter::default() };
        Self { store, entries, row_filter, row_ids: None }
    }

    pub(super) fn state(&self, snapshot: &Snapshot, extent: Extent) -> Result<Plan> {
        self.part_of_state(snapshot, &extent, None)
    }

    /// The next of the stages, or without them the whole.
    pub(super) fn part_of_state(
        &self,
        snapshot: &Snapshot,
        extent: &Extent,
        stages: Option<&mut Stages>,
    ) -> Result<Plan> {
        let store = &*self.store;
        // The files of the one level that a scan may be confined to do not overlap.
        let files_stand_alone = extent.files_stand_alone || self.entries.levels.is_some();
        let values = match files_stand_alone || !store.has_primary_key() {
            true => ValuePruning::ByFile,
            false => ValuePruning::BySection,
        };
        let row_ids = extent.row_ids.as_ref();
        let pruner = &self.pruner(values).created_from(extent.created_from).within(row_ids);
        let levels = self.entries.levels.clone().or(extent.levels.clone());
        let filter = &EntryFilter { levels, ..self.entries.clone() };
        let (version, layout) = (Version::at(store, snapshot), &store.options().layout);
        let has_vectors = version.has_deletion_vectors();
        let enough_rows = extent.enough_rows.filter(|_| !has_vectors);
        if !(layout.row_tracking || layout.data_evolution) {
            let live = live_files(&version, filter, pruner, enough_rows, stages)?;
            let splits = self
                .split_each(live, |bucket| self.encoded_splits(snapshot.id, bucket, has_vectors))?;
            return Ok(self.plan_of(snapshot, splits));
        }
        let live: Vec<Bucket> = live_files(&version, filter, pruner, enough_rows, stages)?;
        let splits = self.split_each(live, |mut bucket| {
            bucket.drop_unmatched(store)?;
            let files = std::mem::take(&mut bucket.files);
            let groups = match layout.data_evolution {
                true => split_field_groups(store, files, self.row_filter.as_ref(), row_ids)?,
                false => split_for_batch(store, files)?,
            };
            self.data_splits(snapshot.id, &bucket, groups, has_vectors, row_ids, false)
        })?;
        Ok(self.plan_of(snapshot, splits))
    }

    /// For a stream: a bucket's changes stay in one split, so that they stay in order.
    pub(super) fn changes(&self, snapshot: &Snapshot, changes: Changes) -> Result<Plan> {
        let store = &*self.store;
        let added = self.while_retained(snapshot, || {
            self.added(&self.change_manifests(snapshot, changes)?, changes)
        })?;
        let splits = self.change_splits(snapshot.id, added, |files| match store.bucket_mode() {
            BucketMode::Unaware => split_for_batch(store, files),
            _ => Ok(vec![Group { files, raw_convertible: true }]),
        })?;
        Ok(self.plan_of(snapshot, splits))
    }

    /// For a batch: the changes of several snapshots, the last of which is `end`.
    pub(super) fn all_changes(
        &self,
        manifests: &[ManifestFileMeta],
        changes: Changes,
        end: &Snapshot,
    ) -> Result<Plan> {
        let added = self.added(manifests, changes)?;
        let splits =
            self.change_splits(end.id, added, |files| split_in_order(&self.store, files))?;
        Ok(Plan { watermark: None, ..self.plan_of(end, splits) })
    }

    pub(super) fn change_manifests(
        &self,
        snapshot: &Snapshot,
        changes: Changes,
    ) -> Result<Vec<ManifestFileMeta>> {
        match changes {
            Changes::Delta => self.store.manifests().delta_manifests(snapshot),
            Changes::Changelog => self.store.manifests().changelog_manifests(snapshot),
        }
    }

    /// The files that an overwrite removed and added, for a stream.
    pub(super) fn overwrite(&self, snapshot: &Snapshot) -> Result<Plan> {
        let store = &*self.store;
        let reader = EntryReader { store, filter: &self.entries, pruner: &Pruner::none(store) };
        self.while_retained(snapshot, || {
            let manifests = store.manifests().delta_manifests(snapshot)?;
            let side = |buckets| {
                in_plan_order(store, buckets)
                    .map(|buckets| Side { buckets, has_deletion_vectors: false })
            };
            let sides = [side(reader.deleted(&manifests)?)?, side(reader.added(&manifests)?)?];
            let splits = pair_up(store, snapshot.id, sides, true)?;
            Ok(self.plan_of(snapshot, splits.into_iter().map(|s| Split::Diff(s.into())).collect()))
        })
    }

    pub(super) fn diff(&self, start: &Snapshot, end: &Snapshot) -> Result<Plan> {
        let store = &*self.store;
        // Pruning either side by value would turn an update into an insert or a delete.
        let values = if store.has_primary_key() { ValuePruning::Off } else { ValuePruning::ByFile };
        let side = |snapshot| -> Result<Side> {
            let version = Version::at(store, snapshot);
            let buckets =
                in_plan_order(store, version.pruned(&self.entries, &self.pruner(values), None)?)?;
            Ok(Side { buckets, has_deletion_vectors: version.has_deletion_vectors() })
        };
        let (before, after) = (side(start)?, side(end)?);
        check_same_bucket_totals(&before.buckets, &after.buckets).map_err(|error| {
            error.context(format_args!("snapshots {} and {}", start.id, end.id))
        })?;
        let splits = pair_up(store, end.id, [before, after], false)?;
        Ok(self.plan_of(end, splits.into_iter().map(|split| Split::Diff(split.into())).collect()))
    }

    fn pruner(&self, values: ValuePruning) -> Pruner<'_> {
        // With data evolution a file may hold stale columns, so only whole groups are judged.
        let filter =
            self.row_filter.as_ref().filter(|_| !self.store.options().layout.data_evolution);
        Pruner::new(&self.store, filter, values)
    }

    fn added(&self, manifests: &[ManifestFileMeta], changes: Changes) -> Result<Vec<Bucket>> {
        let store = &*self.store;
        // As in Java, changes are pruned by value only if every update retracts the old row.
        let retracts = matches!(
            store.options().layout.changelog_producer,
            ChangelogProducer::Lookup | ChangelogProducer::FullCompaction
        );
        let by_value = !store.has_primary_key() || (changes == Changes::Changelog && retracts);
        let pruner = &self.pruner(if by_value { ValuePruning::ByFile } else { ValuePruning::Off });
        EntryReader { store, filter: &self.entries, pruner }.added(manifests)
    }

    fn change_splits(
        &self,
        snapshot_id: i64,
        added: Vec<Bucket>,
        divide: impl Fn(Vec<Arc<DataFileMeta>>) -> Result<Vec<Group>> + Sync,
    ) -> Result<Vec<Split>> {
        self.split_each(added, |mut bucket| {
            let groups = divide(std::mem::take(&mut bucket.files))?;
            self.data_splits(snapshot_id, &bucket, groups, false, None, true)
        })
    }

    fn split_each<F: Send>(
        &self,
        buckets: Vec<Bucket<F>>,
        split: impl Fn(Bucket<F>) -> Result<Vec<Split>> + Sync,
    ) -> Result<Vec<Split>> {
        let splits = self.store.env().map(in_plan_order(&self.store, buckets)?, split)?;
        Ok(splits.into_iter().flatten().collect())
    }

    /// For a table without row ids.
    fn encoded_splits(
        &self,
        snapshot_id: i64,
        mut bucket: Bucket<EncodedFile>,
        has_vectors: bool,
    ) -> Result<Vec<Split>> {
        bucket.drop_unmatched(&self.store)?;
        let groups = split_whole_files(&self.store, std::mem::take(&mut bucket.files))?;
        let split_of = self.raw_split_maker(snapshot_id, &bucket)?;
        let vectors = has_vectors.then(|| bucket.deletion_vectors(&self.store)).transpose()?;
        let splits = groups.into_iter().map(|Group { files, raw_convertible }| {
            let deletion_files = deletions_of(&files, vectors.as_ref());
            let raw = split_of(SplitFiles::encoded(files, deletion_files));
            Split::Data(Arc::new(DataSplit { raw_convertible, ..raw }))
        });
        Ok(splits.collect())
    }

    fn data_splits(
        &self,
        snapshot_id: i64,
        bucket: &Bucket,
        groups: Vec<Group>,
        has_vectors: bool,
        row_ids: Option<&RowRanges>,
        is_streaming: bool,
    ) -> Result<Vec<Split>> {
        let split_of = self.raw_split_maker(snapshot_id, bucket)?;
        let vectors = has_vectors.then(|| bucket.deletion_vectors(&self.store)).transpose()?;
        let splits = groups.into_iter().map(|Group { files, raw_convertible }| {
            let selection = row_ids.map(|row_ids| RowSelection::of(row_ids, &files));
            let raw = split_of(FileSet::new(files, vectors.as_ref()).into());
            Split::Data(Arc::new(DataSplit { selection, is_streaming, raw_convertible, ..raw }))
        });
        Ok(splits.collect())
    }

    fn raw_split_maker<F>(
        &self,
        snapshot_id: i64,
        bucket: &Bucket<F>,
    ) -> Result<impl Fn(SplitFiles) -> DataSplit> {
        let bucket_path = self.store.paths().bucket_path(&bucket.partition, bucket.number)?;
        Ok(move |data: SplitFiles| DataSplit {
            snapshot_id,
            partition: bucket.partition.clone(),
            bucket: bucket.number,
            bucket_path: bucket_path.clone(),
            total_buckets: Some(bucket.total),
            selection: None,
            part: None,
            data: data.charged_to(bucket.memory.clone()),
            is_streaming: false,
            raw_convertible: true,
        })
    }

    pub(super) fn plan_of(&self, snapshot: &Snapshot, splits: Vec<Split>) -> Plan {
        let needs_row_filter = self.row_filter.is_some();
        Plan {
            view: None,
            snapshot_id: Some(snapshot.id),
            schema_id: Some(snapshot.schema_id),
            watermark: snapshot.watermark,
            splits,
            needs_row_filter,
        }
    }

    /// A file that is missing because the snapshot has gone is SNAPSHOT_EXPIRED.
    fn while_retained<T>(
        &self,
        snapshot: &Snapshot,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        read().map_err(|error| self.store.snapshots().unless_gone(snapshot.mark(), error))
    }
}

fn live_files<F: Listed>(
    version: &Version,
    filter: &EntryFilter,
    pruner: &Pruner<'_>,
    enough_rows: Option<u64>,
    stages: Option<&mut Stages>,
) -> Result<Vec<Bucket<F>>> {
    match stages {
        Some(stages) => version.pruned_stage(filter, pruner, stages),
        None => version.pruned(filter, pruner, enough_rows),
    }
}
