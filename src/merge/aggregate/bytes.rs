//! Functions that build new text or bytes: `listagg`, and the unions of bitmaps and sketches.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use ahash::AHashSet;
use arrow_array::builder::GenericByteBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{BinaryType, ByteArrayType, Utf8Type};
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};

use super::reducer::{Fold, Reducer, skipping_nulls};
use crate::error::{Error, Result};
use crate::merge::sketch::Union;
use crate::types::text::is_java_whitespace;

pub(super) fn list_agg(
    column: &ArrayRef,
    delimiter: &str,
    distinct: bool,
    fold: Fold<'_>,
) -> Result<ArrayRef> {
    let mut reducer = ListAgg { values: column.as_string(), delimiter, distinct };
    build::<Utf8Type, _, _>(&mut reducer, fold, List::into_text)
}

pub(super) fn unite<U: Union>(column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
    let mut reducer = Uniting::<U> { values: column.as_binary(), union: PhantomData };
    build::<BinaryType, _, _>(&mut reducer, fold, United::into_bytes)
}

fn build<T: ByteArrayType, R: Reducer, V: AsRef<T::Native>>(
    reducer: &mut R,
    fold: Fold<'_>,
    finish: impl Fn(R::Value) -> V,
) -> Result<ArrayRef> {
    let mut results = GenericByteBuilder::<T>::with_capacity(fold.key_count(), 0);
    let mut bytes = 0usize;
    fold.run(reducer, |_, result| {
        let result = result.map(&finish);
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

#[derive(Default)]
struct List<'a> {
    /// Pieces that go before `text`, the last one first.
    before: Vec<Cow<'a, str>>,
    text: Cow<'a, str>,
    /// With `distinct`, the items of `text` up to `scanned`. One that follows may still grow.
    known: Option<AHashSet<Box<str>>>,
    scanned: usize,
}

impl<'a> List<'a> {
    fn into_text(mut self) -> Cow<'a, str> {
        if self.before.is_empty() {
            return self.text;
        }
        self.before.reverse();
        self.before.push(self.text);
        self.before.concat().into()
    }

    fn add_new_items(&mut self, input: &str, delimiter: &str) {
        let separator = if delimiter.is_empty() { " " } else { delimiter };
        let known = self.known.get_or_insert_default();
        let mut last = &self.text[self.scanned..];
        while let Some((item, rest)) = last.split_once(separator) {
            known.insert(item.into());
            last = rest;
        }
        self.scanned = self.text.len() - last.len();
        let mut seen = AHashSet::new();
        let new_items: String = (input.split(separator))
            .filter(|item| {
                !is_blank(item) && *item != last && !known.contains(*item) && seen.insert(*item)
            })
            .flat_map(|item| [delimiter, item])
            .collect();
        self.text.to_mut().push_str(&new_items);
    }
}

impl<'a> Reducer for ListAgg<'a> {
    type Value = List<'a>;

    fn value(&mut self, row: u32) -> Option<Self::Value> {
        let list = || List { text: self.values.value(row as usize).into(), ..List::default() };
        self.values.is_valid(row as usize).then(list)
    }

    fn add(
        &mut self,
        so_far: Option<Self::Value>,
        input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>> {
        let Some(mut input) = input.filter(|list| !is_blank(&list.text)) else { return Ok(so_far) };
        let Some(mut list) = so_far.filter(|list| !is_blank(&list.text)) else {
            return Ok(Some(input));
        };
        if self.distinct {
            list.add_new_items(&input.text, self.delimiter);
        } else if input.before.is_empty() && matches!(input.text, Cow::Borrowed(_)) {
            list.text.to_mut().extend([self.delimiter, &input.text]);
        } else {
            input.before.extend([self.delimiter.into(), list.into_text()]);
            return Ok(Some(input));
        }
        Ok(Some(list))
    }
}

fn is_blank(text: &str) -> bool {
    text.chars().all(is_java_whitespace)
}

struct Uniting<'a, U> {
    values: &'a BinaryArray,
    union: PhantomData<U>,
}

enum United<'a, U> {
    Stored(&'a [u8]),
    Growing(U),
}

impl<'a, U: Union> United<'a, U> {
    fn into_bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Stored(bytes) => bytes.into(),
            Self::Growing(union) => union.serialize().into(),
        }
    }
}

impl<'a, U: Union> Reducer for Uniting<'a, U> {
    type Value = United<'a, U>;

    fn value(&mut self, row: u32) -> Option<Self::Value> {
        self.values.is_valid(row as usize).then(|| United::Stored(self.values.value(row as usize)))
    }

    fn add(
        &mut self,
        so_far: Option<Self::Value>,
        input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>> {
        skipping_nulls(so_far, input, |so_far, input| {
            let (mut union, other) = match (so_far, input) {
                (United::Growing(union), other) => (union, other),
                (other, United::Growing(union)) if U::COMMUTES => (union, other),
                (United::Stored(bytes), other) => (U::read(bytes)?, other),
            };
            union.add(&other.into_bytes())?;
            Ok(Some(United::Growing(union)))
        })
    }
}
