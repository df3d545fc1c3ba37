//! Takes a part out of a nested column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, UInt32Array, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use super::nulls::null_rows;
use super::part::{Part, PartStep};
use super::{FIELD_ID_KEY, ListItems, datum_at};
use crate::error::{Error, Result, ResultExt};

fn mismatch() -> Error {
    Error::internal("a column lacks the part that is wanted")
}

/// A field of a ROW, null wherever the ROW is.
pub(crate) fn field_at(rows: &ArrayRef, place: usize) -> Result<ArrayRef> {
    let field = rows.as_struct_opt().and_then(|rows| rows.columns().get(place));
    let field = field.ok_or_else(mismatch)?;
    Ok(if rows.null_count() == 0 { field.clone() } else { nullif(field, &null_rows(rows))? })
}

fn field_of(rows: &ArrayRef, id: i32) -> Result<ArrayRef> {
    let id = id.to_string();
    let fields = rows.as_struct_opt().ok_or_else(mismatch)?.fields();
    let place = fields.iter().position(|field| field.metadata().get(FIELD_ID_KEY) == Some(&id));
    field_at(rows, place.ok_or_else(mismatch)?)
}

fn items_of<'a>(list: &ListItems<'a>, column: &'a ArrayRef, step: &PartStep) -> &'a dyn Array {
    match column.as_map_opt() {
        Some(map) if *step == PartStep::EachKey => map.keys().as_ref(),
        Some(map) => map.values().as_ref(),
        None => list.items,
    }
}

/// The element or value that `choose` finds among each row's.
fn one_item(
    column: &ArrayRef,
    choose: impl Fn(std::ops::Range<usize>) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let list = ListItems::of(column).ok_or_else(mismatch)?;
    let chosen = (0..column.len()).map(|row| match column.is_valid(row) {
        true => Ok(choose(list.span(row..row + 1))?.map(|item| item as u32)),
        false => Ok(None),
    });
    let chosen = chosen.collect::<Result<UInt32Array>>()?;
    let items = items_of(&list, column, &PartStep::Each);
    if chosen.null_count() == chosen.len() {
        return Ok(new_null_array(items.data_type(), chosen.len()));
    }
    Ok(take(items, &chosen, None)?)
}

impl Part {
    /// Null where the way leads nowhere. The column has at least the fields of the narrowed one.
    pub(crate) fn extract(&self, column: &ArrayRef) -> Result<ArrayRef> {
        self.follow(column.clone(), &self.steps)
            .context(|| format!("column '{}'", self.column.name))
    }

    fn follow(&self, mut column: ArrayRef, steps: &[PartStep]) -> Result<ArrayRef> {
        for (place, step) in steps.iter().enumerate() {
            column = match step {
                PartStep::Field(id) => field_of(&column, *id)?,
                PartStep::Index(index) => one_item(&column, |mut items| Ok(items.nth(*index)))?,
                PartStep::Key(key) => {
                    let keys = column.as_map_opt().ok_or_else(mismatch)?.keys();
                    one_item(&column, |entries| {
                        for entry in entries {
                            if datum_at(keys, entry)? == *key {
                                return Ok(Some(entry));
                            }
                        }
                        Ok(None)
                    })?
                }
                PartStep::Each | PartStep::EachKey => {
                    let list = ListItems::of(&column).ok_or_else(mismatch)?;
                    let span = list.span(0..column.len());
                    let items = items_of(&list, &column, step).slice(span.start, span.len());
                    let items = self.follow(items, &steps[place + 1..])?;
                    let lengths = (0..column.len()).map(|row| list.span(row..row + 1).len());
                    let field = Field::new("element", items.data_type().clone(), true);
                    let offsets = OffsetBuffer::from_lengths(lengths);
                    let nulls = column.nulls().cloned();
                    return Ok(Arc::new(ListArray::try_new(field.into(), offsets, items, nulls)?));
                }
            };
        }
        match &self.inside {
            Some(path) => path.get(&column),
            None => Ok(column),
        }
    }
}
