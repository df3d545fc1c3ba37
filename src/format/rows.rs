//! Sets of physical row positions in a file.

use std::ops::Range;

/// Sorted ranges that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowRanges(Vec<Range<u64>>);

impl RowRanges {
    pub(crate) fn all(row_count: u64) -> Self {
        std::iter::once(0..row_count).collect()
    }

    /// Of ranges in any order.
    pub(crate) fn union_of(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.into_iter().collect()
    }

    /// The range must not start before the last one does.
    pub(crate) fn push(&mut self, range: Range<u64>) {
        match self.0.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => self.0.push(range),
        }
    }

    pub(crate) fn ranges(&self) -> &[Range<u64>] {
        &self.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The parts that lie inside `window`.
    pub(crate) fn within(&self, window: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'_> {
        let Range { start, end } = window;
        let first = self.0.partition_point(|range| range.end <= start);
        let clipped = self.0[first..].iter().map(move |r| r.start.max(start)..r.end.min(end));
        clipped.take_while(|range| !range.is_empty())
    }

    /// The parts that lie inside `window`, counted from its start.
    pub(crate) fn relative_to(&self, window: Range<u64>) -> Self {
        let start = window.start;
        self.within(window).map(|range| range.start - start..range.end - start).collect()
    }

    /// The parts of `window` that are left out.
    pub(crate) fn gaps_within(&self, window: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let (mut start, end) = (window.start, window.end);
        let held = self.within(window).chain(std::iter::once(end..end));
        let gaps = held.map(move |range| std::mem::replace(&mut start, range.end)..range.start);
        gaps.filter(|gap| !gap.is_empty())
    }

    pub(crate) fn overlaps(&self, window: Range<u64>) -> bool {
        self.within(window).next().is_some()
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        self.0.iter().flat_map(|range| other.gaps_within(range.clone())).collect()
    }

    pub(crate) fn intersect(&self, other: &Self) -> Self {
        self.0.iter().flat_map(|range| other.within(range.clone())).collect()
    }
}

impl FromIterator<Range<u64>> for RowRanges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(sorted: I) -> Self {
        let mut ranges = Self::default();
        sorted.into_iter().for_each(|range| ranges.push(range));
        ranges
    }
}

/// The rows that one read returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RowPick<'a> {
    Span {
        start: u64,
        rows: usize,
    },
    /// Strictly ascending offsets from `base`.
    Offsets {
        base: u64,
        offsets: &'a [u32],
    },
}

impl RowPick<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Span { rows, .. } => *rows,
            Self::Offsets { offsets, .. } => offsets.len(),
        }
    }

    pub(crate) fn first(&self) -> Option<u64> {
        match *self {
            Self::Span { start, rows } => (rows > 0).then_some(start),
            Self::Offsets { base, offsets } => {
                offsets.first().map(|first| base + u64::from(*first))
            }
        }
    }

    /// One past the last row.
    pub(crate) fn end(&self) -> u64 {
        match *self {
            Self::Span { start, rows } => start + rows as u64,
            Self::Offsets { base, offsets } => {
                base + offsets.last().map_or(0, |last| u64::from(*last) + 1)
            }
        }
    }

    /// Splits off the rows that lie before `position`.
    pub(crate) fn take_before(&mut self, position: u64) -> Self {
        match self {
            Self::Span { start, rows } => {
                let count = position.saturating_sub(*start).min(*rows as u64);
                let head = Self::Span { start: *start, rows: count as usize };
                (*start, *rows) = (*start + count, *rows - count as usize);
                head
            }
            Self::Offsets { base, offsets } => {
                let count = offsets.partition_point(|offset| *base + u64::from(*offset) < position);
                let (head, rest) = offsets.split_at(count);
                *offsets = rest;
                Self::Offsets { base: *base, offsets: head }
            }
        }
    }
}
