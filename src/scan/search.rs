//! Divides a snapshot into the pieces of a search: the rows that each index file still describes,
//! and the others.

use std::ops::Range;
use std::sync::Arc;

use super::batch::BatchPlan;
use super::planner::Planner;
use super::ranking::PieceExtent;
use super::{DataSplit, FileSet, Plan, ReadView, RowSelection, Split};
use crate::error::Result;
use crate::format::RowRanges;
use crate::index::global::{Answers, IndexFile};
use crate::meta::{DeletionFile, FieldGroup, IndexManifestEntry, Snapshot};
use crate::options::VECTOR_INDEX_TYPES;
use crate::predicate::Predicate;
use crate::store::FileStore;
use crate::types::DataField;
use crate::version::{Bucket, Version};

/// The metadata of a data file, with its statistics.
const BYTES_PER_FILE: usize = 1 << 10;

pub(crate) struct SearchPiece {
    /// It selects the rows of the extent that no other piece has.
    pub(crate) split: DataSplit,
    pub(crate) extent: PieceExtent,
}

/// The same for every query of one column in some partitions of one snapshot.
#[derive(Default)]
pub(crate) struct SearchLayout {
    pub(crate) pieces: Vec<SearchPiece>,
    /// The index file that says how the column is searched, whichever partitions are.
    pub(crate) leading: Option<IndexFile>,
}

pub(crate) struct SearchPlan {
    /// Without splits.
    pub(crate) plan: Plan,
    pub(crate) layout: Arc<SearchLayout>,
    /// If set, no other rows can match.
    pub(crate) wanted: Option<RowRanges>,
    /// What is left to test on rows.
    pub(crate) filter: Option<Predicate>,
}

pub(super) fn plan(
    planner: &Planner,
    view: Option<Arc<ReadView>>,
    column: &DataField,
    needs: Answers,
) -> Result<SearchPlan> {
    let (store, filter) = (&*planner.store, planner.row_filter.clone());
    let mut batch = BatchPlan::new(planner, None, view)?;
    let Some((snapshot, is_whole)) = batch.state() else {
        let plan = batch.next(planner)?.unwrap_or_default();
        return Ok(SearchPlan { plan, layout: Arc::default(), wanted: None, filter });
    };
    let mut plan = Plan { view: batch.view(), ..planner.plan_of(&snapshot, Vec::new()) };
    let mut wanted = None;
    if !is_whole || filter.is_some() {
        plan = batch.next(planner)?.unwrap_or_default();
        let splits = std::mem::take(&mut plan.splits);
        wanted = Some(RowRanges::union_of(splits.iter().flat_map(row_ids_in)));
    }
    let options = &store.options().global_index;
    let uses = Uses {
        indexes: options.enabled,
        unindexed_rows: !options.enabled
            || match needs {
                Answers::Text => options.searches_unindexed_text,
                _ => options.searches_unindexed_vectors,
            },
        rows_per_piece: options.rows_per_shard,
    };
    let divide = || {
        let layout = layout_of(planner, &snapshot, column, needs, uses)?;
        let files: usize = layout.pieces.iter().map(|piece| piece.split.data.files.len()).sum();
        Ok((layout, (files + 1) * BYTES_PER_FILE))
    };
    let layout = if planner.entries.partition_filter.is_none() && planner.entries.bucket.is_none() {
        let (root, schema) = (store.paths().branch_root(), store.schema().id);
        let (lists, indexes) = (&snapshot.delta_manifest_list, &snapshot.index_manifest);
        let key =
            format!("{root} {} {lists} {indexes:?} {schema} {} {uses:?}", snapshot.id, column.id);
        store.env().cache().get_or_load(&key, divide)
    } else {
        divide().map(|(layout, _)| Arc::new(layout))
    };
    let layout = layout.map_err(|error| store.snapshots().unless_gone(snapshot.mark(), error))?;
    Ok(SearchPlan { plan, layout, wanted, filter })
}

#[derive(Clone, Copy, Debug)]
struct Uses {
    indexes: bool,
    unindexed_rows: bool,
    rows_per_piece: u64,
}

fn row_ids_in(split: &Split) -> Vec<Range<u64>> {
    match split {
        Split::Data(data) if data.selection.is_some() => {
            data.selection.iter().flat_map(|it| it.row_ids.ranges().to_vec()).collect()
        }
        _ => split.files().filter_map(|file| file.row_ids().ok()).collect(),
    }
}

fn layout_of(
    planner: &Planner,
    snapshot: &Snapshot,
    column: &DataField,
    needs: Answers,
    uses: Uses,
) -> Result<SearchLayout> {
    let (store, version) = (&*planner.store, Version::at(&planner.store, snapshot));
    let entries = version.indexes()?;
    let mut indexes = Vec::from_iter(entries.iter().filter(|it| is_usable(it, column, needs)));
    indexes.sort_by_cached_key(|entry| {
        let rank = VECTOR_INDEX_TYPES.iter().position(|name| *name == entry.file.index_type);
        (rank, entry.file.global_index.as_ref().map(|meta| meta.row_range_start))
    });
    let leading = indexes.first().map(|entry| IndexFile::of(store.paths(), entry)).transpose()?;
    let (mut stale, mut pieces) = (version.stale_indexes(), Vec::new());
    for bucket in version.buckets(&planner.entries) {
        let bucket = bucket?;
        let cutter = Cutter::new(store, snapshot.id, &bucket)?;
        let held = RowRanges::union_of(cutter.groups.iter().map(|group| group.row_ids.clone()));
        let (mut left, mut covered) = (held, Vec::new());
        for entry in indexes.iter().filter(|it| uses.indexes && it.partition == bucket.partition) {
            let file = IndexFile::of(store.paths(), entry)?;
            let files = Vec::from_iter(
                cutter.groups_in(&file.row_ids).iter().flat_map(|it| it.files.clone()),
            );
            let outdated = stale.stale_rows(&entry.file, &files)?;
            let rows = RowRanges::from_iter(left.within(file.row_ids.clone())).without(&outdated);
            left = left.without(&rows);
            covered.push(file.row_ids.clone());
            if !rows.is_empty() {
                pieces.push(cutter.piece(rows, file.row_ids.clone(), Some(file)));
            }
        }
        if !uses.unindexed_rows {
            left = left.intersect(&RowRanges::union_of(covered));
        }
        for range in left.ranges() {
            for start in range.clone().step_by(uses.rows_per_piece as usize) {
                let rows = start..range.end.min(start + uses.rows_per_piece);
                pieces.push(cutter.piece(RowRanges::from_iter([rows.clone()]), rows, None));
            }
        }
    }
    Ok(SearchLayout { pieces, leading })
}

fn is_usable(entry: &IndexManifestEntry, column: &DataField, needs: Answers) -> bool {
    let Some(meta) = &entry.file.global_index else { return false };
    // Files with another summary than JSON may each hold only some vectors of their rows.
    let is_plain = meta.index_meta.as_ref().and_then(|it| it.first()).is_none_or(|it| *it == b'{');
    let Range { start, end } = meta.row_ids();
    meta.index_field_id == column.id
        && meta.extra_field_ids.iter().flatten().next().is_none()
        && Answers::of(&entry.file.index_type) == Some(needs)
        && is_plain
        && (1..=u32::MAX.into()).contains(&end.saturating_sub(start))
}

/// Makes pieces of one bucket.
struct Cutter<'a> {
    groups: Vec<FieldGroup>,
    deletions: ahash::HashMap<&'a str, DeletionFile>,
    without_files: DataSplit,
}

impl<'a> Cutter<'a> {
    fn new(store: &FileStore, snapshot_id: i64, bucket: &'a Bucket) -> Result<Self> {
        let without_files = DataSplit {
            snapshot_id,
            partition: bucket.partition.clone(),
            bucket: bucket.number,
            bucket_path: store.paths().bucket_path(&bucket.partition, bucket.number)?,
            total_buckets: Some(bucket.total),
            data: FileSet::default().into(),
            selection: None,
            part: None,
            is_streaming: false,
            raw_convertible: false,
        };
        let groups = FieldGroup::gather(bucket.files.iter().cloned())?;
        Ok(Self { groups, deletions: bucket.deletion_vectors(store)?, without_files })
    }

    fn groups_in(&self, row_ids: &Range<u64>) -> &[FieldGroup] {
        let rest =
            &self.groups[self.groups.partition_point(|it| it.row_ids.end <= row_ids.start)..];
        &rest[..rest.partition_point(|group| group.row_ids.start < row_ids.end)]
    }

    fn piece(&self, rows: RowRanges, row_ids: Range<u64>, index: Option<IndexFile>) -> SearchPiece {
        let files = self.groups_in(&row_ids).iter().flat_map(|group| group.files.iter().cloned());
        let deletions = Some(&self.deletions).filter(|all| !all.is_empty());
        let mut split = self.without_files.with_files(FileSet::new(files.collect(), deletions));
        split.selection = Some(RowSelection { row_ids: rows, ranking: None, stray_scores: None });
        SearchPiece { split, extent: PieceExtent { row_ids, index } }
    }
}
