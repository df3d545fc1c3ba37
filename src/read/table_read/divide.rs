//! Divides a split into pieces that a host can read, and ship, on their own.

use std::collections::HashMap;
use std::sync::Arc;

use super::TableRead;
use super::data::between;
use crate::error::Result;
use crate::format::RowRanges;
use crate::meta::{FieldGroup, total_rows};
use crate::read::BucketFiles;
use crate::read::file::{FileRole, OpenFile};
use crate::read::late::all_of;
use crate::scan::{DataSplit, Part, RowSelection, Split};
use crate::version::{File, file_may_match};

/// Whatever is asked for, no file or merge is cut more often than this.
const MOST_PIECES: u64 = 4096;

struct Pieces<'a> {
    split: &'a DataSplit,
    places: HashMap<&'a str, usize>,
    rows_each: u64,
    /// Whole files that will share the next piece, and their rows.
    waiting: (Vec<File>, u64),
    made: Vec<Split>,
}

impl TableRead {
    /// Pieces of about so many stored rows, less those in which no row can match.
    pub(crate) fn divide(&self, split: &Split, rows_each: u64) -> Result<Vec<Split>> {
        self.store.env().check()?;
        let data = match split {
            // Its few rows are not worth dividing.
            Split::Data(data) if data.selection.is_some() && self.store.has_primary_key() => {
                return Ok(vec![split.clone()]);
            }
            Split::Data(data)
                if data.part.is_none()
                    && data.ranking().is_none()
                    && !data.is_streaming
                    && !self.spec.skipped.corrupt =>
            {
                data
            }
            _ => return Ok(vec![split.clone()]),
        };
        let places = data.data.files.iter().map(|file| &*file.file_name).zip(0..).collect();
        let mut pieces = Pieces {
            split: data,
            places,
            rows_each,
            waiting: Default::default(),
            made: Vec::new(),
        };
        let explain = |error| self.store.snapshots().unless_expired(data.snapshot_id, error);
        self.cut_up(&self.bucket_of(data).without_deletions(), &mut pieces).map_err(explain)?;
        pieces.flush();
        Ok(match &pieces.made[..] {
            [Split::Data(only)]
                if only.part.is_none()
                    && only.selection == data.selection
                    && only.data.files.len() == data.data.files.len() =>
            {
                vec![split.clone()]
            }
            _ => pieces.made,
        })
    }

    fn cut_up(&self, bucket: &BucketFiles, pieces: &mut Pieces<'_>) -> Result<()> {
        let split = pieces.split;
        if self.store.options().layout.data_evolution {
            FieldGroup::gather(split.data.files.iter().cloned())?
                .iter()
                .for_each(|group| pieces.add_group(group));
            return Ok(());
        } else if !self.needs_merge(split) {
            return split
                .data
                .files
                .iter()
                .try_for_each(|file| self.cut_file(bucket, file, FileRole::Rows, pieces));
        }
        for section in self.sections(&split.data.files)? {
            if let [run] = &section[..] {
                run.iter().try_for_each(|file| {
                    self.cut_file(bucket, file, FileRole::KeyValues, pieces)
                })?;
                continue;
            }
            match &bucket.key_ranges(
                &section,
                bucket.range_count(&section, pieces.rows_each).min(MOST_PIECES),
            )?[..]
            {
                [_] => pieces.add_whole(&section.concat()),
                ranges => ranges.iter().for_each(|range| {
                    pieces.add(&section.concat(), |piece| {
                        piece.part = Some(Part::Keys(range.clone()))
                    })
                }),
            }
        }
        Ok(())
    }

    fn cut_file(
        &self,
        bucket: &BucketFiles,
        meta: &File,
        role: FileRole,
        pieces: &mut Pieces<'_>,
    ) -> Result<()> {
        let filter =
            all_of([self.spec.filter.clone(), self.file_read.late.current().filter.clone()]);
        let (count, file) = (
            meta.row_count.div_ceil(pieces.rows_each).min(MOST_PIECES),
            std::slice::from_ref(meta),
        );
        if count <= 1 {
            if filter.map_or(Ok(true), |filter| {
                file_may_match(&self.store, &bucket.partition, meta, &filter)
            })? {
                pieces.add_whole(file);
            }
        } else if let Some(open) = OpenFile::open(bucket, meta, filter.as_ref(), role)? {
            match &between(&open.cuts(count), meta.row_count)[..] {
                [_] => pieces.add_whole(file),
                all => {
                    for rows in all.iter().filter(|rows| open.rows.overlaps((*rows).clone())) {
                        pieces.add(file, |piece| piece.part = Some(Part::Rows(rows.clone())));
                    }
                }
            }
        }
        Ok(())
    }
}

impl Pieces<'_> {
    fn add(&mut self, files: &[File], restrict: impl FnOnce(&mut DataSplit)) {
        self.flush();
        let mut places: Vec<usize> =
            files.iter().map(|file| self.places[&*file.file_name]).collect();
        places.sort_unstable();
        let mut piece = self.split.with_files(self.split.data.pick(&places));
        restrict(&mut piece);
        self.made.push(Split::Data(Arc::new(piece)));
    }

    fn add_whole(&mut self, files: &[File]) {
        let rows = total_rows(files);
        if self.waiting.1.saturating_add(rows) > self.rows_each {
            self.flush();
        }
        self.waiting.0.extend_from_slice(files);
        self.waiting.1 = self.waiting.1.saturating_add(rows);
    }

    /// Row ids say which rows a piece has, as in Java's indexed splits.
    fn add_group(&mut self, group: &FieldGroup) {
        let (ids, selection) = (&group.row_ids, self.split.selection.as_ref());
        let each = self.rows_each.max(group.rows() / MOST_PIECES);
        if group.rows() <= each {
            return self.add_whole(&group.files);
        }
        let each = group.rows().div_ceil(group.rows().div_ceil(each));
        for start in ids.clone().step_by(each as usize) {
            let range = start..ids.end.min(start + each);
            let row_ids: RowRanges = selection.map_or_else(
                || [range.clone()].into_iter().collect(),
                |all| all.row_ids.within(range.clone()).collect(),
            );
            if !row_ids.is_empty() {
                self.add(&group.files, |piece| {
                    piece.selection =
                        Some(RowSelection { row_ids, ranking: None, stray_scores: None })
                });
            }
        }
    }

    fn flush(&mut self) {
        let (files, _) = std::mem::take(&mut self.waiting);
        if !files.is_empty() {
            self.add(&files, |_| {});
        }
    }
}
