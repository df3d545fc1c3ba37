//! Gathers parsed values into an Arrow column.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, FixedSizeListArray, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use super::scalar;
use crate::error::{Error, Result};
use crate::types::{Datum, TypeKind, array_of, text_from_binary, timestamp_out_of_range};

pub(super) struct ColumnBuilder<'a> {
    pub(super) kind: &'a TypeKind,
    /// As [`TypeKind::children`] lists them.
    pub(super) children: Vec<Self>,
    /// Of scalars other than text. The next three are for all other types.
    values: Vec<Datum<'static>>,
    is_valid: Vec<bool>,
    /// Into `text`, or into the first child. A batch is far too small to overflow them.
    offsets: Vec<i32>,
    text: Vec<u8>,
}

impl<'a> ColumnBuilder<'a> {
    pub(super) fn new(kind: &'a TypeKind) -> Self {
        Self {
            kind,
            children: kind.children().into_iter().map(|child| Self::new(&child.kind)).collect(),
            values: Vec::new(),
            is_valid: Vec::new(),
            offsets: vec![0],
            text: Vec::new(),
        }
    }

    fn len(&self) -> usize {
        self.values.len() + self.is_valid.len()
    }

    pub(super) fn push_null(&mut self) {
        let nulls_inside = match self.kind {
            TypeKind::Row(_) => 1,
            TypeKind::Vector(_, length) => *length,
            kind if kind.is_nested() || kind.is_text() => 0,
            _ => return self.values.push(Datum::Null),
        };
        for child in &mut self.children {
            (0..nulls_inside).for_each(|_| child.push_null());
        }
        self.close(false);
    }

    /// Adds nothing if it fails.
    pub(super) fn push_scalar(&mut self, text: &str) -> Result<()> {
        if self.kind.is_text() {
            self.text.extend_from_slice(text.as_bytes());
            self.close(true);
        } else {
            self.values.push(scalar::parse(text, self.kind)?);
        }
        Ok(())
    }

    /// Ends a value whose parts have been added.
    pub(super) fn close(&mut self, is_valid: bool) {
        self.is_valid.push(is_valid);
        self.offsets.push(self.children.first().map_or(self.text.len(), Self::len) as i32);
    }

    /// Takes back the last value of a scalar column.
    pub(super) fn pop(&mut self) {
        if self.values.pop().is_none() && self.is_valid.pop().is_some() {
            self.offsets.pop();
            self.text.truncate(self.offsets[self.is_valid.len()] as usize);
        }
    }

    pub(super) fn finish(self) -> Result<ArrayRef> {
        let nulls = Some(NullBuffer::from(self.is_valid)).filter(|nulls| nulls.null_count() > 0);
        let offsets = OffsetBuffer::new(self.offsets.into());
        let mut parts = self.children.into_iter().map(Self::finish).collect::<Result<Vec<_>>>()?;
        Ok(match self.kind.to_arrow() {
            Arrow::Utf8 => {
                text_from_binary(&BinaryArray::try_new(offsets, self.text.into(), nulls)?)?
            }
            Arrow::List(item) => {
                Arc::new(ListArray::try_new(item, offsets, parts.remove(0), nulls)?)
            }
            Arrow::FixedSizeList(item, length) => {
                Arc::new(FixedSizeListArray::try_new(item, length, parts.remove(0), nulls)?)
            }
            Arrow::Struct(fields) => Arc::new(StructArray::try_new(fields, parts, nulls)?),
            Arrow::Map(entry, _) => {
                let Arrow::Struct(pair) = entry.data_type().clone() else {
                    return Err(Error::internal("a map's entries are no struct"));
                };
                let entries = StructArray::try_new(pair, parts, None)?;
                Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?)
            }
            Arrow::Timestamp(..) => {
                array_of(self.kind, &self.values).map_err(|_| timestamp_out_of_range())?
            }
            _ => array_of(self.kind, &self.values)?,
        })
    }
}
