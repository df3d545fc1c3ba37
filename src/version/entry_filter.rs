//! Choosing manifests and their entries by partition, bucket and level. These are part of a
//! file's identity, so an ADD and its DELETE are always chosen together.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::pruner::column_stats;
use crate::error::{Result, ResultExt};
use crate::meta::{EntryView, ManifestFileMeta, StatsView};
use crate::predicate::{ColumnStats, Predicate};
use crate::types::{BinaryRow, DataField, Datum};

/// The default chooses everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct EntryFilter {
    pub(crate) partitions: Option<HashSet<BinaryRow>>,
    /// Over partition columns only.
    pub(crate) partition_filter: Option<Predicate>,
    pub(crate) bucket: Option<i32>,
    pub(crate) skip_postponed: bool,
    pub(crate) levels: Option<RangeInclusive<i32>>,
}

impl EntryFilter {
    pub(crate) fn of_partitions(partitions: impl IntoIterator<Item = BinaryRow>) -> Self {
        Self { partitions: Some(partitions.into_iter().collect()), ..Self::default() }
    }

    pub(super) fn keeps_everything(&self) -> bool {
        self.keeps_all_partitions() && self.bucket.is_none() && self.levels.is_none()
    }

    fn keeps_all_partitions(&self) -> bool {
        self.partitions.is_none() && self.partition_filter.is_none()
    }

    pub(crate) fn keeps_manifest(
        &self,
        manifest: &ManifestFileMeta,
        fields: &[DataField],
    ) -> Result<bool> {
        if !overlap(&self.buckets(), &manifest.buckets) || !overlap(&self.levels, &manifest.levels)
        {
            return Ok(false);
        }
        if self.keeps_all_partitions() {
            return Ok(true);
        }
        let stats = manifest.partition_stats.view().context(|| &manifest.file_name)?;
        let entries = manifest.added_files + manifest.deleted_files;
        let may_match = |filter: &Predicate| {
            filter.may_match(&|leaf| match fields.iter().position(|f| f.id == leaf.field_id) {
                Some(index) => column_stats(&stats, index, &leaf.kind, entries),
                None => ColumnStats::unknown(entries),
            })
        };
        let any_within = |set: &HashSet<BinaryRow>| set.iter().any(|p| within(p, &stats, fields));
        Ok(self.partition_filter.as_ref().is_none_or(may_match)
            && self.partitions.as_ref().is_none_or(any_within))
    }

    fn buckets(&self) -> Option<RangeInclusive<i32>> {
        self.bucket.map(|only| only..=only).or(self.skip_postponed.then_some(0..=i32::MAX))
    }

    pub(super) fn keeps_level(&self, level: i32) -> bool {
        self.levels.as_ref().is_none_or(|levels| levels.contains(&level))
    }

    pub(crate) fn keeps_bucket(
        &self,
        partition: &BinaryRow,
        bucket: i32,
        fields: &[DataField],
    ) -> Result<bool> {
        Ok(self.buckets().is_none_or(|buckets| buckets.contains(&bucket))
            && self.keeps_partition(partition, fields)?)
    }

    pub(crate) fn keeps_partition(
        &self,
        partition: &BinaryRow,
        fields: &[DataField],
    ) -> Result<bool> {
        let values = partition.values(fields)?;
        let matches = |filter: &Predicate| {
            filter.matches(&|leaf| {
                let index = fields.iter().position(|field| field.id == leaf.field_id);
                index.map_or(Datum::Null, |index| values[index].clone())
            })
        };
        Ok(self.partitions.as_ref().is_none_or(|set| set.contains(partition))
            && self.partition_filter.as_ref().is_none_or(matches))
    }
}

fn overlap(a: &Option<RangeInclusive<i32>>, b: &Option<RangeInclusive<i32>>) -> bool {
    a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| a.start() <= b.end() && b.start() <= a.end())
}

/// Whatever cannot be decoded counts as within; it is reported when an entry is read.
fn within(partition: &BinaryRow, stats: &StatsView<'_>, fields: &[DataField]) -> bool {
    fields.iter().enumerate().all(|(index, field)| {
        let stats = column_stats(stats, index, field.kind(), u64::MAX);
        match partition.view().get(index, field.kind()) {
            Ok(Datum::Null) => stats.null_count != Some(0),
            Ok(Datum::Float(_)) | Err(_) => true,
            Ok(value) => {
                stats.min.is_none_or(|min| min <= value)
                    && stats.max.is_none_or(|max| max.is_null() || value <= max)
            }
        }
    })
}

/// Tests the entries of one manifest. Neighbours mostly share their partition.
pub(super) struct BucketTest<'a> {
    filter: &'a EntryFilter,
    fields: &'a [DataField],
    buckets: Option<RangeInclusive<i32>>,
    last_partition: Option<(&'a [u8], bool)>,
}

impl<'a> BucketTest<'a> {
    pub(super) fn new(filter: &'a EntryFilter, fields: &'a [DataField]) -> Self {
        Self { filter, fields, buckets: filter.buckets(), last_partition: None }
    }

    pub(super) fn keeps(&mut self, entry: &EntryView<'a>) -> Result<bool> {
        if self.buckets.as_ref().is_some_and(|buckets| !buckets.contains(&entry.bucket)) {
            return Ok(false);
        }
        let keeps = match self.last_partition {
            Some((last, keeps)) if last == entry.partition => keeps,
            _ if self.filter.keeps_all_partitions() => true,
            _ => self.filter.keeps_partition(&entry.partition_row()?, self.fields)?,
        };
        self.last_partition = Some((entry.partition, keeps));
        Ok(keeps)
    }
}
