//! Gives batches the columns and the size that the caller asked for.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{DataType as Arrow, SchemaRef};
use arrow_select::concat::concat;

use crate::error::{Error, Result};
use crate::runtime::{Env, Metric};
use crate::types::{Batch, BatchStream, Part, is_encoded, plain};

/// How many small batches are joined at most, so that a rare match is not held back for long.
const MAX_JOINED: usize = 64;
const SMALL_BATCH_ROWS: usize = 1024;
const JOINED_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub(super) struct Output {
    pub(super) env: Env,
    pub(super) schema: SchemaRef,
    /// For each column of `schema`, its place in the batches that were read, and its part of that.
    pub(super) places: Arc<[(usize, Option<Arc<Part>>)]>,
    pub(super) batch_rows: usize,
    /// Otherwise each batch goes out at once, in whatever encodings it has.
    pub(super) joins: bool,
}

impl Output {
    pub(super) fn shape(&self, mut read: BatchStream) -> BatchStream {
        let (output, mut rest) = (self.clone(), Batch { columns: Vec::new(), rows: 0 });
        let (mut unjoined, mut memory) = (None, None);
        let mut next = move || -> Result<Option<Batch>> {
            while rest.rows == 0 {
                memory = None;
                let Some(batch) = output.next_joined(&mut read, &mut unjoined)? else {
                    return Ok(None);
                };
                let cut = (batch.rows > output.batch_rows).then_some(&batch);
                let held = cut.into_iter().chain(&unjoined).map(Batch::memory_size).sum();
                memory = Some(output.env.reserve(held)?);
                rest = batch;
            }
            let batch = rest.slice(0, rest.rows.div_ceil(rest.rows.div_ceil(output.batch_rows)));
            rest = rest.slice(batch.rows, rest.rows - batch.rows);
            if rest.rows == 0 {
                rest.columns.clear();
                memory.take_if(|_| unjoined.is_none());
            }
            output.env.count(Metric::RowsRead, batch.rows as u64);
            Ok(Some(batch))
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    /// `unjoined` keeps a batch that is too large to be copied behind the small ones before it.
    fn next_joined(
        &self,
        read: &mut BatchStream,
        unjoined: &mut Option<Batch>,
    ) -> Result<Option<Batch>> {
        if let Some(batch) = unjoined.take() {
            return Ok(Some(batch));
        }
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        let most_bytes = JOINED_BYTES.min(self.env.step_bytes());
        while rows < self.batch_rows.min(SMALL_BATCH_ROWS)
            && parts.len() < MAX_JOINED
            && bytes < most_bytes / 2
        {
            self.env.check()?;
            let _joined = self.env.reserve(bytes)?;
            let Some(batch) = read.next().transpose()? else { break };
            let wanted = self.places.iter().zip(self.schema.fields());
            let columns =
                wanted.map(|((place, part), field)| match (&batch.columns[*place], part) {
                    (column, Some(part)) => narrow(&part.extract(column)?, field.data_type()),
                    (column, _) if !is_encoded(column.data_type()) => {
                        narrow(column, field.data_type())
                    }
                    (column, _) if matches!(field.data_type(), Arrow::Timestamp(..)) => {
                        narrow(&plain(column)?, field.data_type())
                    }
                    (encoded, _) => Ok(encoded.clone()),
                });
            let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: batch.rows };
            if !self.joins {
                return Ok(Some(batch));
            }
            bytes += batch.memory_size();
            if bytes > most_bytes && rows > 0 {
                *unjoined = Some(batch);
                break;
            }
            rows += batch.rows;
            parts.push(batch);
        }
        if parts.len() <= 1 {
            return Ok(parts.pop());
        }
        let column = |index: usize| {
            Ok(concat(&parts.iter().map(|part| &*part.columns[index]).collect::<Vec<_>>())?)
        };
        Ok(Some(Batch {
            columns: (0..self.places.len()).map(column).collect::<Result<_>>()?,
            rows,
        }))
    }
}

/// A column that a merge or filter needed whole loses the nested fields and digits not asked for.
pub(crate) fn narrow(column: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    if column.data_type() == wanted {
        return Ok(column.clone());
    }
    let data = column.to_data();
    let children = match wanted {
        Arrow::Timestamp(_, zone) => {
            let nanos = column.as_primitive::<TimestampNanosecondType>();
            let micros = nanos.unary::<_, TimestampMicrosecondType>(|nanos| nanos.div_euclid(1000));
            return Ok(Arc::new(micros.with_timezone_opt(zone.clone())));
        }
        Arrow::Struct(fields) => (fields.iter())
            .map(|field| match column.as_struct().column_by_name(field.name()) {
                Some(child) => narrow(child, field.data_type()),
                None => Err(Error::internal(format_args!("no nested field '{}'", field.name()))),
            })
            .collect::<Result<_>>()?,
        Arrow::List(item) | Arrow::FixedSizeList(item, _) | Arrow::Map(item, _) => {
            vec![narrow(&make_array(data.child_data()[0].clone()), item.data_type())?]
        }
        _ => return Err(Error::internal(format_args!("{} is no {wanted}", column.data_type()))),
    };
    let children = children.iter().map(Array::to_data).collect();
    Ok(make_array(data.into_builder().data_type(wanted.clone()).child_data(children).build()?))
}
