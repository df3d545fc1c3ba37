//! [`Values`] for strings, binaries and the other types that are stored as bytes.

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;

use super::data_page::PageValues;
use super::values::{Choice, Values, check_indices, spread, too_few_values};
use crate::error::Result;
use crate::types::BytesBuilder;

pub(super) struct ByteValues {
    /// `None` if each value follows its length.
    width: Option<usize>,
    dictionary: Vec<u8>,
    /// The start and length of each value in `dictionary`.
    entries: Vec<(u32, u32)>,
    walk: Walk,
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
            walk: Walk::default(),
            builder: BytesBuilder::with_capacity(0, 0),
            bytes_per_row: None,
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
        self.dictionary = padded;
        if walk.at > length { Err(too_few_values()) } else { Ok(()) }
    }

    fn start_page(&mut self) {
        self.walk = Walk::default();
    }

    fn start_array(&mut self, rows: usize) {
        self.builder = BytesBuilder::with_capacity(
            rows,
            (rows * self.bytes_per_row.unwrap_or(0)).min(64 << 20),
        );
    }

    fn append(&mut self, page: PageValues<'_>, choice: Choice<'_>) -> Result<()> {
        let (builder, span) = (&mut self.builder, choice.span());
        if self.bytes_per_row.is_none() {
            builder.reserve(match page {
                PageValues::Plain { length, .. } => length.min(span.len() * 256),
                PageValues::Indices(_) => {
                    let dictionary =
                        self.entries.last().map_or(0, |(start, length)| start + length);
                    (dictionary as usize * span.len() / self.entries.len().max(1)).min(64 << 20)
                }
            });
        }
        match (page, self.width) {
            (PageValues::Indices(indices), _) => {
                check_indices(&indices[span], self.entries.len())?;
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
                Self::copy(builder, padded, choice, |place| {
                    walk.step_to(place, page);
                    walk.step(page)
                })?;
                self.walk = walk;
                if walk.at > length { Err(too_few_values()) } else { Ok(()) }
            }
        }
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
