//! The fields of a table or ROW while they change. No step looks at more than its own field.

use std::collections::HashMap;

use super::Position;
use crate::error::{Error, Result};
use crate::types::{DataField, TypeKind};

/// The place that comes after the last field and before the first.
const ENDS: usize = 0;

/// A ring of places, each with its neighbours. `places` has the name of each field in the ring.
pub(super) struct FieldList {
    slots: Vec<Slot>,
    places: HashMap<String, usize>,
}

#[derive(Default)]
struct Slot {
    field: Option<DataField>,
    /// The fields of the ROW in `field`, which lacks them for as long as they are here.
    nested: Option<FieldList>,
    before: usize,
    after: usize,
}

impl Slot {
    fn whole_field(&mut self) -> &mut Option<DataField> {
        if let Some((nested, field)) = self.nested.take().zip(self.field.as_mut())
            && let Some((row, _)) = row_in(&mut field.data_type.kind)
        {
            *row = nested.into_fields();
        }
        &mut self.field
    }
}

/// The ROW that a type is or holds, and the names that lead to it through arrays and maps.
fn row_in(mut kind: &mut TypeKind) -> Option<(&mut Vec<DataField>, Vec<&'static str>)> {
    let mut steps = Vec::new();
    loop {
        let (step, part) = match kind {
            TypeKind::Row(fields) => return Some((fields, steps)),
            TypeKind::Array(part) => ("element", part),
            TypeKind::Map(_, part) => ("value", part),
            _ => return None,
        };
        steps.push(step);
        kind = &mut part.kind;
    }
}

pub(super) fn missing(name: &str) -> Error {
    Error::not_found(format_args!("there is no field '{name}'"))
}

impl FieldList {
    pub(super) fn new(fields: Vec<DataField>) -> Self {
        let mut list = Self { slots: vec![Slot::default()], places: HashMap::new() };
        fields.into_iter().for_each(|field| list.link(field, list.slots[ENDS].before));
        list
    }

    pub(super) fn into_fields(mut self) -> Vec<DataField> {
        let mut place = ENDS;
        let next = || {
            place = self.slots[place].after;
            self.slots[place].whole_field().take()
        };
        std::iter::from_fn(next).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Its name must stay.
    pub(super) fn get(&mut self, name: &str) -> Result<&mut DataField> {
        let place = self.place_of(name)?;
        self.slots[place].whole_field().as_mut().ok_or_else(|| missing(name))
    }

    /// The list that has the last field of a path, that field's name, and what follows it.
    pub(super) fn innermost<'p>(
        &mut self,
        path: &'p [String],
    ) -> Result<(&mut Self, &'p str, &'p [String])> {
        let empty = || Error::invalid_argument("a column's path is empty");
        let (name, rest) = path.split_first().ok_or_else(empty)?;
        let Some(&place) = self.places.get(name) else { return Ok((self, name, rest)) };
        let Slot { field, nested, .. } = &mut self.slots[place];
        match field.as_mut().and_then(|field| row_in(&mut field.data_type.kind)) {
            Some((row, steps)) if steps.len() < rest.len() && rest[..steps.len()] == steps[..] => {
                let list = nested.take().unwrap_or_else(|| Self::new(std::mem::take(row)));
                self.slots[place].nested.insert(list).innermost(&rest[steps.len()..])
            }
            _ => Ok((self, name, rest)),
        }
    }

    pub(super) fn check_free(&self, name: &str) -> Result<()> {
        if self.places.contains_key(name) {
            return Err(Error::already_exists(format_args!("there is a field '{name}' already")));
        }
        Ok(())
    }

    pub(super) fn is_at(&self, name: &str, position: &Position) -> Result<bool> {
        let slot = &self.slots[self.place_of(name)?];
        Ok(match position {
            Position::First => slot.before == ENDS,
            Position::Last => slot.after == ENDS,
            Position::Before(other) | Position::After(other) => other == name,
        })
    }

    /// Whichever of these comes first. It looks at all fields before that one.
    pub(super) fn first_of(&self, names: &[String]) -> Option<String> {
        let next = |place: &usize| Some(self.slots[*place].after).filter(|after| *after != ENDS);
        let places = std::iter::successors(Some(ENDS), next).filter(|_| !names.is_empty());
        let mut fields = places.filter_map(|place| self.slots[place].field.as_ref());
        fields.find(|field| names.contains(&field.name)).map(|field| field.name.clone())
    }

    /// Its name must be free.
    pub(super) fn insert(&mut self, field: DataField, position: &Position) -> Result<()> {
        let before = match position {
            Position::First => ENDS,
            Position::Last => self.slots[ENDS].before,
            Position::Before(name) => self.slots[self.place_of(name)?].before,
            Position::After(name) => self.place_of(name)?,
        };
        self.link(field, before);
        Ok(())
    }

    pub(super) fn remove(&mut self, name: &str) -> Result<DataField> {
        let place = self.places.remove(name).ok_or_else(|| missing(name))?;
        let field = self.slots[place].whole_field().take();
        let Slot { before, after, .. } = self.slots[place];
        (self.slots[before].after, self.slots[after].before) = (after, before);
        field.ok_or_else(|| missing(name))
    }

    pub(super) fn rename(&mut self, name: &str, new_name: &str) -> Result<()> {
        let before = self.slots[self.place_of(name)?].before;
        self.check_free(new_name)?;
        let field = DataField { name: new_name.to_owned(), ..self.remove(name)? };
        self.link(field, before);
        Ok(())
    }

    fn place_of(&self, name: &str) -> Result<usize> {
        self.places.get(name).copied().ok_or_else(|| missing(name))
    }

    fn link(&mut self, field: DataField, before: usize) {
        let (place, after) = (self.slots.len(), self.slots[before].after);
        self.places.insert(field.name.clone(), place);
        self.slots.push(Slot { field: Some(field), nested: None, before, after });
        (self.slots[before].after, self.slots[after].before) = (place, place);
    }
}
