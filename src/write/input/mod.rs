//! A caller's batch, checked and converted. Nothing here changes a writer, so a refused batch
//! leaves it usable.

mod blobs;
mod convert;
mod kinds;
mod rows;
#[cfg(test)]
mod tests;

use std::ops::Range;

use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, Scalar, UInt32Array, new_null_array,
};
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use arrow_select::zip::zip;

use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, Pace};
use crate::store::FileStore;
use crate::types::cast::default_value;
use crate::types::null_rows;
use crate::types::system_fields::VALUE_KIND;
use crate::types::{Batch, DataField};
pub(crate) use blobs::check_blobs;
pub(crate) use convert::convert;
use kinds::RowKinds;
pub(crate) use rows::Rows;

/// A large batch is taken in parts of about this size, so that the buffer can drain between them
/// and 32-bit offsets are enough.
const PART_BYTES: usize = 16 << 20;

/// One column of the table, as callers supply it.
pub(crate) struct InputColumn {
    field: DataField,
    /// One row.
    default: Option<ArrayRef>,
    /// The writer does not write it, so it is null.
    is_left_out: bool,
}

impl InputColumn {
    pub(super) fn new(field: &DataField) -> Result<Self> {
        Ok(Self { field: field.clone(), default: default_value(field)?, is_left_out: false })
    }

    /// For values in which null means null.
    pub(crate) fn without_default(field: &DataField) -> Self {
        Self { field: field.clone(), default: None, is_left_out: false }
    }

    pub(crate) fn read(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let name = &self.field.name;
        let column = match (batch.column_by_name(name), &self.default) {
            (Some(_), _) if self.is_left_out => {
                Err(Error::invalid_argument("not among the writer's columns"))
            }
            (None, _) if self.is_left_out => {
                Ok(new_null_array(&self.field.data_type.to_arrow(), batch.num_rows()))
            }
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
            Some(default) => Ok(zip(&null_rows(&column), &Scalar::new(default), &column)?),
            None => Ok(column),
        }
    }
}

pub(crate) struct Input {
    columns: Vec<InputColumn>,
    kinds: RowKinds,
    env: Env,
    part_bytes: usize,
}

impl Input {
    /// With `only`, batches have just those columns.
    pub(crate) fn new(store: &FileStore, only: Option<&[String]>) -> Result<Self> {
        let (fields, options) = (&store.schema().fields, store.options());
        let column = |field: &DataField| {
            let is_left_out = only.is_some_and(|names| !names.contains(&field.name));
            InputColumn::new(field).map(|column| InputColumn { is_left_out, ..column })
        };
        Ok(Self {
            columns: fields.iter().map(column).collect::<Result<_>>()?,
            kinds: RowKinds::new(store)?,
            env: store.env().clone(),
            part_bytes: PART_BYTES
                .min(options.write.buffer.size / 2)
                .min(store.env().step_bytes())
                .max(16 << 10),
        })
    }

    /// All rows, also those that the table ignores, each part with its place in the batch.
    pub(crate) fn parts<'a>(
        &'a self,
        batch: &'a RecordBatch,
    ) -> Result<impl Iterator<Item = Result<(Range<usize>, Rows)>> + 'a> {
        self.check_names(batch)?;
        let given = Batch { columns: batch.columns().to_vec(), rows: batch.num_rows() };
        let even_rows = given.rows.div_ceil(given.byte_size().div_ceil(self.part_bytes).max(1));
        // How large dictionaries and the like are as plain values shows only once they are converted.
        let is_encoded = self.columns.iter().any(|column| {
            let given = batch.column_by_name(&column.field.name);
            given.is_none_or(|given| is_encoded(given.data_type()))
        });
        let first_guess = if is_encoded && self.env.is_memory_limited() { usize::MAX } else { 0 };
        let mut pace = Pace::new(&self.env, even_rows.min(1 << 16), first_guess);
        // An empty batch is converted too: its types may be wrong.
        let mut next = Some(0);
        Ok(std::iter::from_fn(move || {
            let start = next?;
            let rows = given
                .slice(start, pace.rows().min(given.rows - start))
                .rows_within(0, self.part_bytes);
            next = Some(start + rows).filter(|end| *end < given.rows);
            Some(self.read(&batch.slice(start, rows)).map(|part| {
                pace.observe(part.batch.byte_size() / rows.max(1));
                (start..start + rows, part)
            }))
        }))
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

    pub(super) fn read(&self, given: &RecordBatch) -> Result<Rows> {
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
    pub(crate) fn without_ignored(&self, rows: Rows) -> Result<Rows> {
        let rows = match self.kept(&rows) {
            Some(kept) => rows.filter(&kept)?,
            None => rows,
        };
        self.kinds.check_retractions(&rows)?;
        Ok(rows)
    }
}

/// Whether [`Batch::byte_size`] cannot tell how large the values are.
fn is_encoded(given: &Arrow) -> bool {
    match given {
        Arrow::Boolean | Arrow::Utf8 | Arrow::Binary | Arrow::LargeBinary => false,
        Arrow::List(item) | Arrow::FixedSizeList(item, _) | Arrow::Map(item, _) => {
            is_encoded(item.data_type())
        }
        Arrow::Struct(fields) => fields.iter().any(|field| is_encoded(field.data_type())),
        other => !other.is_primitive(),
    }
}
