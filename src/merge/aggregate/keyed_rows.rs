//! `nested_update` and `nested_partial_update`, which treat an array of rows as a small table.

use std::sync::Arc;

use ahash::AHashSet;
use arrow::array::{Array, ArrayRef, AsArray, StructArray, UInt32Array};
use arrow::compute::take;
use arrow::row::Rows;

use super::elements::{Chosen, Collections, Elements, KeyedList};
use super::reducer::{Fold, Reducer};
use crate::error::{Error, Result};
use crate::merge::comparable::comparable_rows;
use crate::options::{FieldMergeOptions, NullKeyStrategy};
use crate::types::TypeKind;

pub(super) struct NestedTable {
    /// Positions in the nested row.
    key: Vec<usize>,
    sequence: Vec<usize>,
    null_keys: NullKeyStrategy,
    count_limit: usize,
    /// Whether a row with a known key only sets the fields that are not null in it.
    patches: bool,
}

impl NestedTable {
    pub(super) fn replacing(kind: &TypeKind, settings: &FieldMergeOptions) -> Result<Self> {
        let needs_key =
            settings.null_key_strategy.is_some() || !settings.nested_sequence.is_empty();
        Self::new(kind, settings, needs_key, false)
    }

    pub(super) fn patching(kind: &TypeKind, settings: &FieldMergeOptions) -> Result<Self> {
        Self::new(kind, settings, true, true)
    }

    fn new(
        kind: &TypeKind,
        settings: &FieldMergeOptions,
        needs_key: bool,
        patches: bool,
    ) -> Result<Self> {
        let wrong_type =
            || Error::invalid_argument(format_args!("it needs an ARRAY of ROWs, not {kind}"));
        let TypeKind::Array(element) = kind else { return Err(wrong_type()) };
        let TypeKind::Row(fields) = &element.kind else { return Err(wrong_type()) };
        if needs_key && settings.nested_key.is_empty() {
            return Err(Error::invalid_argument("option 'fields.<column>.nested-key' is missing"));
        }
        let position = |name: &String| {
            fields.iter().position(|field| field.name == *name).ok_or_else(|| {
                Error::invalid_argument(format_args!("the nested rows have no field '{name}'"))
            })
        };
        Ok(Self {
            key: settings.nested_key.iter().map(position).collect::<Result<_>>()?,
            sequence: settings.nested_sequence.iter().map(position).collect::<Result<_>>()?,
            null_keys: settings.null_key_strategy.unwrap_or_default(),
            count_limit: settings.count_limit.unwrap_or(usize::MAX),
            patches,
        })
    }

    pub(super) fn reduce(&self, column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
        let arrays = Collections::of(column);
        let rows = arrays.elements.as_struct();
        let columns_at = |positions: &[usize]| -> Vec<ArrayRef> {
            positions.iter().map(|position| rows.column(*position).clone()).collect()
        };
        if self.key.is_empty() {
            let by_value = KeyedList::new(std::slice::from_ref(&arrays.elements))?;
            let limit = self.count_limit;
            return arrays.reduce(&mut Appending { arrays: &arrays, by_value, limit }, fold);
        }
        let list = KeyedList::new(&columns_at(&self.key))?;
        let table = Table { settings: self, arrays: &arrays, rows, list };
        if self.patches {
            let mut reducer = Patching { table, sources: Vec::new() };
            let chosen = Chosen::by(&mut reducer, fold)?;
            let rows = reducer.build_rows(&chosen.elements)?;
            return arrays.rebuild(chosen, rows);
        }
        let sequence = (!self.sequence.is_empty())
            .then(|| comparable_rows(&columns_at(&self.sequence)))
            .transpose()?;
        arrays.reduce(&mut Replacing { table, sequence }, fold)
    }
}

/// `nested_update` without a key.
struct Appending<'a> {
    arrays: &'a Collections<'a>,
    by_value: KeyedList,
    limit: usize,
}

impl Appending<'_> {
    fn is_row(&self, element: u32) -> bool {
        self.arrays.elements.is_valid(element as usize)
    }
}

impl Reducer for Appending<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.arrays.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let Some(input) = input else { return Ok(so_far) };
        let mut rows = so_far.map(Elements::into_vec).unwrap_or_default();
        let room = self.limit.saturating_sub(rows.len());
        if room > 0 {
            if self.arrays.elements.null_count() > 0 {
                rows.retain(|element| self.is_row(*element));
            }
            rows.extend(input.iter().filter(|element| self.is_row(*element)).take(room));
        }
        Ok(Some(Elements::Built(rows)))
    }

    fn retract(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let (Some(rows), Some(input)) = (&so_far, input) else { return Ok(so_far) };
        let gone: AHashSet<u32> = input.iter().map(|row| self.by_value.key_of(row)).collect();
        let stays = |row: &u32| self.is_row(*row) && !gone.contains(&self.by_value.key_of(*row));
        Ok(Some(Elements::Built(rows.iter().filter(stays).collect())))
    }
}

struct Table<'a> {
    settings: &'a NestedTable,
    arrays: &'a Collections<'a>,
    rows: &'a StructArray,
    list: KeyedList,
}

impl Table<'_> {
    /// Whether the element takes part. Patched rows, numbered after the stored ones, always do.
    fn admits(&self, element: u32) -> Result<bool> {
        let row = element as usize;
        if row >= self.rows.len() {
            return Ok(true);
        }
        if self.rows.is_null(row) {
            return Ok(false);
        }
        let key_has_null = self.settings.key.iter().any(|at| self.rows.column(*at).is_null(row));
        match self.settings.null_keys {
            NullKeyStrategy::Ignore => Ok(!key_has_null),
            NullKeyStrategy::Error if key_has_null => {
                Err(Error::invalid_argument("a nested key holds a null"))
            }
            _ => Ok(true),
        }
    }
}

/// `nested_update` with a key.
struct Replacing<'a> {
    table: Table<'a>,
    sequence: Option<Rows>,
}

impl Replacing<'_> {
    fn upsert(&mut self, rows: &Elements, limit: usize) -> Result<()> {
        for row in rows.iter() {
            let wanted = self.table.admits(row)?
                && match (self.table.list.find(row), &self.sequence) {
                    (Some(old), Some(order)) => order.row(row as usize) >= order.row(old as usize),
                    (Some(_), None) => true,
                    (None, _) => self.table.list.len() < limit,
                };
            if wanted {
                self.table.list.put(row);
            }
        }
        Ok(())
    }
}

impl Reducer for Replacing<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.table.arrays.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let Some(input) = input else { return Ok(so_far) };
        if let Some(so_far) = so_far {
            self.upsert(&so_far, usize::MAX)?;
        }
        self.upsert(&input, self.table.settings.count_limit)?;
        Ok(Some(self.table.list.finish()))
    }

    fn retract(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let (Some(rows), Some(input)) = (&so_far, input) else { return Ok(so_far) };
        for row in rows.iter() {
            if self.table.admits(row)? {
                self.table.list.put(row);
            }
        }
        for row in input.iter() {
            if self.table.admits(row)? {
                self.table.list.remove(row);
            }
        }
        Ok(Some(self.table.list.finish()))
    }
}

/// `nested_partial_update`.
struct Patching<'a> {
    table: Table<'a>,
    /// For each patched row and each of its fields, the stored row that has the value.
    sources: Vec<u32>,
}

impl Patching<'_> {
    fn source(&self, element: u32, field: usize) -> u32 {
        match (element as usize).checked_sub(self.table.rows.len()) {
            Some(patched) => self.sources[patched * self.table.rows.num_columns() + field],
            None => element,
        }
    }

    fn patched(&mut self, old: u32, patch: u32) -> u32 {
        for (field, values) in self.table.rows.columns().iter().enumerate() {
            let new = self.source(patch, field);
            let source = if values.is_valid(new as usize) { new } else { self.source(old, field) };
            self.sources.push(source);
        }
        self.table.list.new_element_like(old)
    }

    fn build_rows(&self, elements: &UInt32Array) -> Result<ArrayRef> {
        let rows = self.table.rows;
        let elements = elements.values();
        let field = |(field, values): (usize, &ArrayRef)| {
            let sources = elements.iter().map(|element| self.source(*element, field));
            take(values, &UInt32Array::from_iter_values(sources), None)
        };
        let columns = rows.columns().iter().enumerate().map(field).collect::<Result<_, _>>()?;
        let is_row =
            |element: &u32| *element as usize >= rows.len() || rows.is_valid(*element as usize);
        let nulls = rows.nulls().map(|_| elements.iter().map(is_row).collect());
        Ok(Arc::new(StructArray::try_new(rows.fields().clone(), columns, nulls)?))
    }
}

impl Reducer for Patching<'_> {
    type Value = Elements;

    fn value(&mut self, row: u32) -> Option<Elements> {
        self.table.arrays.at(row)
    }

    fn add(
        &mut self,
        so_far: Option<Elements>,
        input: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let Some(input) = input else { return Ok(so_far) };
        for row in so_far.iter().chain([&input]).flat_map(Elements::iter) {
            if self.table.admits(row)? {
                let merged = self.table.list.find(row).map_or(row, |old| self.patched(old, row));
                self.table.list.put(merged);
            }
        }
        Ok(Some(self.table.list.finish()))
    }
}
