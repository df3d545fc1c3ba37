//! Writing some columns, of new rows or, with data evolution, of rows that exist.

use std::collections::HashSet;
use std::sync::Arc;

use ahash::HashMap;

use super::is_in_vector_file;
use super::subset::check_subset;
use super::update_rules::Obstacles;
use crate::error::{Error, Result};
use crate::meta::{CommitMessage, DataFileMeta};
use crate::options::{MergeEngineKind, Tuning};
use crate::predicate::find_field;
use crate::store::{Change, FileStore};
use crate::types::DataField;
use crate::version::Version;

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
        if let Self { columns: Some(names), first_row_id: None, read_snapshot: None } = self
            && store.has_primary_key()
        {
            if store.options().layout.merge_engine != MergeEngineKind::PartialUpdate {
                return Err(Error::invalid_argument(
                    "writing some columns of a primary-key table needs 'merge-engine' to be partial-update",
                ));
            }
            return check_subset(&store, names).map(|()| store);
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

    /// What would keep an update from being committed now.
    pub(super) fn obstacles(&self, narrow: &FileStore) -> Result<Option<Obstacles>> {
        let row_id = self.first_row_id.and_then(|id| u64::try_from(id).ok());
        row_id.map(|id| Obstacles::at_row(narrow, &Version::latest(narrow)?, id)).transpose()
    }

    /// The version whose rows are updated, if any are.
    pub(super) fn updated_version(&self, store: &FileStore) -> Result<Option<Version>> {
        if self.first_row_id.is_none() {
            return Ok(None);
        }
        let read =
            self.read_snapshot.map(|id| store.snapshots().try_get(id)).transpose()?.flatten();
        read.map_or_else(|| Version::latest(store), |snapshot| Ok(Version::at(store, &snapshot)))
            .map(Some)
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

/// In the order of the table, whatever that of the names. A ROW has only the fields that paths such
/// as `n.a` name, if any do.
pub(super) fn named_columns(store: &FileStore, names: &[String]) -> Result<Vec<DataField>> {
    let schema = store.schema();
    let named = names.iter().map(|name| match field_of_row(store, name)? {
        Some((_, part)) => Ok(part.id),
        None => find_field(&schema.fields, name, true).map(|column| column.id),
    });
    let named = named.collect::<Result<HashSet<i32>>>()?;
    let (mut columns, mut used) = (Vec::new(), 0);
    for column in &schema.fields {
        let is_named = |field: &DataField| named.contains(&field.id);
        if is_named(column) {
            columns.push(column.clone());
            used += 1;
        } else if column.row_fields().iter().any(is_named) {
            check_may_stay_null(column, is_named)?;
            let part = column.with_only(is_named);
            used += part.row_fields().len();
            columns.push(part);
        }
    }
    if columns.is_empty() || used < names.len() {
        return Err(Error::invalid_argument("name at least one column to write, and none twice"));
    }
    Ok(columns)
}

/// `None` if the name is no path into a ROW.
pub(super) fn field_of_row<'a>(
    store: &'a FileStore,
    name: &str,
) -> Result<Option<(&'a DataField, &'a DataField)>> {
    const OPTION: &str = "data-evolution.nested-field.enabled";
    let schema = store.schema();
    let Some(found) = schema.field_of_row(name) else { return Ok(None) };
    // Readers go by the stored option.
    match (schema.options.has_value(OPTION, "true"), schema.field(name)) {
        (true, None) => Ok(Some(found)),
        (false, Some(_)) => Ok(None),
        (true, Some(_)) => Err(Error::invalid_argument(format_args!(
            "'{name}' is both a column and a field of a ROW; rename one of them"
        ))),
        (false, None) => Err(Error::invalid_argument(format_args!(
            "writing only the field '{name}' of a ROW needs a table with '{OPTION}'"
        ))),
    }
}

/// A value for one field of a null ROW brings the others into being, as nulls.
fn check_may_stay_null(row: &DataField, is_written: impl Fn(&DataField) -> bool) -> Result<()> {
    let is_lacking = |field: &&DataField| !field.data_type.nullable && !is_written(field);
    match row.row_fields().iter().find(is_lacking).filter(|_| row.data_type.nullable) {
        Some(field) => Err(Error::invalid_argument(format_args!(
            "write '{}.{}' too: it is NOT NULL, and would lack a value where the ROW is null now",
            row.name, field.name
        ))),
        None => Ok(()),
    }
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
    check_knows_schema(store, files.iter().map(|file| file.schema_id).fold(0, i64::max))
}

/// Like [`check_schema_is_current`], for files of schemas up to this one.
pub(crate) fn check_knows_schema(store: &FileStore, schema_id: i64) -> Result<()> {
    let ours = store.schema();
    let newest = schema_id.max(ours.id);
    if store.schema_by_id(newest)?.fields == ours.fields {
        return Ok(());
    }
    Err(Error::invalid_state(format_args!(
        "cannot rewrite files of schema {newest} with the columns of schema {}; load the table again",
        ours.id
    )))
}
