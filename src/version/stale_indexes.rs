//! The one rule for whether a global index still describes its rows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use super::{File, Version};
use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::meta::{FieldGroup, GlobalIndexMeta, IndexFileMeta, TableSchema};
use crate::store::FileStore;

/// Judges the index files of a data-evolution table at one version.
pub(crate) struct StaleIndexes<'a> {
    store: &'a FileStore,
    version_id: i64,
    /// The latest schema that an index, a file or the handle can have.
    last_schema: i64,
    /// By field id and the first schema that counts.
    retyped: HashMap<(i32, i64), bool>,
}

impl Version {
    pub(crate) fn stale_indexes(&self) -> StaleIndexes<'_> {
        let own = self.store.schema().id;
        let last_schema = self.snapshot().map_or(own, |snapshot| snapshot.schema_id.max(own));
        StaleIndexes {
            store: &self.store,
            version_id: self.id(),
            last_schema,
            retyped: HashMap::new(),
        }
    }
}

impl StaleIndexes<'_> {
    /// `files` are at least those of the version that were written to the index's rows after it, or all
    /// that have its rows if it does not say when it was built.
    pub(crate) fn is_stale(&mut self, index: &IndexFileMeta, files: &[File]) -> Result<bool> {
        Ok(!self.stale_rows(index, files)?.is_empty())
    }

    /// The rows that the index may no longer describe.
    pub(crate) fn stale_rows(
        &mut self,
        index: &IndexFileMeta,
        files: &[File],
    ) -> Result<RowRanges> {
        let Some(meta) = &index.global_index else { return Ok(RowRanges::default()) };
        if self.is_retyped(index)? {
            return Ok(RowRanges::from_iter([meta.row_ids()]));
        }
        if let Some(built_at) = meta.built_at() {
            return self.written_after(meta, built_at, files.iter());
        }
        // Rows are indexed after they were appended, so only their later files can outdate an index.
        let near = files.iter().filter(|file| file.row_ids().is_ok_and(|ids| overlap(&ids, meta)));
        let mut later = Vec::new();
        for FieldGroup { files, .. } in FieldGroup::gather(near.cloned())? {
            let appended = files.iter().map(|file| file.min_sequence_number).min();
            later.extend(files.into_iter().filter(|it| Some(it.max_sequence_number) > appended));
        }
        match self.written_after(meta, 0, later.iter())? {
            none if none.is_empty() => Ok(none),
            _ => self.written_after(meta, self.snapshot_before(index)?, later.iter()),
        }
    }

    /// Whether the column was written in the index's rows after the snapshot that it records.
    pub(crate) fn is_updated(&self, index: &IndexFileMeta, files: &[File]) -> Result<bool> {
        let Some(meta) = &index.global_index else { return Ok(false) };
        let Some(built_at) = meta.built_at() else { return Ok(false) };
        Ok(!self.written_after(meta, built_at, files.iter())?.is_empty())
    }

    /// The rows in which the column was written after a snapshot. A compaction that joins them with
    /// later rows looks the same.
    fn written_after<'f>(
        &self,
        index: &GlobalIndexMeta,
        snapshot_id: i64,
        files: impl Iterator<Item = &'f File>,
    ) -> Result<RowRanges> {
        let mut written = Vec::new();
        for file in files.filter(|file| file.max_sequence_number > snapshot_id) {
            let rows = file.row_ids()?;
            if !overlap(&rows, index) {
                continue;
            }
            let schema = self.store.schema_by_id(file.schema_id)?;
            let ids = file.written_fields(&schema)?.column_ids();
            let numbers = file.write_cols_sequences.as_ref().filter(|all| all.len() == ids.len());
            let place = ids.iter().position(|id| *id == index.index_field_id);
            if place.is_some_and(|place| numbers.is_none_or(|all| all[place] > snapshot_id)) {
                written.push(rows);
            }
        }
        Ok(RowRanges::union_of(written))
    }

    /// The last snapshot without the index, or 0 if that has expired.
    fn snapshot_before(&self, index: &IndexFileMeta) -> Result<i64> {
        let (snapshots, cache) = (self.store.snapshots(), self.store.env().cache());
        let key = format!("{} {}", self.store.paths().branch_root(), index.file_name);
        let find = || {
            // The index is in `having` and in all later snapshots of the version.
            let (mut lacking, mut having) = (0, self.version_id);
            let mut is_known = false;
            while having - lacking > 1 {
                let id = lacking + (having - lacking) / 2;
                let entries =
                    snapshots.try_get(id)?.map(|it| self.store.manifests().index_entries(&it));
                match entries.transpose().optional()?.flatten() {
                    Some(all) if all.iter().any(|it| it.file.file_name == index.file_name) => {
                        having = id
                    }
                    entries => (lacking, is_known) = (id, entries.is_some()),
                }
            }
            Ok((SnapshotBefore(if is_known { lacking } else { 0 }), 0))
        };
        Ok(cache.get_or_load(&key, find)?.0)
    }

    /// Whether the column has had two types since the index was built. An index that does not tell
    /// its schema may be of any.
    fn is_retyped(&mut self, index: &IndexFileMeta) -> Result<bool> {
        let own = self.store.schema();
        let field = index.global_index.as_ref().and_then(|it| own.field_by_id(it.index_field_id));
        let Some(field) = field else { return Ok(false) };
        let first = index.schema_id().unwrap_or(0).min(own.id);
        let unknown = match self.retyped.entry((field.id, first)) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(unknown) => unknown,
        };
        let differs = self.store.env().map_io(first..=self.last_schema, |id| {
            let schema = self.store.schema_by_id(id).optional()?;
            let has_other_type = |schema: Arc<TableSchema>| {
                schema.field_by_id(field.id).is_some_and(|then| then.kind() != field.kind())
            };
            Ok(schema.is_some_and(has_other_type))
        })?;
        Ok(*unknown.insert(differs.contains(&true)))
    }
}

struct SnapshotBefore(i64);

fn overlap(rows: &Range<u64>, index: &GlobalIndexMeta) -> bool {
    let indexed = index.row_ids();
    rows.start < indexed.end && indexed.start < rows.end
}
