//! Gives any format's cursor what it cannot do itself: parts of columns, and shredded maps.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::shredded_map::unshredding_cursor;
use super::{Allowance, Coded, DataFile, RowCursor, RowPick, RowRanges};
use crate::error::{Result, ResultExt};
use crate::types::{DataField, Datum, Encodings, Part, PartStep, bytes_of};

/// Like [`DataFile::cursor`], but a MAP may be stored in either layout, a field may be a part of a
/// column, and a nested column may be among the fields twice.
pub(crate) fn open_cursor(
    file: &dyn DataFile,
    file_name: &str,
    fields: &[DataField],
    rows: &RowRanges,
    allowance: &Allowance,
) -> Result<Box<dyn RowCursor>> {
    let mut stored: Vec<DataField> = Vec::new();
    let mut nested_places = HashMap::new();
    let mut outputs = Vec::with_capacity(fields.len());
    for field in fields {
        let part = field.part.as_ref().filter(|part| !file.reads_alone(part));
        let source = part.map_or(field, |part| &part.column);
        let place = match source.kind().is_nested() {
            true => *nested_places.entry(source).or_insert(stored.len()),
            false => stored.len(),
        };
        if place == stored.len() {
            stored.push(source.clone());
        }
        outputs.push((place, part.cloned()));
    }
    let only_keys = |place: usize| -> Option<Vec<&Datum<'static>>> {
        let uses = outputs.iter().filter(|(source, _)| *source == place);
        let keys = uses.map(|(_, part)| match part.as_ref()?.steps.first()? {
            PartStep::Key(key) => Some(key),
            _ => None,
        });
        keys.collect()
    };
    let cursor = unshredding_cursor(file, file_name, &stored, &only_keys, rows, allowance)?;
    if stored.len() == fields.len() && outputs.iter().all(|(_, part)| part.is_none()) {
        return Ok(cursor);
    }
    let (allowance, file_name) = (allowance.clone(), file_name.to_owned());
    Ok(Box::new(Extracting { stored: cursor, outputs, allowance, file_name }))
}

struct Extracting {
    stored: Box<dyn RowCursor>,
    /// Each is a stored column by its place, or a part of it.
    outputs: Vec<(usize, Option<Arc<Part>>)>,
    allowance: Allowance,
    file_name: String,
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the format's own")]
impl RowCursor for Extracting {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let stored = self.stored.read(pick)?;
        let mut memory = self.allowance.values();
        memory.grow(bytes_of(&stored))?;
        let column = |(place, part): &(usize, Option<Arc<Part>>)| {
            let Some(part) = part else { return Ok(stored[*place].clone()) };
            let values = part.extract(&stored[*place]).context(|| &self.file_name)?;
            memory.grow(bytes_of(std::slice::from_ref(&values))).map(|()| values)
        };
        self.outputs.iter().map(column).collect()
    }

    fn allow(&mut self, encodings: Encodings) {
        self.stored.allow(encodings);
    }

    fn load(&mut self, row: u64) -> Result<()> {
        self.stored.load(row)
    }

    fn read_coded(&mut self, _: Range<u64>) -> Result<Option<Coded>> {
        Ok(None)
    }
}
