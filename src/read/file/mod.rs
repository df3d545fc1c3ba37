//! One data file, seen through the table's present schema.

mod columns;
mod indexes;

use std::sync::Arc;

pub(super) use columns::FileColumns;
use columns::Source;
use indexes::indexed_rows;
pub(super) use indexes::may_match_by_index;

use super::BucketFiles;
use super::decoder::StoredFile;
use super::evolution::{ColumnAdapter, surviving};
use super::file_scan::RowSource;
use super::row_tracking::Tracked;
use crate::error::{Error, Result, ResultExt};
use crate::format::{DataFile, RowCursor, RowRanges, Zone, open_reader};
use crate::index::DeletionVector;
use crate::meta::{DataFileMeta, FileSource, TableSchema};
use crate::predicate::Predicate;
use crate::read::outgrown::check_fits;
use crate::runtime::{Env, Metric};
use crate::store::FileStore;
use crate::types::system_fields::{
    self, FILE_PATH_ID, ROW_INDEX_ID, SEQUENCE_NUMBER_ID, VALUE_KIND_ID,
};
use crate::types::{DataField, Datum, RowKind};
use crate::version::file_may_match;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileRole {
    Rows,
    /// Keys are read from their copies, which are set even where a retraction's columns are not.
    KeyValues,
}

pub(super) struct OpenFile {
    bucket: BucketFiles,
    meta: Arc<DataFileMeta>,
    schema: Arc<TableSchema>,
    role: FileRole,
    stored: StoredFile,
    /// The rows that neither statistics nor indexes rule out.
    pub(super) rows: RowRanges,
    pub(super) deleted: Option<Arc<DeletionVector>>,
}

impl OpenFile {
    /// `None` if no row can match the filter, or the file is skipped.
    pub(super) fn open(
        bucket: &BucketFiles,
        meta: &Arc<DataFileMeta>,
        filter: Option<&Predicate>,
        role: FileRole,
    ) -> Result<Option<Self>> {
        let (store, path) = (&bucket.store, meta.path(&bucket.path));
        if meta.row_count > u32::MAX.into() {
            return Err(Error::unsupported(format_args!(
                "{}: over 2^32 rows in a file",
                meta.file_name
            )));
        }
        if !filter
            .map_or(Ok(true), |filter| file_may_match(store, &bucket.partition, meta, filter))?
        {
            return Ok(None);
        }
        let schema = stored_schema(store, meta)?;
        let filter = filter.and_then(|filter| for_stored(store, &schema, filter));
        if filter.as_ref().is_some_and(Predicate::is_never) {
            return Ok(None);
        }
        let indexed = filter.as_ref().filter(|_| store.options().read.use_file_indexes);
        let mut rows = match indexed {
            Some(filter) => indexed_rows(bucket, meta, &schema, filter)?,
            None => RowRanges::all(meta.row_count),
        };
        if let Some(wanted) = &bucket.positions {
            rows = rows.intersect(wanted);
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let (skipped, env) = (bucket.mode().skipped, store.env());
        let Some(data) = skipped.unless_skipped(env, open_data(store, meta, &path))? else {
            return Ok(None);
        };
        store.env().count(Metric::FilesRead, 1);
        let (bucket, meta) = (bucket.clone(), meta.clone());
        let stored = StoredFile::new(store, env, &meta.file_name, data);
        let mut file =
            Self { bucket, meta, schema, role, stored, rows: RowRanges::default(), deleted: None };
        if let Some(filter) = &filter {
            rows = skipped.unless_skipped(env, file.prune(filter, rows))?.unwrap_or_default();
        }
        if rows.is_empty() {
            return Ok(None);
        }
        file.rows = rows;
        file.deleted = file.bucket.deletion_vector(&file.meta)?;
        Ok(Some(file))
    }

    /// Those of `rows` that the file's statistics leave.
    pub(super) fn rows_that_may_match(
        &self,
        filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        match for_stored(&self.bucket.store, &self.schema, filter) {
            Some(filter) => self.prune(&filter, rows),
            None => Ok(rows),
        }
    }

    fn prune(&self, stored_filter: &Predicate, rows: RowRanges) -> Result<RowRanges> {
        let tested =
            stored_filter.field_ids().into_iter().filter_map(|id| self.schema.field_by_id(id));
        self.stored.data.prune(
            &tested.map(|field| self.as_stored(field)).collect::<Vec<_>>(),
            stored_filter,
            rows,
        )
    }

    /// Fewer than `count` ascending positions that divide the file evenly, where possible between
    /// its row groups.
    pub(super) fn cuts(&self, count: u64) -> Vec<u64> {
        let (rows, ends) = (self.meta.row_count, self.stored.data.group_ends());
        let cut = |place: u64| {
            let even = rows * place / count;
            let nearest = ends.iter().copied().min_by_key(|end| end.abs_diff(even));
            nearest.filter(|end| end.abs_diff(even) <= rows / count / 2).unwrap_or(even)
        };
        let mut cuts: Vec<_> = (1..count).filter(|_| self.is_columnar()).map(cut).collect();
        cuts.retain(|cut| (1..rows).contains(cut));
        cuts.dedup();
        cuts
    }

    pub(super) fn env(&self) -> &Env {
        self.bucket.store.env()
    }

    pub(super) fn is_columnar(&self) -> bool {
        self.stored.data.is_columnar()
    }

    /// None for a column that is not stored as it is wanted.
    pub(super) fn zones(&self, field: &DataField) -> Result<Vec<Zone>> {
        match self.source(field)? {
            Source::Stored(adapter) if adapter.stored_field().kind() == field.kind() => {
                self.stored.data.zones(adapter.stored_field())
            }
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn columns(&self, fields: &[DataField]) -> Result<FileColumns> {
        self.columns_at(fields, self.rows.clone())
    }

    /// No row outside `rows` will be picked.
    pub(super) fn columns_at(&self, fields: &[DataField], rows: RowRanges) -> Result<FileColumns> {
        let sources = fields.iter().map(|field| self.source(field)).collect::<Result<Vec<_>>>();
        let sources = sources.context(|| &self.meta.file_name)?;
        let stored = sources.iter().filter_map(|source| match source {
            Source::Stored(adapter) => Some(adapter.stored_field().clone()),
            Source::Tracked { stored, .. } => stored.clone(),
            Source::Constant { .. } => None,
        });
        let stored: Vec<DataField> = stored.collect();
        let cursor = (!stored.is_empty()).then(|| self.stored.decoder(stored, rows)).transpose()?;
        Ok(FileColumns { cursor, sources, gives_runs: false })
    }

    fn source(&self, field: &DataField) -> Result<Source> {
        if let Some(part) = &field.part {
            // Parts that ask for the same column share one pass over it.
            let column =
                if self.is_columnar() { part.narrowed_column() } else { part.column.clone() };
            return Ok(match self.source(&column)? {
                Source::Stored(adapter) => Source::Stored(adapter.for_part(part)),
                _ => Source::nulls(field),
            });
        }
        let store = &self.bucket.store;
        if let Some(source) = Source::of_bucket(&self.bucket, field)? {
            return Ok(source);
        }
        match field.id {
            FILE_PATH_ID => {
                return Source::constant(
                    field,
                    Datum::bytes(self.meta.path(&self.bucket.path).as_bytes()),
                );
            }
            ROW_INDEX_ID => {
                return Ok(Source::Tracked { tracked: Tracked::RowIndex, stored: None });
            }
            _ => {}
        }
        if store.options().layout.row_tracking
            && let Some(tracked) = Tracked::of(field.id, &self.meta)
        {
            let mut stored = field.clone();
            stored.data_type.nullable = true;
            let stored = self.stored.data.has_column(&field.name).then_some(stored);
            return Ok(Source::Tracked { tracked, stored });
        }
        check_fits(store, &self.schema, field.id)?;
        let stored = match field.id {
            SEQUENCE_NUMBER_ID
                if self.is_ordered_by_snapshot()? || self.bucket.mode().ranks_by_file =>
            {
                return Source::constant(field, Datum::Int(self.meta.min_sequence_number));
            }
            VALUE_KIND_ID
                if self.bucket.mode().hides_kinds && !store.may_hold_retractions(&self.meta) =>
            {
                return Source::constant(field, Datum::Int(RowKind::INSERT.into()));
            }
            VALUE_KIND_ID | SEQUENCE_NUMBER_ID => Some(field.clone()),
            id => self.schema.field_by_id(id).and_then(|stored| {
                let mut stored = self.as_stored(stored);
                // Where files share a ROW, each has a say in whether it is null, whatever it holds.
                let is_shared =
                    store.options().evolution.splits_rows && !stored.row_fields().is_empty();
                if let Some(now) = store.schema().field_by_id(id).filter(|_| !is_shared) {
                    stored.data_type = surviving(&stored.data_type, &now.data_type)?;
                }
                Some(stored)
            }),
        };
        Ok(match stored {
            Some(stored) => Source::Stored(ColumnAdapter::new(field, &stored)?),
            None => Source::nulls(field),
        })
    }

    /// With `sequence.snapshot-ordering`, the commit puts its id in the file's metadata.
    fn is_ordered_by_snapshot(&self) -> Result<bool> {
        match self.meta.file_source {
            _ if !self.bucket.store.options().commit.sequence_is_snapshot_id => Ok(false),
            Some(source) => Ok(source == FileSource::Append),
            None => Err(Error::unsupported(
                "'sequence.snapshot-ordering' over files older than that option",
            )),
        }
    }

    /// Gives a field of the file's schema the name that it is read by.
    fn as_stored(&self, field: &DataField) -> DataField {
        let is_key = self.bucket.store.key_fields().iter().any(|key| key.id == field.id);
        let copy = (is_key && self.role == FileRole::KeyValues)
            .then(|| system_fields::key_copy(field).name);
        let name = copy
            .filter(|name| self.stored.data.has_column(name))
            .unwrap_or_else(|| field.name.clone());
        DataField::new(field.id, name, field.data_type.clone())
    }
}

impl RowSource for OpenFile {
    fn env(&self) -> &Env {
        Self::env(self)
    }

    fn is_columnar(&self) -> bool {
        Self::is_columnar(self)
    }

    fn candidates(&self) -> (RowRanges, Option<Arc<DeletionVector>>) {
        (self.rows.clone(), self.deleted.clone())
    }

    fn cursor_of(&self, fields: &[DataField]) -> Result<Box<dyn RowCursor>> {
        Ok(Box::new(self.columns(fields)?))
    }

    fn cursor_at(&self, fields: &[DataField], rows: RowRanges) -> Result<Box<dyn RowCursor>> {
        Ok(Box::new(self.columns_at(fields, rows)?))
    }
}

/// Partition values come from the split, whatever the file holds.
fn for_stored(store: &FileStore, schema: &TableSchema, filter: &Predicate) -> Option<Predicate> {
    let is_stored = |id| store.partition_fields().iter().all(|field| field.id != id);
    filter.only_fields(is_stored)?.for_file(&store.schema().fields, &schema.fields)
}

/// The file's schema, without the fields of ROWs that the file lacks.
fn stored_schema(store: &FileStore, meta: &DataFileMeta) -> Result<Arc<TableSchema>> {
    let schema = store.schema_by_id(meta.schema_id)?;
    if !meta.write_cols.iter().flatten().any(|path| path.contains('.')) {
        return Ok(schema);
    }
    let written = meta.written_fields(&schema)?;
    let fields = schema.fields.iter().map(|column| written.as_stored(column)).collect();
    Ok(Arc::new(TableSchema { fields, ..TableSchema::clone(&schema) }))
}

/// Checks the file against what its manifest says.
fn open_data(store: &FileStore, meta: &DataFileMeta, path: &str) -> Result<Box<dyn DataFile>> {
    let input = store.io().open(path, Some(meta.file_size))?;
    if input.size() < meta.file_size {
        let (actual, expected) = (input.size(), meta.file_size);
        let error =
            Error::corrupt(format_args!("the file is cut short at {actual} of {expected} bytes"));
        return Err(error.context(crate::io::path::printable(path)));
    }
    let data = open_reader(input, meta.format(), &store.options().format)?;
    if let Some(rows) = data.row_count().filter(|rows| *rows != meta.row_count) {
        let (file, expected) = (crate::io::path::printable(path), meta.row_count);
        return Err(Error::corrupt(format_args!(
            "{file}: it has {rows} rows, but its manifest says {expected}"
        )));
    }
    Ok(data)
}
