//! The one rule for whether a global index still describes its rows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::{File, Version};
use crate::error::{Result, ResultExt};
use crate::meta::{IndexFileMeta, TableSchema};
use crate::store::FileStore;

/// Judges the index files of a data-evolution table at one version.
pub(crate) struct StaleIndexes<'a> {
    store: &'a FileStore,
    /// The latest schema that an index, a file or the handle can have.
    last_schema: i64,
    /// By field id and the first schema that counts.
    retyped: HashMap<(i32, i64), bool>,
}

impl Version {
    pub(crate) fn stale_indexes(&self) -> StaleIndexes<'_> {
        let own = self.store.schema().id;
        let last_schema = self.snapshot().map_or(own, |snapshot| snapshot.schema_id.max(own));
        StaleIndexes { store: &self.store, last_schema, retyped: HashMap::new() }
    }
}

impl StaleIndexes<'_> {
    /// `files` are at least those of the version that were written to the index's rows after it.
    pub(crate) fn is_stale(&mut self, index: &IndexFileMeta, files: &[File]) -> Result<bool> {
        Ok(self.is_retyped(index)? || self.is_updated(index, files)?)
    }

    /// Whether the column was written in the index's rows after it was built. A compaction that
    /// joins them with later rows looks the same.
    pub(crate) fn is_updated(&self, index: &IndexFileMeta, files: &[File]) -> Result<bool> {
        let Some(index) = &index.global_index else { return Ok(false) };
        let (Some(built_at), indexed) = (index.built_at(), index.row_ids()) else {
            return Ok(false);
        };
        for file in files.iter().filter(|file| file.max_sequence_number > built_at) {
            let rows = file.row_ids()?;
            if rows.end <= indexed.start || indexed.end <= rows.start {
                continue;
            }
            let schema = self.store.schema_by_id(file.schema_id)?;
            let ids = file.written_fields(&schema)?.column_ids();
            let numbers = file.write_cols_sequences.as_ref().filter(|all| all.len() == ids.len());
            let place = ids.iter().position(|id| *id == index.index_field_id);
            if place.is_some_and(|place| numbers.is_none_or(|all| all[place] > built_at)) {
                return Ok(true);
            }
        }
        Ok(false)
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
