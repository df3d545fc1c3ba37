//! `collect`, `merge_map` and `merge_map_with_keytime`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, StructArray};

use super::elements::Collections;
use super::keyed_list::{IsTidy, KeyedList, Nulls, Prepending, Rule};
use super::reducer::Fold;
use crate::error::{Error, Result};
use crate::options::FieldMergeOptions;
use crate::types::TypeKind;

pub(super) fn collect(column: &ArrayRef, distinct: bool, fold: Fold<'_>) -> Result<ArrayRef> {
    let arrays = Collections::of(column);
    let list = match distinct || !(fold.ignore_retract || fold.steps.only_adds()) {
        true => KeyedList::new(std::slice::from_ref(&arrays.elements))?,
        false => KeyedList::unkeyed(arrays.elements.len()),
    };
    arrays.reduce(list, Collect { distinct }, fold)
}

struct Collect {
    distinct: bool,
}

impl Rule for Collect {
    const RETRACTS: bool = true;

    fn nulls(&self) -> Nulls {
        if self.distinct { Nulls::Empty } else { Nulls::Skipped }
    }

    fn prepending(&self) -> Prepending {
        if self.distinct { Prepending::ByKey } else { Prepending::Apart }
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        for element in so_far.iter().chain(input) {
            if self.distinct { list.put(*element) } else { list.push(*element) }
        }
        Ok(true)
    }

    /// Each retracted element takes away the first equal one.
    fn retract(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        let mut has_repeats = false;
        for element in so_far {
            has_repeats |= list.find(*element).is_some();
            list.push(*element);
        }
        input.iter().for_each(|element| _ = list.remove(*element));
        Ok(!(self.distinct && has_repeats))
    }
}

pub(super) fn merge_map(column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
    let maps = Collections::of(column);
    maps.reduce(KeyedList::new(&maps.elements.as_struct().columns()[..1])?, MergeMap, fold)
}

struct MergeMap;

impl Rule for MergeMap {
    const RETRACTS: bool = true;

    fn nulls(&self) -> Nulls {
        Nulls::Skipped
    }

    fn prepending(&self) -> Prepending {
        Prepending::ByKey
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        so_far.iter().chain(input).for_each(|entry| list.put(*entry));
        Ok(true)
    }

    fn retract(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        so_far.iter().for_each(|entry| list.put(*entry));
        input.iter().for_each(|entry| _ = list.remove(*entry));
        Ok(true)
    }
}

/// `merge_map_with_keytime`: values are rows, one of whose fields is a time written as text.
pub(super) struct KeyTimes {
    time_field: usize,
}

impl KeyTimes {
    pub(super) fn new(kind: &TypeKind, settings: &FieldMergeOptions) -> Result<Self> {
        let wrong_type = || {
            Error::invalid_argument(format_args!(
                "it needs a MAP of ROWs with two or more fields, not {kind}"
            ))
        };
        let TypeKind::Map(_, value) = kind else { return Err(wrong_type()) };
        let TypeKind::Row(fields) = &value.kind else { return Err(wrong_type()) };
        if fields.len() < 2 {
            return Err(wrong_type());
        }
        let name = settings.time_field.as_ref().unwrap_or(&fields[fields.len() - 1].name);
        let found = fields.iter().position(|field| field.name == *name && field.kind().is_text());
        let time_field = found.ok_or_else(|| {
            Error::invalid_argument(format_args!("the map's values have no text field '{name}'"))
        })?;
        Ok(Self { time_field })
    }

    pub(super) fn merge(&self, column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
        let maps = Collections::of(column);
        let pairs = maps.elements.as_struct();
        let values = pairs.column(1).as_struct();
        let times = values.column(self.time_field).as_string();
        let entries = KeyedList::new(&pairs.columns()[..1])?;
        maps.reduce(entries, MergeMapByTime { values, times }, fold)
    }
}

struct MergeMapByTime<'a> {
    values: &'a StructArray,
    times: &'a StringArray,
}

impl<'a> MergeMapByTime<'a> {
    fn time_of(&self, entry: u32) -> Option<&'a str> {
        let entry = entry as usize;
        (self.values.is_valid(entry) && self.times.is_valid(entry)).then(|| self.times.value(entry))
    }

    fn apply(&self, list: &mut KeyedList, entry: u32) {
        if self.values.is_null(entry as usize) {
            list.remove(entry);
        }
        let Some(time) = self.time_of(entry) else { return };
        let known = list.find(entry).and_then(|known| self.time_of(known));
        // Java compares strings by UTF-16 units.
        if known.is_none_or(|known| time.encode_utf16().gt(known.encode_utf16())) {
            list.put(entry);
        }
    }
}

impl Rule for MergeMapByTime<'_> {
    const RETRACTS: bool = false;

    fn nulls(&self) -> Nulls {
        Nulls::Skipped
    }

    /// Entries without a time are kept in a result, but dropped from an input.
    fn prepending(&self) -> Prepending {
        if self.values.null_count() + self.times.null_count() == 0 {
            Prepending::ByKey
        } else {
            Prepending::Anew
        }
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        so_far.iter().for_each(|entry| list.put(*entry));
        input.iter().for_each(|entry| self.apply(list, *entry));
        Ok(true)
    }
}
