//! `sum` and `product`. An integer or decimal that overflows is an error.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::builder::PrimitiveBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::i256;
use arrow_schema::DataType as Arrow;

use super::reducer::{Fold, Reducer, skipping_nulls};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Sum,
    Product,
}

pub(super) fn reduce(column: &ArrayRef, operation: Operation, fold: Fold<'_>) -> Result<ArrayRef> {
    match *column.data_type() {
        Arrow::Int8 => run::<Int8Type>(column, operation, Integers(PhantomData), fold),
        Arrow::Int16 => run::<Int16Type>(column, operation, Integers(PhantomData), fold),
        Arrow::Int32 => run::<Int32Type>(column, operation, Integers(PhantomData), fold),
        Arrow::Int64 => run::<Int64Type>(column, operation, Integers(PhantomData), fold),
        Arrow::Float32 => run::<Float32Type>(column, operation, Floats, fold),
        Arrow::Float64 => run::<Float64Type>(column, operation, Floats, fold),
        Arrow::Decimal128(precision, scale) => {
            let results = run::<Decimal128Type>(
                column,
                operation,
                Decimals::new(precision, scale as u32),
                fold,
            )?;
            // A file would wrap such a value around, or become unreadable.
            let decimals = results.as_primitive::<Decimal128Type>();
            decimals.validate_decimal_precision(precision).map_err(|_| decimal_overflow())?;
            Ok(results)
        }
        ref other => Err(Error::internal(format_args!("{other} is not a number"))),
    }
}

fn run<T: ArrowPrimitiveType>(
    column: &ArrayRef,
    operation: Operation,
    numbers: impl Numbers<T::Native>,
    fold: Fold<'_>,
) -> Result<ArrayRef> {
    let mut results = PrimitiveBuilder::<T>::with_capacity(fold.key_count())
        .with_data_type(column.data_type().clone());
    let mut reducer = Arithmetic { values: column.as_primitive::<T>(), operation, numbers };
    fold.run(&mut reducer, |_, result| results.append_option(result))?;
    Ok(Arc::new(results.finish()))
}

struct Arithmetic<'a, T: ArrowPrimitiveType, N> {
    values: &'a PrimitiveArray<T>,
    operation: Operation,
    numbers: N,
}

impl<T: ArrowPrimitiveType, N: Numbers<T::Native>> Reducer for Arithmetic<'_, T, N> {
    type Value = T::Native;

    #[inline]
    fn value(&mut self, row: u32) -> Option<T::Native> {
        self.values.is_valid(row as usize).then(|| self.values.value(row as usize))
    }

    #[inline]
    fn add(
        &mut self,
        so_far: Option<T::Native>,
        input: Option<T::Native>,
    ) -> Result<Option<T::Native>> {
        skipping_nulls(so_far, input, |a, b| match self.operation {
            Operation::Sum => self.numbers.add(a, b),
            Operation::Product => self.numbers.multiply(a, b),
        })
    }

    fn retract(
        &mut self,
        so_far: Option<T::Native>,
        input: Option<T::Native>,
    ) -> Result<Option<T::Native>> {
        match (so_far, input, self.operation) {
            (Some(a), Some(b), Operation::Sum) => self.numbers.subtract(a, b),
            (Some(a), Some(b), Operation::Product) => self.numbers.divide(a, b),
            (None, Some(b), Operation::Sum) => self.numbers.negate(b),
            _ => Ok(so_far),
        }
    }
}

trait Numbers<V> {
    fn add(&self, a: V, b: V) -> Result<Option<V>>;
    fn subtract(&self, a: V, b: V) -> Result<Option<V>>;
    fn multiply(&self, a: V, b: V) -> Result<Option<V>>;
    fn divide(&self, a: V, b: V) -> Result<Option<V>>;
    fn negate(&self, a: V) -> Result<Option<V>>;
}

struct Integers<V>(PhantomData<V>);

impl<V: Copy + Debug + Into<i128> + TryFrom<i128>> Integers<V> {
    /// No operation on two 64-bit numbers overflows 128 bits.
    #[inline]
    fn narrow(exact: i128) -> Result<Option<V>> {
        V::try_from(exact).map(Some).map_err(|_| {
            Error::invalid_argument(format_args!("the result {exact} overflows the column's type"))
        })
    }
}

impl<V: Copy + Debug + Into<i128> + TryFrom<i128>> Numbers<V> for Integers<V> {
    #[inline]
    fn add(&self, a: V, b: V) -> Result<Option<V>> {
        Self::narrow(a.into() + b.into())
    }

    fn subtract(&self, a: V, b: V) -> Result<Option<V>> {
        Self::narrow(a.into() - b.into())
    }

    fn multiply(&self, a: V, b: V) -> Result<Option<V>> {
        Self::narrow(a.into() * b.into())
    }

    fn divide(&self, a: V, b: V) -> Result<Option<V>> {
        Self::narrow(a.into().checked_div(b.into()).ok_or_else(division_by_zero)?)
    }

    fn negate(&self, a: V) -> Result<Option<V>> {
        Self::narrow(-a.into())
    }
}

fn division_by_zero() -> Error {
    Error::invalid_argument("a factor of zero cannot be taken back")
}

struct Floats;

/// On floats, Arrow's wrapping operations are the plain IEEE ones.
impl<V: ArrowNativeTypeOp> Numbers<V> for Floats {
    #[inline]
    fn add(&self, a: V, b: V) -> Result<Option<V>> {
        Ok(Some(a.add_wrapping(b)))
    }

    fn subtract(&self, a: V, b: V) -> Result<Option<V>> {
        Ok(Some(a.sub_wrapping(b)))
    }

    fn multiply(&self, a: V, b: V) -> Result<Option<V>> {
        Ok(Some(a.mul_wrapping(b)))
    }

    fn divide(&self, a: V, b: V) -> Result<Option<V>> {
        Ok(Some(a.div_wrapping(b)))
    }

    fn negate(&self, a: V) -> Result<Option<V>> {
        Ok(Some(a.neg_wrapping()))
    }
}

fn decimal_overflow() -> Error {
    Error::invalid_argument("the result overflows the column's type; give it more digits")
}

/// Unscaled values. A sum may leave the column's range for a while.
struct Decimals {
    largest: u128,
    one: i256,
}

impl Decimals {
    fn new(precision: u8, scale: u32) -> Self {
        let largest = 10u128.pow(precision.into()) - 1;

        Self { largest, one: i256::from_i128(10i128.pow(scale)) }
    }

    /// Rounds halves away from zero.
    fn quotient(&self, dividend: i256, divisor: i256) -> Result<Option<i128>> {
        let (top, bottom) = (dividend.wrapping_abs(), divisor.wrapping_abs());
        let size: i256 = (top + (bottom >> 1u8)) / bottom;
        let size = size.to_i128().filter(|size| size.unsigned_abs() <= self.largest);
        let size = size.ok_or_else(decimal_overflow)?;
        Ok(Some(if dividend.is_negative() == divisor.is_negative() { size } else { -size }))
    }
}

impl Numbers<i128> for Decimals {
    #[inline]
    fn add(&self, a: i128, b: i128) -> Result<Option<i128>> {
        a.checked_add(b).map(Some).ok_or_else(decimal_overflow)
    }

    fn subtract(&self, a: i128, b: i128) -> Result<Option<i128>> {
        a.checked_sub(b).map(Some).ok_or_else(decimal_overflow)
    }

    fn multiply(&self, a: i128, b: i128) -> Result<Option<i128>> {
        self.quotient(i256::from_i128(a) * i256::from_i128(b), self.one)
    }

    fn divide(&self, a: i128, b: i128) -> Result<Option<i128>> {
        if b == 0 {
            return Err(division_by_zero());
        }
        // Java divides exactly before rounding, which only factors of 2 and 5 allow.
        let mut rest = b.unsigned_abs() >> b.trailing_zeros();
        while rest.is_multiple_of(5) {
            rest /= 5;
        }
        if !a.unsigned_abs().is_multiple_of(rest) {
            return Err(Error::invalid_argument("taking back a factor gives endless decimals"));
        }
        self.quotient(i256::from_i128(a) * self.one, i256::from_i128(b))
    }

    fn negate(&self, a: i128) -> Result<Option<i128>> {
        self.subtract(0, a)
    }
}
