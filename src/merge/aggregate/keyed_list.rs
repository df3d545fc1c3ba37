//! Folds arrays and maps in one list that finds its elements by key. A version costs as much as it
//! has elements, however long the result has grown.

use std::cmp::Reverse;
use std::ops::Range;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take;

use super::elements::{Chosen, Collections};
use super::reducer::{Fold, Reducer, cannot_retract};
use crate::error::Result;
use crate::merge::comparable::identities;

/// One key's result under construction.
pub(super) struct KeyedList {
    /// By element number. Equal keys have equal numbers.
    keys: Vec<u32>,
    /// By key, the first and the last slot that hold it.
    chains: Vec<Option<(u32, u32)>>,
    slots: Vec<Slot>,
    len: usize,
    /// That of new slots.
    rank: u32,
}

struct Slot {
    element: u32,
    is_removed: bool,
    /// The next with the same key.
    next: u32,
    /// Higher ranks come first in the result.
    rank: u32,
}

impl KeyedList {
    /// For elements whose keys are the rows of these columns.
    pub(super) fn new(key_columns: &[ArrayRef]) -> Result<Self> {
        identities(key_columns).map(Self::with_keys)
    }

    /// For so many elements that are never compared.
    pub(super) fn unkeyed(count: usize) -> Self {
        Self::with_keys((0..count as u32).collect())
    }

    fn with_keys(keys: Vec<u32>) -> Self {
        Self { chains: vec![None; keys.len()], keys, slots: Vec::new(), len: 0, rank: 0 }
    }

    fn key_of(&self, element: u32) -> usize {
        self.keys[element as usize] as usize
    }

    /// Numbers a new element that has the key of an old one.
    pub(super) fn new_element_like(&mut self, element: u32) -> u32 {
        self.keys.push(self.keys[element as usize]);
        self.keys.len() as u32 - 1
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The first listed element that has this one's key.
    pub(super) fn find(&self, element: u32) -> Option<u32> {
        self.chains[self.key_of(element)].map(|(first, _)| self.slots[first as usize].element)
    }

    /// Appends the element, whether or not its key is there.
    pub(super) fn push(&mut self, element: u32) {
        let (key, slot) = (self.key_of(element), self.slots.len() as u32);
        self.slots.push(Slot { element, is_removed: false, next: slot, rank: self.rank });
        let (first, last) = self.chains[key].unwrap_or((slot, slot));
        self.slots[last as usize].next = slot;
        self.chains[key] = Some((first, slot));
        self.len += 1;
    }

    /// Appends the element, or puts it in the place of the one that has its key.
    pub(super) fn put(&mut self, element: u32) {
        match self.chains[self.key_of(element)] {
            Some((first, _)) => self.slots[first as usize].element = element,
            None => self.push(element),
        }
    }

    /// Takes out the first element that has this one's key.
    pub(super) fn remove(&mut self, element: u32) -> Option<u32> {
        let key = self.key_of(element);
        let (first, last) = self.chains[key]?;
        let slot = &mut self.slots[first as usize];
        slot.is_removed = true;
        self.chains[key] = (first != last).then_some((slot.next, last));
        self.len -= 1;
        Some(slot.element)
    }

    /// Moves the elements to the end of `result`, in their order.
    fn drain_into(&mut self, result: &mut Vec<u32>) {
        if self.slots.iter().any(|slot| slot.rank > 0) {
            self.slots.sort_by_key(|slot| Reverse(slot.rank));
        }
        result.extend(self.slots.iter().filter(|slot| !slot.is_removed).map(|slot| slot.element));
        self.clear();
    }

    fn clear(&mut self) {
        for slot in self.slots.drain(..) {
            self.chains[self.keys[slot.element as usize] as usize] = None;
        }
        self.len = 0;
    }
}

/// What a function makes of a null array or map.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    /// The other side is the result, as it is.
    Skipped,
    /// So it is with a null input, but a null result so far counts as empty.
    InputSkipped,
    Empty,
}

/// How a result is added to an outdated version that goes before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prepending {
    /// Its elements all stay as they are.
    Apart,
    /// Only those with one of the version's keys may change.
    ByKey,
    /// Any may change.
    Anew,
}

/// Whether the list is as [`Rule::add`] would make it from its elements, and so can be built on.
pub(super) type IsTidy = bool;

/// An aggregate function. The result so far is in the list, or else in `so_far`.
pub(super) trait Rule {
    const RETRACTS: bool;

    fn nulls(&self) -> Nulls;

    fn prepending(&self) -> Prepending;

    fn add(&mut self, list: &mut KeyedList, so_far: &[u32], input: &[u32]) -> Result<IsTidy>;

    fn retract(
        &mut self,
        _list: &mut KeyedList,
        _so_far: &[u32],
        _input: &[u32],
    ) -> Result<IsTidy> {
        Err(cannot_retract())
    }
}

pub(super) fn choose(
    column: &Collections<'_>,
    list: KeyedList,
    rule: &mut impl Rule,
    fold: Fold<'_>,
) -> Result<Chosen> {
    let mut chosen = Chosen::for_keys(fold.key_count());
    let mut reducer = Listing { column, list, rule, sides: Default::default() };
    fold.run(&mut reducer, |reducer, result| {
        let is_valid = result.is_some();
        unlist(result, &mut reducer.list, &mut chosen.elements);
        chosen.end_key(is_valid);
    })?;
    Ok(chosen)
}

/// One array or map. At most one is in the list at a time.
enum Folded {
    Stored(Range<u32>),
    Listed(IsTidy),
}

fn unlist(value: Option<Folded>, list: &mut KeyedList, elements: &mut Vec<u32>) {
    match value {
        None => {}
        Some(Folded::Stored(stored)) => elements.extend(stored),
        Some(Folded::Listed(_)) => list.drain_into(elements),
    }
}

struct Listing<'a, R> {
    column: &'a Collections<'a>,
    list: KeyedList,
    rule: &'a mut R,
    /// The rule's `so_far` and `input`.
    sides: [Vec<u32>; 2],
}

impl<R: Rule> Listing<'_, R> {
    fn set_sides(&mut self, so_far: Option<Folded>, input: Option<Folded>) {
        self.sides.iter_mut().for_each(Vec::clear);
        unlist(input, &mut self.list, &mut self.sides[1]);
        if !matches!(so_far, Some(Folded::Listed(true))) {
            unlist(so_far, &mut self.list, &mut self.sides[0]);
            // It may still hold a result that was replaced.
            self.list.clear();
        }
    }

    fn prepend(&mut self, outdated: Option<Folded>) -> Result<IsTidy> {
        self.sides.iter_mut().for_each(Vec::clear);
        let [first, later] = &mut self.sides;
        unlist(outdated, &mut self.list, first);
        if self.rule.prepending() == Prepending::ByKey {
            later.extend(first.iter().filter_map(|element| self.list.remove(*element)));
        }
        self.list.rank = self.list.slots.len() as u32 + 1;
        let is_tidy = self.rule.add(&mut self.list, first, later);
        self.list.rank = 0;
        is_tidy
    }
}

impl<R: Rule> Reducer for Listing<'_, R> {
    type Value = Folded;

    fn value(&mut self, row: u32) -> Option<Folded> {
        self.column.at(row).map(Folded::Stored)
    }

    fn add(&mut self, so_far: Option<Folded>, input: Option<Folded>) -> Result<Option<Folded>> {
        let is_tidy = match (so_far, input, self.rule.nulls()) {
            (None, None, _) => return Ok(None),
            (only, None, Nulls::Skipped | Nulls::InputSkipped) | (None, only, Nulls::Skipped) => {
                return Ok(only);
            }
            (outdated, Some(Folded::Listed(true)), _)
                if self.rule.prepending() != Prepending::Anew =>
            {
                self.prepend(outdated)?
            }
            (so_far, input, _) => {
                self.set_sides(so_far, input);
                self.rule.add(&mut self.list, &self.sides[0], &self.sides[1])?
            }
        };
        Ok(Some(Folded::Listed(is_tidy)))
    }

    fn retract(&mut self, so_far: Option<Folded>, input: Option<Folded>) -> Result<Option<Folded>> {
        if R::RETRACTS && (so_far.is_none() || input.is_none()) {
            return Ok(so_far);
        }
        self.set_sides(so_far, input);
        Ok(Some(Folded::Listed(self.rule.retract(
            &mut self.list,
            &self.sides[0],
            &self.sides[1],
        )?)))
    }
}

impl<'a> Collections<'a> {
    /// A column like this one, of the stored elements that the rule chooses.
    pub(super) fn reduce(
        &self,
        list: KeyedList,
        mut rule: impl Rule,
        fold: Fold<'_>,
    ) -> Result<ArrayRef> {
        let mut chosen = choose(self, list, &mut rule, fold)?;
        let elements =
            take(&self.elements, &UInt32Array::from(std::mem::take(&mut chosen.elements)), None)?;
        self.rebuild(chosen, elements)
    }
}
