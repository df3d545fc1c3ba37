//! The files of format tables, which anybody may have written and no manifest describes.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_select::take::take;

use super::decoder::StoredFile;
use super::file_scan::Batching;
use super::file_scan::{FileScan, RowSource};
use crate::error::{Error, Result, ResultExt};
use crate::format::{DataFile, NameMatch, RowCursor, RowRanges, open_reader, read_text};
use crate::index::DeletionVector;
use crate::io::{FileIo, InputFile, path};
use crate::predicate::Predicate;
use crate::runtime::{Env, Metric};
use crate::scan::PlainFile;
use crate::store::FileStore;
use crate::types::usual_row_bytes;
use crate::types::{Batch, BatchStream, BinaryRow, DataField, array_of};

#[derive(Clone)]
pub(crate) struct PlainRead {
    pub(crate) store: Arc<FileStore>,
    pub(crate) io: FileIo,
    /// Distinct columns of the table, among them those of the filter.
    pub(crate) fields: Vec<DataField>,
    /// Rows that fail it may still be returned.
    pub(crate) filter: Option<Predicate>,
}

impl PlainRead {
    /// Opens the file only when its first batch is asked for.
    pub(crate) fn rows(self: &Arc<Self>, partition: &BinaryRow, file: &PlainFile) -> BatchStream {
        let (read, partition, file) = (self.clone(), partition.clone(), file.clone());
        let opened = std::iter::once_with(move || read.open(&partition, &file));
        Box::new(opened.flat_map(|opened| -> BatchStream {
            opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }

    fn open(self: Arc<Self>, partition: &BinaryRow, file: &PlainFile) -> Result<BatchStream> {
        let (keys, options) = (self.store.partition_fields(), self.store.options());
        if partition.view().len() != keys.len() {
            return Err(crate::scan::Split::of_another_table());
        }
        let values = partition.values(keys)?;
        let place = |field: &DataField| keys.iter().position(|key| key.id == field.id);
        let constant =
            |field: &DataField| Some(array_of(field.kind(), &[values[place(field)?].clone()]));
        let constants = self.fields.iter().map(|field| constant(field).transpose());
        let constants = constants.collect::<Result<Vec<_>>>()?;
        let wanted = self.fields.iter().filter(|field| place(field).is_none()).cloned().collect();

        let (stored, batch_rows) =
            (self.store.schema().unpartitioned_fields(), options.read.batch_rows);
        let (env, skipped) = (self.io.env().clone(), options.scan.skipped_files);
        let opened = self.io.open(&file.path, Some(file.size)).and_then(|input| {
            env.count(Metric::FilesRead, 1);
            match &options.format.text {
                Some(text) => read_text(input, text, &stored, wanted, batch_rows.max(4096)),
                None => self.columnar_rows(input, &stored, wanted, batch_rows),
            }
        });
        let batches = skipped.unless_skipped(&env, opened)?.into_iter().flatten();
        let name = path::printable(&file.path);
        Ok(skipped.until_damage(
            &env,
            batches.map(move |batch| {
                self.complete(batch?, &constants).map_err(|error| error.context(&name))
            }),
        ))
    }

    fn columnar_rows(
        &self,
        input: InputFile,
        stored: &[DataField],
        mut wanted: Vec<DataField>,
        batch_rows: usize,
    ) -> Result<BatchStream> {
        let (env, options) = (input.env().clone(), &self.store.options().format);
        let name = path::printable(input.path());
        let data = open_reader(input, options.data_file(0).format, options)?;
        let rows = row_count(&*data).context(|| &name)?;
        let names = data.column_names();
        let places = NameMatch::of(options)
            .places(wanted.iter().map(|field| &*field.name), names.iter().copied());
        for (place, field) in places.context(|| &name)?.into_iter().zip(&mut wanted) {
            // Hive may have numbered its columns.
            let position = stored.iter().take_while(|other| other.id != field.id).count();
            let numbered = || Some(format!("_col{position}")).filter(|name| data.has_column(name));
            if let Some(name) = place.map(|at| names[at].to_owned()).or_else(numbered) {
                field.name = name;
            }
        }
        let is_stored = |id| wanted.iter().any(|field| field.id == id);
        let filter = self.filter.as_ref().and_then(|filter| filter.only_fields(is_stored));
        let rows = match &filter {
            Some(filter) => data.prune(&wanted, filter, RowRanges::all(rows))?,
            None => RowRanges::all(rows),
        };
        let batching = Batching::new(&env, batch_rows, 1, usual_row_bytes(&wanted));
        let file = Columnar { stored: StoredFile::new(&self.store, &env, &name, data), env, rows };
        let batches = FileScan::batches(&file, &wanted, filter.as_ref(), batching);
        Ok(Box::new(batches.map(|next| Ok(next?.1))))
    }

    /// Adds the partition's values, of which `constants` has one row each.
    fn complete(&self, batch: Batch, constants: &[Option<ArrayRef>]) -> Result<Batch> {
        let (rows, mut stored) = (batch.rows, batch.columns.into_iter());
        let columns = self.fields.iter().zip(constants).map(|(field, constant)| {
            let column = match constant {
                Some(value) => take(value, &UInt32Array::from_value(0, rows), None)?,
                None => stored.next().ok_or_else(|| Error::internal("a column was not read"))?,
            };
            if column.null_count() > 0 && !field.data_type.nullable {
                let name = &field.name;
                return Err(Error::corrupt(format_args!("a null in the NOT NULL column '{name}'")));
            }
            Ok(column)
        });
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows })
    }
}

/// All rows of a Parquet or ORC file that belongs to no table.
pub(crate) fn foreign_rows(
    store: &FileStore,
    name: &str,
    data: Box<dyn DataFile>,
    fields: &[DataField],
) -> Result<BatchStream> {
    let (env, rows) = (store.env().clone(), RowRanges::all(row_count(&*data)?));
    let batching = Batching::new(&env, store.options().read.batch_rows, 1, usual_row_bytes(fields));
    let file = Columnar { stored: StoredFile::new(store, &env, name, data), env, rows };
    Ok(Box::new(FileScan::batches(&file, fields, None, batching).map(|next| Ok(next?.1))))
}

fn row_count(data: &dyn DataFile) -> Result<u64> {
    let rows = data.row_count().filter(|rows| *rows <= u32::MAX.into());
    rows.ok_or_else(|| Error::unsupported("over 2^32 rows"))
}

struct Columnar {
    env: Env,
    stored: StoredFile,
    rows: RowRanges,
}

impl RowSource for Columnar {
    fn env(&self) -> &Env {
        &self.env
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn candidates(&self) -> (RowRanges, Option<Arc<DeletionVector>>) {
        (self.rows.clone(), None)
    }

    fn cursor_of(&self, fields: &[DataField]) -> Result<Box<dyn RowCursor>> {
        Ok(Box::new(self.stored.decoder(fields.to_vec(), self.rows.clone())?))
    }
}
