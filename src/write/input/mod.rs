//! A caller's batch, checked and converted. Nothing here changes a writer, so a refused batch
//! leaves it usable.

mod blobs;
mod convert;
mod kinds;
#[cfg(test)]
mod tests;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, Scalar, UInt32Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{FilterBuilder, is_null, take};

use crate::error::{Error, Result, ResultExt};
use crate::store::FileStore;
use crate::types::cast::default_value;
use crate::types::system_fields::VALUE_KIND;
use crate::types::{Batch, DataField};
pub(super) use blobs::check_blobs;
pub(crate) use convert::convert;
use kinds::RowKinds;

/// A large batch is taken in parts of about this size, so that the buffer can drain between them
/// and 32-bit offsets are enough.
const PART_BYTES: usize = 16 << 20;

/// All columns of the table, in its order.
#[derive(Clone)]
pub(super) struct Rows {
    pub(super) batch: Batch,
    pub(super) kinds: ScalarBuffer<i8>,
}

/// One column of the table, as callers supply it.
pub(super) struct InputColumn {
    field: DataField,
    /// One row.
    default: Option<ArrayRef>,
}

impl InputColumn {
    pub(super) fn new(field: &DataField) -> Result<Self> {
        Ok(Self { field: field.clone(), default: default_value(field)? })
    }

    pub(super) fn read(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let name = &self.field.name;
        let column = match (batch.column_by_name(name), &self.default) {
            (Some(given), _) => self.complete(given),
            (None, Some(default)) => {
                Ok(take(default, &UInt32Array::from_value(0, batch.num_rows()), None)?)
            }
            (None, None) => Err(Error::invalid_argument("missing from the batch")),
        };
        column.context(|| format!("column '{name}'"))
    }

    fn complete(&self, given: &ArrayRef) -> Result<ArrayRef> {
        let column = convert(given, self.field.kind())?;
        match &self.default {
            _ if column.null_count() == 0 => Ok(column),
            // As in Java, a default value does not excuse a null here.
            _ if !self.field.data_type.nullable => {
                Err(Error::invalid_argument("cannot write null to a NOT NULL column"))
            }
            Some(default) => Ok(zip(&is_null(&column)?, &Scalar::new(default), &column)?),
            None => Ok(column),
        }
    }
}

pub(super) struct Input {
    columns: Vec<InputColumn>,
    kinds: RowKinds,
    part_bytes: usize,
}

impl Input {
    pub(super) fn new(store: &FileStore) -> Result<Self> {
        let (fields, options) = (&store.schema().fields, store.options());
        Ok(Self {
            columns: fields.iter().map(InputColumn::new).collect::<Result<_>>()?,
            kinds: RowKinds::new(store)?,
            part_bytes: PART_BYTES.min(options.write.buffer.size / 2).max(16 << 10),
        })
    }

    /// The rows to be written, in parts that are not empty.
    pub(super) fn accept(&self, batch: &RecordBatch) -> Result<Vec<Rows>> {
        let parts = self.parts(batch)?.into_iter().map(|part| self.without_ignored(part));
        parts.filter(|part| !part.as_ref().is_ok_and(|part| part.batch.rows == 0)).collect()
    }

    /// All rows, also those that the table ignores.
    pub(super) fn parts(&self, batch: &RecordBatch) -> Result<Vec<Rows>> {
        self.check_names(batch)?;
        let rows = batch.num_rows();
        let bytes = Batch { columns: batch.columns().to_vec(), rows }.byte_size();
        let part_rows = rows.div_ceil(bytes.div_ceil(self.part_bytes).max(1)).clamp(1, 1 << 16);
        // An empty batch is converted too: its types may be wrong.
        let starts = (0..rows.max(1)).step_by(part_rows);
        starts.map(|start| self.read(&batch.slice(start, part_rows.min(rows - start)))).collect()
    }

    fn check_names(&self, batch: &RecordBatch) -> Result<()> {
        let given = batch.schema_ref().fields();
        let mut seen = vec![false; self.columns.len() + 1];
        let wanted = || self.columns.iter().map(|column| column.field.name.as_str());
        for (index, name) in given.iter().map(|field| field.name()).enumerate() {
            let position = match self.columns.get(index) {
                Some(column) if column.field.name == *name => Some(index),
                _ => wanted().chain([VALUE_KIND]).position(|wanted| wanted == name),
            };
            let problem = match position.map(|at| std::mem::replace(&mut seen[at], true)) {
                Some(false) => continue,
                Some(true) => "appears twice in the batch".to_owned(),
                None => format!("not in the table, which has {:?}", wanted().collect::<Vec<_>>()),
            };
            return Err(Error::invalid_argument(format_args!("column '{name}': {problem}")));
        }
        Ok(())
    }

    fn read(&self, given: &RecordBatch) -> Result<Rows> {
        let columns = self.columns.iter().map(|column| column.read(given));
        let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: given.num_rows() };
        let kinds = self.kinds.read(given, &batch)?;
        Ok(Rows { batch, kinds })
    }

    /// `None` if the table ignores no row.
    pub(super) fn kept(&self, rows: &Rows) -> Option<BooleanArray> {
        self.kinds.kept(&rows.kinds)
    }

    /// Refuses retractions that the table neither ignores nor takes.
    pub(super) fn without_ignored(&self, rows: Rows) -> Result<Rows> {
        let rows = match self.kept(&rows) {
            Some(kept) => rows.filter(&kept)?,
            None => rows,
        };
        self.kinds.check_retractions(&rows)?;
        Ok(rows)
    }
}

impl Rows {
    fn filter(self, kept: &BooleanArray) -> Result<Self> {
        let Self { batch, kinds } = self;
        let kinds = kinds.iter().zip(kept.values()).filter(|(_, keep)| *keep).map(|(k, _)| *k);
        let filter = FilterBuilder::new(kept).optimize().build();
        let columns = batch.columns.iter().map(|column| filter.filter(column));
        let batch = Batch { columns: columns.collect::<Result<_, _>>()?, rows: filter.count() };
        Ok(Self { batch, kinds: kinds.collect() })
    }
}
