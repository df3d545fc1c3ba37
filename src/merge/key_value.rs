//! Rows of a primary-key table, with their sequence numbers and kinds.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int8Array, Int64Array};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_select::concat::concat;

use crate::error::{Error, Result};
use crate::types::{Batch, Place, RowKind, bytes_of, gather};

/// The key columns are among the others.
#[derive(Clone, Debug)]
pub(crate) struct KeyValueBatch {
    pub(crate) columns: Vec<ArrayRef>,
    pub(crate) sequence: ScalarBuffer<i64>,
    pub(crate) kinds: ScalarBuffer<i8>,
}

impl KeyValueBatch {
    pub(crate) fn len(&self) -> usize {
        self.kinds.len()
    }

    pub(crate) fn slice(&self, offset: usize, rows: usize) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.slice(offset, rows)).collect(),
            sequence: self.sequence.slice(offset, rows),
            kinds: self.kinds.slice(offset, rows),
        }
    }

    /// There must be a part.
    pub(crate) fn concat(parts: &[Self]) -> Result<Self> {
        fn join<T: ArrowNativeType>(
            parts: &[KeyValueBatch],
            of: fn(&KeyValueBatch) -> &[T],
        ) -> ScalarBuffer<T> {
            parts.iter().map(of).collect::<Vec<_>>().concat().into()
        }
        let width = match parts {
            [] => return Err(Error::internal("no batches to join")),
            [only] => return Ok(only.clone()),
            [first, ..] => first.columns.len(),
        };
        let column = |index: usize| {
            Ok(concat(&parts.iter().map(|part| part.columns[index].as_ref()).collect::<Vec<_>>())?)
        };
        Ok(Self {
            columns: (0..width).map(column).collect::<Result<_>>()?,
            sequence: join(parts, |part| &part.sequence),
            kinds: join(parts, |part| &part.kinds),
        })
    }

    pub(crate) fn take(&self, rows: &[u32]) -> Result<Self> {
        let places = Place::in_one_part(rows.iter().copied());
        let columns = self.columns.iter().map(|column| gather(&[column.as_ref()], &places));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            sequence: rows.iter().map(|row| self.sequence[*row as usize]).collect(),
            kinds: rows.iter().map(|row| self.kinds[*row as usize]).collect(),
        })
    }

    pub(crate) fn has_retractions(&self) -> bool {
        RowKind::is_retraction(self.kinds.iter().fold(0, |bits, kind| bits | kind))
    }

    pub(super) fn has_only_inserts(&self) -> bool {
        self.kinds.iter().fold(0, |bits, kind| bits | kind) == RowKind::INSERT
    }

    pub(crate) fn without_retractions(self) -> Result<Self> {
        if !self.has_retractions() {
            return Ok(self);
        }
        let rows = (0..).zip(&self.kinds).filter(|(_, kind)| !RowKind::is_retraction(**kind));
        self.take(&rows.map(|(row, _)| row).collect::<Vec<_>>())
    }

    /// The columns, then the sequence numbers and the kinds.
    pub(crate) fn into_batch(self) -> Batch {
        let (rows, mut columns) = (self.len(), self.columns);
        columns.push(Arc::new(Int64Array::new(self.sequence, None)));
        columns.push(Arc::new(Int8Array::new(self.kinds, None)));
        Batch { columns, rows }
    }

    /// The reverse of [`Self::into_batch`].
    pub(crate) fn from_columns(mut columns: Vec<ArrayRef>) -> Result<Self> {
        let last_two = columns.pop().zip(columns.pop());
        let last_two =
            last_two.filter(|(kinds, sequence)| kinds.null_count() + sequence.null_count() == 0);
        let (kinds, sequence) =
            last_two.ok_or_else(|| Error::corrupt("rows lack their sequence number or kind"))?;
        let kinds = kinds.as_primitive::<Int8Type>().values().clone();
        if kinds.iter().fold(0, |bits, kind| bits | kind) & !3 != 0 {
            return Err(Error::corrupt("a row has an unknown kind"));
        }
        Ok(Self { columns, sequence: sequence.as_primitive::<Int64Type>().values().clone(), kinds })
    }

    /// The decoded size of the rows.
    pub(crate) fn byte_size(&self) -> usize {
        bytes_of(&self.columns) + self.len() * (size_of::<i64>() + size_of::<i8>())
    }
}
