//! Rows to a series of data or changelog files, each ended when it is large enough.

mod adopted;
mod blobs;
mod layout;
mod location;
mod open_file;
mod stats;
mod vectors;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int8Array, Int64Array};
use roaring::RoaringBitmap;

use crate::error::Result;
use crate::merge::KeyValueBatch;
use crate::meta::{DataFileMeta, FileNames};
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, RowKind, datum_at};
use blobs::{BlobFiles, without_blob_columns};
use layout::{FileLayout, vector_format};
use open_file::{OpenFile, index_writer};
use vectors::VectorFiles;

pub(crate) use adopted::adopt_file;
pub(crate) use layout::{FileRole, is_in_vector_file};
pub(super) use location::FileLocation;

/// A file's size is looked at no more often than this.
const MIN_ROWS_PER_STEP: usize = 64;
/// A merge may be feeding a file, and others beside it, so its rows keep to a part of the limit.
/// So do its footer and indexes.
const FILES_PER_LIMIT: u64 = 8;
/// A column's types, settings and encoder.
const BYTES_PER_COLUMN: usize = 2 << 10;

/// Starts a new file whenever one is large enough. Dropping it unfinished deletes them all.
pub(crate) struct DataFileWriter {
    store: Arc<FileStore>,
    layout: FileLayout,
    location: FileLocation,
    open: Option<OpenFile>,
    finished: Vec<Arc<DataFileMeta>>,
    /// Every path that may hold one of our files.
    created: Vec<String>,
    /// Of the next row of an append table.
    next_sequence: i64,
    memory: Reservation,
    vectors: Option<Box<VectorFiles>>,
    blobs: Option<Box<BlobFiles>>,
}

impl DataFileWriter {
    /// Creates no file until it has a row.
    pub(crate) fn new(
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        bucket: i32,
        role: FileRole,
    ) -> Result<Self> {
        if let Some(others) = without_blob_columns(store) {
            let blobs = BlobFiles::new(store, partition, bucket, &role)?;
            let mut writer = Self::new(&others, partition, bucket, role)?;
            writer.blobs = Some(Box::new(blobs));
            return Ok(writer);
        }
        if let Some(pair) = VectorFiles::pair(store, partition, bucket, &role)? {
            return Ok(pair);
        }
        Ok(Self {
            vectors: None,
            blobs: None,
            store: store.clone(),
            layout: FileLayout::new(store, role)?,
            location: FileLocation::of_data(store, partition, bucket)?,
            open: None,
            finished: Vec::new(),
            created: Vec::new(),
            next_sequence: 0,
            memory: store.env().reserve(0)?,
        })
    }

    /// Fails if files of this role cannot be written for the table.
    pub(super) fn check(store: &FileStore, role: FileRole) -> Result<()> {
        if let Some(others) = without_blob_columns(store) {
            return Self::check(&others, role);
        }
        index_writer(store)?;
        FileLayout::new(store, role).map(drop)
    }

    /// The rows of an append table are numbered from here.
    pub(crate) fn with_first_sequence(mut self, first: i64) -> Self {
        self.next_sequence = first;
        self
    }

    /// Names the one file that it will write after the file whose place that takes.
    pub(crate) fn copying(mut self, original: &str) -> Self {
        self.location.names = FileNames::of_copy(self.store.env(), original);
        self
    }

    /// Rows at other positions get placeholders in blob files, unless they are null.
    pub(super) fn keep_older_blobs_except(&mut self, positions: RoaringBitmap) {
        if let Some(blobs) = &mut self.blobs {
            blobs.changed_rows = Some(positions);
        }
    }

    /// Takes rows of an append table, with all its columns.
    pub(crate) fn write(&mut self, batch: &Batch) -> Result<()> {
        if let Some(blobs) = self.blobs.as_mut().filter(|_| self.layout.fields.is_empty()) {
            return blobs.take_from(batch).map(drop);
        }
        let first = self.next_sequence;
        self.next_sequence += batch.rows as i64;
        let stored = batch.columns.last().filter(|_| self.layout.stores_row_tracking());
        let stored = stored.map(|numbers| numbers.as_primitive::<Int64Type>());
        self.write_in_steps(batch, |meta, start, rows| {
            let (lowest, highest) = match stored.map(|numbers| numbers.slice(start, rows)) {
                Some(numbers) => {
                    let numbers = || numbers.iter().flatten();
                    numbers().min().zip(numbers().max()).unwrap_or_default()
                }
                None => (first + start as i64, first + (start + rows) as i64 - 1),
            };
            meta.min_sequence_number = meta.min_sequence_number.min(lowest);
            meta.max_sequence_number = meta.max_sequence_number.max(highest);
            Ok(())
        })
    }

    /// Takes rows of a primary-key table, with all its columns, in key order.
    pub(crate) fn write_key_values(&mut self, rows: &KeyValueBatch) -> Result<()> {
        let store = self.store.clone();
        let keys: Vec<&ArrayRef> =
            self.layout.key_columns.iter().map(|column| &rows.columns[*column]).collect();
        let mut columns: Vec<ArrayRef> = Vec::with_capacity(self.layout.fields.len());
        if !store.options().write.files.thin {
            columns.extend(keys.iter().copied().cloned());
        }
        columns.push(Arc::new(Int64Array::new(rows.sequence.clone(), None)));
        columns.push(Arc::new(Int8Array::new(rows.kinds.clone(), None)));
        columns.extend_from_slice(&rows.columns);
        let key_at = |row: usize| -> Result<BinaryRow> {
            let values = keys.iter().map(|column| datum_at(column.as_ref(), row));
            Ok(BinaryRow::from_values(store.key_fields(), &values.collect::<Result<Vec<_>>>()?))
        };
        self.write_in_steps(&Batch { columns, rows: rows.len() }, |meta, start, count| {
            if meta.row_count == 0 {
                meta.min_key = key_at(start)?;
            }
            meta.max_key = key_at(start + count - 1)?;
            let numbers = rows.sequence[start..][..count].iter().copied();
            meta.min_sequence_number = numbers.clone().fold(meta.min_sequence_number, i64::min);
            meta.max_sequence_number = numbers.fold(meta.max_sequence_number, i64::max);
            let kinds = rows.kinds[start..][..count].iter();
            *meta.delete_row_count.get_or_insert(0) +=
                kinds.filter(|kind| RowKind::is_retraction(**kind)).count() as u64;
            Ok(())
        })
    }

    /// The memory held for rows that have not reached storage.
    pub(super) fn buffered_bytes(&self) -> usize {
        let vectors = self.vectors.as_ref().map_or(0, |vectors| vectors.writer.buffered_bytes());
        vectors + self.open.as_ref().map_or(0, |open| open.writer.buffered_bytes())
    }

    pub(super) fn release_memory(&mut self) -> Result<()> {
        self.vectors.as_mut().map_or(Ok(()), |vectors| vectors.writer.release_memory())?;
        self.open.as_mut().map_or(Ok(()), |open| open.writer.flush())?;
        let state = self.open.as_ref().map_or(0, OpenFile::state_bytes);
        match self.memory.resize(state) {
            Err(_) if self.may_end_early() => self.close_file(),
            outcome => outcome,
        }
    }

    /// From here on the files are the caller's to delete.
    pub(crate) fn finish(mut self) -> Result<Vec<Arc<DataFileMeta>>> {
        self.close_file()?;
        self.close_blob_files()?;
        self.created.clear();
        Ok(std::mem::take(&mut self.finished))
    }

    /// `describe` is given a file's metadata, and the offset and number of the rows that it gains.
    fn write_in_steps(
        &mut self,
        batch: &Batch,
        describe: impl Fn(&mut DataFileMeta, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let options = &self.store.options().write.files;
        let of_vectors =
            vector_format(&self.store).and(self.store.options().evolution.vector_target_size);
        let target_size =
            of_vectors.map_or(options.target_size(self.store.has_primary_key()), |size| size.0);
        let target_rows = match self.layout.role {
            FileRole::Appended | FileRole::Postponed { .. } => options.target_rows,
            _ => u64::MAX,
        };
        let row_bytes = (batch.byte_size() / batch.rows.max(1)).max(1);
        let step = (target_size as usize / 4 / row_bytes).max(MIN_ROWS_PER_STEP);
        let mut start = 0;
        while start < batch.rows {
            self.store.env().check()?;
            let mut open = self.open.take().map_or_else(|| self.open_file(), Ok)?;
            let room = target_rows - open.meta.row_count;
            let rows = (step.min(batch.rows - start) as u64).min(room) as usize;
            let rows = batch.slice(start, rows).rows_within(0, self.store.env().step_bytes());
            let mut part = batch.slice(start, rows);
            if let Some(blobs) = &mut self.blobs {
                part = blobs.take_from(&part)?;
            }
            if let Some(vectors) = &mut self.vectors {
                part = vectors.take_from(&part)?;
            }
            describe(&mut open.meta, start, rows)?;
            open.write(&self.layout, &part)?;
            start += rows;
            let most_state = self.store.env().limit_over(FILES_PER_LIMIT);
            let is_full = rows as u64 == room
                || open.writer.estimated_size() >= target_size
                || open.state_bytes() > most_state && self.may_end_early();
            self.open = Some(open);
            if is_full {
                self.close_file()?;
            } else if !self.may_keep_buffered() {
                self.release_memory()?;
            }
        }
        Ok(())
    }

    fn may_keep_buffered(&mut self) -> bool {
        let (rows, most) = (self.buffered_bytes(), self.store.env().limit_over(FILES_PER_LIMIT));
        let total = rows
            + self.layout.fields.len() * BYTES_PER_COLUMN
            + self.open.as_ref().map_or(0, OpenFile::state_bytes);
        // Very small row groups would only make the footer large.
        let charged = if rows <= most / 2 {
            self.memory.resize(total)
        } else {
            self.memory.resize_or_yield(total)
        };
        rows <= most && charged.is_ok()
    }

    /// With data evolution, files must end where the others of their rows do.
    fn may_end_early(&self) -> bool {
        let options = self.store.options();
        !options.layout.data_evolution
            && options.write.files.target_size(self.store.has_primary_key()) < u64::MAX
    }

    fn open_file(&mut self) -> Result<OpenFile> {
        let file = self.location.next(&self.layout.prefix, &self.layout.suffix);
        self.created.push(file.path.clone());
        let writer = self.layout.create(&self.store, &file.path)?;
        OpenFile::new(&self.store, &self.layout, file, writer)
    }

    /// Further rows go to a new file.
    pub(super) fn close_file(&mut self) -> Result<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        self.finished.push(Arc::new(open.finish(&self.store, &self.layout, &mut self.created)?));
        self.memory.resize(0)?;
        if let Some(vectors) = &mut self.vectors {
            vectors.writer.close_file()?;
            self.finished.append(&mut vectors.writer.finished);
            self.created.append(&mut vectors.writer.created);
        }
        self.close_blob_files()
    }

    fn close_blob_files(&mut self) -> Result<()> {
        if let Some(blobs) = &mut self.blobs {
            let (files, paths) = blobs.hand_over()?;
            self.finished.extend(files);
            self.created.extend(paths);
        }
        Ok(())
    }
}

impl Drop for DataFileWriter {
    fn drop(&mut self) {
        self.open = None;
        self.created.iter().for_each(|path| self.store.io().remove_quietly(path));
    }
}
