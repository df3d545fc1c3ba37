//! Chooses how the files of a data split are read, and shares them out among threads.

use std::sync::{Arc, OnceLock};

use super::TableRead;
use super::spread::Spread;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::merge::Merger;
use crate::meta::{FieldGroup, POSTPONE_BUCKET};
use crate::read::BucketFiles;
use crate::read::bucket::lazily;
use crate::read::file::{FileRole, OpenFile};
use crate::read::late::all_of;
use crate::read::unmerged::{Alone, Standing};
use crate::scan::{DataSplit, KeyRange, Part, Split};
use crate::types::BatchStream;
use crate::version::{File, Section, check_key_order, is_clustered, sorted_sections};
/// Every range of keys opens every file, and decodes the pages at its two ends in vain.
const LEAST_ROWS_PER_RANGE_AND_RUN: u64 = 50_000;

impl TableRead {
    pub(super) fn data_pieces(
        &self,
        split: &DataSplit,
        mut spread: Spread,
    ) -> Result<Vec<BatchStream>> {
        let mut bucket = self.bucket_of(split);
        let range = match (&split.part, &split.data.files[..], self.store.key_fields()) {
            (None, ..) => None,
            (Some(Part::Rows(rows)), [_], _) => {
                bucket = bucket.within(RowRanges::from_iter([rows.clone()]));
                None
            }
            (Some(Part::Keys(range)), _, [key, ..])
                if range
                    .from
                    .iter()
                    .chain(&range.until)
                    .all(|cut| KeyRange::can_cut(key.kind(), cut)) =>
            {
                Some(range)
            }
            _ => return Err(Split::of_another_table()),
        };
        // Where a corrupt file ends must not depend on the number of threads.
        if split.part.is_some() || self.spec.skipped.corrupt {
            spread.rows_per_piece = u64::MAX;
        }
        if self.store.options().layout.data_evolution {
            return self.group_pieces(&bucket, split);
        } else if let Some(selection) = &split.selection {
            if !self.store.has_primary_key() || split.data.files.len() != 1 {
                return Err(Error::unsupported(
                    "indexed splits without data evolution, but for one file of a primary-key table",
                ));
            }
            bucket = bucket.within(selection.row_ids.clone());
            spread.rows_per_piece = u64::MAX;
        }
        let Some(merger) =
            self.merger.as_ref().filter(|_| range.is_some() || self.needs_merge(split))
        else {
            return self.file_pieces(&bucket, &split.data.files, None, spread);
        };
        let Spread { threads_per_split, is_unordered, .. } = spread;
        let bucket = bucket.in_mode(bucket.mode().merging(
            threads_per_split,
            is_unordered,
            &self.row_fields,
        ));
        let mut pieces = Vec::new();
        for section in self.sections(&split.data.files)? {
            pieces.extend(match (&section[..], range) {
                ([run], None) if !self.spec.keep_retractions => {
                    self.file_pieces(&bucket, run, Some(Arc::new(Alone)), spread)?
                }
                _ => self.section_pieces(&bucket, merger, section, range, spread),
            });
        }
        Ok(pieces)
    }

    pub(super) fn bucket_of(&self, split: &DataSplit) -> BucketFiles {
        self.tuned(
            BucketFiles::at(self.store.clone(), &split.partition, &split.bucket_path),
            &split.data,
        )
    }

    pub(super) fn needs_merge(&self, split: &DataSplit) -> bool {
        let only_inserts =
            || !split.data.files.iter().any(|file| self.store.may_hold_retractions(file));
        let stands_as_it_is = split.is_streaming
            || split.bucket == POSTPONE_BUCKET
            || (split.raw_convertible && !self.spec.keep_retractions && only_inserts());
        self.store.has_primary_key() && !stands_as_it_is
    }

    /// No key is in two of them.
    pub(super) fn sections(&self, files: &[File]) -> Result<Vec<Section>> {
        if files.iter().all(|file| is_clustered(&self.store, file)) {
            return Ok(files.iter().map(|file| vec![vec![file.clone()]]).collect());
        }
        check_key_order(&self.store, files)?;
        sorted_sections(files, self.store.key_fields())
    }

    /// See [`BucketFiles::unmerged`].
    pub(super) fn file_pieces(
        &self,
        bucket: &BucketFiles,
        files: &[File],
        standing: Option<Arc<dyn Standing>>,
        spread: Spread,
    ) -> Result<Vec<BatchStream>> {
        let (output, mut pieces) = (self.unmerged_output()?, Vec::new());
        for file in files {
            let count = file.row_count.div_ceil(spread.rows_per_piece).max(1);
            let (bucket, file, read, standing) =
                (bucket.clone(), file.clone(), self.file_read.clone(), standing.clone());
            if count == 1 {
                pieces.push(output.shape(bucket.unmerged(&file, &read, standing)));
                continue;
            }
            let (whole, meta) = (bucket.without_deletions(), file.clone());
            let divide = move || {
                let cuts = OpenFile::open(&whole, &meta, None, FileRole::Rows)?
                    .map(|open| open.cuts(count));
                Ok(cuts.map_or(Vec::new(), |cuts| between(&cuts, meta.row_count)))
            };
            let read_rows = move |rows| {
                Ok(bucket.within(RowRanges::from_iter([rows])).unmerged(
                    &file,
                    &read,
                    standing.clone(),
                ))
            };
            pieces.extend(shared_out(count, divide, read_rows).map(|piece| output.shape(piece)));
        }
        Ok(pieces)
    }

    pub(super) fn unmerged_output(&self) -> Result<super::Output> {
        self.output(self.row_fields.iter().map(|field| field.id).collect())
    }

    fn section_pieces(
        &self,
        bucket: &BucketFiles,
        merger: &Arc<Merger>,
        section: Section,
        range: Option<&KeyRange>,
        spread: Spread,
    ) -> Vec<BatchStream> {
        let count = bucket.range_count(
            &section,
            spread.rows_per_piece.max(2 * LEAST_ROWS_PER_RANGE_AND_RUN * section.len() as u64),
        );
        let (whole, runs, range) = (bucket.clone(), section.clone(), range.cloned());
        let divide = move || {
            range.clone().map_or_else(|| whole.key_ranges(&runs, count), |given| Ok(vec![given]))
        };
        let (read, bucket, merger) = (self.clone(), bucket.clone(), merger.clone());
        let read_range = move |range| read.section_rows(&bucket, &merger, &section, &range);
        shared_out(count, divide, read_range).collect()
    }

    fn section_rows(
        &self,
        bucket: &BucketFiles,
        merger: &Arc<Merger>,
        section: &Section,
        range: &KeyRange,
    ) -> Result<BatchStream> {
        if bucket.mode().is_unordered
            && !self.spec.keep_retractions
            && let Some(rows) = bucket.masked(section, range, &self.file_read)?
        {
            return Ok(self.unmerged_output()?.shape(rows));
        }
        let keys = self.store.key_fields();
        let inside = range.inside(&keys[0]);
        let bucket =
            if inside.is_some() { bucket.in_mode(bucket.mode().exact()) } else { bucket.clone() };
        // Only what tests the key can skip before the merge.
        let filter =
            all_of([self.spec.filter.clone(), inside, self.file_read.late.current().on(keys)]);
        let merged = bucket.merged_section(
            section.clone(),
            &self.merge_read(merger, filter, self.spec.keep_retractions),
        );
        Ok(Box::new(self.shape_merged(merger, vec![merged])?.into_iter().flatten()))
    }

    fn group_pieces(&self, bucket: &BucketFiles, split: &DataSplit) -> Result<Vec<BatchStream>> {
        if let Some(ranking) = split.ranking() {
            return Ok(vec![self.ranked_rows(split, ranking)]);
        }
        let piece = |group| {
            let (read, bucket, selection) = (self.clone(), bucket.clone(), split.selection.clone());
            lazily(move || {
                let filter = all_of([
                    read.spec.filter.clone(),
                    read.file_read.late.current().on(&read.row_fields),
                ]);
                let rows = bucket.group_rows(
                    group,
                    &read.row_fields,
                    filter.as_ref(),
                    selection.as_ref().map(|it| &it.row_ids),
                );
                Ok(read.unmerged_output()?.shape(Box::new(rows.map(|next| Ok(next?.1)))))
            })
        };
        Ok(FieldGroup::gather(split.data.files.iter().cloned())?.into_iter().map(piece).collect())
    }
}

/// The ranges into which ascending positions cut so many rows.
pub(super) fn between(cuts: &[u64], rows: u64) -> Vec<std::ops::Range<u64>> {
    let starts = std::iter::once(0).chain(cuts.iter().copied());
    starts.zip(cuts.iter().copied().chain([rows])).map(|(start, end)| start..end).collect()
}

/// A stream for each of at most `count` parts. The first that is polled finds out what they are.
fn shared_out<T: Clone + Send + Sync + 'static>(
    count: u64,
    divide: impl Fn() -> Result<Vec<T>> + Send + Sync + 'static,
    read: impl Fn(T) -> Result<BatchStream> + Send + Sync + 'static,
) -> impl Iterator<Item = BatchStream> {
    let shared = Arc::new((OnceLock::new(), divide, read));
    (0..count as usize).map(move |place| {
        let shared = shared.clone();
        lazily(move || {
            let (parts, divide, read) = &*shared;
            match parts.get_or_init(divide).as_ref().map_err(Error::clone)?.get(place) {
                Some(part) => read(part.clone()),
                None => Ok(Box::new(std::iter::empty())),
            }
        })
    })
}
