//! Building the global index of a column as the tasks of a job, and dropping it.

use std::collections::HashMap;
use std::ops::Range;

use super::CompactTask;
use super::index_work::IndexWork;
use super::task::Work;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::{Answers, IndexFile, IndexType, index_type};
use crate::meta::{CommitMessage, GlobalIndexMeta, IndexFileMeta, IndexManifestEntry};
use crate::options::Operation;
use crate::predicate::{Predicate, find_field};
use crate::store::FileStore;
use crate::types::DataField;
use crate::version::{Bucket, EntryFilter, File, Version};

/// The index of one type on one column, in some partitions.
pub(crate) struct GlobalIndex {
    column: DataField,
    index_type: &'static dyn IndexType,
    partitions: EntryFilter,
}

/// Rows to index, or else the rows of a stale file.
type Due<'a> = (Range<u64>, Option<&'a IndexFileMeta>);

impl GlobalIndex {
    pub(crate) fn new(
        store: &FileStore,
        column: &str,
        type_name: &str,
        partition_filter: Option<Predicate>,
    ) -> Result<Self> {
        let column = find_field(&store.schema().fields, column, true)?.clone();
        let index_type = index_type(type_name)?;
        if !store.options().layout.data_evolution {
            return Err(Error::invalid_argument("a global index needs 'data-evolution.enabled'"));
        }
        if !index_type.answers().suits(column.kind()) {
            let name = index_type.name();
            return Err(Error::unsupported(format_args!(
                "a {name} global index on the column {column}"
            )));
        }
        let partitions = EntryFilter { partition_filter, ..EntryFilter::default() };
        Ok(Self { column, index_type, partitions })
    }

    /// For the rows that no file of this index covers yet, and those whose files are stale.
    pub(super) fn tasks(&self, store: &FileStore, version: &Version) -> Result<Vec<CompactTask>> {
        store.check(Operation::BuildIndex)?;
        store.check(Operation::Commit)?;
        let entries = self.entries(version)?;
        let existing = entries.first().map(|it| IndexFile::of(store.paths(), it)).transpose()?;
        let settings = self.index_type.settings(
            store.io(),
            store.options(),
            &self.column,
            existing.as_ref(),
        )?;
        let mut by_partition: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &entries {
            by_partition.entry(&entry.partition).or_default().push(&entry.file);
        }
        let (mut tasks, mut stale) = (Vec::new(), version.stale_indexes());
        for bucket in version.buckets(&self.partitions) {
            let bucket = bucket?;
            let (mut indexed, mut due) = (Vec::new(), Vec::new());
            for file in by_partition.remove(&bucket.partition).unwrap_or_default() {
                let row_ids = file.global_index.as_ref().map_or(0..0, GlobalIndexMeta::row_ids);
                match stale.is_stale(file, &bucket.files)? {
                    true => due.push((row_ids, Some(file))),
                    false => indexed.push(row_ids),
                }
            }
            let unindexed = self.unindexed(store, &bucket, &RowRanges::union_of(indexed))?;
            due.extend(unindexed.into_iter().map(|row_ids| (row_ids, None)));
            due.sort_by_key(|(row_ids, _)| row_ids.start);
            // A stale file goes in the commit of the files that take its rows.
            let mut end = 0;
            let overlaps_earlier = |earlier: &Due<'_>, next: &Due<'_>| {
                end = end.max(earlier.0.end);
                next.0.start < end
            };
            let together = due.chunk_by(overlaps_earlier);
            tasks.extend(together.map(|due| self.task(store, &bucket, due, &settings)));
        }
        Ok(tasks)
    }

    pub(crate) fn removal(
        &self,
        store: &FileStore,
        version: &Version,
    ) -> Result<Vec<CommitMessage>> {
        let mut messages = Vec::new();
        for entry in self.entries(version)? {
            if self.partitions.keeps_partition(&entry.partition, store.partition_fields())? {
                let mut message = CommitMessage::new(entry.partition, entry.bucket, None);
                message.data.deleted_index_files.push(entry.file);
                messages.push(message);
            }
        }
        Ok(messages)
    }

    /// Of all partitions.
    fn entries(&self, version: &Version) -> Result<Vec<IndexManifestEntry>> {
        let is_own = |entry: &&IndexManifestEntry| {
            let meta = entry.file.global_index.as_ref();
            entry.file.index_type == self.index_type.name()
                && meta.is_some_and(|meta| meta.index_field_id == self.column.id)
        };
        Ok(version.indexes()?.iter().filter(is_own).cloned().collect())
    }

    /// One range for each file to write. Cutting by row id bounds the memory that a file needs.
    fn unindexed(
        &self,
        store: &FileStore,
        bucket: &Bucket,
        indexed: &RowRanges,
    ) -> Result<Vec<Range<u64>>> {
        let options = &store.options().global_index;
        let limit = match self.index_type.answers() {
            Answers::Filters(_) => options.rows_per_file,
            Answers::Vectors | Answers::Text => options.rows_per_shard,
        };
        let held = bucket.files.iter().map(|file| file.row_ids()).collect::<Result<Vec<_>>>()?;
        let mut pieces = Vec::new();
        for gap in RowRanges::union_of(held).without(indexed).ranges() {
            let starts = gap.clone().step_by(limit as usize);
            pieces.extend(starts.map(|start| start..gap.end.min(start + limit)));
        }
        Ok(pieces)
    }

    fn task(
        &self,
        store: &FileStore,
        bucket: &Bucket,
        due: &[Due<'_>],
        settings: &serde_json::Value,
    ) -> CompactTask {
        let row_ids = Vec::from_iter(due.iter().filter(|it| it.1.is_none()).map(|it| it.0.clone()));
        let rows = RowRanges::union_of(row_ids.iter().cloned());
        let share = |file: &File| {
            let own =
                rows.within(file.row_ids().unwrap_or_default()).map(|ids| ids.end - ids.start);
            (file.file_size as f64 * own.sum::<u64>() as f64 / file.row_count.max(1) as f64) as u64
        };
        let work = IndexWork {
            field_id: self.column.id,
            index_type: self.index_type.name().into(),
            settings: settings.clone(),
            bytes: bucket.files.iter().map(share).fold(0, u64::saturating_add),
            row_ids,
        };
        let mut input = CommitMessage::new(bucket.partition.clone(), bucket.number, None);
        input.data.deleted_index_files = due.iter().filter_map(|it| it.1.cloned()).collect();
        CompactTask::new(store, Work::Index(work), vec![input])
    }
}
