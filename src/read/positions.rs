//! The rows of a file that a batch came from.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;

use crate::format::RowPick;
use crate::runtime::vectorized;

/// Ascending physical positions.
#[derive(Clone, Debug)]
pub(crate) enum Positions {
    Span(Range<u32>),
    List(Vec<u32>),
}

impl Positions {
    pub(super) const NONE: Self = Self::Span(0..0);

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Span(span) => span.len(),
            Self::List(list) => list.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> u32 {
        match self {
            Self::Span(span) => span.start + index as u32,
            Self::List(list) => list[index],
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub(super) fn pick(&self) -> RowPick<'_> {
        self.pick_first(self.len())
    }

    /// Those whose flag is set.
    pub(super) fn filter(&self, keep: &BooleanBuffer) -> Self {
        Self::List(match self {
            Self::Span(span) => chosen(keep, |index| span.start + index as u32),
            Self::List(list) => chosen(keep, |index| list[index]),
        })
    }

    /// From the first to past the last. There is one.
    pub(super) fn extent(&self) -> Range<u64> {
        self.get(0).into()..u64::from(self.get(self.len() - 1)) + 1
    }

    pub(super) fn append(&mut self, later: Self) {
        *self = match (std::mem::replace(self, Self::NONE), later) {
            (earlier, later) if earlier.len() == 0 => later,
            (Self::Span(a), Self::Span(b)) if a.end == b.start => Self::Span(a.start..b.end),
            (earlier, later) => {
                let mut list = match earlier {
                    Self::Span(span) => span.collect(),
                    Self::List(list) => list,
                };
                match later {
                    Self::Span(span) => list.extend(span),
                    Self::List(more) => list.extend(more),
                }
                Self::List(list)
            }
        };
    }

    /// The first `count`.
    pub(super) fn pick_first(&self, count: usize) -> RowPick<'_> {
        match self {
            Self::Span(span) => RowPick::Span { start: span.start.into(), rows: count },
            Self::List(list) => RowPick::Offsets { base: 0, offsets: &list[..count] },
        }
    }

    pub(super) fn drop_first(&mut self, count: usize) {
        match self {
            Self::Span(span) => span.start += count as u32,
            Self::List(list) => drop(list.drain(..count)),
        }
    }
}

fn chosen(keep: &BooleanBuffer, position: impl Fn(usize) -> u32) -> Vec<u32> {
    vectorized(
        #[inline(always)]
        || {
            let (mut kept, mut filled) = (vec![0; keep.count_set_bits()], 0);
            for (start, mut word) in (0..).step_by(64).zip(keep.bit_chunks().iter_padded()) {
                let slots = &mut kept[filled..][..word.count_ones() as usize];
                filled += slots.len();
                for slot in slots {
                    *slot = position(start + word.trailing_zeros() as usize);
                    word &= word - 1;
                }
            }
            kept
        },
    )
}
