//! [`Values`] for strings, binaries and the other types that are stored as bytes.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;

use super::data_page::PageValues;
use super::values::{Choice, Values, check_indices, spread, too_few_values};
use crate::error::Result;
use crate::format::Charge;
use crate::types::BytesBuilder;

/// Values up to this long are charged after they are copied, which spares a pass over them.
const SHORT_BYTES: usize = 128;
/// Up to this size of a row, the last array tells the size of the next.
const USUAL_BYTES: usize = 4 << 10;
/// So many values of a page stand for the others.
const SAMPLE: usize = 256;

/// With fewer places than one in so many values, walking from each to the next is cheapest.
const SPARSE: usize = 16;
/// The values that these are among stay in the processor's nearest cache.
const PLACES_PER_WALK: usize = 256;

pub(super) struct ByteValues {
    /// `None` if each value follows its length.
    width: Option<usize>,
    dictionary: Vec<u8>,
    /// The start and length of each value in `dictionary`.
    entries: Vec<(u32, u32)>,
    longest_entry: usize,
    walk: Walk,
    /// The start and length of the values that were walked over last.
    found: Vec<(u32, u32)>,
    builder: BytesBuilder,
    /// Of the last array, to size the next one.
    bytes_per_row: Option<usize>,
}

/// How far a page of length-prefixed values has been read.
#[derive(Clone, Copy, Default)]
struct Walk {
    place: usize,
    at: usize,
}

impl Walk {
    /// The start and length of the next value. Past the end of the page it gives empty values and
    /// keeps moving, so that callers need to check `at` only once.
    #[inline(always)]
    fn step(&mut self, page: &[u8]) -> (usize, usize) {
        let prefix = page.get(self.at..self.at + 4).and_then(<[u8]>::first_chunk);
        let length = prefix.map_or(0, |prefix| u32::from_le_bytes(*prefix) as usize);
        let start = self.at + 4;
        (self.place, self.at) = (self.place + 1, start + length);
        if self.at <= page.len() { (start, length) } else { (0, 0) }
    }

    #[inline(always)]
    fn step_to(&mut self, place: usize, page: &[u8]) {
        while self.place < place {
            self.step(page);
        }
    }
}

impl ByteValues {
    pub(super) fn new(width: Option<usize>) -> Self {
        Self {
            width,
            dictionary: Vec::new(),
            entries: Vec::new(),
            longest_entry: 0,
            walk: Walk::default(),
            found: Vec::new(),
            builder: BytesBuilder::with_capacity(0, 0),
            bytes_per_row: None,
        }
    }

    /// The size of the chosen values. It is wrong by no more than the page, or than short values.
    fn expected_bytes(&self, page: &PageValues<'_>, choice: &Choice<'_>) -> usize {
        let count = match choice {
            Choice::Range(range) => range.len(),
            Choice::Places(places) => places.len(),
        };
        let is_reserved = self.bytes_per_row.is_some_and(|bytes| bytes <= USUAL_BYTES);
        match (page, self.width) {
            (_, Some(width)) => count * width,
            (PageValues::Indices(indices), _) if self.longest_entry > SHORT_BYTES => {
                let length = |place: usize| self.entries[indices[place] as usize].1 as usize;
                match choice {
                    Choice::Range(range) => range.clone().map(length).sum(),
                    Choice::Places(places) => places.iter().map(|at| length(*at as usize)).sum(),
                }
            }
            (PageValues::Plain { padded, length }, _) if !is_reserved => {
                let (page, mut walk) = (&padded[..*length], self.walk);
                let mut length = |place: usize| {
                    walk.step_to(place, page);
                    walk.step(page).1
                };
                match choice {
                    Choice::Range(range) => range.clone().take(SAMPLE).map(length).sum::<usize>(),
                    Choice::Places(places) => {
                        places.iter().take(SAMPLE).map(|at| length(*at as usize)).sum()
                    }
                }
                .saturating_mul(count + count / 8)
                .div_ceil(count.clamp(1, SAMPLE))
                .min(page.len())
            }
            _ if is_reserved => 0,
            _ => count * self.dictionary.len() / self.entries.len().max(1),
        }
    }

    fn copy_from(&mut self, page: PageValues<'_>, choice: Choice<'_>) -> Result<()> {
        let (builder, span) = (&mut self.builder, choice.span());
        match (page, self.width) {
            (PageValues::Indices(indices), _) => {
                let entries = self.entries.as_slice();
                Self::copy(builder, &self.dictionary, choice, |place| {
                    let (start, length) = entries[indices[place] as usize];
                    (start as usize, length as usize)
                })
            }
            (PageValues::Plain { padded, length }, Some(width)) if span.end * width <= length => {
                Self::copy(builder, padded, choice, |place| (place * width, width))
            }
            (PageValues::Plain { .. }, Some(_)) => Err(too_few_values()),
            (PageValues::Plain { padded, length }, None) => {
                let (page, mut walk) = (&padded[..length], self.walk);
                walk.step_to(span.start, page);
                match choice {
                    // How many values lie between two places is too hard to predict.
                    Choice::Places(places) if places.len() > span.len() / SPARSE => {
                        for places in places.chunks(PLACES_PER_WALK) {
                            let (first, found) = (walk.place, &mut self.found);
                            let count = places[places.len() - 1] as usize + 1 - first;
                            found.clear();
                            found.extend(
                                (0..count)
                                    .map(|_| walk.step(page))
                                    .map(|(at, length)| (at as u32, length as u32)),
                            );
                            Self::copy(builder, padded, Choice::Places(places), |place| {
                                let (start, length) = found[place - first];
                                (start as usize, length as usize)
                            })?;
                        }
                    }
                    choice => Self::copy(builder, padded, choice, |place| {
                        walk.step_to(place, page);
                        walk.step(page)
                    })?,
                }
                self.walk = walk;
                if walk.at > length { Err(too_few_values()) } else { Ok(()) }
            }
        }
    }

    #[inline(always)]
    fn copy(
        builder: &mut BytesBuilder,
        source: &[u8],
        choice: Choice<'_>,
        mut locate: impl FnMut(usize) -> (usize, usize),
    ) -> Result<()> {
        match choice {
            Choice::Range(range) => builder.extend(source, range.map(locate)),
            Choice::Places(places) => {
                builder.extend(source, places.iter().map(|place| locate(*place as usize)))
            }
        }
    }
}

impl Values for ByteValues {
    fn set_dictionary(&mut self, padded: Vec<u8>, length: usize, count: usize) -> Result<()> {
        if count * self.width.unwrap_or(4).max(1) > length {
            return Err(too_few_values());
        }
        let mut walk = Walk::default();
        let entry = |place: usize| match self.width {
            Some(width) => (place * width, width),
            None => walk.step(&padded[..length]),
        };
        self.entries =
            (0..count).map(entry).map(|(start, size)| (start as u32, size as u32)).collect();
        self.longest_entry = self.entries.iter().fold(0, |most, entry| entry.1.max(most)) as usize;
        self.dictionary = padded;
        if walk.at > length { Err(too_few_values()) } else { Ok(()) }
    }

    fn start_page(&mut self) {
        self.walk = Walk::default();
    }

    fn start_array(&mut self, rows: usize, memory: &mut Charge) -> Result<()> {
        // Long values are measured as they come, and the next may well be short.
        let bytes = rows * self.bytes_per_row.filter(|bytes| *bytes <= USUAL_BYTES).unwrap_or(0);
        memory.grow(bytes + rows * size_of::<i32>())?;
        self.builder = BytesBuilder::with_capacity(rows, bytes);
        Ok(())
    }

    fn append(
        &mut self,
        page: PageValues<'_>,
        choice: Choice<'_>,
        memory: &mut Charge,
    ) -> Result<()> {
        if let PageValues::Indices(indices) = page {
            check_indices(&indices[choice.span()], self.entries.len())?;
        }
        let (filled, expected) = (self.builder.byte_size(), self.expected_bytes(&page, &choice));
        let mut charged = self.builder.capacity();
        if filled + expected > charged {
            let capacity = (filled + expected).max(charged + charged / 2);
            memory.grow(capacity - charged)?;
            self.builder.reserve(capacity - filled);
            charged = capacity;
        }
        self.copy_from(page, choice)?;
        memory.grow(self.builder.capacity().saturating_sub(charged))
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        self.builder.trim();
        let builder = std::mem::replace(&mut self.builder, BytesBuilder::with_capacity(0, 0));
        let rows = nulls.as_ref().map_or(builder.len(), NullBuffer::len);
        self.bytes_per_row = Some(builder.byte_size() / rows.max(1) + 2);
        let builder = match &nulls {
            None => builder,
            Some(nulls) => builder.with_offsets(|dense| {
                spread(nulls, 1, |place, is_valid| dense[place + usize::from(is_valid)])
            }),
        };
        Ok(std::sync::Arc::new(builder.finish_binary(nulls)?))
    }
}
