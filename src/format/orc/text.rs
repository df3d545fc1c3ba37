//! What ORC does to values of CHAR(n) and VARCHAR(n).

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};

/// Cuts values to `length` characters. Those of a CHAR also lose the spaces at their end.
pub(super) fn fit(array: ArrayRef, length: usize, is_char: bool) -> ArrayRef {
    let Some(values) = array.as_string_opt::<i32>() else { return array };
    if !is_char && values.offsets().lengths().all(|bytes| bytes <= length) {
        return array;
    }
    let fitted = values.iter().map(|value| {
        let value = value?;
        let cut = value.char_indices().nth(length).map_or(value, |(end, _)| &value[..end]);
        Some(if is_char { cut.trim_end_matches(' ') } else { cut })
    });
    Arc::new(fitted.collect::<StringArray>())
}
