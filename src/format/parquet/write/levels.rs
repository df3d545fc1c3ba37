//! Takes a column apart into one leaf's repetition levels, definition levels and values.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::NullBuffer;
use arrow_select::filter::filter;
use arrow_select::take::take;

use super::hybrid;
use super::schema::Step;
use crate::error::{Error, Result};
use crate::format::arrays::ListItems;
use crate::format::unexpected_null;

/// One page of a leaf.
pub(super) struct Shredded {
    /// Encoded, and `None` if the leaf has no such levels.
    pub(super) repetitions: Option<Vec<u8>>,
    pub(super) definitions: Option<Vec<u8>>,
    /// The number of levels: one for each value, null and empty list.
    pub(super) slots: usize,
    /// Without nulls.
    pub(super) values: ArrayRef,
}

pub(super) fn shred(column: &ArrayRef, steps: &[Step]) -> Result<Shredded> {
    let slots = column.len();
    let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
    let mut definitions = Vec::new();
    let (definitions, values) = match (steps, nulls) {
        ([Step::Required], Some(_)) => return Err(unexpected_null()),
        ([Step::Required], None) => (None, column.clone()),
        ([Step::Optional], None) => {
            hybrid::put_run(&mut definitions, 1, slots, 1);
            (Some(definitions), column.clone())
        }
        ([Step::Optional], Some(nulls)) => {
            hybrid::put_bitmap(&mut definitions, nulls);
            (Some(definitions), filter(column, &BooleanArray::new(nulls.inner().clone(), None))?)
        }
        _ => return shred_nested(column, steps),
    };
    Ok(Shredded { repetitions: None, definitions, slots, values })
}

#[derive(Clone, Copy)]
struct Slot {
    /// In the array reached so far. It means nothing once the slot has stopped at a null or an
    /// empty list, which shows in a definition level below that of the walk.
    position: u32,
    repetition: u8,
    definition: u8,
}

struct Walk {
    slots: Vec<Slot>,
    repetition: u8,
    definition: u8,
}

fn shred_nested(column: &ArrayRef, steps: &[Step]) -> Result<Shredded> {
    let start = |position| Slot { position, repetition: 0, definition: 0 };
    let slots = (0..column.len() as u32).map(start).collect();
    let mut walk = Walk { slots, repetition: 0, definition: 0 };
    let mut array = column.as_ref();
    let mismatch = || Error::internal("an array does not have its column's type");
    for step in steps {
        match *step {
            Step::Optional => walk.pass_optional(array.nulls()),
            Step::Required if array.null_count() == 0 => {}
            Step::Required => {
                if walk.positions().any(|position| array.is_null(position as usize)) {
                    return Err(unexpected_null());
                }
            }
            Step::Items => {
                let list = ListItems::of(array).ok_or_else(mismatch)?;
                walk.enter(&list);
                array = list.items;
            }
            Step::Field(index) => {
                array = array.as_struct_opt().ok_or_else(mismatch)?.column(index).as_ref();
            }
        }
    }
    Ok(Shredded {
        repetitions: walk.encoded(walk.repetition, |slot| slot.repetition),
        definitions: walk.encoded(walk.definition, |slot| slot.definition),
        slots: walk.slots.len(),
        values: take(array, &UInt32Array::from_iter_values(walk.positions()), None)?,
    })
}

impl Walk {
    fn positions(&self) -> impl Iterator<Item = u32> {
        let going = self.slots.iter().filter(|slot| slot.definition == self.definition);
        going.map(|slot| slot.position)
    }

    fn pass_optional(&mut self, nulls: Option<&NullBuffer>) {
        for slot in self.slots.iter_mut().filter(|slot| slot.definition == self.definition) {
            let present = nulls.is_none_or(|nulls| nulls.is_valid(slot.position as usize));
            slot.definition += u8::from(present);
        }
        self.definition += 1;
    }

    fn enter(&mut self, list: &ListItems<'_>) {
        let (repetition, definition) = (self.repetition + 1, self.definition + 1);
        let mut inner = Vec::with_capacity(self.slots.len());
        for slot in &self.slots {
            let row = slot.position as usize;
            let going = slot.definition == self.definition;
            let items = if going { list.span(row..row + 1) } else { 0..0 };
            let mut items =
                items.map(|item| Slot { position: item as u32, repetition, definition });
            let first = items.next().map(|item| Slot { repetition: slot.repetition, ..item });
            inner.push(first.unwrap_or(*slot));
            inner.extend(items);
        }
        *self = Self { slots: inner, repetition, definition };
    }

    fn encoded(&self, highest: u8, level: impl Fn(&Slot) -> u8) -> Option<Vec<u8>> {
        (highest > 0).then(|| {
            let levels: Vec<u16> = self.slots.iter().map(|slot| level(slot).into()).collect();
            let mut encoded = Vec::new();
            hybrid::put_all(&mut encoded, &levels, hybrid::bit_width(highest.into()));
            encoded
        })
    }
}
