//! Reads a flat column as places in its dictionary.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer, NullBufferBuilder};

use super::super::data_page::PageValues;
use super::super::physical::to_logical;
use super::super::values::{Choice, check_indices, spread};
use super::{FlatColumn, choose};
use crate::error::Result;
use crate::format::{Charge, Coded, RowPick};
use crate::types::spanned_bytes;

/// Whoever takes a dictionary's entries apart need not ask for memory first.
const LONGEST_SHARED_ENTRY: usize = 256;
/// A read of fewer rows than this part of the entries does not pay for converting them all.
const ENTRIES_PER_ROW: usize = 8;

impl FlatColumn {
    /// The values are the dictionary and then a null.
    pub(in super::super) fn read_coded(
        &mut self,
        rows: Range<u64>,
        memory: &mut Charge,
    ) -> Result<Option<Coded>> {
        self.load(rows.start)?;
        let size = self.chunk.as_ref().and_then(|chunk| chunk.dictionary_size);
        let (PageValues::Indices(indices), Some(size)) = (self.page.values(), size) else {
            return Ok(None);
        };
        if rows != self.page_rows || size > (indices.len() / 4).min(u16::MAX.into()) {
            return Ok(None);
        }
        check_indices(indices, size)?;
        let codes = match &self.page.validity {
            None => indices.iter().map(|index| *index as u16).collect(),
            Some(validity) => {
                let code = |place, is_valid| if is_valid { indices[place] } else { size as u32 };
                spread(&validity.flags.clone().into(), 0, |at, valid| code(at, valid) as u16)
            }
        };
        let nulls = BooleanBuffer::collect_bool(size + 1, |entry| entry < size).into();
        Ok(self
            .dictionary_entries(size, Some(nulls), memory)?
            .map(|values| Coded { values, codes }))
    }

    /// Takes those rows off the start of the pick that share a dictionary, if that is allowed.
    pub(super) fn read_keys(
        &mut self,
        pick: &mut RowPick<'_>,
        memory: &mut Charge,
    ) -> Result<Option<ArrayRef>> {
        let Some(first) = pick.first().filter(|_| self.shares_dictionary) else { return Ok(None) };
        self.load(first)?;
        let Some((dictionary, chunk_end)) = self.shared_dictionary(pick.len(), memory)? else {
            return Ok(None);
        };
        memory.grow(pick.len() * size_of::<i32>())?;
        let (mut keys, mut nulls) =
            (Vec::with_capacity(pick.len()), NullBufferBuilder::new(pick.len()));
        while let Some(row) = pick.first().filter(|row| *row < chunk_end) {
            self.load(row)?;
            let PageValues::Indices(indices) = self.page.values() else { break };
            let in_page = pick.take_before(self.page_rows.end);
            choose(&self.page, self.page_rows.start, in_page, &mut self.places, &mut nulls).copy(
                indices,
                &mut keys,
                |index| index,
            );
        }
        check_indices(&keys, dictionary.len())?;
        let nulls = nulls.finish().filter(|nulls| nulls.null_count() > 0);
        if let Some(nulls) = &nulls {
            keys.push(0);
            keys = spread(nulls, 0, |place, _| keys[place]);
        }
        let keys = Int32Array::new(
            keys.into_iter().map(|key| key as i32).collect::<Vec<_>>().into(),
            nulls,
        );
        // SAFETY: the keys were just checked against the dictionary, which is not empty.
        Ok(Some(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, dictionary) })))
    }

    /// The one that the loaded page refers to, and the end of its rows.
    fn shared_dictionary(
        &mut self,
        rows: usize,
        memory: &mut Charge,
    ) -> Result<Option<(ArrayRef, u64)>> {
        let (Some(chunk), PageValues::Indices(_)) = (&self.chunk, self.page.values()) else {
            return Ok(None);
        };
        let (end, size) = (chunk.rows.end, chunk.dictionary_size.unwrap_or(0));
        if let Some(tried) = &chunk.shared_dictionary {
            return Ok(tried.clone().map(|dictionary| (dictionary, end)));
        }
        if size == 0
            || size > rows * ENTRIES_PER_ROW
            || self.dictionary_bytes > size * LONGEST_SHARED_ENTRY
        {
            return Ok(None);
        }
        let is_short = |entries: &ArrayRef| {
            (0..size).all(|entry| spanned_bytes(entries, entry..entry + 1) <= LONGEST_SHARED_ENTRY)
        };
        let dictionary = self.dictionary_entries(size, None, memory)?.filter(is_short);
        if dictionary.is_some() {
            self.memory.grow(self.dictionary_bytes)?;
            self.dictionary_bytes *= 2;
        }
        self.chunk.iter_mut().for_each(|chunk| chunk.shared_dictionary = Some(dictionary.clone()));
        Ok(dictionary.map(|dictionary| (dictionary, end)))
    }

    /// `None` if one cannot be converted, which matters only if a row uses it.
    fn dictionary_entries(
        &mut self,
        size: usize,
        nulls: Option<NullBuffer>,
        memory: &mut Charge,
    ) -> Result<Option<ArrayRef>> {
        let entries: Vec<u32> = (0..size as u32).collect();
        self.values.start_array(size + 1, memory)?;
        self.values.append(PageValues::Indices(&entries), Choice::Range(0..size), memory)?;
        Ok(to_logical(self.values.finish(nulls)?, self.column.self_type(), &self.kind).ok())
    }
}
