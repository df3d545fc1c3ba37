//! Rows on their way through the library.

use arrow::array::{Array, ArrayRef};

use crate::error::Result;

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

    /// The bytes that the rows span, which for a slice is less than its buffers hold.
    pub(crate) fn byte_size(&self) -> usize {
        let size = |column: &ArrayRef| {
            column
                .to_data()
                .get_slice_memory_size()
                .unwrap_or_else(|_| column.get_buffer_memory_size())
        };
        self.columns.iter().map(size).sum()
    }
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
