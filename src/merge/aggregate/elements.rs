//! Arrays and maps as lists of element numbers, so that their functions move no value until the end.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use crate::error::{Error, Result};

/// A column of arrays or maps. Elements are numbered from the first one that its rows use.
#[derive(Clone)]
pub(super) struct Collections<'a> {
    column: &'a ArrayRef,
    offsets: &'a [i32],
    /// For maps, a struct of key and value.
    pub(super) elements: ArrayRef,
}

impl<'a> Collections<'a> {
    pub(super) fn of(column: &'a ArrayRef) -> Self {
        let (offsets, all): (_, &dyn Array) = match column.as_map_opt() {
            Some(maps) => (maps.value_offsets(), maps.entries()),
            None => (column.as_list::<i32>().value_offsets(), column.as_list::<i32>().values()),
        };
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        Self { column, offsets, elements: all.slice(start, end - start) }
    }

    pub(super) fn at(&self, row: u32) -> Option<Range<u32>> {
        let offset = |row: usize| (self.offsets[row] - self.offsets[0]) as u32;
        let row = row as usize;
        self.column.is_valid(row).then(|| offset(row)..offset(row + 1))
    }

    pub(super) fn rebuild(&self, chosen: Chosen, elements: ArrayRef) -> Result<ArrayRef> {
        let Chosen { offsets, mut nulls, .. } = chosen;
        let (offsets, nulls) = (OffsetBuffer::new(offsets.into()), nulls.finish());
        match self.column.data_type().clone() {
            Arrow::List(field) => {
                Ok(Arc::new(ListArray::try_new(field, offsets, elements, nulls)?))
            }
            Arrow::Map(field, sorted) => {
                let entries = elements.as_struct().clone();
                Ok(Arc::new(MapArray::try_new(field, offsets, entries, nulls, sorted)?))
            }
            other => Err(Error::internal(format_args!("{other} is not a collection"))),
        }
    }
}

/// The element numbers of each key's result.
pub(super) struct Chosen {
    pub(super) elements: Vec<u32>,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Chosen {
    pub(super) fn for_keys(count: usize) -> Self {
        Self { elements: Vec::new(), offsets: vec![0], nulls: NullBufferBuilder::new(count) }
    }

    pub(super) fn end_key(&mut self, is_valid: bool) {
        self.offsets.push(self.elements.len() as i32);
        self.nulls.append(is_valid);
    }
}
