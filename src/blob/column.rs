//! One view of `BLOB`, `ARRAY<BLOB>` and `MAP<K, BLOB>` columns: rows that hold some values each.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeBinaryArray, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::options::BlobOptions;
use crate::types::{DataField, TypeKind};

pub(crate) fn holds_blobs(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Array(inner) | TypeKind::Map(_, inner) => inner.kind == TypeKind::Blob,
        other => *other == TypeKind::Blob,
    }
}

/// Whether the table keeps the column's payloads, and not just the caller's references.
pub(crate) fn is_managed(field: &DataField, options: &BlobOptions) -> bool {
    holds_blobs(field.kind())
        && !options.descriptor_fields.contains(&field.name)
        && !options.view_fields.contains(&field.name)
}

pub(crate) fn managed_columns(fields: &[DataField], options: &BlobOptions) -> Vec<usize> {
    (0..fields.len()).filter(|place| is_managed(&fields[*place], options)).collect()
}

/// Which columns are inline never changes, so the stored options decide.
pub(crate) fn has_packs(schema: &TableSchema) -> bool {
    let is_inline = |field: &DataField| BlobOptions::is_inline(&schema.options, &field.name);
    schema.has_primary_key() && schema.fields.iter().any(|f| holds_blobs(f.kind()) && !is_inline(f))
}

pub(crate) struct BlobColumn {
    column: ArrayRef,
    /// Only those of the column's rows, even if it is a slice.
    values: LargeBinaryArray,
    keys: Option<ArrayRef>,
    /// Into `values`. A scalar column has none.
    offsets: Option<OffsetBuffer<i32>>,
}

impl BlobColumn {
    pub(crate) fn new(column: &ArrayRef) -> Result<Self> {
        let (offsets, keys, values) = match (column.as_list_opt::<i32>(), column.as_map_opt()) {
            (Some(list), _) => (Some(list.offsets()), None, list.values()),
            (_, Some(map)) => (Some(map.offsets()), Some(map.keys()), map.values()),
            _ => (None, None, column),
        };
        let values = values.as_binary_opt::<i64>().ok_or_else(|| not_blobs(column.data_type()))?;
        let (start, end) = match offsets {
            Some(offsets) => (offsets[0] as usize, offsets[column.len()] as usize),
            None => (0, column.len()),
        };
        Ok(Self {
            column: column.clone(),
            values: values.slice(start, end - start),
            keys: keys.map(|keys| keys.slice(start, end - start)),
            offsets: offsets.map(|offsets| OffsetBuffer::from_lengths(offsets.lengths())),
        })
    }

    pub(crate) fn value_count(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.column.is_null(row)
    }

    pub(super) fn is_scalar(&self) -> bool {
        self.offsets.is_none()
    }

    pub(super) fn keys(&self) -> Option<&ArrayRef> {
        self.keys.as_ref()
    }

    pub(super) fn value(&self, place: usize) -> Option<&[u8]> {
        self.values.is_valid(place).then(|| self.values.value(place))
    }

    /// Where a row's values are. A null row has none.
    pub(super) fn places(&self, row: usize) -> Range<usize> {
        match &self.offsets {
            _ if self.is_null(row) => 0..0,
            Some(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            None => row..row + 1,
        }
    }

    /// The row's values that are not null, with their places.
    pub(crate) fn values_of(&self, row: usize) -> impl Iterator<Item = (usize, &[u8])> {
        self.places(row).filter_map(|place| Some((place, self.value(place)?)))
    }

    /// The same rows, keys and order, around other values.
    pub(crate) fn with_values(&self, values: LargeBinaryArray) -> Result<ArrayRef> {
        let (values, nulls) = (Arc::new(values), self.column.nulls().cloned());
        match self.offsets.clone() {
            Some(offsets) => {
                nest(self.column.data_type(), offsets, self.keys.clone(), values, nulls)
            }
            None => Ok(values),
        }
    }
}

/// An array column, or with keys a map column.
pub(super) fn nest(
    data_type: &Arrow,
    offsets: OffsetBuffer<i32>,
    keys: Option<ArrayRef>,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    match (data_type, keys) {
        (Arrow::List(item), None) => {
            Ok(Arc::new(ListArray::try_new(item.clone(), offsets, values, nulls)?))
        }
        (Arrow::Map(entry, is_sorted), Some(keys)) => {
            let Arrow::Struct(pair) = entry.data_type() else { return Err(not_blobs(data_type)) };
            let entries = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
            Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *is_sorted)?))
        }
        _ => Err(not_blobs(data_type)),
    }
}

fn not_blobs(data_type: &Arrow) -> Error {
    Error::internal(format_args!("{data_type} is no column of BLOBs"))
}
