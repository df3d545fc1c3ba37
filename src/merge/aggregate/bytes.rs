//! Functions that build new text or bytes: `listagg`, and the unions of bitmaps and sketches.

use std::borrow::Cow;
use std::sync::Arc;

use ahash::AHashSet;
use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, GenericByteBuilder, StringArray};
use arrow::datatypes::{BinaryType, ByteArrayType, Utf8Type};

use super::reducer::{Fold, Reducer, skipping_nulls};
use crate::error::{Error, Result};
use crate::types::text::is_java_whitespace;

/// Unites the serialized result so far with a serialized input.
pub(super) type Union = fn(&[u8], &[u8]) -> Result<Vec<u8>>;

pub(super) fn list_agg(
    column: &ArrayRef,
    delimiter: &str,
    distinct: bool,
    fold: Fold<'_>,
) -> Result<ArrayRef> {
    build::<Utf8Type, _>(&mut ListAgg { values: column.as_string(), delimiter, distinct }, fold)
}

pub(super) fn unite(column: &ArrayRef, union: Union, fold: Fold<'_>) -> Result<ArrayRef> {
    build::<BinaryType, _>(&mut Uniting { values: column.as_binary(), union }, fold)
}

fn build<T, R>(reducer: &mut R, fold: Fold<'_>) -> Result<ArrayRef>
where
    T: ByteArrayType,
    R: Reducer<Value: AsRef<T::Native>>,
{
    let mut results = GenericByteBuilder::<T>::with_capacity(fold.key_count(), 0);
    let mut bytes = 0usize;
    fold.run(reducer, |result| {
        let value: Option<&T::Native> = result.as_ref().map(AsRef::as_ref);
        bytes += value.map_or(0, |value| AsRef::<[u8]>::as_ref(value).len());
        if i32::try_from(bytes).is_ok() {
            results.append_option(result);
        }
    })?;
    i32::try_from(bytes).map_err(|_| Error::unsupported("more than 2 GiB in one batch"))?;
    Ok(Arc::new(results.finish()))
}

struct ListAgg<'a> {
    values: &'a StringArray,
    delimiter: &'a str,
    distinct: bool,
}

impl<'a> Reducer for ListAgg<'a> {
    type Value = Cow<'a, str>;

    fn value(&mut self, row: u32) -> Option<Self::Value> {
        self.values.is_valid(row as usize).then(|| self.values.value(row as usize).into())
    }

    fn add(
        &mut self,
        so_far: Option<Self::Value>,
        input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>> {
        let Some(input) = input.filter(|text| !is_blank(text)) else { return Ok(so_far) };
        let Some(mut list) = so_far.filter(|text| !is_blank(text)) else { return Ok(Some(input)) };
        if self.distinct {
            let separator = if self.delimiter.is_empty() { " " } else { self.delimiter };
            let mut known: AHashSet<&str> = list.split(separator).collect();
            let new_items: String = (input.split(separator))
                .filter(|item| !is_blank(item) && known.insert(item))
                .flat_map(|item| [self.delimiter, item])
                .collect();
            list.to_mut().push_str(&new_items);
        } else {
            list.to_mut().extend([self.delimiter, &input]);
        }
        Ok(Some(list))
    }
}

fn is_blank(text: &str) -> bool {
    text.chars().all(is_java_whitespace)
}

struct Uniting<'a> {
    values: &'a BinaryArray,
    union: Union,
}

impl<'a> Reducer for Uniting<'a> {
    type Value = Cow<'a, [u8]>;

    fn value(&mut self, row: u32) -> Option<Self::Value> {
        self.values.is_valid(row as usize).then(|| self.values.value(row as usize).into())
    }

    fn add(
        &mut self,
        so_far: Option<Self::Value>,
        input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>> {
        skipping_nulls(so_far, input, |so_far, input| {
            Ok(Some((self.union)(&so_far, &input)?.into()))
        })
    }
}
