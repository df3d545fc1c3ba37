//! Testing a predicate against columns.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType as Arrow;

use super::leaf::{float_ordinal, ordinal};
use super::{Leaf, Predicate, Test};
use crate::error::{Error, Result};
use crate::runtime::vectorized;
use crate::types::Datum;

/// Up to this many numbers, one pass for each is faster than hashing.
const SHORT_LIST: usize = 6;

impl Predicate {
    /// Set where the predicate is TRUE. `column` gives a top-level field's values by its id.
    pub(crate) fn evaluate<'a>(
        &self,
        rows: usize,
        column: &dyn Fn(i32) -> &'a ArrayRef,
    ) -> Result<BooleanBuffer> {
        let (children, all) = match self {
            Self::Leaf(leaf) => return leaf.evaluate(column(leaf.field_id)),
            Self::And(children) => (children, true),
            Self::Or(children) => (children, false),
        };
        let mut result = constant(rows, all);
        for child in children.iter() {
            let part = child.evaluate(rows, column)?;
            result = if all { &result & &part } else { &result | &part };
            if result.count_set_bits() == if all { 0 } else { rows } {
                break;
            }
        }
        Ok(result)
    }
}

fn constant(rows: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}

impl Leaf {
    fn evaluate(&self, column: &ArrayRef) -> Result<BooleanBuffer> {
        let column = &match &self.part {
            Some(part) if part.column.id == self.field_id => part.extract(column)?,
            _ => column.clone(),
        };
        let nulls = column.logical_nulls();
        let valid = nulls.as_ref().map(NullBuffer::inner);
        if self.test == Test::Null {
            let valid = valid.cloned().unwrap_or_else(|| constant(column.len(), true));
            return Ok(if self.negated { valid } else { !&valid });
        }
        let passes = self.test_values(column)?;
        let matches = if self.negated { !&passes } else { passes };
        Ok(valid.map(|valid| valid & &matches).unwrap_or(matches))
    }

    /// Ignores nulls and negation.
    fn test_values(&self, column: &ArrayRef) -> Result<BooleanBuffer> {
        let mismatch = || {
            let (kind, found) = (&self.kind, column.data_type());
            Error::internal(format_args!("a filter on {kind} met a column of {found}"))
        };
        let is_narrow = matches!(column.data_type(), Arrow::Decimal32(..) | Arrow::Decimal64(..));
        if *column.data_type() != self.kind.to_arrow() && !is_narrow {
            return Err(mismatch());
        }
        if let Test::Any(element) = &self.test {
            let lists = column.as_list_opt::<i32>().ok_or_else(mismatch)?;
            let matches = element.evaluate(lists.values())?;
            let ends = lists.value_offsets();
            return Ok(BooleanBuffer::collect_bool(lists.len(), |row| {
                (ends[row]..ends[row + 1]).any(|item| matches.value(item as usize))
            }));
        }
        let data = column.to_data();
        Ok(match (column.data_type(), column.data_type().primitive_width()) {
            (Arrow::Boolean, _) => {
                let values = column.as_boolean().values();
                let passes = |value| self.matches(&Datum::Bool(value)) != self.negated;
                match (passes(false), passes(true)) {
                    (false, true) => values.clone(),
                    (true, false) => !values,
                    (both, _) => constant(values.len(), both),
                }
            }
            (Arrow::Utf8 | Arrow::Binary, _) => self.test_strings(&data),
            (Arrow::Float32, _) => self.test_numbers(&data, |x: f32| float_ordinal(x.into())),
            (Arrow::Float64, _) => self.test_numbers(&data, float_ordinal),
            (_, Some(1)) => self.test_numbers(&data, |x: i8| x),
            (_, Some(2)) => self.test_numbers(&data, |x: i16| x),
            (_, Some(4)) => self.test_numbers(&data, |x: i32| x),
            (_, Some(8)) => self.test_numbers(&data, |x: i64| x),
            (_, Some(16)) => self.test_numbers(&data, |x: i128| x),
            _ => return Err(mismatch()),
        })
    }

    fn test_numbers<T, K>(&self, data: &ArrayData, key: impl Fn(T) -> K) -> BooleanBuffer
    where
        T: ArrowNativeType,
        K: Copy + Ord + TryFrom<i128> + Into<i128>,
    {
        let values = &data.buffer::<T>(0)[..data.len()];
        let none = || constant(values.len(), false);
        let literal = |value: &Datum<'_>| K::try_from(ordinal(value, &self.kind)).ok();
        match &self.test {
            Test::Below(bound) | Test::AtMost(bound) if literal(bound).is_none() => {
                Some(constant(values.len(), ordinal(bound, &self.kind) > 0))
            }
            Test::Below(bound) => literal(bound).map(|bound| pack(values, |x| key(x) < bound)),
            Test::AtMost(bound) => literal(bound).map(|bound| pack(values, |x| key(x) <= bound)),
            Test::In(set) if set.values().len() <= SHORT_LIST => (set.values().iter())
                .filter_map(literal)
                .map(|wanted| pack(values, |x| key(x) == wanted))
                .reduce(|a, b| &a | &b),
            Test::In(set) => {
                let set = set.ordinals(&self.kind);
                Some(pack(values, |x| set.contains(&key(x).into())))
            }
            Test::Null | Test::Like(_) | Test::Any(_) => None,
        }
        .unwrap_or_else(none)
    }

    fn test_strings(&self, data: &ArrayData) -> BooleanBuffer {
        fn each(data: &ArrayData, test: impl Fn(&[u8]) -> bool) -> BooleanBuffer {
            let (offsets, bytes) = (data.buffer::<i32>(0), data.buffers()[1].as_slice());
            BooleanBuffer::collect_bool(data.len(), |row| {
                test(&bytes[offsets[row] as usize..offsets[row + 1] as usize])
            })
        }
        match &self.test {
            Test::Below(bound) | Test::AtMost(bound) => {
                let strict = matches!(self.test, Test::Below(_));
                let highest = if strict { Ordering::Less } else { Ordering::Equal };
                let bound = bound.as_bytes().unwrap_or_default();
                each(data, |text| text.cmp(bound) <= highest)
            }
            Test::In(set) => match set.values() {
                [Datum::Bytes(wanted)] => {
                    let wanted: &[u8] = wanted;
                    each(data, |text| text.last() == wanted.last() && text == wanted)
                }
                _ => {
                    let set = set.strings();
                    each(data, |text| set.contains(text))
                }
            },
            Test::Like(pattern) => each(data, |text| pattern.matches(text)),
            Test::Null | Test::Any(_) => constant(data.len(), false),
        }
    }
}

/// Tests 64 values at a time, without branches or bounds checks.
pub(crate) fn pack<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    #[inline(always)]
    fn word<T: Copy>(values: &[T], test: &impl Fn(T) -> bool) -> u64 {
        let bits = values.iter().enumerate().map(|(bit, value)| u64::from(test(*value)) << bit);
        bits.fold(0, |word, bit| word | bit).to_le()
    }
    let (whole, rest) = values.as_chunks::<64>();
    let mut words = vec![word(rest, &test); whole.len() + 1];
    vectorized(
        #[inline(always)]
        || {
            for (slot, chunk) in words.iter_mut().zip(whole) {
                *slot = word(chunk, &test);
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(words), 0, values.len())
}
