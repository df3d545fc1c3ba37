//! A merge that knows the level of every version. Changelogs, lookups and expiry need that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::File;
use super::bucket::Bucket;
use super::changelog::{Differ, Touched};
use super::lookup::Matches;
use super::record_expiry::RecordExpiry;
use crate::error::Result;
use crate::index::DeletionVector;
use crate::merge::{Aligned, Cascade, KeyValueBatch, LoneVersion, Merger, Run, Versions, run_of};
use crate::options::MergeEngineKind;
use crate::read::{BucketFiles, Deletions};
use crate::types::{BatchStream, RowKind};
use crate::version::runs_oldest_first;

/// Which stored row of a key the readers of the changelog already know.
#[derive(Clone, Copy)]
pub(super) enum Reported {
    /// That of the lowest level above 0.
    AboveLevel0,
    AtLevel(i32),
}

pub(super) struct History<'a> {
    pub(super) bucket: &'a Bucket,
    pub(super) files: &'a [File],
    /// Rows of higher levels that are merged in.
    pub(super) older: &'a [Matches],
    /// `None` if no changelog is wanted.
    pub(super) reported: Option<Reported>,
    pub(super) expiry: Option<RecordExpiry>,
    pub(super) lone: LoneVersion,
}

#[derive(Clone, Copy)]
struct Origin {
    level: i32,
    looked_up: bool,
}

impl History<'_> {
    /// Calls `sink` with merged rows, retractions included, and with their changelog.
    pub(super) fn replay(
        &self,
        mut sink: impl FnMut(KeyValueBatch, Option<KeyValueBatch>) -> Result<()>,
    ) -> Result<()> {
        let store = &self.bucket.store;
        let fields = &store.schema().fields;
        let (merger, differ) =
            (Arc::new(Merger::new(store.schema(), store.options(), fields)?), Differ::new(store));
        let roles = merger.roles();
        let (origins, runs): (Vec<Origin>, _) = self.runs(&merger)?.into_iter().unzip();
        for aligned in merger.align(store.env(), runs) {
            let aligned = aligned?;
            // The versions, the merged rows, and a changelog of two rows for each.
            let copies = if self.reported.is_some() { 4 } else { 2 };
            let mut memory = store.env().reserve(copies * aligned.batch.byte_size())?;
            let (mut versions, touched) = self.select(&aligned, &origins);
            merger.sort_versions(&roles.heads_of(&aligned.batch), &mut versions)?;
            let merged = merger.merge_groups_with(&aligned.batch, &versions, self.lone)?;
            let live = self.expiry.map(|expiry| expiry.live_rows(&merged)).transpose()?;
            let changes = (!touched.is_empty())
                .then(|| {
                    differ.changes(
                        &aligned.batch,
                        &retracted_but(&merged, live.as_deref()),
                        &touched,
                    )
                })
                .transpose()?;
            drop(aligned);
            memory.resize(
                merged.byte_size() + changes.as_ref().map_or(0, KeyValueBatch::byte_size),
            )?;
            sink(live.map_or(Ok(merged.clone()), |live| merged.take(&live))?, changes)?;
        }
        Ok(())
    }

    /// Sorted runs, each from a single level, oldest first.
    fn runs(&self, merger: &Arc<Merger>) -> Result<Vec<(Origin, Run)>> {
        let store = &self.bucket.store;
        let mut levels: BTreeMap<i32, Vec<File>> = BTreeMap::new();
        for file in self.files.iter().chain(self.older.iter().map(|matches| &matches.file)) {
            levels.entry(file.level).or_default().push(file.clone());
        }
        let cascade = Cascade {
            keeps_losers: true,
            ..Cascade::new(store.env(), &store.options().read, merger)
        };
        let count = levels.len() + levels.get(&0).map_or(0, Vec::len);
        let (reader, mut runs) = (self.reader()?.among(count), Vec::new());
        for (level, files) in levels.into_iter().rev() {
            let looked_up = self.older.iter().any(|matches| matches.file.level == level);
            let of_level = runs_oldest_first(&files, store.key_fields())?.into_iter();
            let of_level =
                of_level.map(|files| run_of(self.read_in_turn(&reader, files), merger.roles()));
            let reduced = cascade.reduce(of_level.collect())?;
            runs.extend(reduced.into_iter().map(|run| (Origin { level, looked_up }, run)));
        }
        Ok(runs)
    }

    /// Takes the rows of older files that were not asked for as deleted.
    fn reader(&self) -> Result<BucketFiles> {
        Ok(self.older.iter().fold(self.bucket.reader()?, |reader, Matches { file, positions }| {
            let mut others = DeletionVector::default();
            others.insert_range(0..file.row_count);
            *others -= positions;
            reader.with_deletions(&file.file_name, Deletions::Loaded(Arc::new(others)))
        }))
    }

    fn read_in_turn(&self, reader: &BucketFiles, files: Vec<File>) -> BatchStream<KeyValueBatch> {
        let (reader, schema) = (reader.clone(), self.bucket.store.schema().clone());
        let batches =
            files.into_iter().flat_map(move |file| reader.key_values(&file, &schema.fields, None));
        Box::new(batches.map(|next| Ok(next?.1)))
    }

    /// The versions that count, and the keys that the changelog may have to mention.
    fn select(&self, aligned: &Aligned, origins: &[Origin]) -> (Versions, Vec<Touched>) {
        let layout = &self.bucket.store.options().layout;
        let first_row = layout.merge_engine == MergeEngineKind::FirstRow;
        // After a lookup, a level's row already includes those of the levels above it.
        let rows_are_complete = layout.needs_lookup() && !first_row;
        let skips_retractions =
            Merger::skips_retractions(self.bucket.store.schema(), self.bucket.store.options());
        let mut origin_of = Vec::with_capacity(aligned.batch.len());
        for (origin, end) in origins.iter().zip(&aligned.stream_ends) {
            origin_of.resize(*end as usize, *origin);
        }
        let level = |row: u32| origin_of[row as usize].level;
        let (mut versions, mut touched) = (Versions::default(), Vec::new());
        for rows in aligned.versions.groups() {
            let rows = rows.iter().copied().filter(|row| {
                !(skips_retractions && RowKind::is_retraction(aligned.batch.kinds[*row as usize]))
            });
            let settled = rows.clone().filter(|row| level(*row) > 0).min_by_key(|row| level(*row));
            if first_row && settled.is_some_and(|row| origin_of[row as usize].looked_up) {
                continue;
            }
            let start = versions.rows.len();
            let counts =
                |row: &u32| !rows_are_complete || level(*row) == 0 || Some(*row) == settled;
            versions.rows.extend(rows.clone().filter(counts));
            if versions.rows.len() == start {
                continue;
            }
            let (before, is_touched) = match self.reported {
                None => (None, false),
                Some(Reported::AboveLevel0) if first_row => (None, settled.is_none()),
                Some(Reported::AboveLevel0) => (settled, rows.clone().any(|row| level(row) == 0)),
                Some(Reported::AtLevel(top)) => (
                    rows.clone().find(|row| level(*row) == top),
                    rows.clone().any(|row| level(row) != top),
                ),
            };
            touched.extend(
                is_touched.then_some(Touched { before, after: versions.ends.len() as u32 }),
            );
            versions.ends.push(versions.rows.len() as u32);
        }
        (versions, touched)
    }
}

/// For the changelog, a row that expires at once is deleted.
fn retracted_but(merged: &KeyValueBatch, live: Option<&[u32]>) -> KeyValueBatch {
    let Some(live) = live else { return merged.clone() };
    let mut kinds = vec![RowKind::DELETE; merged.len()];
    live.iter().for_each(|row| kinds[*row as usize] = merged.kinds[*row as usize]);
    KeyValueBatch { kinds: kinds.into(), ..merged.clone() }
}
