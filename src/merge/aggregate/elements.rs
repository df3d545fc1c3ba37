//! Arrays and maps as lists of element numbers, so that their functions move no value until the end.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, NullBufferBuilder, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType as Arrow;

use super::reducer::{Fold, Reducer};
use crate::error::{Error, Result};
use crate::merge::comparable::identities;

/// One array or map.
pub(super) enum Elements {
    Stored(Range<u32>),
    Built(Vec<u32>),
}

impl Elements {
    pub(super) fn iter(&self) -> impl Iterator<Item = u32> + use<'_> {
        let (stored, built) = match self {
            Self::Stored(range) => (range.clone(), &[][..]),
            Self::Built(elements) => (0..0, &elements[..]),
        };
        stored.chain(built.iter().copied())
    }

    pub(super) fn into_vec(self) -> Vec<u32> {
        match self {
            Self::Stored(range) => range.collect(),
            Self::Built(elements) => elements,
        }
    }
}

/// A column of arrays or maps. Elements are numbered from the first one that its rows use.
#[derive(Clone)]
pub(super) struct Collections<'a> {
    column: &'a ArrayRef,
    offsets: &'a [i32],
    /// For maps, a struct of key and value.
    pub(super) elements: ArrayRef,
}

impl<'a> Collections<'a> {
    pub(super) fn of(column: &'a ArrayRef) -> Self {
        let (offsets, all): (_, &dyn Array) = match column.as_map_opt() {
            Some(maps) => (maps.value_offsets(), maps.entries()),
            None => (column.as_list::<i32>().value_offsets(), column.as_list::<i32>().values()),
        };
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        Self { column, offsets, elements: all.slice(start, end - start) }
    }

    pub(super) fn at(&self, row: u32) -> Option<Elements> {
        let offset = |row: usize| (self.offsets[row] - self.offsets[0]) as u32;
        let row = row as usize;
        self.column.is_valid(row).then(|| Elements::Stored(offset(row)..offset(row + 1)))
    }

    /// A column like this one, of the stored elements that the reducer chooses.
    pub(super) fn reduce(
        &self,
        reducer: &mut impl Reducer<Value = Elements>,
        fold: Fold<'_>,
    ) -> Result<ArrayRef> {
        let chosen = Chosen::by(reducer, fold)?;
        let elements = take(&self.elements, &chosen.elements, None)?;
        self.rebuild(chosen, elements)
    }

    pub(super) fn rebuild(&self, chosen: Chosen, elements: ArrayRef) -> Result<ArrayRef> {
        let Chosen { offsets, nulls, .. } = chosen;
        match self.column.data_type().clone() {
            Arrow::List(field) => {
                Ok(Arc::new(ListArray::try_new(field, offsets, elements, nulls)?))
            }
            Arrow::Map(field, sorted) => {
                let entries = elements.as_struct().clone();
                Ok(Arc::new(MapArray::try_new(field, offsets, entries, nulls, sorted)?))
            }
            other => Err(Error::internal(format_args!("{other} is not a collection"))),
        }
    }
}

/// The element numbers of each key's result.
pub(super) struct Chosen {
    pub(super) elements: UInt32Array,
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
}

impl Chosen {
    pub(super) fn by(reducer: &mut impl Reducer<Value = Elements>, fold: Fold<'_>) -> Result<Self> {
        let mut elements = Vec::new();
        let mut lengths = Vec::with_capacity(fold.key_count());
        let mut nulls = NullBufferBuilder::new(fold.key_count());
        fold.run(reducer, |result| {
            let before = elements.len();
            elements.extend(result.iter().flat_map(Elements::iter));
            lengths.push(elements.len() - before);
            nulls.append(result.is_some());
        })?;
        let offsets = OffsetBuffer::from_lengths(lengths);
        Ok(Self { elements: elements.into(), offsets, nulls: nulls.finish() })
    }
}

/// A list under construction that finds its elements by key.
pub(super) struct KeyedList {
    /// By element number. Equal keys have equal numbers.
    keys: Vec<u32>,
    /// By key, the place in `list`.
    places: Vec<Option<u32>>,
    /// Removed elements leave a gap.
    list: Vec<Option<u32>>,
    len: usize,
}

impl KeyedList {
    /// For elements whose keys are the rows of these columns.
    pub(super) fn new(key_columns: &[ArrayRef]) -> Result<Self> {
        let keys = identities(key_columns)?;
        Ok(Self { places: vec![None; keys.len()], keys, list: Vec::new(), len: 0 })
    }

    pub(super) fn key_of(&self, element: u32) -> u32 {
        self.keys[element as usize]
    }

    /// Numbers a new element that has the key of an old one.
    pub(super) fn new_element_like(&mut self, element: u32) -> u32 {
        self.keys.push(self.key_of(element));
        self.keys.len() as u32 - 1
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The listed element that has this one's key.
    pub(super) fn find(&self, element: u32) -> Option<u32> {
        self.list[self.places[self.key_of(element) as usize]? as usize]
    }

    /// Appends the element, or puts it in the place of the one that has its key.
    pub(super) fn put(&mut self, element: u32) {
        let key = self.key_of(element) as usize;
        match self.places[key] {
            Some(place) => self.list[place as usize] = Some(element),
            None => {
                self.places[key] = Some(self.list.len() as u32);
                self.list.push(Some(element));
                self.len += 1;
            }
        }
    }

    pub(super) fn remove(&mut self, element: u32) {
        let key = self.key_of(element) as usize;
        if let Some(place) = self.places[key].take() {
            self.list[place as usize] = None;
            self.len -= 1;
        }
    }

    /// Leaves the list empty.
    pub(super) fn finish(&mut self) -> Elements {
        let elements: Vec<u32> = self.list.drain(..).flatten().collect();
        for element in &elements {
            self.places[self.keys[*element as usize] as usize] = None;
        }
        self.len = 0;
        Elements::Built(elements)
    }
}
