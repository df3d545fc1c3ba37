//! `collect`, `merge_map` and `merge_map_with_keytime`.

use ahash::AHashMap;
use arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};

use super::elements::{Collections, Elements, KeyedList};
use super::reducer::{Fold, Reducer, skipping_nulls};
use crate::error::{Error, Result};
use crate::options::FieldMergeOptions;
use crate::types::TypeKind;

pub(super) fn collect(column: &ArrayRef, distinct: bool, fold: Fold<'_>) -> Result<ArrayRef> {
    let arrays = Collections::of(column);
    arrays.reduce(&mut Collect { arrays: &arrays, distinct, by_value: None }, fold)
}

struct Collect<'a> {
    arrays: &'a Collections<'a>,
    distinct: bool,
    /// Made when elements are first compared.
    by_value: Option<KeyedList>,
}

impl Collect<'_> {
    fn by_value(&mut self) -> Result<&mut KeyedList> {
        let list = match self.by_value.take() {
            Some(list) => list,
            None => KeyedList::new(std::slice::from_ref(&self.arrays.elements))?,
        };
        Ok(self.by_value.insert(list))
    }
}

impl Reducer for Collect<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.arrays.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        if self.distinct && (so_far.is_some() || input.is_some()) {
            let list = self.by_value()?;
            so_far.iter().chain(&input).flat_map(Elements::iter).for_each(|one| list.put(one));
            return Ok(Some(list.finish()));
        }
        skipping_nulls(so_far, input, |so_far, input| {
            let mut all = so_far.into_vec();
            all.extend(input.iter());
            Ok(Some(Elements::Built(all)))
        })
    }

    /// Each retracted element takes away the first equal one.
    fn retract(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let (Some(_), Some(input)) = (&so_far, input) else { return Ok(so_far) };
        let values = self.by_value()?;
        let mut to_remove: AHashMap<u32, usize> = AHashMap::new();
        for element in input.iter() {
            *to_remove.entry(values.key_of(element)).or_default() += 1;
        }
        let mut rest = so_far.map(Elements::into_vec).unwrap_or_default();
        rest.retain(|element| match to_remove.get_mut(&values.key_of(*element)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        });
        Ok(Some(Elements::Built(rest)))
    }
}

pub(super) fn merge_map(column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
    let maps = Collections::of(column);
    let entries = KeyedList::new(&maps.elements.as_struct().columns()[..1])?;
    maps.reduce(&mut MergeMap { maps: &maps, entries }, fold)
}

struct MergeMap<'a> {
    maps: &'a Collections<'a>,
    entries: KeyedList,
}

impl Reducer for MergeMap<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.maps.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        skipping_nulls(so_far, input, |so_far, input| {
            so_far.iter().chain(input.iter()).for_each(|entry| self.entries.put(entry));
            Ok(Some(self.entries.finish()))
        })
    }

    fn retract(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let (Some(map), Some(input)) = (&so_far, input) else { return Ok(so_far) };
        map.iter().for_each(|entry| self.entries.put(entry));
        input.iter().for_each(|entry| self.entries.remove(entry));
        Ok(Some(self.entries.finish()))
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
        maps.reduce(&mut MergeMapByTime { maps: &maps, entries, values, times }, fold)
    }
}

struct MergeMapByTime<'a> {
    maps: &'a Collections<'a>,
    entries: KeyedList,
    values: &'a StructArray,
    times: &'a StringArray,
}

impl<'a> MergeMapByTime<'a> {
    fn time_of(&self, entry: u32) -> Option<&'a str> {
        let entry = entry as usize;
        (self.values.is_valid(entry) && self.times.is_valid(entry)).then(|| self.times.value(entry))
    }

    fn apply(&mut self, entry: u32) {
        if self.values.is_null(entry as usize) {
            return self.entries.remove(entry);
        }
        let Some(time) = self.time_of(entry) else { return };
        let known = self.entries.find(entry).and_then(|known| self.time_of(known));
        // Java compares strings by UTF-16 units.
        if known.is_none_or(|known| time.encode_utf16().gt(known.encode_utf16())) {
            self.entries.put(entry);
        }
    }
}

impl Reducer for MergeMapByTime<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.maps.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        skipping_nulls(so_far, input, |so_far, input| {
            so_far.iter().for_each(|entry| self.entries.put(entry));
            input.iter().for_each(|entry| self.apply(entry));
            Ok(Some(self.entries.finish()))
        })
    }
}
