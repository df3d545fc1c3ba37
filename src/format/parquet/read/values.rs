//! Copies chosen values out of pages and into an Arrow array.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;

use super::data_page::PageValues;
use crate::error::{Error, Result};
use crate::format::Charge;
use crate::runtime::vectorized;

/// Ascending places among a page's values. Each choice lies after the one before it.
#[derive(Clone)]
pub(super) enum Choice<'a> {
    Range(Range<usize>),
    Places(&'a [u32]),
}

/// Collects the values that are not null; `finish` spreads them over the rows.
pub(super) trait Values: Send {
    /// `count` PLAIN values in the first `length` bytes.
    fn set_dictionary(&mut self, padded: Vec<u8>, length: usize, count: usize) -> Result<()>;

    fn start_page(&mut self) {}

    fn start_array(&mut self, rows: usize, memory: &mut Charge) -> Result<()>;

    fn append(
        &mut self,
        page: PageValues<'_>,
        choice: Choice<'_>,
        memory: &mut Charge,
    ) -> Result<()>;

    /// An array for [`super::physical::to_logical`].
    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

pub(super) fn too_few_values() -> Error {
    Error::corrupt("a page holds fewer values than it declares")
}

pub(super) fn check_indices(indices: &[u32], dictionary_size: usize) -> Result<()> {
    let size = u32::try_from(dictionary_size).unwrap_or(u32::MAX);
    // No early exit, so that the loop is vectorized.
    if vectorized(
        #[inline(always)]
        || indices.iter().fold(false, |bad, index| bad | (*index >= size)),
    ) {
        return Err(Error::corrupt("a page refers to a value that its dictionary lacks"));
    }
    Ok(())
}

impl Choice<'_> {
    pub(super) fn span(&self) -> Range<usize> {
        match self {
            Self::Range(range) => range.clone(),
            Self::Places([]) => 0..0,
            Self::Places(places) => places[0] as usize..places[places.len() - 1] as usize + 1,
        }
    }

    #[inline]
    pub(super) fn copy<S: Copy, T>(self, from: &[S], to: &mut Vec<T>, convert: impl Fn(S) -> T) {
        match self {
            Self::Range(range) => to.extend(from[range].iter().map(|value| convert(*value))),
            Self::Places(places) => to.extend(places.iter().map(|at| convert(from[*at as usize]))),
        }
    }
}

/// Maps each row, given the number of values before it and whether it has one itself. The result
/// starts with `lead` default items.
#[inline]
pub(super) fn spread<T: Default + Clone>(
    nulls: &NullBuffer,
    lead: usize,
    item: impl Fn(usize, bool) -> T,
) -> Vec<T> {
    let mut items = vec![T::default(); lead + nulls.len()];
    let mut place = 0;
    for (chunk, mut word) in
        items[lead..].chunks_mut(64).zip(nulls.inner().bit_chunks().iter_padded())
    {
        for slot in chunk {
            *slot = item(place, word & 1 == 1);
            place += (word & 1) as usize;
            word >>= 1;
        }
    }
    items
}
