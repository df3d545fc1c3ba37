//! In an append table, each managed BLOB column goes to `.blob` files of its own.

use std::sync::Arc;

use roaring::RoaringBitmap;

use super::{FileLocation, FileRole, stats};
use crate::blob::{BlobColumn, BlobFileWriter, PayloadSource};
use crate::error::{Result, ResultExt};
use crate::format::ColumnSummary;
use crate::meta::{DataFileMeta, FileSource};
use crate::options::StatsMode;
use crate::runtime::Metric;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, DataField, Datum};

/// The table without the columns that lie in blob files, if it has any.
pub(super) fn without_blob_columns(store: &FileStore) -> Option<Arc<FileStore>> {
    let fields = &store.schema().fields;
    let others = || fields.iter().filter(|field| !store.is_in_blob_file(field));
    (others().count() < fields.len())
        .then(|| store.with(Change::Columns(others().cloned().collect())))
}

/// The blob files that accompany a normal file. They end where it ends, or earlier when they are
/// large enough. Dropping it deletes those that it has not handed over.
pub(super) struct BlobFiles {
    store: Arc<FileStore>,
    location: FileLocation,
    file_source: FileSource,
    payloads: PayloadSource,
    /// For each column of the table. Only BLOB columns ever have one.
    open: Vec<Option<OpenFile>>,
    finished: Vec<Arc<DataFileMeta>>,
    created: Vec<String>,
    rows_taken: u32,
    /// If set, the rows at all other positions keep the values that older files give them.
    pub(super) changed_rows: Option<RoaringBitmap>,
}

struct OpenFile {
    writer: BlobFileWriter,
    meta: DataFileMeta,
}

impl BlobFiles {
    pub(super) fn new(
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        bucket: i32,
        role: &FileRole,
    ) -> Result<Self> {
        Ok(Self {
            store: store.clone(),
            location: FileLocation::of_data(store, partition, bucket)?,
            file_source: role.source(),
            payloads: PayloadSource::new(store.blob_source(), &store.options().blob),
            open: store.schema().fields.iter().map(|_| None).collect(),
            finished: Vec::new(),
            created: Vec::new(),
            rows_taken: 0,
            changed_rows: None,
        })
    }

    /// Writes the BLOB columns, and gives back the others.
    pub(super) fn take_from(&mut self, batch: &Batch) -> Result<Batch> {
        let (store, mut others) = (self.store.clone(), Vec::new());
        for (place, field) in store.schema().fields.iter().enumerate() {
            let column = &batch.columns[place];
            if store.is_in_blob_file(field) {
                self.write_column(place, field, &BlobColumn::new(column)?, batch.rows)
                    .context(|| format!("column '{}'", field.name))?;
            } else {
                others.push(column.clone());
            }
        }
        self.rows_taken = self.rows_taken.wrapping_add(batch.rows as u32);
        self.payloads.close_files();
        Ok(Batch { columns: others, rows: batch.rows })
    }

    /// Ends the open files. Gives all that are finished, and their paths.
    pub(super) fn hand_over(&mut self) -> Result<(Vec<Arc<DataFileMeta>>, Vec<String>)> {
        for place in 0..self.open.len() {
            self.open[place].take().map_or(Ok(()), |open| self.close_file(open))?;
        }
        Ok((std::mem::take(&mut self.finished), std::mem::take(&mut self.created)))
    }

    fn write_column(
        &mut self,
        place: usize,
        field: &DataField,
        column: &BlobColumn,
        rows: usize,
    ) -> Result<()> {
        for row in 0..rows {
            let mut open = self.open[place].take().map_or_else(|| self.open_file(field), Ok)?;
            match &self.changed_rows {
                // A null may mean that no older file has the row, and Java then fails on a placeholder.
                Some(changed)
                    if !changed.contains(self.rows_taken + row as u32) && !column.is_null(row) =>
                {
                    open.writer.add_placeholder();
                }
                _ => open.writer.add_row(field.kind(), column, row, &mut self.payloads)?,
            }
            open.meta.row_count += 1;
            if open.writer.size() >= self.store.options().blob.target_file_size {
                self.close_file(open)?;
            } else {
                self.open[place] = Some(open);
            }
        }
        Ok(())
    }

    fn open_file(&mut self, field: &DataField) -> Result<OpenFile> {
        let options = &self.store.options().write;
        let file = self.location.next(&options.files.data_prefix, ".blob");
        self.created.push(file.path.clone());
        let unknown = ColumnSummary { min: Datum::Null, max: Datum::Null, null_count: 0 };
        let fields = std::slice::from_ref(field);
        let (value_stats, value_stats_cols) =
            stats::value_stats(fields, &[unknown], &[StatsMode::None], options.stats.dense);
        let meta = DataFileMeta {
            file_name: file.name,
            key_stats: stats::key_stats(std::iter::empty()),
            value_stats,
            value_stats_cols,
            write_cols: Some(vec![field.name.clone()]),
            written_field_ids: Some(vec![field.id]),
            // The commit puts its snapshot's id here.
            min_sequence_number: 0,
            max_sequence_number: 0,
            schema_id: self.store.schema().id,
            delete_row_count: Some(0),
            file_source: Some(self.file_source),
            external_path: file.is_external.then(|| file.path.clone()),
            ..DataFileMeta::default()
        };
        Ok(OpenFile { writer: BlobFileWriter::create(self.store.io(), &file.path)?, meta })
    }

    fn close_file(&mut self, OpenFile { writer, mut meta }: OpenFile) -> Result<()> {
        meta.file_size = writer.finish()?;
        meta.creation_time = Some(self.store.env().wall_clock_millis());
        self.store.env().count(Metric::FilesWritten, 1);
        self.finished.push(Arc::new(meta));
        Ok(())
    }
}

impl Drop for BlobFiles {
    fn drop(&mut self) {
        self.open.clear();
        self.created.iter().for_each(|path| self.store.io().remove_quietly(path));
    }
}
