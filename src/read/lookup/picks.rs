//! Collects single rows of several blocks into one array.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray, downcast_primitive, new_empty_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBufferBuilder};
use arrow_schema::DataType as Arrow;
use arrow_select::concat::concat;

use super::block::Block;
use super::cells::Cells;
use super::packing::Unit;
use crate::error::{Error, Result};
use crate::runtime::Reservation;
use crate::types::{BytesBuilder, Place, gather, spanned_bytes, text_from_binary};

/// Enough for the number that follows a string's own, and for a short dictionary.
const VALUE_MARGIN: usize = 64;
const USUAL_STRING_BYTES: usize = 24;

pub(super) struct Picks<'a> {
    data_type: &'a Arrow,
    values: Values,
    nulls: NullBufferBuilder,
}

/// Numbers are kept by their width alone.
enum Values {
    Bits8(Vec<i8>),
    Bits16(Vec<i16>),
    Bits32(Vec<i32>),
    Bits64(Vec<i64>),
    Bits128(Vec<i128>),
    Bytes(BytesBuilder),
    Parts(Vec<ArrayRef>),
}

impl<'a> Picks<'a> {
    pub(super) fn new(data_type: &'a Arrow, rows: usize) -> Self {
        let values = match (data_type, Unit::of(data_type).map(|_| data_type.primitive_width())) {
            (Arrow::Utf8 | Arrow::Binary, _) => {
                Values::Bytes(BytesBuilder::with_capacity(rows, rows * USUAL_STRING_BYTES))
            }
            (_, None) => Values::Parts(Vec::new()),
            (_, Some(None | Some(1))) => Values::Bits8(Vec::with_capacity(rows)),
            (_, Some(Some(2))) => Values::Bits16(Vec::with_capacity(rows)),
            (_, Some(Some(4))) => Values::Bits32(Vec::with_capacity(rows)),
            (_, Some(Some(8))) => Values::Bits64(Vec::with_capacity(rows)),
            (_, Some(Some(_))) => Values::Bits128(Vec::with_capacity(rows)),
        };
        Self { data_type, values, nulls: NullBufferBuilder::new(rows) }
    }

    /// The block is of this type. The values are charged to `memory` before they are copied.
    pub(super) fn append(
        &mut self,
        block: &Block,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        mut memory: Option<&mut Reservation>,
    ) -> Result<()> {
        let mut charge = |bytes: &mut dyn FnMut() -> usize| {
            memory.as_mut().map_or(Ok(()), |memory| memory.grow(bytes()))
        };
        let mut cells = match (block, &mut self.values) {
            (Block::Packed { packing, body, .. }, _) => Cells::new(packing, body, VALUE_MARGIN),
            (Block::Arrow(column), Values::Parts(parts)) => {
                charge(&mut || rows.clone().map(|row| spanned_bytes(column, row..row + 1)).sum())?;
                parts.push(gather(&[column], &Place::in_one_part(rows.map(|row| row as u32)))?);
                return Ok(());
            }
            _ => return Err(of_another_type()),
        };
        let width = self.data_type.primitive_width().unwrap_or(size_of::<i32>());
        charge(&mut || {
            rows.clone().map(|row| width + cells.span(row).map_or(0, |it| it.len())).sum()
        })?;
        if rows.len() > 1 {
            cells.expect(rows.clone());
        }
        let nulls = &mut self.nulls;
        macro_rules! extend {
            ($values:expr, $type:ty) => {
                $values.extend(rows.map(|row| {
                    let number = cells.number(row);
                    nulls.append(number.is_some());
                    number.unwrap_or(0) as $type
                }))
            };
        }
        match &mut self.values {
            Values::Bits8(values) => extend!(values, i8),
            Values::Bits16(values) => extend!(values, i16),
            Values::Bits32(values) => extend!(values, i32),
            Values::Bits64(values) => extend!(values, i64),
            Values::Bits128(values) => extend!(values, i128),
            Values::Bytes(builder) => {
                if rows.len() > 1 && block.disk_bytes().is_none() {
                    for row in rows.clone() {
                        if let Some(span) = cells.span(row) {
                            cells.expect_bytes(&span);
                        }
                    }
                }
                for row in rows {
                    let span = cells.span(row);
                    nulls.append(span.is_some());
                    let span = span.unwrap_or_default();
                    builder.extend_from(std::iter::once((
                        &*cells.bytes_from(span.clone()),
                        span.len(),
                    )))?;
                }
            }
            Values::Parts(_) => return Err(of_another_type()),
        }
        cells.finish()
    }

    pub(super) fn finish(mut self) -> Result<ArrayRef> {
        let (data_type, nulls) = (self.data_type, self.nulls.finish());
        let numbers = match self.values {
            Values::Bits8(flags) if *data_type == Arrow::Boolean => {
                let flags = BooleanBuffer::collect_bool(flags.len(), |row| flags[row] != 0);
                return Ok(Arc::new(BooleanArray::new(flags, nulls)));
            }
            Values::Bits8(values) => Buffer::from_vec(values),
            Values::Bits16(values) => Buffer::from_vec(values),
            Values::Bits32(values) => Buffer::from_vec(values),
            Values::Bits64(values) => Buffer::from_vec(values),
            Values::Bits128(values) => Buffer::from_vec(values),
            Values::Bytes(mut builder) => {
                builder.trim();
                let bytes = builder.finish_binary(nulls)?;
                return match data_type {
                    Arrow::Utf8 => text_from_binary(&bytes),
                    _ => Ok(Arc::new(bytes)),
                };
            }
            Values::Parts(parts) if parts.is_empty() => return Ok(new_empty_array(data_type)),
            Values::Parts(parts) => {
                return Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
            }
        };
        macro_rules! of_type {
            ($type:ty) => {{
                let array = PrimitiveArray::<$type>::try_new(numbers.into(), nulls)?;
                Ok(Arc::new(array.with_data_type(data_type.clone())))
            }};
        }
        downcast_primitive! { data_type => (of_type), _ => Err(of_another_type()) }
    }
}

fn of_another_type() -> Error {
    Error::internal("a cached block is not of its column's type")
}
