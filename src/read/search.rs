//! Runs the pieces of a search on the files of their splits.

use std::sync::{Arc, Mutex};

use roaring::RoaringBitmap;

use super::mode::ReadMode;
use super::{BucketFiles, filterable_fields};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::{Best, Hit, Piece, Search, StoredColumn, Values};
use crate::meta::FieldGroup;
use crate::options::SkippedFiles;
use crate::predicate::Predicate;
use crate::read::outgrown::check_fits;
use crate::runtime::{fingerprint, lock};
use crate::scan::{
    DataSplit, PieceExtent, Plan, Ranking, RowSelection, SearchPlan, Split, rows_of,
};
use crate::store::FileStore;
use crate::types::DataField;

/// Gives splits of the best rows of the whole table, or else one for each piece, to be searched when
/// it is read.
pub(crate) fn plan_search(
    store: &Arc<FileStore>,
    planned: SearchPlan,
    mut search: Search,
    is_deferred: bool,
) -> Result<Plan> {
    let SearchPlan { mut plan, layout, wanted, filter } = planned;
    let explain = |error| store.snapshots().unless_expired(plan.snapshot_id.unwrap_or(0), error);
    let searchers =
        layout.pieces.iter().map(|it| Searcher::new(store, &it.split, &it.extent, &search));
    let searchers = searchers.collect::<Result<Vec<_>>>()?;
    let pieces = Vec::from_iter(searchers.iter().map(|it| it.piece(RoaringBitmap::new())));
    let (options, leading) = (&store.options().raw, layout.leading.as_ref());
    let column = column_of(store, &search)?;
    search.prepare(store.io(), options, column, leading, &pieces).map_err(explain)?;
    let narrowed = searchers.iter().filter_map(|searcher| {
        let own = &searcher.split.selection.as_ref()?.row_ids;
        let rows = wanted.as_ref().map_or_else(|| own.clone(), |wanted| own.intersect(wanted));
        (!rows.is_empty()).then_some((searcher, rows))
    });
    let narrowed = Vec::from_iter(narrowed);
    if is_deferred {
        let search = Arc::new(search);
        let due = |(searcher, row_ids): (&Searcher<'_>, RowRanges)| {
            let ranking = Some(Ranking::Due(search.clone(), searcher.extent.clone().into()));
            let selection = Some(RowSelection { row_ids, ranking, stray_scores: None });
            Split::Data(DataSplit { selection, ..searcher.split.clone() }.into())
        };
        plan.splits = narrowed.into_iter().map(due).collect();
        return Ok(plan);
    }
    let rows = narrowed.iter().map(|(searcher, _)| searcher.rows()).sum();
    let _memory = store.env().reserve(search.memory_for(rows))?;
    let best = Mutex::new(vec![Best::new(search.limit); search.query.count()]);
    let run = |(searcher, row_ids): &(&Searcher<'_>, RowRanges)| {
        let _memory = store.env().reserve(search.memory_for(searcher.rows()))?;
        let found = searcher.best(&search, row_ids, filter.as_ref())?;
        lock(&best).iter_mut().zip(found).for_each(|(best, more)| best.absorb(more));
        Ok(())
    };
    store.env().map(&narrowed, run).map_err(explain)?;
    let hits = search.hits(std::mem::take(&mut *lock(&best)));
    let found = narrowed.iter().filter_map(|(searcher, row_ids)| searcher.found(&hits, row_ids));
    plan.splits = found.collect();
    plan.needs_row_filter = false;
    Ok(plan)
}

/// The best rows of a split whose search is due.
pub(super) fn search_split(
    store: &Arc<FileStore>,
    split: &DataSplit,
    search: &Search,
    extent: &PieceExtent,
    filter: Option<&Predicate>,
) -> Result<Arc<[Hit]>> {
    let searcher = Searcher::new(store, split, extent, search)?;
    let _memory = store.env().reserve(search.memory_for(searcher.rows()))?;
    let selection = split.selection.as_ref().ok_or_else(Split::of_another_table)?;
    Ok(search.hits(searcher.best(search, &selection.row_ids, filter)?).into())
}

fn column_of<'a>(store: &'a FileStore, search: &Search) -> Result<&'a DataField> {
    let column = store.schema().field_by_id(search.field_id);
    let column = column.filter(|column| search.query.needs().suits(column.kind()));
    column.ok_or_else(|| Error::invalid_argument("the table lacks the column that is searched"))
}

struct Searcher<'a> {
    split: &'a DataSplit,
    extent: &'a PieceExtent,
    column: &'a DataField,
    /// With the deletion vectors.
    files: BucketFiles,
    groups: Vec<FieldGroup>,
}

impl<'a> Searcher<'a> {
    fn new(
        store: &'a Arc<FileStore>,
        split: &'a DataSplit,
        extent: &'a PieceExtent,
        search: &Search,
    ) -> Result<Self> {
        let column = column_of(store, search)?;
        let newest = split.data.files.iter().map(|file| file.schema_id).max();
        if let Some(later) = newest.filter(|id| *id > store.schema().id) {
            check_fits(store, &*store.schema_by_id(later)?, column.id)?;
        }
        // What is passed over would be cached as null.
        let mode =
            ReadMode::requested(store.options().read.batch_rows, true, SkippedFiles::default());
        let files = BucketFiles::at(store.clone(), &split.partition, &split.bucket_path);
        let files = files.with_deletions_of(&split.data).in_mode(mode);
        let groups = FieldGroup::gather(split.data.files.iter().cloned())?;
        Ok(Self { split, extent, column, files, groups })
    }

    fn rows(&self) -> u64 {
        self.extent.row_ids.end - self.extent.row_ids.start
    }

    fn piece(&self, candidates: RoaringBitmap) -> Piece<'_> {
        let PieceExtent { row_ids, index } = self.extent;
        let io = self.files.store.io();
        Piece { io, row_ids: row_ids.clone(), index: index.as_ref(), column: self, candidates }
    }

    fn best(
        &self,
        search: &Search,
        row_ids: &RowRanges,
        filter: Option<&Predicate>,
    ) -> Result<Vec<Best>> {
        search.run(&self.piece(self.candidates(row_ids, filter)?))
    }

    /// The positions of those rows that are not deleted and pass the filter.
    fn candidates(&self, row_ids: &RowRanges, filter: Option<&Predicate>) -> Result<RoaringBitmap> {
        let row_ids = RowRanges::from_iter(row_ids.within(self.extent.row_ids.clone()));
        let position = |row_id: u64| (row_id - self.extent.row_ids.start) as u32;
        let mut candidates = RoaringBitmap::new();
        let groups = self.groups.iter().filter(|group| row_ids.overlaps(group.row_ids.clone()));
        if let Some(filter) = filter {
            let (mut fields, tested) = (filterable_fields(&self.files.store), filter.field_ids());
            fields.retain(|field| tested.contains(&field.id));
            for group in groups {
                for next in
                    self.files.group_rows(group.clone(), &fields, Some(filter), Some(&row_ids))
                {
                    let (passed, _) = next?;
                    candidates.extend(
                        passed.iter().map(|at| position(group.row_ids.start + u64::from(at))),
                    );
                }
            }
            return Ok(candidates);
        }
        for group in groups {
            let deleted = self.files.cached_deletions(group)?;
            for range in row_ids.within(group.row_ids.clone()) {
                candidates.insert_range(position(range.start)..position(range.end));
                let Some(deleted) = &deleted else { continue };
                let mut gone = deleted.iter();
                gone.advance_to(range.start - group.row_ids.start);
                let gone = gone.map(|at| at.saturating_add(group.row_ids.start));
                for row_id in gone.take_while(|row_id| *row_id < range.end) {
                    candidates.remove(position(row_id));
                }
            }
        }
        Ok(candidates)
    }

    /// A split of those hits that have one of `row_ids`, with only the files that hold them.
    fn found(&self, hits: &[Hit], row_ids: &RowRanges) -> Option<Split> {
        let place = |row_id| hits.partition_point(|hit| hit.row_id < row_id);
        let own = row_ids.ranges().iter().flat_map(|ids| &hits[place(ids.start)..place(ids.end)]);
        let own = Some(Vec::from_iter(own.copied())).filter(|own| !own.is_empty())?;
        let (row_ids, files) = (rows_of(&own), &self.split.data.files);
        let holds_one = |at: &usize| files[*at].row_ids().is_ok_and(|ids| row_ids.overlaps(ids));
        let places = Vec::from_iter((0..files.len()).filter(holds_one));
        let mut split = self.split.with_files(self.split.data.pick(&places));
        split.selection = Some(RowSelection {
            row_ids,
            ranking: Some(Ranking::Found(own.into())),
            stray_scores: None,
        });
        Some(Split::Data(split.into()))
    }
}

impl StoredColumn for Searcher<'_> {
    fn identity(&self) -> String {
        let files = self.split.data.files.iter().map(|file| (&file.file_name, file.first_row_id));
        let (files, DataField { id, data_type, .. }) =
            (fingerprint(Vec::from_iter(files)), self.column);
        format!("{} {:?} {files} {id} {data_type}", self.split.bucket_path, self.extent.row_ids)
    }

    fn read(&self, positions: &RowRanges) -> Values {
        let first = self.extent.row_ids.start;
        let row_ids = positions.ranges().iter().map(|range| first + range.start..first + range.end);
        let row_ids = RowRanges::from_iter(row_ids);
        let files = self.files.without_deletions();
        let groups = self.groups.iter().filter(|group| row_ids.overlaps(group.row_ids.clone()));
        let streams = groups.map(|group| files.group_values(group, self.column, &row_ids, first));
        Box::new(Vec::from_iter(streams).into_iter().flatten())
    }
}

impl BucketFiles {
    /// One column of those rows of a group that have one of `row_ids`. Positions count from `first`.
    pub(crate) fn group_values(
        &self,
        group: &FieldGroup,
        column: &DataField,
        row_ids: &RowRanges,
        first: u64,
    ) -> Values {
        let start = group.row_ids.start;
        let rows =
            self.group_rows(group.clone(), std::slice::from_ref(column), None, Some(row_ids));
        Box::new(rows.map(move |next| {
            let (positions, mut batch) = next?;
            let positions = positions.iter().map(|at| (start + u64::from(at) - first) as u32);
            Ok((positions.collect(), batch.columns.swap_remove(0)))
        }))
    }
}
