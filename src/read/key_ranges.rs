//! Divides one large merge among threads, by ranges of its first key column.

use std::sync::{Arc, OnceLock};

use super::bucket::lazily;
use super::file::{FileRole, OpenFile};
use super::{BucketFiles, MergeRead};
use crate::error::Result;
use crate::merge::KeyValueBatch;
use crate::predicate::{Leaf, Predicate, Test};
use crate::types::{BatchStream, DataField, Datum, TypeKind};
use crate::version::Section;

/// Every range opens every file, and decodes the pages at its two ends in vain.
const LEAST_ROWS_PER_RANGE_AND_RUN: u64 = 50_000;

impl BucketFiles {
    /// One stream for each thread that is worth its while, in ascending key ranges.
    pub(super) fn merged_in_ranges(
        &self,
        section: Section,
        read: &MergeRead,
    ) -> Vec<BatchStream<KeyValueBatch>> {
        let rows = section.iter().flatten().fold(0, |sum, file| file.row_count.saturating_add(sum));
        let worthwhile = rows / section.len() as u64 / LEAST_ROWS_PER_RANGE_AND_RUN;
        let count = match section.len() > self.store.options().read.sort_spill_threshold {
            true => 1,
            false => worthwhile
                .min(self.mode().threads.min(self.store.env().workers()) as u64)
                .max(1) as usize,
        };
        let cuts = Arc::new(OnceLock::new());
        let range = |index: usize| {
            let (bucket, section, cuts) = (self.clone(), section.clone(), cuts.clone());
            let mut read = read.clone();
            lazily(move || {
                let cuts = cuts.get_or_init(|| bucket.cuts(&section, count)).clone()?;
                if index > cuts.len() {
                    return Ok(Box::new(std::iter::empty()));
                }
                let range = between(&bucket.store.key_fields()[0], &cuts, index);
                read.filter = Predicate::and(read.filter.into_iter().chain(range).collect());
                bucket.overlapping_runs(section, &read)
            })
        };
        (0..count).map(range).collect()
    }

    /// Fewer than `count` ascending values, from the page index of the largest file.
    fn cuts(&self, section: &Section, count: usize) -> Result<Vec<Datum<'static>>> {
        use TypeKind::{BigInt, Date, Int, VarChar};
        let key = &self.store.key_fields()[0];
        let largest = section.iter().flatten().max_by_key(|file| file.row_count);
        let Some(largest) =
            largest.filter(|_| count > 1 && matches!(key.kind(), Int | BigInt | Date | VarChar(_)))
        else {
            return Ok(Vec::new());
        };
        let file = OpenFile::open(&self.without_deletions(), largest, None, FileRole::KeyValues)?;
        let zones = file.map_or(Ok(Vec::new()), |file| file.zones(key))?;
        let cut = |index: u64| {
            let row = largest.row_count.saturating_mul(index) / count as u64;
            let (least, _) = zones.iter().find(|zone| zone.end > row)?.bounds.clone()?;
            // A shortened bound may end within a character.
            least.as_bytes().is_none_or(|text| str::from_utf8(text).is_ok()).then_some(least)
        };
        let mut cuts: Vec<_> = (1..count as u64).filter_map(cut).collect();
        cuts.sort_unstable();
        cuts.dedup();
        Ok(cuts)
    }
}

/// The tests for the range before the cut with this index. Nulls are in the first.
fn between(key: &DataField, cuts: &[Datum<'static>], index: usize) -> Vec<Predicate> {
    let leaf = |test, negated| {
        Leaf { field_id: key.id, path: Vec::new(), kind: key.kind().clone(), test, negated }.into()
    };
    let from = index.checked_sub(1).map(|before| leaf(Test::Below(cuts[before].clone()), true));
    let until = cuts.get(index).map(|cut| {
        let null = (index == 0).then(|| leaf(Test::Null, false));
        Predicate::or(null.into_iter().chain([leaf(Test::Below(cut.clone()), false)]).collect())
    });
    from.into_iter().chain(until).collect()
}
