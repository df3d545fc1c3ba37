//! The keys that newer runs have, for finding the rows that they replace in an older one.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_row::Rows;
use arrow_schema::DataType as Arrow;
use arrow_select::concat::concat;

use crate::error::{Error, Result};
use crate::merge::comparable_rows;
use crate::runtime::vectorized;
use crate::types::native_values;

/// So many words are compared without a branch.
const WINDOW: usize = 32;

/// Calls a function with a column's signed integers, whatever their width, and other arguments.
macro_rules! with_integers {
    ($column:expr, $function:ident($($argument:expr),*)) => {
        match $column.data_type().primitive_width() {
            Some(1) => $function(&native_values::<i8>($column), $($argument),*),
            Some(2) => $function(&native_values::<i16>($column), $($argument),*),
            Some(4) => $function(&native_values::<i32>($column), $($argument),*),
            _ => $function(&native_values::<i64>($column), $($argument),*),
        }
    };
}

pub(super) enum KeySet {
    /// Ascending words, made of one digit for each column.
    Packed(Vec<Digit>, Vec<u64>),
    /// With their places in ascending order.
    Bytes(Rows, Vec<u32>),
}

/// A value's distance from `below`. All that lie outside the set's range share its two ends.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    below: i64,
    above: i64,
    bits: u32,
}

impl KeySet {
    /// Each part has the key columns of some rows, and is sorted. There is a row.
    pub(super) fn new(parts: &[Vec<ArrayRef>]) -> Result<Self> {
        let digit = |column: usize| Digit::of(parts.iter().map(|part| &part[column]));
        let digits = (0..parts[0].len()).map(digit).collect::<Option<Vec<_>>>();
        if let Some(digits) =
            digits.filter(|digits| digits.iter().map(|digit| digit.bits).sum::<u32>() < u64::BITS)
        {
            let mut words =
                parts.iter().map(|part| packed(&digits, part)).collect::<Vec<_>>().concat();
            // This sort merges what is sorted already.
            words.sort();
            words.dedup();
            return Ok(Self::Packed(digits, words));
        }
        let whole =
            |column: usize| concat(&parts.iter().map(|part| &*part[column]).collect::<Vec<_>>());
        let rows =
            comparable_rows(&(0..parts[0].len()).map(whole).collect::<Result<Vec<_>, _>>()?)?;
        let mut order: Vec<u32> = (0..rows.num_rows() as u32).collect();
        order.sort_by_key(|place| rows.row(*place as usize));
        Ok(Self::Bytes(rows, order))
    }

    /// Which of some rows, in ascending order of their keys, are not in the set. There is one.
    pub(super) fn absent(&self, keys: &[ArrayRef]) -> Result<BooleanBuffer> {
        let mut absent = BooleanBufferBuilder::new(keys[0].len());
        absent.append_n(keys[0].len(), true);
        match self {
            Self::Packed(..) if keys.iter().any(|column| column.null_count() > 0) => {
                return Err(Error::corrupt("a primary key is null"));
            }
            Self::Packed(digits, words) => {
                let sought = packed(digits, keys);
                let words = &words[words.partition_point(|word| *word < sought[0])..];
                let words =
                    &words[..words.partition_point(|word| *word <= sought[sought.len() - 1])];
                let flags = absent.as_slice_mut();
                let mut strike =
                    |row: usize, is_found| flags[row / 8] &= !(u8::from(is_found) << (row % 8));
                vectorized(
                    #[inline(always)]
                    || {
                        if words.len() < sought.len() {
                            find_each(words, &sought, |_, row, is_found| strike(row, is_found));
                        } else {
                            find_each(&sought, words, |row, _, is_found| strike(row, is_found));
                        }
                    },
                );
            }
            Self::Bytes(rows, order) => {
                let (sought, key) =
                    (comparable_rows(keys)?, |place: &u32| rows.row(*place as usize).data());
                let mut rest =
                    &order[order.partition_point(|place| key(place) < sought.row(0).data())..];
                for (row, sought) in sought.iter().enumerate() {
                    rest =
                        &rest[rest.iter().take_while(|place| key(place) < sought.data()).count()..];
                    absent.set_bit(row, rest.first().map(key) != Some(sought.data()));
                }
            }
        }
        Ok(absent.finish())
    }
}

impl Digit {
    /// `None` unless the values are integers that leave room on both sides.
    fn of<'a>(parts: impl Iterator<Item = &'a ArrayRef>) -> Option<Self> {
        let (mut least, mut most) = (i64::MAX, i64::MIN);
        for part in parts {
            let is_integer = part.data_type().is_signed_integer()
                || matches!(
                    part.data_type(),
                    Arrow::Date32 | Arrow::Time32(_) | Arrow::Timestamp(..)
                );
            if !is_integer || part.null_count() > 0 {
                return None;
            }
            let (low, high) = with_integers!(part, bounds());
            (least, most) = (least.min(low), most.max(high));
        }
        let (below, above) = (least.checked_sub(1)?, most.checked_add(1)?);
        Some(Self { below, above, bits: above.checked_sub(below)?.ilog2() + 1 })
    }
}

fn bounds<T: Copy + Into<i64>>(values: &[T]) -> (i64, i64) {
    vectorized(
        #[inline(always)]
        || {
            let (mut least, mut most) = (i64::MAX, i64::MIN);
            for value in values {
                (least, most) = (least.min((*value).into()), most.max((*value).into()));
            }
            (least, most)
        },
    )
}

fn packed(digits: &[Digit], columns: &[ArrayRef]) -> Vec<u64> {
    let mut words = vec![0; columns[0].len()];
    for (digit, column) in digits.iter().zip(columns) {
        with_integers!(column, append_digits(*digit, &mut words));
    }
    words
}

fn append_digits<T: Copy + Into<i64>>(
    values: &[T],
    Digit { below, above, bits }: Digit,
    words: &mut [u64],
) {
    vectorized(
        #[inline(always)]
        move || {
            for (word, value) in words.iter_mut().zip(values) {
                *word = *word << bits | ((*value).into().max(below).min(above) - below) as u64;
            }
        },
    );
}

/// Tells the place of each of a few words, where it belongs among many, and whether it is there.
/// No word has the top bit, and vector instructions compare only signed numbers.
#[inline(always)]
fn find_each(few: &[u64], many: &[u64], mut visit: impl FnMut(usize, usize, bool)) {
    let mut at = 0;
    for (place, word) in few.iter().enumerate() {
        loop {
            let below = match many[at..].first_chunk::<WINDOW>() {
                Some(window) => {
                    window.iter().map(|other| usize::from((*other as i64) < *word as i64)).sum()
                }
                None => many[at..].iter().take_while(|other| *other < word).count(),
            };
            at += below;
            if below < WINDOW {
                break;
            }
        }
        let Some(next) = many.get(at) else { return };
        visit(place, at, next == word);
    }
}
