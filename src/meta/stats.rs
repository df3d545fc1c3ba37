//! Minimums, maximums and null counts of some columns.

use bytes::Bytes;

use crate::error::Result;
use crate::format::avro::{Decoder, Encode};
use crate::types::{BinaryRow, BinaryView};

/// Two empty rows and an empty array.
pub(super) const NO_COLUMNS: &[u8] =
    &[24, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 24, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0];

/// Kept as a manifest encodes it, because most statistics are only ever passed on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SimpleStats(pub(super) Bytes);

impl SimpleStats {
    /// Of no columns.
    pub(crate) const EMPTY: Self = Self(Bytes::from_static(NO_COLUMNS));

    pub(crate) fn new(min: &BinaryRow, max: &BinaryRow, null_counts: &[Option<i64>]) -> Self {
        let mut encoded = Vec::new();
        encoded.put_bytes(min.serialized());
        encoded.put_bytes(max.serialized());
        encoded.put_optional(Some(null_counts), |out, counts| {
            out.put_array(counts, |out, count| out.put_optional(*count, Vec::put_long));
        });
        Self(encoded.into())
    }

    pub(crate) fn view(&self) -> Result<StatsView<'_>> {
        StatsView::new(&self.0)
    }

    /// The serialized minimum and maximum. Replaces the content of `null_counts`.
    pub(super) fn parts(&self, null_counts: &mut Vec<Option<i64>>) -> Result<[&[u8]; 2]> {
        let mut input = Decoder::new(&self.0);
        let bounds = [serialized_row(&mut input)?, serialized_row(&mut input)?];
        null_counts.clear();
        add_null_counts(&mut input, null_counts).map(|()| bounds)
    }
}

fn add_null_counts(input: &mut Decoder<'_>, counts: &mut Vec<Option<i64>>) -> Result<()> {
    let mut add = |input: &mut Decoder<'_>| input.optional_long().map(|count| counts.push(count));
    input.optional(|input| input.each_item(&mut add)).map(drop)
}

#[inline]
pub(super) fn serialized_row<'a>(input: &mut Decoder<'a>) -> Result<&'a [u8]> {
    Ok(match input.bytes()? {
        [] => &[0; 12],
        bytes => bytes,
    })
}

#[derive(Clone, Copy)]
pub(crate) struct StatsView<'a> {
    pub(crate) min: BinaryView<'a>,
    pub(crate) max: BinaryView<'a>,
    null_counts: Decoder<'a>,
}

impl<'a> StatsView<'a> {
    #[inline]
    pub(super) fn new(encoded: &'a [u8]) -> Result<Self> {
        let mut input = Decoder::new(encoded);
        let mut row = || BinaryView::serialized_row(serialized_row(&mut input)?);
        Ok(Self { min: row()?, max: row()?, null_counts: input })
    }

    /// Gives the encoded statistics at the front of `input`.
    #[inline(always)]
    pub(super) fn skip(input: &mut Decoder<'a>) -> Result<&'a [u8]> {
        if input.rest().first_chunk::<{ NO_COLUMNS.len() }>().is_some_and(|it| it == NO_COLUMNS) {
            return input.fixed(NO_COLUMNS.len());
        }
        let start = input.rest();
        input.bytes()?;
        input.bytes()?;
        input.skip_null_counts()?;
        Ok(&start[..start.len() - input.rest().len()])
    }

    #[cfg(test)]
    pub(crate) fn null_counts(mut self) -> Result<Vec<Option<i64>>> {
        let mut counts = Vec::new();
        add_null_counts(&mut self.null_counts, &mut counts).map(|()| counts)
    }

    /// `None` if it was not recorded.
    pub(crate) fn null_count(mut self, mut index: usize) -> Option<u64> {
        let input = &mut self.null_counts;
        input.long().ok().filter(|present| *present == 1)?;
        loop {
            for _ in 0..input.item_count().ok().filter(|count| *count > 0)? {
                let count = input.optional_long().ok()?;
                if index == 0 {
                    return count?.try_into().ok();
                }
                index -= 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_counts_may_be_unknown() {
        let empty = &BinaryRow::EMPTY;
        assert_eq!(SimpleStats::new(empty, empty, &[]), SimpleStats::EMPTY);
        let stats = SimpleStats::new(empty, empty, &[Some(300), None, Some(0), Some(-1)]);
        let counts = [0, 1, 2, 3, 4].map(|index| stats.view().unwrap().null_count(index));
        assert_eq!(counts, [Some(300), None, Some(0), None, None]);
    }
}
