//! Merges the files of a bucket into its rows, in key order.

use std::sync::Arc;

use arrow_array::ArrayRef;

use super::bucket::{lazily, stored_row_bytes, with_sequence_and_kind};
use super::file::{FileColumns, FileRole, OpenFile};
use super::file_scan::{Batching, FileScan, filter_columns};
use super::{BucketFiles, Positions};
use crate::error::{Error, Result, ResultExt};
use crate::format::{RowCursor, RowPick};

use crate::merge::{Cascade, KeyValueBatch, Merger, Run, SortedSource, source_of};
use crate::meta::DataFileMeta;
use crate::predicate::Predicate;
use crate::types::{BatchStream, DataField, usual_row_bytes};
use crate::version::{
    Section, check_key_order, files_rank_their_rows, runs_oldest_first, sorted_sections,
};

/// Rounds ask for fewer.
const MOST_HEADS: usize = 1 << 16;
/// Of a file whose heads and tails are read together.
const WHOLE_ROWS: usize = 4096;

#[derive(Clone)]
pub(crate) struct MergeRead {
    /// Its fields are the columns of the result.
    pub(crate) merger: Arc<Merger>,
    /// Tests the merged rows. Its fields are among the merger's.
    pub(crate) filter: Option<Predicate>,
    pub(crate) keep_retractions: bool,
}

impl BucketFiles {
    pub(crate) fn merged(
        &self,
        files: &[Arc<DataFileMeta>],
        read: &MergeRead,
    ) -> Result<BatchStream<KeyValueBatch>> {
        check_key_order(&self.store, files)?;
        let (bucket, read) = (self.fetching_ahead(files), read.clone());
        let merge = move |section| bucket.merged_section(section, &read);
        Ok(Box::new(sorted_sections(files, self.store.key_fields())?.into_iter().flat_map(merge)))
    }

    pub(super) fn merged_section(
        &self,
        section: Section,
        read: &MergeRead,
    ) -> BatchStream<KeyValueBatch> {
        if let [run] = &section[..] {
            return self.lone_run(run.clone(), read.clone());
        }
        let (bucket, read) = (self.clone(), read.clone());
        lazily(move || bucket.overlapping_runs(section, &read))
    }

    /// Each key has one version here, so the whole filter can skip rows early.
    fn lone_run(&self, run: Vec<Arc<DataFileMeta>>, read: MergeRead) -> BatchStream<KeyValueBatch> {
        let batches = self.run_batches(run, read.merger.clone(), read.filter);
        if read.keep_retractions {
            batches
        } else {
            Box::new(batches.map(|batch| batch?.without_retractions()))
        }
    }

    pub(super) fn run_batches(
        &self,
        run: Vec<Arc<DataFileMeta>>,
        merger: Arc<Merger>,
        filter: Option<Predicate>,
    ) -> BatchStream<KeyValueBatch> {
        let bucket = self.clone();
        let batches = run
            .into_iter()
            .flat_map(move |file| bucket.key_values(&file, merger.fields(), filter.as_ref()));
        Box::new(batches.map(|next| Ok(next?.1)))
    }

    /// Only a test of the key gives the same answer for every version; the rest must wait.
    fn overlapping_runs(
        &self,
        mut section: Section,
        read: &MergeRead,
    ) -> Result<BatchStream<KeyValueBatch>> {
        let MergeRead { merger, filter, keep_retractions } = read;
        let is_key = |id: i32| self.store.key_fields().iter().any(|key| key.id == id);
        let key_filter = filter.as_ref().and_then(|filter| filter.only_fields(is_key));
        let mut others = filter.iter().flat_map(Predicate::conjuncts).collect::<Vec<_>>();
        others.retain(|conjunct| {
            !conjunct.field_ids().into_iter().all(is_key) && !self.mode().prunes_only
        });
        let cannot_tie = files_rank_their_rows(section.iter().flatten());
        if cannot_tie {
            section.sort_by_key(|run| run[0].min_sequence_number);
        } else {
            section = runs_oldest_first(section.iter().flatten(), self.store.key_fields())?;
        }
        let bucket = self.in_mode(self.mode().among_runs(cannot_tie)).among(section.len());
        let mut runs =
            Vec::from_iter(bucket.take_settled_run(&mut section, merger, key_filter.as_ref())?);
        runs.extend(section.into_iter().map(|run| bucket.run(run, merger, key_filter.clone())));
        let env = self.store.env();
        let cascade = Cascade::new(env, &self.store.options().read, merger);
        let runs = Cascade { threads: self.mode().threads, ..cascade }.reduce(runs)?;
        let merged = match self.mode().is_unordered {
            true => merger.merge_in_any_order(env, runs, *keep_retractions),
            false => merger.merge_runs(env, runs, *keep_retractions),
        };
        Ok(filtered(merged, merger.fields(), Predicate::and(others)))
    }

    fn run(
        &self,
        files: Vec<Arc<DataFileMeta>>,
        merger: &Arc<Merger>,
        filter: Option<Predicate>,
    ) -> Run {
        let (bucket, merger) = (self.clone(), merger.clone());
        let open = move |file| bucket.source(&file, &merger, filter.as_ref()).transpose();
        Run::new(Box::new(files.into_iter().filter_map(open)))
    }

    /// `None` if no row can match, or the file is skipped.
    fn source(
        &self,
        meta: &Arc<DataFileMeta>,
        merger: &Merger,
        filter: Option<&Predicate>,
    ) -> Result<Option<Box<dyn SortedSource>>> {
        let Some(file) = OpenFile::open(self, meta, filter, FileRole::KeyValues)? else {
            return Ok(None);
        };
        // Once a row's head is merged, it is too late to find its tail corrupt.
        if !file.is_columnar() || self.mode().skipped.corrupt {
            let fields = with_sequence_and_kind(merger.fields());
            let row_bytes = usual_row_bytes(&fields).max(stored_row_bytes(meta) as usize);
            let batching = Batching::new(file.env(), WHOLE_ROWS, self.mode().streams, row_bytes);
            let batches = FileScan::batches(&file, &fields, filter, batching);
            let batches = self.mode().skipped.until_damage(file.env(), batches);
            let batches = batches.map(|next| KeyValueBatch::from_columns(next?.1.columns));
            return Ok(Some(source_of(Box::new(batches), merger.roles())));
        }
        let fields = |places: &[usize]| {
            places.iter().map(|place| merger.fields()[*place].clone()).collect::<Vec<_>>()
        };
        let heads = with_sequence_and_kind(&fields(&merger.roles().heads));
        let batching =
            Batching::new(file.env(), MOST_HEADS, self.mode().streams, usual_row_bytes(&heads));
        Ok(Some(Box::new(FileSource {
            name: meta.file_name.clone(),
            heads: FileScan::new(&file, &heads, filter, batching)?,
            tails: file.columns(&fields(&merger.roles().tails))?,
            pending: Positions::NONE,
        })))
    }
}

pub(super) fn filtered(
    batches: BatchStream<KeyValueBatch>,
    fields: &[DataField],
    filter: Option<Predicate>,
) -> BatchStream<KeyValueBatch> {
    let Some(filter) = filter else { return batches };
    let ids: Vec<i32> = fields.iter().map(|field| field.id).collect();
    Box::new(batches.map(move |batch| {
        let batch = batch?;
        let place = |id: i32| ids.iter().position(|other| *other == id);
        if filter.field_ids().into_iter().any(|id| place(id).is_none()) {
            return Err(Error::internal("a tested column was not read"));
        }
        let keep = filter.evaluate(batch.len(), &|id| &batch.columns[place(id).unwrap_or(0)])?;
        if keep.count_set_bits() == batch.len() {
            return Ok(batch);
        }
        KeyValueBatch::from_columns(filter_columns(&batch.into_batch().columns, keep)?)
    }))
}

struct FileSource {
    name: String,
    heads: FileScan,
    tails: FileColumns,
    /// The rows whose heads were handed over and whose tails were not.
    pending: Positions,
}

impl SortedSource for FileSource {
    fn next_heads(&mut self, rows: usize) -> Result<Option<KeyValueBatch>> {
        let Some((positions, batch)) = self.heads.next(rows)? else { return Ok(None) };
        self.pending.append(positions);
        KeyValueBatch::from_columns(batch.columns).context(|| &self.name).map(Some)
    }

    fn tails(&mut self, rows: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>> {
        match (self.pending.pick_first(rows), keep) {
            (pick, None) => self.tails.read(pick),
            (RowPick::Span { start, .. }, Some(offsets)) => {
                self.tails.read(RowPick::Offsets { base: start, offsets })
            }
            (RowPick::Offsets { base, offsets }, Some(keep)) => {
                let offsets: Vec<u32> = keep.iter().map(|at| offsets[*at as usize]).collect();
                self.tails.read(RowPick::Offsets { base, offsets: &offsets })
            }
        }
    }

    fn pass(&mut self, rows: usize) {
        self.pending.drop_first(rows);
    }

    fn load_tails(&mut self) -> Result<()> {
        self.tails.load(self.pending.get(0).into())
    }
}
