//! File indexes: per-column structures, kept with a data file, that rule out the file or rows.

mod bit_slices;
mod bitmap;
mod bloom;
mod candidates;
mod container;
mod cursor;
mod dictionary;
mod key;
mod range_bitmap;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

use bytes::Bytes;
use roaring::RoaringBitmap;

pub(crate) use write::FileIndexWriter;

use self::container::Section;
use self::cursor::Cursor;
use self::key::KeyType;
use crate::error::{Result, ResultExt};
use crate::io::{InputFile, path};
use crate::predicate::{Leaf, Predicate};
use crate::types::{DataField, Datum, PartStep, TypeKind};
use candidates::Candidates;
use key::{BIT_SLICES, BITMAP, BLOOM_FILTER, RANGE_BITMAP};

/// The indexes of one data file. Only the parts that a predicate needs are read.
pub(crate) struct FileIndex {
    input: Cursor,
    name: String,
}

impl FileIndex {
    /// Follows the data file's name in the name of an index that is not embedded.
    pub(crate) const SUFFIX: &str = ".index";

    pub(crate) fn embedded(bytes: Bytes) -> Self {
        Self { input: Cursor::over_bytes(bytes), name: "embedded file index".to_owned() }
    }

    pub(crate) fn open(file: InputFile) -> Self {
        Self { name: path::printable(file.path()).to_string(), input: Cursor::over_file(file) }
    }

    pub(crate) fn sections(mut self) -> Result<Vec<Section>> {
        container::read_sections(&mut self.input).context(|| &self.name)
    }

    /// The rows that may match a predicate over the file's own fields: `None` if any may, and an
    /// empty set if the file can be skipped.
    pub(crate) fn select(
        mut self,
        predicate: &Predicate,
        fields: &[DataField],
        row_count: u64,
    ) -> Result<Candidates> {
        let Ok(rows) = u32::try_from(row_count) else { return Ok(None) };
        let selected = container::read_sections(&mut self.input).and_then(|mut sections| {
            sections.retain(|section| !section.is_empty);
            Search { input: self.input, sections: &sections, fields, rows }.select(predicate)
        });
        let mut selected = selected.context(|| &self.name)?;
        if let Some(selected) = &mut selected {
            selected.remove_range(rows..);
        }
        Ok(selected.filter(|selected| selected.len() < row_count))
    }
}

struct Search<'a> {
    input: Cursor,
    sections: &'a [Section],
    fields: &'a [DataField],
    rows: u32,
}

impl Search<'_> {
    fn select(&mut self, predicate: &Predicate) -> Result<Candidates> {
        match predicate {
            Predicate::Leaf(leaf) => self.select_leaf(leaf),
            Predicate::And(children) => {
                let mut common: Candidates = None;
                for child in children.iter() {
                    common = self.select(child)?.into_iter().chain(common).reduce(|a, b| a & b);
                    if common.as_ref().is_some_and(RoaringBitmap::is_empty) {
                        break;
                    }
                }
                Ok(common)
            }
            Predicate::Or(children) => {
                let mut any = RoaringBitmap::new();
                for child in children.iter() {
                    let Some(rows) = self.select(child)? else { return Ok(None) };
                    any |= rows;
                }
                Ok(Some(any))
            }
        }
    }

    fn select_leaf(&mut self, leaf: &Leaf) -> Result<Candidates> {
        let field = self.fields.iter().find(|field| field.id == leaf.field_id);
        let Some(field) = field else { return Ok(None) };
        match (leaf.part.as_ref().map(|part| &part.steps[..]), field.kind()) {
            (None, kind) if *kind == leaf.kind => self.select_by(&field.name, leaf),
            // Older Java versions leave out the rows that lack the key, so positions mean nothing.
            (Some([PartStep::Key(Datum::Bytes(key))]), TypeKind::Map(_, value))
                if value.kind == leaf.kind && !leaf.negated && !leaf.matches_null() =>
            {
                let name = format!("{}[{}]", field.name, String::from_utf8_lossy(key));
                Ok(self.select_by(&name, leaf)?.filter(RoaringBitmap::is_empty))
            }
            _ => Ok(None),
        }
    }

    /// The first index that answers is exact, but for a bloom filter, which only ever says no.
    fn select_by(&mut self, name: &str, leaf: &Leaf) -> Result<Candidates> {
        for index in [BLOOM_FILTER, BITMAP, RANGE_BITMAP, BIT_SLICES] {
            let Some(range) = self.find(name, index) else { continue };
            let Some(key) = KeyType::new(index, &leaf.kind) else { continue };
            let Some(leaf) = key::leaf_over_keys(leaf) else { continue };
            let select = match index {
                BLOOM_FILTER => bloom::select,
                BITMAP => bitmap::select,
                RANGE_BITMAP => range_bitmap::select,
                _ => bit_slices::select,
            };
            self.input.enter(range);
            let found = select(&mut self.input, &leaf, key, self.rows);
            if let Some(rows) = found.context(|| format!("{index} index of '{name}'"))? {
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }

    fn find(&self, column: &str, index: &str) -> Option<Range<u64>> {
        let found = self.sections.iter().find(|at| at.column == column && at.index == index);
        found.map(|section| section.range.clone())
    }
}
