//! Numbers as one bitmap of rows for each binary digit, and the `bsi` index, which holds the
//! magnitudes of a column's positive and negative values that way.

use std::ops::Range;

use roaring::RoaringBitmap;

use super::candidates::{Candidates, matching};
use super::cursor::{Cursor, put_count};
use super::dictionary::Dictionary;
use super::key::KeyType;
use crate::error::{Error, Result};
use crate::index::append_bitmap;
use crate::predicate::{Leaf, Test};
use crate::types::Datum;

const VERSION: u8 = 1;
/// Each value of an IN list costs a pass over the slices; beyond this, reading rows is cheaper.
const MAX_LOOKUPS: usize = 256;

#[derive(Default)]
pub(super) struct Slices {
    pub(super) present: RoaringBitmap,
    /// The lowest digit first.
    pub(super) digits: Vec<RoaringBitmap>,
}

impl Slices {
    pub(super) fn build(rows: impl Iterator<Item = (u32, u64)> + Clone, width: u32) -> Self {
        let with_bit = |bit| rows.clone().filter(move |(_, number)| number >> bit & 1 == 1);
        Self {
            present: rows.clone().map(|(row, _)| row).collect(),
            digits: (0..width).map(|bit| with_bit(bit).map(|(row, _)| row).collect()).collect(),
        }
    }

    /// Reads bitmaps that follow one another.
    pub(super) fn read_digits(&mut self, input: &mut Cursor, count: u64) -> Result<()> {
        if count > 64 {
            return Err(Error::corrupt(format_args!("a number has {count} bits")));
        }
        self.digits = (0..count).map(|_| input.bitmap()).collect::<Result<_>>()?;
        Ok(())
    }

    /// The rows whose numbers lie in the range.
    pub(super) fn within(&self, range: Range<i128>) -> RoaringBitmap {
        match range.end - range.start {
            ..=0 => RoaringBitmap::new(),
            1 => self.compare(range.start, false),
            _ => self.compare(range.end, true) - self.compare(range.start, true),
        }
    }

    /// The rows below the number, or else those equal to it.
    fn compare(&self, number: i128, want_below: bool) -> RoaringBitmap {
        let mut below = RoaringBitmap::new();
        if number >> self.digits.len() != 0 {
            return if want_below && number > 0 { self.present.clone() } else { below };
        }
        let mut equal = self.present.clone();
        for (bit, digit) in self.digits.iter().enumerate().rev() {
            if number >> bit & 1 == 0 {
                equal -= digit;
                continue;
            } else if want_below {
                below |= &equal - digit;
            }
            equal &= digit;
        }
        if want_below { below } else { equal }
    }
}

/// The ranges of numbers that pass a test, given the first number not below a key, and the first
/// above it. `None` if the slices are no help.
pub(super) fn passing_ranges(
    test: &Test,
    mut bounds: impl FnMut(&Datum<'_>) -> Result<Range<i128>>,
) -> Result<Option<Vec<Range<i128>>>> {
    let lowest = i128::from(i64::MIN);
    Ok(Some(match test {
        Test::Null => Vec::new(),
        Test::In(set) if set.values().len() <= MAX_LOOKUPS => {
            set.values().iter().map(bounds).collect::<Result<_>>()?
        }
        Test::Below(key) => std::iter::once(lowest..bounds(key)?.start).collect(),
        Test::AtMost(key) => std::iter::once(lowest..bounds(key)?.end).collect(),
        Test::In(_) | Test::Like(_) | Test::Any(_) => return Ok(None),
    }))
}

pub(super) fn select(
    input: &mut Cursor,
    leaf: &Leaf,
    key: KeyType,
    rows: u32,
) -> Result<Candidates> {
    let bounds = |value: &Datum<'_>| Ok(key.bits(value).into()..i128::from(key.bits(value)) + 1);
    let Some(ranges) = passing_ranges(&leaf.test, bounds)? else { return Ok(None) };
    if input.byte()? != VERSION || input.count()? != u64::from(rows) {
        return Ok(None);
    }
    input.fetch(input.remaining())?;
    let (mut passing, mut not_null) = (RoaringBitmap::new(), RoaringBitmap::new());
    for negative in [false, true] {
        if input.byte()? == 0 {
            continue;
        } else if input.byte()? != VERSION {
            return Ok(None);
        }
        let (least, _greatest) = (i128::from(input.integer(8)?), input.integer(8)?);
        let mut slices = Slices { present: input.bitmap()?, digits: Vec::new() };
        let width = input.count()?;
        slices.read_digits(input, width)?;
        for range in &ranges {
            let magnitudes = if negative { 1 - range.end..1 - range.start } else { range.clone() };
            passing |= slices.within(magnitudes.start - least..magnitudes.end - least);
        }
        not_null |= slices.present;
    }
    Ok(Some(matching(leaf, passing, not_null, rows)))
}

pub(super) fn write(column: &Dictionary) -> Result<Vec<u8>> {
    let values: Vec<i64> = column.keys.iter().map(|key| column.key.bits(key)).collect();
    if values.first() == Some(&i64::MIN) {
        return Err(Error::invalid_argument(format_args!("it cannot hold {}", i64::MIN)));
    }
    let mut out = vec![VERSION];
    put_count(&mut out, column.row_count());
    for negative in [false, true] {
        let magnitude = |value: i64| ((value < 0) == negative).then_some(value.unsigned_abs());
        let greatest = values.iter().copied().filter_map(magnitude).max();
        out.push(greatest.is_some().into());
        let Some(greatest) = greatest else { continue };
        let rows = column.rows().filter_map(|(row, code)| Some((row, magnitude(values[code])?)));
        let slices = Slices::build(rows, u64::BITS - greatest.leading_zeros());
        out.push(VERSION);
        out.extend([0, greatest].map(u64::to_be_bytes).as_flattened());
        append_bitmap(&mut out, slices.present)?;
        put_count(&mut out, slices.digits.len());
        slices.digits.into_iter().try_for_each(|digit| append_bitmap(&mut out, digit))?;
    }
    Ok(out)
}
