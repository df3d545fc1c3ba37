//! Reads a file straight for the caller: through the whole filter, and in the caller's encodings.

use std::sync::Arc;

use super::BucketFiles;
use super::bucket::{lazily, stored_row_bytes};
use super::file::{FileRole, OpenFile};
use super::file_scan::{FileScan, Wanted};
use super::late::{Late, LateFilter, all_of};
use super::row_test::RowTest;
use crate::error::Result;
use crate::predicate::{Leaf, Predicate, Test, ValueSet};
use crate::types::{Batch, BatchStream, DataField, Datum, Encodings, RowKind, system_fields};
use crate::version::File;

/// Statistics are asked again for a tightened filter after so many batches, then twice as many.
const FIRST_PRUNING_BATCHES: u32 = 2;

pub(super) struct FileRead {
    /// Distinct: those that are returned, those of the filter, and those of the key and row kind.
    pub(super) fields: Vec<DataField>,
    pub(super) returned: usize,
    pub(super) filter: Option<Predicate>,
    pub(super) encodings: Encodings,
    pub(super) late: LateFilter,
}

/// What decides, beside the caller's filter, which rows of a key-value file count.
pub(super) trait Standing: Send + Sync {
    /// It may be used to skip.
    fn implied_filter(&self) -> Option<Predicate>;
    fn tests(&self, file: &OpenFile) -> Result<Vec<RowTest>>;
}

/// For a file that no other overlaps.
pub(super) struct Alone;

impl Standing for Alone {
    fn implied_filter(&self) -> Option<Predicate> {
        None
    }

    fn tests(&self, _: &OpenFile) -> Result<Vec<RowTest>> {
        Ok(Vec::new())
    }
}

impl BucketFiles {
    /// With a `standing`, the file is one of keys and values, and its retractions are left out.
    pub(super) fn unmerged(
        &self,
        meta: &File,
        read: &Arc<FileRead>,
        standing: Option<Arc<dyn Standing>>,
    ) -> BatchStream {
        let (bucket, meta, read) = (self.clone(), meta.clone(), read.clone());
        lazily(move || {
            let (late, mode) = (read.late.current(), bucket.mode());
            let implied = standing.as_ref().and_then(|standing| standing.implied_filter());
            let skipping = all_of([read.filter.clone(), late.filter.clone(), implied]);
            let role = if standing.is_some() { FileRole::KeyValues } else { FileRole::Rows };
            let returned = &read.fields[..read.returned];
            let (Some(file), Some(mut tests), Some(optional)) = (
                OpenFile::open(&bucket, &meta, skipping.as_ref(), role)?,
                RowTest::of_filter(read.filter.as_ref().filter(|_| !mode.prunes_only)),
                late.row_tests(returned),
            ) else {
                return Ok(Box::new(std::iter::empty()));
            };
            tests.extend(optional);
            if let Some(standing) = standing {
                tests.extend(standing.tests(&file)?);
                tests.extend(bucket.store.may_hold_retractions(&meta).then(is_addition));
            }
            let wanted =
                Wanted { fields: &read.fields, returned: read.returned, encodings: read.encodings };
            let batching = mode.batching(file.env(), returned, stored_row_bytes(&meta));
            let (env, scan) =
                (file.env().clone(), FileScan::testing(&file, &wanted, Some(tests), batching));
            let rows: BatchStream = match scan {
                Ok(scan) => {
                    let mut rows = Following {
                        file,
                        scan,
                        read,
                        tested: late.clone(),
                        pruned: late,
                        batches: 0,
                        prunes_at: FIRST_PRUNING_BATCHES,
                    };
                    Box::new(std::iter::from_fn(move || rows.next().transpose()))
                }
                Err(error) => Box::new(std::iter::once(Err(error))),
            };
            Ok(mode.skipped.until_damage(&env, rows))
        })
    }
}

fn is_addition() -> RowTest {
    let kinds = [RowKind::INSERT, RowKind::UPDATE_AFTER].map(|kind| Datum::Int(kind.into()));
    RowTest::of_predicate(
        Leaf::of(&system_fields::value_kind(), Test::In(ValueSet::new(kinds.into())), false).into(),
    )
}

/// A scan that keeps up with the late filter.
struct Following {
    file: OpenFile,
    scan: FileScan,
    read: Arc<FileRead>,
    tested: Arc<Late>,
    pruned: Arc<Late>,
    batches: u32,
    prunes_at: u32,
}

impl Following {
    fn next(&mut self) -> Result<Option<Batch>> {
        let late = self.read.late.current();
        self.batches += 1;
        if !Arc::ptr_eq(&late, &self.pruned) && self.batches >= self.prunes_at {
            if let Some(filter) = &late.filter {
                self.scan.narrow_to(self.file.rows_that_may_match(filter, self.scan.rest())?);
            }
            (self.pruned, self.prunes_at) = (late.clone(), self.batches.saturating_mul(2));
        }
        if !Arc::ptr_eq(&late, &self.tested) {
            let Some(tests) = late.row_tests(&self.read.fields[..self.read.returned]) else {
                return Ok(None);
            };
            self.file.rows = self.scan.rest();
            self.scan.replace_optional_tests(&self.file, tests)?;
            self.tested = late;
        }
        Ok(self.scan.next(usize::MAX)?.map(|(_, batch)| batch))
    }
}
