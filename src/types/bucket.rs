//! Which of a fixed number of buckets a bucket key belongs to.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ArrowNativeType;

use super::row_hash::{byte_values, for_each_value, not_a_key};
use super::{
    BinaryWriter, DataField, Datum, TypeKind, array_of, hash_rows, hash_words, native_values,
};
use crate::error::{Error, Result};

/// The values of `bucket-function.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BucketFunction {
    Default,
    Mod,
    Hive,
}

impl BucketFunction {
    /// The bucket of one key, among `total`.
    pub(crate) fn bucket_of(
        self,
        fields: &[DataField],
        key: &[Datum<'_>],
        total: i32,
    ) -> Result<i32> {
        // A literal timestamp may lie outside the range of its Arrow type.
        if self == Self::Default && total > 0 {
            return Ok((hash_words(BinaryWriter::row_of(fields, key).bytes()) % total).abs());
        }
        let column = |(field, value): (&DataField, &Datum<'_>)| {
            array_of(field.kind(), std::slice::from_ref(value))
        };
        let columns = fields.iter().zip(key).map(column).collect::<Result<Vec<_>>>()?;
        Ok(self.buckets(fields, &columns, 1, total)?[0])
    }

    /// The bucket of each row of the key's columns, among `total`.
    pub(crate) fn buckets(
        self,
        fields: &[DataField],
        columns: &[ArrayRef],
        rows: usize,
        total: i32,
    ) -> Result<Vec<i32>> {
        if total < 1 {
            return Err(Error::invalid_argument(format_args!("{total} is no number of buckets")));
        }
        Ok(match self {
            Self::Default => {
                let mut hashes = hash_rows(fields, columns, rows)?;
                hashes.iter_mut().for_each(|hash| *hash = (*hash % total).abs());
                hashes
            }
            Self::Mod => remainders(fields, columns, total)?,
            Self::Hive => {
                let mut hashes = vec![0; rows];
                for (field, column) in fields.iter().zip(columns) {
                    add_hive_hashes(&mut hashes, field, column.as_ref())?;
                }
                hashes.iter_mut().for_each(|hash| *hash = (*hash & i32::MAX) % total);
                hashes
            }
        })
    }
}

fn remainders(fields: &[DataField], columns: &[ArrayRef], total: i32) -> Result<Vec<i32>> {
    fn of<T: ArrowNativeType + Into<i64>>(column: &dyn Array, total: i32) -> Vec<i32> {
        let (mut buckets, values) = (vec![0; column.len()], native_values::<T>(column));
        for_each_value(&mut buckets, column, values.iter(), |bucket, value| {
            *bucket = value.map_or(0, |value| (*value).into().rem_euclid(total.into()) as i32);
        });
        buckets
    }
    match (fields, columns) {
        ([field], [column]) if *field.kind() == TypeKind::Int => Ok(of::<i32>(column, total)),
        ([field], [column]) if *field.kind() == TypeKind::BigInt => Ok(of::<i64>(column, total)),
        _ => Err(Error::invalid_argument(
            "bucket-function.type=mod needs a bucket key of one INT or BIGINT column",
        )),
    }
}

fn add_hive_hashes(hashes: &mut [i32], field: &DataField, column: &dyn Array) -> Result<()> {
    fn add<T>(
        hashes: &mut [i32],
        column: &dyn Array,
        values: impl Iterator<Item = T>,
        hash_of: impl Fn(T) -> i32,
    ) {
        for_each_value(hashes, column, values, |hash, value| {
            *hash = times_31_plus(*hash, value.map_or(0, &hash_of));
        });
    }
    fn numbers<T: ArrowNativeType>(hashes: &mut [i32], column: &dyn Array, of: impl Fn(T) -> i32) {
        add(hashes, column, native_values::<T>(column).iter().copied(), of);
    }
    let fold_long = |bits: u64| (bits ^ (bits >> 32)) as i32;
    match *field.kind() {
        TypeKind::Boolean => add(hashes, column, column.as_boolean().values().iter(), i32::from),
        TypeKind::TinyInt => numbers::<i8>(hashes, column, i32::from),
        TypeKind::SmallInt => numbers::<i16>(hashes, column, i32::from),
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) => numbers::<i32>(hashes, column, |v| v),
        TypeKind::BigInt => numbers::<u64>(hashes, column, fold_long),
        // Adding zero turns -0.0 into 0.0.
        TypeKind::Float => numbers::<f32>(hashes, column, |value| {
            if value.is_nan() { 0x7fc0_0000 } else { (value + 0.0).to_bits() as i32 }
        }),
        TypeKind::Double => numbers::<f64>(hashes, column, |value| {
            if value.is_nan() { 0x7ff8_0000 } else { fold_long((value + 0.0).to_bits()) }
        }),
        TypeKind::Decimal { scale, .. } => {
            let values = column.as_primitive::<Decimal128Type>().values().iter();
            add(hashes, column, values, |unscaled| decimal_hash(*unscaled, scale));
        }
        _ if column.null_count() == column.len() => add(hashes, column, 0.., |_| 0),
        _ => {
            let refuse = || not_a_key(field).context("bucket-function.type=hive");
            add(hashes, column, byte_values(column).ok_or_else(refuse)?, |bytes| {
                bytes.iter().fold(0, |hash, byte| times_31_plus(hash, (*byte as i8).into()))
            });
        }
    }
    Ok(())
}

fn times_31_plus(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

/// `BigDecimal.hashCode` of the value without the zeros that end its fraction.
fn decimal_hash(mut unscaled: i128, mut scale: u8) -> i32 {
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    let words = [96, 64, 32, 0].map(|shift| (unscaled.unsigned_abs() >> shift) as i32);
    let magnitude = words.into_iter().fold(0, times_31_plus);
    times_31_plus(magnitude.wrapping_mul(unscaled.signum() as i32), scale.into())
}
