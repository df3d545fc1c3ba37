//! Rows on their way through the library.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as Arrow;

use super::{DataField, Place, gather};
use crate::error::Result;

/// What an array takes beside its values, which matters when columns are many and short.
pub(crate) const ARRAY_BYTES: usize = 192;

/// Columns of equal length, each of the Arrow type of a field that the holder knows.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub(crate) columns: Vec<ArrayRef>,
    /// Needed when there is no column.
    pub(crate) rows: usize,
}

/// Not to be polled again after an error.
pub(crate) type BatchStream<T = Batch> = Box<dyn Iterator<Item = Result<T>> + Send>;

impl Batch {
    pub(crate) fn slice(&self, offset: usize, rows: usize) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.slice(offset, rows)).collect(),
            rows,
        }
    }

    /// A copy of some rows, in this order.
    pub(crate) fn take(&self, rows: &[u32]) -> Result<Self> {
        Self::gather(&[self], &Place::in_one_part(rows.iter().copied()))
    }

    /// Picks rows out of several batches of the same columns.
    pub(crate) fn gather(parts: &[&Self], places: &[Place]) -> Result<Self> {
        let column = |index: usize| {
            let arrays: Vec<&dyn Array> = parts.iter().map(|part| &*part.columns[index]).collect();
            gather(&arrays, places)
        };
        let count = parts.first().map_or(0, |part| part.columns.len());
        Ok(Self { columns: (0..count).map(column).collect::<Result<_>>()?, rows: places.len() })
    }

    /// The bytes that the rows span, which for a slice is less than its buffers hold.
    pub(crate) fn byte_size(&self) -> usize {
        bytes_of(&self.columns)
    }

    /// [`Self::byte_size`], and what the arrays take beside their values.
    pub(crate) fn memory_size(&self) -> usize {
        self.byte_size() + self.columns.len() * ARRAY_BYTES
    }

    /// How many rows from `start` on span about so many bytes, and no more than twice that unless
    /// one row does.
    pub(crate) fn rows_within(&self, start: usize, bytes: usize) -> usize {
        let mut rows = self.rows - start;
        loop {
            let spanned = |column: &ArrayRef| spanned_bytes(column, start..start + rows);
            let size: usize = self.columns.iter().map(spanned).sum();
            if rows <= 1 || size / 2 <= bytes {
                return rows;
            }
            rows = (rows / size.div_ceil(bytes.max(1))).max(1);
        }
    }
}

/// The decoded size of whole columns.
pub(crate) fn bytes_of(columns: &[ArrayRef]) -> usize {
    columns.iter().map(|column| spanned_bytes(column, 0..column.len())).sum()
}

/// The decoded size of some rows. It does not visit them, except in an array of views.
pub(crate) fn spanned_bytes(array: &dyn Array, rows: Range<usize>) -> usize {
    let span = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let offsets = 4 * rows.len();
    match array.data_type() {
        Arrow::Utf8 => offsets + span(array.as_string::<i32>().value_offsets()).len(),
        Arrow::Binary => offsets + span(array.as_binary::<i32>().value_offsets()).len(),
        Arrow::LargeBinary => {
            let ends = array.as_binary::<i64>().value_offsets();
            2 * offsets + (ends[rows.end] - ends[rows.start]) as usize
        }
        Arrow::BinaryView => {
            let views = array.as_binary_view();
            let valid = rows.filter(|row| views.is_valid(*row));
            offsets + valid.map(|row| views.views()[row] as u32 as usize).sum::<usize>()
        }
        // Its dictionary serves many arrays.
        Arrow::Dictionary(..) => offsets,
        Arrow::List(_) => {
            let list = array.as_list::<i32>();
            offsets + spanned_bytes(list.values(), span(list.value_offsets()))
        }
        Arrow::Map(..) => {
            let map = array.as_map();
            offsets + spanned_bytes(map.entries(), span(map.value_offsets()))
        }
        &Arrow::FixedSizeList(_, length) => {
            let items = rows.start * length as usize..rows.end * length as usize;
            spanned_bytes(array.as_fixed_size_list().values(), items)
        }
        Arrow::Struct(_) => {
            let fields = array.as_struct().columns().iter();
            fields.map(|field| spanned_bytes(field, rows.clone())).sum()
        }
        other => rows.len() * other.primitive_width().unwrap_or(1),
    }
}

/// A first guess at the decoded size of a row, from its types alone.
pub(crate) fn usual_row_bytes(fields: &[DataField]) -> usize {
    fn of(arrow: &Arrow) -> usize {
        match arrow {
            Arrow::Boolean => 1,
            Arrow::Struct(fields) => fields.iter().map(|field| of(field.data_type())).sum(),
            Arrow::List(item) | Arrow::Map(item, _) => of(item.data_type()).saturating_add(4),
            Arrow::FixedSizeList(item, length) => {
                of(item.data_type()).saturating_mul(*length as usize).min(u32::MAX as usize)
            }
            other => other.primitive_width().unwrap_or(16),
        }
    }
    fields.iter().map(|field| of(&field.data_type.to_arrow())).sum()
}

/// The values of `_VALUE_KIND`. Columns of kinds are plain `i8`.
pub(crate) struct RowKind;

impl RowKind {
    pub(crate) const INSERT: i8 = 0;
    pub(crate) const UPDATE_BEFORE: i8 = 1;
    pub(crate) const UPDATE_AFTER: i8 = 2;
    pub(crate) const DELETE: i8 = 3;
    pub(crate) const NAMES: [&str; 4] = ["+I", "-U", "+U", "-D"];

    pub(crate) fn is_retraction(kind: i8) -> bool {
        kind & 1 == 1
    }
}
