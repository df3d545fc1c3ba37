//! Which rows of a column are NULL.

use arrow_array::{Array, BooleanArray};
use arrow_buffer::BooleanBuffer;

/// True where the row is NULL, and never NULL itself.
pub(crate) fn null_rows(column: &dyn Array) -> BooleanArray {
    let nulls = column.logical_nulls().map(|nulls| !nulls.inner());
    nulls.unwrap_or_else(|| BooleanBuffer::new_unset(column.len())).into()
}
