//! Functions whose result is one of their inputs. They fold row numbers, then move the values.

use arrow_array::builder::UInt32Builder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, downcast_primitive_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;

use super::reducer::{Fold, Reducer, cannot_retract, skipping_nulls};
use crate::error::{Error, Result};
use crate::merge::comparable::with_one_nan;

#[derive(Clone, Copy)]
pub(super) enum Position {
    First,
    FirstNonNull,
    Last,
    LastNonNull,
    /// A retraction counts like any other row.
    LastOfAnyKind,
}

pub(super) fn by_position(column: &ArrayRef, wanted: Position, fold: Fold<'_>) -> Result<ArrayRef> {
    take_picks(column, &mut ByPosition { nulls: column.nulls(), wanted, seen: false }, fold)
}

pub(super) fn extreme<const MAX: bool>(column: &ArrayRef, fold: Fold<'_>) -> Result<ArrayRef> {
    fn by<const MAX: bool>(
        column: &ArrayRef,
        fold: Fold<'_>,
        is_less: impl Fn(usize, usize) -> bool,
    ) -> Result<ArrayRef> {
        take_picks(column, &mut Extreme::<_, MAX> { nulls: column.nulls(), is_less }, fold)
    }
    fn by_value<T: ArrowNativeTypeOp, const MAX: bool>(
        column: &ArrayRef,
        fold: Fold<'_>,
        values: &[T],
    ) -> Result<ArrayRef> {
        by::<MAX>(column, fold, |a, b| values[a].is_lt(values[b]))
    }
    let ordered = with_one_nan(column);
    let ordered = ordered.as_ref();
    downcast_primitive_array!(
        ordered => by_value::<_, MAX>(column, fold, ordered.values()),
        Arrow::Boolean => {
            let values = ordered.as_boolean();
            by::<MAX>(column, fold, |a, b| !values.value(a) & values.value(b))
        }
        Arrow::Utf8 => {
            let values = ordered.as_string::<i32>();
            by::<MAX>(column, fold, |a, b| values.value(a) < values.value(b))
        }
        Arrow::Binary => {
            let values = ordered.as_binary::<i32>();
            by::<MAX>(column, fold, |a, b| values.value(a) < values.value(b))
        }
        other => Err(Error::internal(format_args!("{other} has no order")))
    )
}

fn take_picks(
    column: &ArrayRef,
    reducer: &mut impl Reducer<Value = u32>,
    fold: Fold<'_>,
) -> Result<ArrayRef> {
    let mut picks = UInt32Builder::with_capacity(fold.key_count());
    fold.run(reducer, |_, pick| picks.append_option(pick))?;
    Ok(take(column, &picks.finish(), None)?)
}

#[inline]
fn unless_null(nulls: Option<&NullBuffer>, row: u32) -> Option<u32> {
    nulls.is_none_or(|nulls| nulls.is_valid(row as usize)).then_some(row)
}

struct ByPosition<'a> {
    nulls: Option<&'a NullBuffer>,
    wanted: Position,
    /// Whether the key's first value has been found.
    seen: bool,
}

impl Reducer for ByPosition<'_> {
    type Value = u32;

    #[inline]
    fn value(&mut self, row: u32) -> Option<u32> {
        unless_null(self.nulls, row)
    }

    #[inline]
    fn add(&mut self, so_far: Option<u32>, input: Option<u32>) -> Result<Option<u32>> {
        let input_wins = match self.wanted {
            Position::Last | Position::LastOfAnyKind => true,
            Position::LastNonNull => input.is_some(),
            Position::First => !self.seen,
            Position::FirstNonNull => !self.seen && input.is_some(),
        };
        self.seen |= input_wins;
        Ok(if input_wins { input } else { so_far })
    }

    fn retract(&mut self, so_far: Option<u32>, input: Option<u32>) -> Result<Option<u32>> {
        match self.wanted {
            Position::Last => Ok(None),
            Position::LastNonNull => Ok(so_far.filter(|_| input.is_none())),
            Position::LastOfAnyKind => Ok(input),
            Position::First | Position::FirstNonNull => Err(cannot_retract()),
        }
    }

    fn start_key(&mut self) {
        self.seen = false;
    }
}

struct Extreme<'a, Less, const MAX: bool> {
    nulls: Option<&'a NullBuffer>,
    is_less: Less,
}

impl<Less: Fn(usize, usize) -> bool, const MAX: bool> Reducer for Extreme<'_, Less, MAX> {
    type Value = u32;

    #[inline]
    fn value(&mut self, row: u32) -> Option<u32> {
        unless_null(self.nulls, row)
    }

    #[inline]
    fn add(&mut self, so_far: Option<u32>, input: Option<u32>) -> Result<Option<u32>> {
        skipping_nulls(so_far, input, |so_far, input| {
            let input_is_larger = (self.is_less)(so_far as usize, input as usize);
            Ok(Some(if input_is_larger == MAX { input } else { so_far }))
        })
    }
}
