//! Data evolution: the updates that are refused. A writer asks before it writes, and the commit
//! asks again, since the table may have changed and the files may be anyone's.

use std::collections::HashMap;

use super::is_in_vector_file;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{DataFileMeta, GlobalIndexMeta};
use crate::options::IndexUpdateAction;
use crate::store::FileStore;
use crate::types::{BinaryRow, DataField};
use crate::version::{EntryFilter, File, Version};

/// What stands in the way of updating some columns at one snapshot.
pub(super) struct Obstacles {
    /// Each partition with an index that would be outdated, and that index's column.
    indexed: HashMap<BinaryRow, i32>,
    vectors: Option<VectorUpdate>,
}

impl Obstacles {
    /// `narrow` is the table with only those columns.
    pub(super) fn new(narrow: &FileStore, version: &Version) -> Result<Self> {
        let mut indexed = HashMap::new();
        if narrow.options().evolution.index_update_action == IndexUpdateAction::Refuse {
            let is_updated = |id| {
                narrow.schema().field_by_id(id).is_some()
                    && narrow.partition_fields().iter().all(|key| key.id != id)
            };
            for entry in version.indexes()?.iter() {
                let column = entry
                    .file
                    .global_index
                    .as_ref()
                    .and_then(|index| outdated_column(index, is_updated));
                indexed.extend(column.map(|id| (entry.partition.clone(), id)));
            }
        }
        Ok(Self { indexed, vectors: VectorUpdate::of_writer(narrow) })
    }

    /// For a writer, which learns its partition only from its rows.
    pub(super) fn at_row(narrow: &FileStore, version: &Version, row_id: u64) -> Result<Self> {
        let obstacles = Self::new(narrow, version)?;
        if obstacles.vectors.is_some() {
            let (filter, row) = (
                EntryFilter::default(),
                RowRanges::union_of(Some(row_id..row_id.saturating_add(1))),
            );
            for bucket in version.buckets_holding(&filter, Some(&row)) {
                let mut files = bucket?.files;
                files.retain(|file| file.row_ids().is_ok_and(|ids| ids.contains(&row_id)));
                obstacles.check_files(narrow, &files)?;
            }
        }
        Ok(obstacles)
    }

    pub(super) fn check_partition(&self, store: &FileStore, partition: &BinaryRow) -> Result<()> {
        self.indexed.get(partition).map_or(Ok(()), |column| Err(outdates_index(store, *column)))
    }

    /// `files` are those of the rows to update.
    pub(super) fn check_files(&self, store: &FileStore, files: &[File]) -> Result<()> {
        let Some(vectors) = &self.vectors else { return Ok(()) };
        files.iter().try_for_each(|old| vectors.check_replaces(store, old))
    }
}

/// The first column of the index that is updated.
pub(crate) fn outdated_column(
    index: &GlobalIndexMeta,
    is_updated: impl Fn(i32) -> bool,
) -> Option<i32> {
    let extra = index.extra_field_ids.iter().flatten().copied();
    extra.chain([index.index_field_id]).find(|id| is_updated(*id))
}

pub(crate) fn outdates_index(store: &FileStore, field_id: i32) -> Error {
    let field = store.schema().field_by_id(field_id);
    let name = field.map_or_else(|| format!("#{field_id}"), |field| field.name.clone());
    Error::invalid_state(format_args!(
        "updating column '{name}' would outdate its global index; set \
         'global-index.column-update-action' to DROP_PARTITION_INDEX or IGNORE"
    ))
}

/// A kind of vector file that holds new values for existing rows.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct VectorUpdate {
    schema_id: i64,
    format: String,
    names: Option<Vec<String>>,
    ids: Vec<i32>,
}

impl VectorUpdate {
    pub(crate) fn of_file(store: &FileStore, file: &DataFileMeta) -> Result<Self> {
        Ok(Self {
            schema_id: file.schema_id,
            format: file.format().to_owned(),
            names: file.write_cols.clone(),
            ids: file.written_fields(&*store.schema_by_id(file.schema_id)?)?.column_ids(),
        })
    }

    fn of_writer(narrow: &FileStore) -> Option<Self> {
        let columns = narrow.schema().fields.iter().filter(|it| is_in_vector_file(narrow, it));
        let (names, ids): (Vec<_>, Vec<_>) =
            columns.map(|DataField { name, id, .. }| (name.clone(), *id)).unzip();
        let format =
            narrow.options().evolution.vector_format.clone().filter(|_| !ids.is_empty())?;
        let is_listed = narrow.is_narrowed() || ids.len() < narrow.schema().fields.len();
        Some(Self { schema_id: narrow.schema().id, format, names: is_listed.then_some(names), ids })
    }

    /// Java takes a vector column from the first file that holds it, however old: normal files come
    /// first, and the others by schema, format and columns.
    pub(crate) fn check_replaces(&self, store: &FileStore, old: &DataFileMeta) -> Result<()> {
        let comes_first = old.is_normal()
            || (old.schema_id, old.format(), &old.write_cols)
                < (self.schema_id, self.format.as_str(), &self.names);
        if comes_first {
            let held = old.written_fields(&*store.schema_by_id(old.schema_id)?)?;
            if self.ids.iter().any(|id| held.holds(*id)) {
                return Err(Error::unsupported(format_args!(
                    "updating the vectors of {} with a file of another schema, format or set of \
                     columns, which Java would ignore",
                    old.file_name
                )));
            }
        }
        Ok(())
    }
}
