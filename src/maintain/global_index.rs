//! Building and dropping the global index of a column. Both give messages for one commit.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::concat;
use arrow::datatypes::Int64Type;

use crate::error::ErrorCode;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global;
use crate::io::path;
use crate::merge::{Arrangement, group_by_key};
use crate::meta::{CommitMessage, GlobalIndexMeta, IndexFileMeta, IndexManifestEntry, Snapshot};
use crate::options::GlobalIndexKind;
use crate::options::Tuning;
use crate::predicate::Predicate;
use crate::read::{ReadSpec, TableRead};
use crate::scan::{ScanSpec, TableScan};
use crate::store::Change;
use crate::store::FileStore;
use crate::types::{BinaryRow, DataField, datum_at, system_fields};
use crate::version::{Bucket, EntryFilter, Version};

pub(crate) struct GlobalIndex {
    store: Arc<FileStore>,
    field: DataField,
    kind: GlobalIndexKind,
    partitions: EntryFilter,
}

impl GlobalIndex {
    pub(crate) fn new(
        store: &FileStore,
        field: DataField,
        kind: GlobalIndexKind,
        partition_filter: Option<Predicate>,
    ) -> Result<Self> {
        if !store.options().layout.data_evolution {
            return Err(Error::invalid_argument("a global index needs 'data-evolution.enabled'"));
        }
        if !global::is_indexable(field.kind()) {
            return Err(Error::unsupported(format_args!("a global index on the column {field}")));
        }

        let latest = store.latest_snapshot()?.map(Arc::new);
        let store = store.with(Change::Tuning(Tuning::ExactTimestamps)).with(Change::Pin(latest));
        Ok(Self {
            store,
            field,
            kind,
            partitions: EntryFilter { partition_filter, ..EntryFilter::default() },
        })
    }

    /// Indexes the rows that no file of this index covers yet, and those whose files are stale.
    pub(crate) fn build(&self) -> Result<Vec<CommitMessage>> {
        let Some(snapshot) = self.store.pinned_snapshot() else { return Ok(Vec::new()) };
        let version = Version::pinned(&self.store);
        let buckets = version.buckets(&self.partitions).collect::<Result<Vec<_>>>()?;
        let files: Vec<_> = buckets.iter().flat_map(|bucket| &bucket.files).cloned().collect();
        let (mut messages, mut indexed) = (Vec::new(), Vec::new());
        let mut stale = version.stale_indexes();
        for entry in self.entries(snapshot)? {
            match &entry.file.global_index {
                Some(index) if !stale.is_stale(&entry.file, &files)? => {
                    indexed.push(index.row_ids())
                }
                _ => messages.push(removal_of(entry)),
            }
        }
        let (mut due, mut most_rows) =
            (self.unindexed(buckets, &RowRanges::union_of(indexed))?, u64::MAX);
        due.reverse();
        while let Some((partition, Range { start, mut end })) = due.pop() {
            if end - start > most_rows {
                due.push((partition.clone(), start + most_rows..end));
                end = start + most_rows;
            }
            match self.write_file(snapshot, start..end) {
                Err(error) if error.code() == ErrorCode::MemoryLimit && end - start > 1 => {
                    most_rows = (end - start).div_ceil(2);
                    due.push((partition, start..end));
                }
                Ok(None) => {}
                Ok(Some(file)) => {
                    let mut message = CommitMessage::new(partition, 0, None);
                    message.data.new_index_files.push(file);
                    messages.push(message);
                }
                Err(error) => {
                    self.discard(&messages);
                    return Err(error);
                }
            }
        }
        Ok(messages)
    }

    /// Deletes the files of a build that was not committed.
    pub(crate) fn discard(&self, messages: &[CommitMessage]) {
        for file in messages.iter().flat_map(|message| &message.data.new_index_files) {
            if let Ok(path) = self.store.paths().index_file(&BinaryRow::EMPTY, 0, file) {
                self.store.io().remove_quietly(&path);
            }
        }
    }

    pub(crate) fn removal(&self) -> Result<Vec<CommitMessage>> {
        let Some(snapshot) = self.store.pinned_snapshot() else { return Ok(Vec::new()) };
        Ok(self.entries(snapshot)?.into_iter().map(removal_of).collect())
    }

    fn entries(&self, snapshot: &Snapshot) -> Result<Vec<IndexManifestEntry>> {
        let mut own = Vec::new();
        for entry in self.store.manifests().index_entries(snapshot)?.iter() {
            if entry.file.index_type == self.kind.name()
                && entry
                    .file
                    .global_index
                    .as_ref()
                    .is_some_and(|meta| meta.index_field_id == self.field.id)
                && self
                    .partitions
                    .keeps_partition(&entry.partition, self.store.partition_fields())?
            {
                own.push(entry.clone());
            }
        }
        Ok(own)
    }

    /// One range for each file to write. Cutting by row id bounds the memory of sorting.
    fn unindexed(
        &self,
        buckets: Vec<Bucket>,
        indexed: &RowRanges,
    ) -> Result<Vec<(BinaryRow, Range<u64>)>> {
        let (limit, mut pieces) = (self.store.options().global_index.rows_per_file, Vec::new());
        for Bucket { partition, files, .. } in buckets {
            let ranges = files.iter().map(|file| file.row_ids()).collect::<Result<Vec<_>>>()?;
            for range in RowRanges::union_of(ranges).ranges() {
                for gap in indexed.gaps_within(range.clone()) {
                    let starts = gap.clone().step_by(limit as usize);
                    pieces.extend(
                        starts.map(|start| (partition.clone(), start..gap.end.min(start + limit))),
                    );
                }
            }
        }
        Ok(pieces)
    }

    /// `None` if all of the rows are deleted.
    fn write_file(
        &self,
        snapshot: &Snapshot,
        row_ids: Range<u64>,
    ) -> Result<Option<IndexFileMeta>> {
        let (store, options) = (&self.store, &self.store.options().global_index);
        let scan = ScanSpec {
            row_ids: Some(std::iter::once(row_ids.clone()).collect()),
            ..ScanSpec::default()
        };
        let splits = TableScan::new(store.clone(), scan)?.next_plan()?.unwrap_or_default().splits;
        let [row_id, _] = system_fields::row_tracking();
        let read = ReadSpec { fields: vec![self.field.clone(), row_id], ..ReadSpec::default() };
        let (mut memory, mut bytes, mut batches) = (store.env().reserve(0)?, 0, Vec::new());
        for batch in TableRead::new(store.clone(), read)?.read_splits(splits)? {
            let batch = batch?;
            bytes += batch.memory_size();
            memory.resize_or_yield(bytes)?;
            batches.push(batch);
        }
        if batches.is_empty() {
            return Ok(None);
        }
        // Joining copies the values, and so may sorting.
        memory.resize_or_yield(2 * bytes)?;
        let column = |index: usize| {
            concat(&batches.iter().map(|batch| &*batch.columns[index]).collect::<Vec<_>>())
        };
        let (keys, ids) = (column(0)?, column(1)?);
        drop(batches);
        let (versions, ids) = (
            group_by_key(std::slice::from_ref(&keys), Arrangement::Unsorted)?,
            ids.as_primitive::<Int64Type>(),
        );
        // The directory has a key of each block. It grows by doubling, and is copied when it is stored.
        let key_bytes = bytes / ids.len().max(1);
        let blocks =
            versions.ends.len() / (options.of(self.kind).block_bytes / key_bytes.max(1)).max(1);
        memory.resize_or_yield(bytes + blocks * key_bytes * 5 / 2)?;
        let entries = versions.groups().map(|group| {
            let mut rows: Vec<u64> =
                group.iter().map(|row| ids.value(*row as usize) as u64 - row_ids.start).collect();
            rows.sort_unstable();
            Ok((datum_at(&keys, group[0] as usize)?, rows))
        });

        let prefix = format!("{}-global-index-", self.kind.name());
        let file_name =
            store.file_names().next(&prefix, &IndexFileMeta::suffix_for(store.schema().id));
        let mut meta = GlobalIndexMeta {
            row_range_start: row_ids.start as i64,
            row_range_end: row_ids.end as i64 - 1,
            index_field_id: self.field.id,
            extra_field_ids: None,
            index_meta: None,
            source_meta: Some(GlobalIndexMeta::source_meta_for(snapshot.id)),
        };
        let mut file = IndexFileMeta {
            index_type: self.kind.name().to_owned(),
            external_path: options
                .external_path
                .as_ref()
                .map(|directory| path::join(directory, &file_name)),
            file_name,
            row_count: ids.len() as u64,
            global_index: Some(meta.clone()),
            ..IndexFileMeta::default()
        };
        let output =
            store.io().create(&store.paths().index_file(&BinaryRow::EMPTY, 0, &file)?)?;
        let (size, summary) =
            global::write(self.kind, options, output, self.field.kind(), entries)?;
        meta.index_meta = Some(summary.into());
        (file.file_size, file.global_index) = (size, Some(meta));
        Ok(Some(file))
    }
}

fn removal_of(entry: IndexManifestEntry) -> CommitMessage {
    let mut message = CommitMessage::new(entry.partition, entry.bucket, None);
    message.data.deleted_index_files.push(entry.file);
    message
}
