//! Reads single values out of packed bytes, wherever those are.

use std::borrow::Cow;
use std::ops::Range;

use super::packing::{Packing, Values};
use crate::error::{Error, Result};
use crate::runtime::{Framed, Shelved, prefetch};
use crate::types::Datum;

/// A value's code, its number and its bytes lie apart.
const MOST_WINDOWS: usize = 3;

pub(super) enum Body {
    Memory(Framed),
    Disk(Shelved),
}

/// After a failure of the disk it gives zeros, so its values count only once it is finished.
pub(super) struct Cells<'a> {
    packing: &'a Packing,
    body: &'a Body,
    /// How much a read of the disk takes along on either side.
    margin: usize,
    /// What was read last, each with its start.
    windows: Vec<(usize, Vec<u8>)>,
    failure: Option<Error>,
}

impl<'a> Cells<'a> {
    pub(super) fn new(packing: &'a Packing, body: &'a Body, margin: usize) -> Self {
        Self { packing, body, margin, windows: Vec::new(), failure: None }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Asks for the memory that reading these rows will start with.
    #[inline(always)]
    pub(super) fn expect(&self, rows: impl Iterator<Item = usize>) {
        let width = self.leading_width();
        if let (Body::Memory(frames), 1..) = (self.body, width) {
            rows.for_each(|row| prefetch(frames.onwards(row * width).as_ptr()));
        }
    }

    /// Asks for the memory of a string.
    #[inline(always)]
    pub(super) fn expect_bytes(&self, span: &Range<usize>) {
        if let (Body::Memory(frames), false) = (self.body, span.is_empty()) {
            prefetch(frames.onwards(span.start).as_ptr());
        }
    }

    /// How many rows share a line of the processor's cache.
    pub(super) fn rows_per_line(&self) -> usize {
        64 / self.leading_width().max(1)
    }

    /// Of the codes, or without them of the numbers. Either come first.
    fn leading_width(&self) -> usize {
        self.packing.code_width.unwrap_or(self.packing.width)
    }

    #[inline]
    pub(super) fn datum(&mut self, row: usize) -> Datum<'a> {
        match self.packing.values {
            Values::Numbers { unit, .. } => self.number(row).map(|number| unit.datum(number)),
            Values::Bytes { .. } => self.span(row).map(|span| Datum::Bytes(self.bytes(span))),
        }
        .unwrap_or(Datum::Null)
    }

    /// Only where the values are numbers.
    #[inline(always)]
    pub(super) fn number(&mut self, row: usize) -> Option<i128> {
        let Values::Numbers { base, .. } = self.packing.values else { return None };
        let place = self.place(row);
        let distance = self.stored(self.packing.numbers_start, self.packing.width, place);
        (distance > 0 || !self.packing.has_nulls).then_some(base.wrapping_add(distance as i128))
    }

    /// Where a string lies. Only where the values are bytes.
    #[inline(always)]
    pub(super) fn span(&mut self, row: usize) -> Option<Range<usize>> {
        let Values::Bytes { start } = self.packing.values else { return None };
        let (place, Packing { numbers_start, width, .. }) = (self.place(row), *self.packing);
        let own = self.stored(numbers_start, width, place) as usize;
        let next = self.stored(numbers_start, width, place + 1) as usize;
        (own & 1 == 0).then(|| start + own / 2..start + next.max(own) / 2)
    }

    /// Bytes that start with a string's.
    #[inline(always)]
    pub(super) fn bytes_from(&mut self, span: Range<usize>) -> Cow<'a, [u8]> {
        match self.body {
            Body::Memory(frames)
                if !span.is_empty() && frames.onwards(span.start).len() >= span.len() =>
            {
                frames.onwards(span.start).into()
            }
            _ => self.bytes(span),
        }
    }

    #[inline(always)]
    fn bytes(&mut self, span: Range<usize>) -> Cow<'a, [u8]> {
        match self.body {
            Body::Memory(frames) => frames.get(span),
            Body::Disk(_) if span.is_empty() => Cow::Borrowed(&[]),
            Body::Disk(shelved) => self.window(shelved, span).to_vec().into(),
        }
    }

    #[inline(always)]
    fn place(&mut self, row: usize) -> usize {
        self.packing.code_width.map_or(row, |width| self.stored(0, width, row) as usize)
    }

    #[inline(always)]
    fn stored(&mut self, first: usize, width: usize, place: usize) -> u128 {
        fn leading<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.first_chunk().copied().unwrap_or([0; N])
        }
        let start = first + place * width;
        let bytes = match self.body {
            _ if width == 0 => return 0,
            Body::Memory(frames) => frames.onwards(start),
            Body::Disk(shelved) => self.window(shelved, start..start + width),
        };
        match width {
            1 => u8::from_le_bytes(leading(bytes)).into(),
            2 => u16::from_le_bytes(leading(bytes)).into(),
            4 => u32::from_le_bytes(leading(bytes)).into(),
            8 => u64::from_le_bytes(leading(bytes)).into(),
            _ => u128::from_le_bytes(leading(bytes)),
        }
    }

    #[inline(never)]
    fn window(&mut self, shelved: &Shelved, span: Range<usize>) -> &[u8] {
        let holds = |(start, bytes): &(usize, Vec<u8>)| {
            *start <= span.start && span.end <= start + bytes.len()
        };
        let known = self.windows.iter().position(holds).unwrap_or_else(|| {
            let start = span.start.saturating_sub(self.margin);
            let end = shelved.len().min(span.end + self.margin).max(span.end);
            let mut bytes = vec![0; end - start];
            if let Err(error) = shelved.read(start, &mut bytes) {
                bytes.fill(0);
                self.failure = Some(error);
            }
            self.windows.truncate(MOST_WINDOWS - 1);
            self.windows.insert(0, (start, bytes));
            0
        });
        let (start, bytes) = &self.windows[known];
        &bytes[span.start - start..span.end - start]
    }
}
