//! Exact bounds and null counts of Arrow columns, in Java's order.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_schema::DataType as Arrow;

use super::arrays::ByteValues;
use super::{ColumnSummary, FileWriter, WrittenFile};
use crate::error::Result;
use crate::runtime::vectorized;
use crate::types::{Batch, DataField, Datum, TypeKind, nanos_per, native_values};

type Bounds = Option<(Datum<'static>, Datum<'static>)>;

impl ColumnSummary {
    pub(super) const EMPTY: Self = Self { min: Datum::Null, max: Datum::Null, null_count: 0 };

    pub(super) fn of(kind: &TypeKind, array: &dyn Array) -> Self {
        let bounds = if has_order(kind) { bounds(array) } else { None };
        let (min, max) = bounds.unwrap_or((Datum::Null, Datum::Null));
        Self { min, max, null_count: array.null_count() as u64 }
    }

    pub(super) fn include(&mut self, other: &Self) {
        self.null_count += other.null_count;
        if !other.min.is_null() && (self.min.is_null() || other.min < self.min) {
            self.min = other.min.clone();
        }
        if other.max > self.max {
            self.max = other.max.clone();
        }
    }
}

pub(crate) fn has_order(kind: &TypeKind) -> bool {
    !kind.is_nested() && !matches!(kind, TypeKind::Blob | TypeKind::Geospatial(_))
}

/// Adds a batch to the summaries of its columns.
pub(super) fn summarize(fields: &[DataField], batch: &Batch, summaries: &mut [ColumnSummary]) {
    for ((field, column), summary) in fields.iter().zip(&batch.columns).zip(summaries) {
        summary.include(&ColumnSummary::of(field.kind(), column));
    }
}

/// For a file of this size that exists already: it stores none of the rows, and only describes them.
pub(crate) fn summarizer(fields: &[DataField], size: u64) -> Box<dyn FileWriter> {
    let columns = vec![ColumnSummary::EMPTY; fields.len()];
    Box::new(Summarizer { fields: fields.to_vec(), file: WrittenFile { size, columns } })
}

struct Summarizer {
    fields: Vec<DataField>,
    file: WrittenFile,
}

impl FileWriter for Summarizer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        summarize(&self.fields, batch, &mut self.file.columns);
        Ok(())
    }

    fn estimated_size(&self) -> u64 {
        self.file.size
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<WrittenFile> {
        Ok(self.file)
    }
}

fn bounds(array: &dyn Array) -> Bounds {
    fn mapped<T: ArrowNativeType, K: Copy + Ord>(
        array: &dyn Array,
        key: impl Fn(T) -> K,
        datum: impl Fn(K) -> Datum<'static>,
    ) -> Bounds {
        let (min, max) = extremes(&native_values(array), array.nulls(), key)?;
        Some((datum(min), datum(max)))
    }
    fn integers<T: ArrowNativeType + Ord + Into<i64>>(array: &dyn Array) -> Bounds {
        mapped(array, |value: T| value, |value| Datum::Int(value.into()))
    }
    let float = |key| Datum::Float(f64::from_bits(flip_negative(key) as u64));
    match *array.data_type() {
        Arrow::Boolean => {
            let (trues, values) =
                (array.as_boolean().true_count(), array.len() - array.null_count());
            (values > 0).then_some((Datum::Bool(trues == values), Datum::Bool(trues > 0)))
        }
        Arrow::Int8 => integers::<i8>(array),
        Arrow::Int16 => integers::<i16>(array),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => integers::<i32>(array),
        Arrow::Int64 => integers::<i64>(array),
        Arrow::Float32 => mapped(array, |value: f32| float_key(value.into()), float),
        Arrow::Float64 => mapped(array, float_key, float),
        Arrow::Decimal128(..=18, _) => {
            mapped(array, |value: i128| value as i64, |value| Datum::Decimal(value.into()))
        }
        Arrow::Decimal128(..) => mapped(array, |value: i128| value, Datum::Decimal),
        Arrow::Timestamp(unit, _) => {
            let nanos = |count| Datum::Timestamp(i128::from(count) * i128::from(nanos_per(unit)));
            mapped(array, |value: i64| value, nanos)
        }
        _ => {
            let values = ByteValues::of(array)?;
            let (min, max) = match array.nulls() {
                Some(nulls) => byte_extremes(&values, nulls.valid_indices()),
                None => byte_extremes(&values, 0..array.len()),
            }?;
            Some((Datum::bytes(min).into_owned(), Datum::bytes(max).into_owned()))
        }
    }
}

/// An integer that sorts as `Double.compare` does.
fn float_key(value: f64) -> i64 {
    if value.is_nan() { 0x7ff8 << 48 } else { flip_negative(value.to_bits() as i64) }
}

fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn extremes<T: ArrowNativeType, K: Copy + Ord>(
    values: &ScalarBuffer<T>,
    nulls: Option<&NullBuffer>,
    key: impl Fn(T) -> K,
) -> Option<(K, K)> {
    let widen = |(min, max): (K, K), value: &T| (min.min(key(*value)), max.max(key(*value)));
    let Some(nulls) = nulls else {
        let first = key(*values.first()?);
        return Some(vectorized(
            #[inline(always)]
            || values.iter().fold((first, first), widen),
        ));
    };
    let first = key(values[nulls.valid_indices().next()?]);
    Some(nulls.valid_indices().map(|row| &values[row]).fold((first, first), widen))
}

fn byte_extremes<'a>(
    values: &ByteValues<'a>,
    mut rows: impl Iterator<Item = usize>,
) -> Option<(&'a [u8], &'a [u8])> {
    // The first eight bytes settle most comparisons without a call.
    let keyed = |row| (values.first_word(row).swap_bytes(), values.get(row));
    let first = keyed(rows.next()?);
    let (mut min, mut max) = (first, first);
    for value in rows.map(keyed) {
        if value.0 <= min.0 && value < min {
            min = value;
        } else if value.0 >= max.0 && value > max {
            max = value;
        }
    }
    Some((min.1, max.1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::array_of;

    fn bounds_of(kind: &TypeKind, values: &[Datum<'_>]) -> ColumnSummary {
        ColumnSummary::of(kind, &array_of(kind, values).unwrap())
    }

    #[test]
    fn every_nan_is_highest_and_negative_zero_is_below_zero() {
        for kind in [TypeKind::Float, TypeKind::Double] {
            let summary =
                bounds_of(&kind, &[0.0, -f64::NAN, -0.0, f64::INFINITY].map(Datum::Float));
            assert_eq!((summary.min, summary.max), (Datum::Float(-0.0), Datum::Float(f64::NAN)));
        }
    }

    #[test]
    fn byte_bounds_equal_those_of_a_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let value = |_| match random.usize(..12) {
                11 => Datum::Null,
                length => {
                    Datum::Bytes((0..length).map(|_| [0, 0, 0, 200][random.usize(..4)]).collect())
                }
            };
            let values: Vec<Datum<'_>> = (0..6).map(value).collect();
            let present = || values.iter().filter(|value| !value.is_null());
            let mut summary = bounds_of(&TypeKind::BYTES, &values[..2]);
            summary.include(&bounds_of(&TypeKind::BYTES, &values[2..]));
            assert_eq!(Some(&summary.min), present().min());
            assert_eq!(Some(&summary.max), present().max());
            assert_eq!(summary.null_count as usize, values.len() - present().count());
        }
    }
}
