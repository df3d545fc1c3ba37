//! Gives batches the columns and the size that the caller asked for.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, make_array};
use arrow::compute::concat;
use arrow::datatypes::{
    DataType as Arrow, SchemaRef, TimestampMicrosecondType, TimestampNanosecondType,
};

use crate::error::{Error, Result};
use crate::runtime::{Env, Metric};
use crate::types::{Batch, BatchStream};

/// How many small batches are joined at most, so that a rare match is not held back for long.
const MAX_JOINED: usize = 64;
const SMALL_BATCH_ROWS: usize = 1024;

#[derive(Clone)]
pub(super) struct Output {
    pub(super) env: Env,
    pub(super) schema: SchemaRef,
    /// For each column of `schema`, its place in the batches that were read.
    pub(super) places: Arc<[usize]>,
    pub(super) batch_rows: usize,
}

impl Output {
    pub(super) fn shape(&self, mut read: BatchStream) -> BatchStream {
        let (output, mut rest) = (self.clone(), Batch { columns: Vec::new(), rows: 0 });
        let mut next = move || -> Result<Option<Batch>> {
            while rest.rows == 0 {
                let Some(batch) = output.next_joined(&mut read)? else { return Ok(None) };
                rest = batch;
            }
            let batch = rest.slice(0, rest.rows.div_ceil(rest.rows.div_ceil(output.batch_rows)));
            rest = rest.slice(batch.rows, rest.rows - batch.rows);
            output.env.count(Metric::RowsRead, batch.rows as u64);
            Ok(Some(batch))
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    fn next_joined(&self, read: &mut BatchStream) -> Result<Option<Batch>> {
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < self.batch_rows.min(SMALL_BATCH_ROWS)
            && parts.len() < MAX_JOINED
            && bytes < 1 << 20
        {
            self.env.check()?;
            let Some(batch) = read.next().transpose()? else { break };
            let wanted = self.places.iter().zip(self.schema.fields());
            let columns =
                wanted.map(|(place, field)| narrow(&batch.columns[*place], field.data_type()));
            let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: batch.rows };
            rows += batch.rows;
            bytes += if rows < SMALL_BATCH_ROWS { batch.byte_size() } else { 0 };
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
