//! Data evolution: writing some columns, of new rows or of rows that exist.

use std::sync::Arc;

use ahash::HashMap;

use super::is_in_vector_file;
use crate::error::{Error, Result};
use crate::meta::{CommitMessage, DataFileMeta};
use crate::options::Tuning;
use crate::predicate::find_field;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::DataField;

/// What sets a write apart from appending whole rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartialWrite {
    /// `None` is all.
    pub(crate) columns: Option<Vec<String>>,
    /// The rows are those of the field group that starts here, in order.
    pub(crate) first_row_id: Option<i64>,
    /// An update conflicts with later commits that wrote the same columns of the same rows.
    pub(crate) read_snapshot: Option<i64>,
}

impl PartialWrite {
    /// The table as the writer is to see it.
    pub(super) fn narrow(&self, store: Arc<FileStore>, overwrite: bool) -> Result<Arc<FileStore>> {
        if *self == Self::default() {
            return Ok(store);
        }
        require_data_evolution(&store, "writing some columns or existing rows")?;
        let fields = match &self.columns {
            Some(names) => named_columns(&store, names)?,
            None => store.schema().fields.clone(),
        };
        let is_written = |key: &DataField| fields.iter().any(|field| field.id == key.id);
        if let Some(key) = store.partition_fields().iter().find(|key| !is_written(key)) {
            return Err(Error::invalid_argument(format_args!(
                "the written columns lack partition column '{}'",
                key.name
            )));
        }
        let is_dedicated =
            |field: &DataField| is_in_vector_file(&store, field) || store.is_in_blob_file(field);
        let problem = match self.first_row_id {
            Some(_) if overwrite => "an overwrite cannot update existing rows",
            Some(_) => {
                return Ok(store
                    .with(Change::Tuning(Tuning::UnlimitedFiles))
                    .with(Change::Columns(fields)));
            }
            None if self.read_snapshot.is_some() => "only an update has a snapshot that it read",
            None if fields.iter().all(is_dedicated) => {
                "new rows need a column that is not in a BLOB or vector file"
            }
            None => return Ok(store.with(Change::Columns(fields))),
        };
        Err(Error::invalid_argument(problem))
    }

    /// Gives an update's files their row ids.
    pub(super) fn place(&self, messages: &mut [CommitMessage]) -> Result<()> {
        let Some(first_row_id) = self.first_row_id else { return Ok(()) };
        let files = messages.iter().flat_map(|message| &message.data.new_files);
        if messages.len() > 1 || files.filter(|file| file.is_normal()).count() > 1 {
            return Err(Error::invalid_argument("the rows of one group lie in one partition"));
        }
        for message in messages {
            place_at(&mut message.data.new_files, first_row_id);
            message.check_from_snapshot = self.read_snapshot;
        }
        Ok(())
    }
}

pub(super) fn require_data_evolution(store: &FileStore, operation: &str) -> Result<()> {
    if store.options().layout.data_evolution {
        return Ok(());
    }
    Err(Error::invalid_argument(format_args!("{operation} needs 'data-evolution.enabled'")))
}

/// In the order of the table, whatever that of the names.
pub(super) fn named_columns(store: &FileStore, names: &[String]) -> Result<Vec<DataField>> {
    let all = &store.schema().fields;
    names.iter().try_for_each(|name| find_field(all, name, true).map(drop))?;
    let fields: Vec<_> = all.iter().filter(|field| names.contains(&field.name)).cloned().collect();
    if fields.is_empty() || fields.len() < names.len() {
        return Err(Error::invalid_argument("name at least one column to write, and none twice"));
    }
    Ok(fields)
}

/// The files of the same columns follow each other from `first_row_id`.
pub(crate) fn place_at(files: &mut [Arc<DataFileMeta>], first_row_id: i64) {
    let mut ends = HashMap::default();
    for file in files.iter_mut().map(Arc::make_mut) {
        let end = ends.entry(file.write_cols.clone()).or_insert(first_row_id);
        file.first_row_id = Some(*end);
        *end = end.saturating_add_unsigned(file.row_count);
    }
}

/// Rewriting these files through an older schema would lose what was written under a newer one.
pub(crate) fn check_schema_is_current(
    store: &FileStore,
    files: &[Arc<DataFileMeta>],
) -> Result<()> {
    let ours = store.schema();
    let newest = files.iter().map(|file| file.schema_id).fold(ours.id, i64::max);
    if store.schema_by_id(newest)?.fields == ours.fields {
        return Ok(());
    }
    Err(Error::invalid_state(format_args!(
        "cannot rewrite files of schema {newest} with the columns of schema {}; load the table again",
        ours.id
    )))
}
