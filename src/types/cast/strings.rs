//! Casts between scalars and strings, and between strings of different lengths.

use std::sync::Arc;

use arrow_array::builder::{LargeBinaryBuilder, LargeStringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;

use crate::error::{Error, Result};
use crate::types::text::{cast_text, write_value};
use crate::types::{Datum, MAX_LENGTH, TypeKind, array_of, datum_at, timestamp_out_of_range};

/// Strings are gathered with 64-bit offsets, so that too many bytes are an error and no panic.
fn narrow(column: &dyn Array, to: &Arrow) -> Result<ArrayRef> {
    cast(column, to).map_err(|_| too_long())
}

fn too_long() -> Error {
    Error::memory_limit("a cast gives more than 2 GiB of strings in one batch")
}

/// A string column that is null where `like` is.
pub(super) fn build_text(
    like: &dyn Array,
    mut write: impl FnMut(&mut String, usize) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut column, mut text) = (LargeStringBuilder::with_capacity(like.len(), 0), String::new());
    for row in 0..like.len() {
        text.clear();
        if like.is_valid(row) {
            write(&mut text, row)?;
        }
        if column.values_slice().len() + text.len() > MAX_LENGTH as usize {
            return Err(too_long());
        }
        column.append_option(like.is_valid(row).then_some(&text));
    }
    narrow(&column.finish(), &Arrow::Utf8)
}

pub(super) fn format(column: &ArrayRef, from: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    let text = build_text(column, |out, row| write_value(out, &datum_at(column, row)?, from))?;
    match from {
        // Java does not apply the length here.
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => Ok(text),
        _ => fit_text(&text, from, to),
    }
}

pub(super) fn parse(column: &ArrayRef, _: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    let value = |text: Option<_>| text.map_or(Ok(Datum::Null), |text| cast_text(text, to));
    let values = column.as_string::<i32>().iter().map(value).collect::<Result<Vec<_>>>()?;
    array_of(to, &values).map_err(|_| timestamp_out_of_range())
}

pub(super) fn fit_text(column: &ArrayRef, _: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    let texts = column.as_string::<i32>();
    let (length, padded) = match *to {
        TypeKind::Char(length) => (length as usize, true),
        TypeKind::VarChar(length) if texts.offsets().lengths().any(|n| n > length as usize) => {
            (length as usize, false)
        }
        _ => return Ok(column.clone()),
    };
    if padded && length.saturating_mul(texts.len() - texts.null_count()) > MAX_LENGTH as usize {
        return Err(too_long());
    }
    build_text(column, |out, row| {
        let characters =
            texts.value(row).chars().chain(std::iter::repeat(' ').take_while(|_| padded));
        out.extend(characters.take(length));
        Ok(())
    })
}

pub(super) fn fit_binary(column: &ArrayRef, _: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    let column = cast(column, &Arrow::Binary)?;
    let values = column.as_binary::<i32>();
    let (length, padded) = match *to {
        TypeKind::Binary(length) => (length as usize, true),
        TypeKind::VarBinary(length) if values.offsets().lengths().any(|n| n > length as usize) => {
            (length as usize, false)
        }
        _ => return Ok(Arc::clone(&column)),
    };
    if padded && length.saturating_mul(values.len() - values.null_count()) > MAX_LENGTH as usize {
        return Err(too_long());
    }
    let (mut fitted, mut bytes) = (LargeBinaryBuilder::with_capacity(values.len(), 0), Vec::new());
    for value in values {
        fitted.append_option(value.map(|value| {
            bytes.clear();
            bytes.extend_from_slice(value);
            bytes.resize(if padded { length } else { length.min(value.len()) }, 0);
            &bytes
        }));
    }
    narrow(&fitted.finish(), &Arrow::Binary)
}
