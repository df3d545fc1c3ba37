//! With `vector.file.format`, VECTOR columns go to files of their own.

use std::sync::Arc;

use super::layout::is_in_vector_file;
use super::{DataFileWriter, FileRole};
use crate::error::Result;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, DataField};

/// The vector files that accompany a normal file. They end where it ends, and are listed after it.
pub(super) struct VectorFiles {
    pub(super) writer: DataFileWriter,
    /// Where the columns of each kind of file are in a batch.
    vector_columns: Vec<usize>,
    normal_columns: Vec<usize>,
}

impl VectorFiles {
    /// A writer of both kinds of file, unless the columns need only one.
    pub(super) fn pair(
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        bucket: i32,
        role: &FileRole,
    ) -> Result<Option<DataFileWriter>> {
        let schema = store.schema();
        if !schema.fields.iter().any(|field| is_in_vector_file(store, field)) {
            return Ok(None);
        }
        let (vectors, normal): (Vec<DataField>, Vec<DataField>) =
            schema.fields.iter().cloned().partition(|field| is_in_vector_file(store, field));
        if normal.is_empty() {
            return Ok(None);
        }
        let (vector_columns, normal_columns) =
            (schema.positions_of(&vectors), schema.positions_of(&normal));
        let writer_of = |fields| {
            DataFileWriter::new(
                &store.with(Change::Columns(fields)),
                partition,
                bucket,
                role.clone(),
            )
        };
        let (writer, mut pair) = (writer_of(vectors)?, writer_of(normal)?);
        pair.vectors = Some(Box::new(Self { writer, vector_columns, normal_columns }));
        Ok(Some(pair))
    }

    /// Writes the vector columns, and gives back the others.
    pub(super) fn take_from(&mut self, batch: &Batch) -> Result<Batch> {
        let part = |places: &[usize]| Batch {
            columns: places.iter().map(|place| batch.columns[*place].clone()).collect(),
            rows: batch.rows,
        };
        self.writer.write(&part(&self.vector_columns))?;
        Ok(part(&self.normal_columns))
    }
}
