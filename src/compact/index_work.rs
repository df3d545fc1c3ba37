//! One task of building a global index: the files for some ranges of row ids.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::meter::Listener;
use crate::error::{Error, ErrorCode, Result};
use crate::format::RowRanges;
use crate::index::global::{IndexInput, IndexType, Values, index_type};
use crate::io::path;
use crate::meta::{CommitMessage, FieldGroup, GlobalIndexMeta, IndexFileMeta};
use crate::options::{Operation, Tuning};
use crate::read::BucketFiles;
use crate::store::{Change, FileStore};
use crate::types::{BinaryRow, DataField};
use crate::version::{EntryFilter, Version};
use crate::write::remove_new_files;

/// What a task indexes. Its JSON is part of the task's bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexWork {
    pub(super) field_id: i32,
    pub(super) index_type: String,
    pub(super) settings: serde_json::Value,
    /// One for each file to write.
    pub(super) row_ids: Vec<Range<u64>>,
    /// The share of the data files that holds those rows.
    pub(super) bytes: u64,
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
