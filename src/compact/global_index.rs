//! Building the global index of a column as the tasks of a job, and dropping it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::CompactTask;
use super::meter::Listener;
use super::task::Work;
use crate::error::{Error, ErrorCode, Result};
use crate::format::RowRanges;
use crate::index::global::{Answers, IndexFile, IndexInput, IndexType, Values, index_type};
use crate::io::path;
use crate::meta::{CommitMessage, FieldGroup, GlobalIndexMeta, IndexFileMeta, IndexManifestEntry};
use crate::options::{Operation, Tuning};
use crate::predicate::{Predicate, find_field};
use crate::read::BucketFiles;
use crate::store::{Change, FileStore};
use crate::types::{BinaryRow, DataField};
use crate::version::{Bucket, EntryFilter, File, Version};
use crate::write::remove_new_files;

/// The index of one type on one column, in some partitions.
pub(crate) struct GlobalIndex {
    column: DataField,
    index_type: &'static dyn IndexType,
    partitions: EntryFilter,
}

/// What a task indexes. Its JSON is part of the task's bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexWork {
    field_id: i32,
    index_type: String,
    settings: serde_json::Value,
    /// One for each file to write.
    row_ids: Vec<Range<u64>>,
    /// The share of the data files that holds those rows.
    pub(super) bytes: u64,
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

impl IndexWork {
    /// Indexes the rows as they are by now. `input` has the stale files to remove.
    pub(super) fn run(
        &self,
        store: &FileStore,
        input: &CommitMessage,
        listener: Listener<'_>,
    ) -> Result<Vec<CommitMessage>> {
        store.check(Operation::BuildIndex)?;
        let store = &store.with(Change::Tuning(Tuning::ExactTimestamps));
        let column = store.schema().field_by_id(self.field_id);
        let index_type = index_type(&self.index_type)?;
        let column = column.filter(|it| index_type.answers().suits(it.kind()));
        let column =
            column.ok_or_else(|| Error::invalid_argument("the table lacks the column to index"))?;
        let version = Version::latest(store)?;
        let wanted = RowRanges::union_of(self.row_ids.clone());
        let filter = EntryFilter::of_partitions([input.partition.clone()]);
        let mut message = CommitMessage { check_from_snapshot: None, ..input.clone() };
        let mut write_all = || {
            for bucket in version.buckets_holding(&filter, Some(&wanted)) {
                let bucket = bucket?;
                let builder = Builder {
                    store,
                    index_type,
                    settings: &self.settings,
                    column,
                    snapshot_id: version.id(),
                    files: BucketFiles::of(store, &bucket)?,
                    groups: FieldGroup::gather(bucket.files.iter().cloned())?,
                };
                builder.write_files(&self.row_ids, &mut message.data.new_index_files, listener)?;
            }
            Ok(())
        };
        if let Err(error) = write_all() {
            remove_new_files(store, &message);
            return Err(store.snapshots().unless_expired(version.id(), error));
        }
        Ok(Vec::from_iter((!message.is_empty()).then_some(message)))
    }
}

/// Writes index files for the rows of one bucket.
struct Builder<'a> {
    store: &'a Arc<FileStore>,
    index_type: &'static dyn IndexType,
    settings: &'a serde_json::Value,
    column: &'a DataField,
    snapshot_id: i64,
    files: BucketFiles,
    groups: Vec<FieldGroup>,
}

impl Builder<'_> {
    /// Under a memory limit, the files have as few rows as they must.
    fn write_files(
        &self,
        ranges: &[Range<u64>],
        written: &mut Vec<IndexFileMeta>,
        listener: Listener<'_>,
    ) -> Result<()> {
        let mut most_rows = u64::from(u32::MAX);
        let held_end = self.groups.last().map_or(0, |last| last.row_ids.end);
        for (done, range) in ranges.iter().enumerate() {
            let mut start = range.start;
            while start < range.end.min(held_end) {
                let end = range.end.min(start.saturating_add(most_rows));
                match self.write_file(start..end) {
                    Err(error) if error.code() == ErrorCode::MemoryLimit && end - start > 1 => {
                        most_rows = (end - start).div_ceil(2);
                    }
                    file => {
                        written.extend(file?);
                        start = end;
                    }
                }
            }
            listener((99 * (done + 1) / ranges.len()) as u64)?;
        }
        Ok(())
    }

    /// `None` if no row has anything to index.
    fn write_file(&self, row_ids: Range<u64>) -> Result<Option<IndexFileMeta>> {
        let (store, rows) = (self.store, RowRanges::from_iter([row_ids.clone()]));
        let groups = self.groups.iter().filter(|group| rows.overlaps(group.row_ids.clone()));
        let streams =
            groups.map(|it| self.files.group_values(it, self.column, &rows, row_ids.start));
        let mut values = Vec::from_iter(streams).into_iter().flatten().peekable();
        if values.peek().is_none() {
            return Ok(None);
        }
        let row_count = Arc::new(AtomicU64::new(0));
        let counter = row_count.clone();
        let values: Values = Box::new(values.inspect(move |next| {
            counter.fetch_add(next.as_ref().map_or(0, |(at, _)| at.len() as u64), Relaxed);
        }));
        let prefix = format!("{}-global-index-", self.index_type.name());
        let file_name =
            store.file_names().next(&prefix, &IndexFileMeta::suffix_for(store.schema().id));
        let external = store.options().global_index.external_path.as_ref();
        let mut meta = GlobalIndexMeta {
            row_range_start: row_ids.start as i64,
            row_range_end: row_ids.end as i64 - 1,
            index_field_id: self.column.id,
            extra_field_ids: None,
            index_meta: None,
            source_meta: Some(GlobalIndexMeta::source_meta_for(self.snapshot_id)),
        };
        let file = IndexFileMeta {
            index_type: self.index_type.name().to_owned(),
            external_path: external.map(|directory| path::join(directory, &file_name)),
            file_name,
            global_index: Some(meta.clone()),
            ..IndexFileMeta::default()
        };
        let output =
            store.io().create(&store.paths().index_file(&BinaryRow::EMPTY, 0, &file)?)?;
        let input = IndexInput {
            options: store.options(),
            settings: self.settings,
            column: self.column,
            first_row_id: row_ids.start,
            values,
        };
        let Some((file_size, summary)) = self.index_type.write(input, output)? else {
            return Ok(None);
        };
        meta.index_meta = Some(summary.into());
        let row_count = row_count.load(Relaxed);
        Ok(Some(IndexFileMeta { file_size, row_count, global_index: Some(meta), ..file }))
    }
}
