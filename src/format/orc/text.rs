//! What ORC does to values of CHAR(n) and VARCHAR(n).

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};

use crate::error::{Error, Result};

/// Like [`fit`], but refuses to cut. Storing a longer value would not do, since Java cuts it too.
pub(super) fn fit_whole(array: ArrayRef, length: usize, is_char: bool) -> Result<ArrayRef> {
    let is_cut = |value: &str| {
        let value = if is_char { value.trim_end_matches(' ') } else { value };
        value.len() > length && value.chars().count() > length
    };
    let values = array.as_string_opt::<i32>();
    let long = values.filter(|all| all.offsets().lengths().any(|bytes| bytes > length));
    if long.is_some_and(|all| all.iter().flatten().any(is_cut)) {
        return Err(Error::invalid_argument(format_args!(
            "a value has more than its type's {length} characters, to which ORC would cut it"
        )));
    }
    Ok(if is_char { fit(array, length, true) } else { array })
}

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
