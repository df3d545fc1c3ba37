//! `nested_update` and `nested_partial_update`, which treat an array of rows as a small table.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, UInt32Array};
use arrow_row::Rows;
use arrow_select::take::take;

use super::elements::Collections;
use super::keyed_list::{IsTidy, KeyedList, Nulls, Prepending, Rule, choose};
use super::reducer::Fold;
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
            return arrays.reduce(by_value, Appending { rows, limit: self.count_limit }, fold);
        }
        let list = KeyedList::new(&columns_at(&self.key))?;
        let table = Table { settings: self, rows };
        if self.patches {
            let mut rule = Patching { table, sources: Vec::new() };
            let chosen = choose(&arrays, list, &mut rule, fold)?;
            let rows = rule.build_rows(&chosen.elements)?;
            return arrays.rebuild(chosen, rows);
        }
        let sequence = (!self.sequence.is_empty())
            .then(|| comparable_rows(&columns_at(&self.sequence)))
            .transpose()?;
        arrays.reduce(list, Replacing { table, sequence }, fold)
    }
}

/// `nested_update` without a key.
struct Appending<'a> {
    rows: &'a StructArray,
    limit: usize,
}

impl Rule for Appending<'_> {
    const RETRACTS: bool = true;

    fn nulls(&self) -> Nulls {
        Nulls::InputSkipped
    }

    fn prepending(&self) -> Prepending {
        if self.limit == usize::MAX { Prepending::Apart } else { Prepending::Anew }
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        let is_row = |element: &&u32| self.rows.is_valid(**element as usize);
        let room = self.limit.saturating_sub(list.len() + so_far.len());
        if room == 0 {
            so_far.iter().for_each(|element| list.push(*element));
            return Ok(so_far.iter().all(|element| is_row(&element)));
        }
        let rows = so_far.iter().filter(is_row).chain(input.iter().filter(is_row).take(room));
        rows.for_each(|row| list.push(*row));
        Ok(true)
    }

    fn retract(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        so_far
            .iter()
            .filter(|row| self.rows.is_valid(**row as usize))
            .for_each(|row| list.push(*row));
        input.iter().for_each(|row| while list.remove(*row).is_some() {});
        Ok(true)
    }
}

struct Table<'a> {
    settings: &'a NestedTable,
    rows: &'a StructArray,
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
    fn upsert(&self, list: &mut KeyedList, rows: &[u32], limit: usize) -> Result<()> {
        for &row in rows {
            let wanted = self.table.admits(row)?
                && match (list.find(row), &self.sequence) {
                    (Some(old), Some(order)) => order.row(row as usize) >= order.row(old as usize),
                    (Some(_), None) => true,
                    (None, _) => list.len() < limit,
                };
            if wanted {
                list.put(row);
            }
        }
        Ok(())
    }
}

impl Rule for Replacing<'_> {
    const RETRACTS: bool = true;

    fn nulls(&self) -> Nulls {
        Nulls::InputSkipped
    }

    fn prepending(&self) -> Prepending {
        if self.table.settings.count_limit == usize::MAX {
            Prepending::ByKey
        } else {
            Prepending::Anew
        }
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        self.upsert(list, so_far, usize::MAX)?;
        self.upsert(list, input, self.table.settings.count_limit)?;
        Ok(true)
    }

    fn retract(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        for &row in so_far {
            if self.table.admits(row)? {
                list.put(row);
            }
        }
        for &row in input {
            if self.table.admits(row)? {
                list.remove(row);
            }
        }
        Ok(true)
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

    fn patched(&mut self, list: &mut KeyedList, old: u32, patch: u32) -> u32 {
        for (field, values) in self.table.rows.columns().iter().enumerate() {
            let new = self.source(patch, field);
            let source = if values.is_valid(new as usize) { new } else { self.source(old, field) };
            self.sources.push(source);
        }
        list.new_element_like(old)
    }

    fn build_rows(&self, elements: &[u32]) -> Result<ArrayRef> {
        let rows = self.table.rows;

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

impl Rule for Patching<'_> {
    const RETRACTS: bool = false;

    fn nulls(&self) -> Nulls {
        Nulls::InputSkipped
    }

    fn prepending(&self) -> Prepending {
        Prepending::ByKey
    }

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy> {
        for &row in so_far.iter().chain(input) {
            if self.table.admits(row)? {
                let merged = list.find(row).map_or(row, |old| self.patched(list, old, row));
                list.put(merged);
            }
        }
        Ok(true)
    }
}
