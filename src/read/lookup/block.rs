//! Some consecutive rows of one column, decoded and kept for lookups.

use std::ops::Deref;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, NullBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, DataType as Arrow, ToByteSlice};

use crate::error::Result;
use crate::format::Coded;
use crate::runtime::{FramePool, Framed};
use crate::types::spanned_bytes;
use crate::types::{
    BytesBuilder, Datum, Place, TypeKind, array_of, datum_at, gather, nanos_per, native_values,
    text_from_binary,
};

pub(super) enum Block {
    Plain(ArrayRef),
    /// For each row, the place of its value.
    Coded {
        values: ArrayRef,
        codes: SmallNumbers,
    },
    /// Numbers as distances from the lowest, which mostly takes a fraction of the memory.
    Narrow {
        lowest: i128,
        distances: SmallNumbers,
        nulls: Option<NullBuffer>,
        unit: Unit,
    },
    Bytes {
        data: Framed,
        offsets: SmallNumbers,
        nulls: Option<NullBuffer>,
    },
}

/// Each takes as few bytes as the highest needs: 0, 1, 2, 4 or 8.
pub(super) struct SmallNumbers {
    bytes: Framed,
    width: usize,
}

impl SmallNumbers {
    fn new(numbers: impl Iterator<Item = u64>, highest: u64, pool: &Arc<FramePool>) -> Self {
        fn of<T: ArrowNativeType>(
            numbers: impl Iterator<Item = T>,
            pool: &Arc<FramePool>,
        ) -> SmallNumbers {
            let bytes = pool.copy(numbers.collect::<Vec<T>>().to_byte_slice());
            SmallNumbers { bytes, width: size_of::<T>() }
        }
        match highest {
            0 => Self { bytes: pool.copy(&[]), width: 0 },
            1..=0xff => of(numbers.map(|number| number as u8), pool),
            0x100..=0xffff => of(numbers.map(|number| (number as u16).to_le()), pool),
            0x1_0000..=0xffff_ffff => of(numbers.map(|number| (number as u32).to_le()), pool),
            _ => of(numbers.map(u64::to_le), pool),
        }
    }

    fn get(&self, row: usize) -> u64 {
        let bytes = self.bytes.get(row * self.width..(row + 1) * self.width);
        bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Int,
    Decimal,
    Nanos(i64),
    BitsOfDouble,
}

impl Block {
    pub(super) fn new(mut column: ArrayRef, pool: &Arc<FramePool>) -> Self {
        let framed = match column.data_type() {
            Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => {
                Self::narrow::<i32>(&column, Unit::Int, pool)
            }
            Arrow::Int64 => Self::narrow::<i64>(&column, Unit::Int, pool),
            Arrow::Float64 => Self::narrow::<i64>(&column, Unit::BitsOfDouble, pool),
            Arrow::Timestamp(unit, _) => {
                Self::narrow::<i64>(&column, Unit::Nanos(nanos_per(*unit)), pool)
            }
            Arrow::Decimal128(..) => Self::narrow::<i128>(&column, Unit::Decimal, pool),
            Arrow::Utf8 => {
                let texts = column.as_string::<i32>();
                Some(Self::bytes(texts.value_offsets(), texts.value_data(), texts.nulls(), pool))
            }
            Arrow::Binary => {
                let bytes = column.as_binary::<i32>();
                Some(Self::bytes(bytes.value_offsets(), bytes.value_data(), bytes.nulls(), pool))
            }
            _ => None,
        };
        framed.unwrap_or_else(|| {
            column.shrink_to_fit();
            Self::Plain(column)
        })
    }

    pub(super) fn coded(Coded { values, codes }: Coded, pool: &Arc<FramePool>) -> Self {
        let highest = codes.iter().fold(0, |bits, code| bits | code);
        let codes =
            SmallNumbers::new(codes.iter().map(|code| (*code).into()), highest.into(), pool);
        Self::Coded { values, codes }
    }

    fn narrow<T>(column: &ArrayRef, unit: Unit, pool: &Arc<FramePool>) -> Option<Self>
    where
        T: ArrowNativeType + Ord + Into<i128>,
    {
        let values = native_values::<T>(column);
        let widen = |(low, high): (T, T), value: &T| (low.min(*value), high.max(*value));
        let (lowest, highest) = values.iter().fold((*values.first()?, values[0]), widen);
        let (lowest, span) = (lowest.into(), highest.into().abs_diff(lowest.into()));
        let distances = values.iter().map(|it| ((*it).into() as u64).wrapping_sub(lowest as u64));
        let distances = SmallNumbers::new(distances, span.try_into().ok()?, pool);
        Some(Self::Narrow { lowest, distances, nulls: column.nulls().cloned(), unit })
    }

    fn bytes(
        offsets: &[i32],
        data: &[u8],
        nulls: Option<&NullBuffer>,
        pool: &Arc<FramePool>,
    ) -> Self {
        let data = &data[offsets[0] as usize..offsets[offsets.len() - 1] as usize];
        let from_first = offsets.iter().map(|offset| u64::from((offset - offsets[0]) as u32));
        let offsets = SmallNumbers::new(from_first, data.len() as u64, pool);
        Self::Bytes { data: pool.copy(data), offsets, nulls: nulls.cloned() }
    }

    pub(super) fn byte_size(&self) -> usize {
        let content = match self {
            Self::Plain(column) => column.get_buffer_memory_size(),
            Self::Coded { values, codes } => {
                values.get_buffer_memory_size() + codes.bytes.byte_size()
            }
            Self::Narrow { distances, .. } => distances.bytes.byte_size(),
            Self::Bytes { data, offsets, .. } => data.byte_size() + offsets.bytes.byte_size(),
        };
        content + self.own_nulls().map_or(0, |nulls| nulls.len() / 8) + 256
    }

    fn own_nulls(&self) -> Option<&NullBuffer> {
        match self {
            Self::Narrow { nulls, .. } | Self::Bytes { nulls, .. } => nulls.as_ref(),
            Self::Plain(_) | Self::Coded { .. } => None,
        }
    }

    /// Not for nested types.
    pub(super) fn value(&self, row: usize) -> Result<Datum<'_>> {
        Ok(match self {
            _ if self.own_nulls().is_some_and(|nulls| nulls.is_null(row)) => Datum::Null,
            Self::Plain(column) => datum_at(column.as_ref(), row)?,
            Self::Coded { values, codes } => datum_at(values.as_ref(), codes.get(row) as usize)?,
            Self::Bytes { data, offsets, .. } => {
                Datum::Bytes(data.get(offsets.get(row) as usize..offsets.get(row + 1) as usize))
            }
            Self::Narrow { lowest, distances, unit, .. } => {
                let number = lowest + i128::from(distances.get(row));
                match unit {
                    Unit::Int => Datum::Int(number as i64),
                    Unit::Decimal => Datum::Decimal(number),
                    Unit::Nanos(per_count) => Datum::Timestamp(number * i128::from(*per_count)),
                    Unit::BitsOfDouble => Datum::Float(f64::from_bits(number as u64)),
                }
            }
        })
    }

    /// The decoded size of one row's value.
    pub(super) fn value_bytes(&self, row: usize) -> usize {
        let of = |column: &ArrayRef, row: usize| spanned_bytes(column, row..row + 1);
        match self {
            Self::Plain(column) => of(column, row),
            Self::Coded { values, codes } => of(values, codes.get(row) as usize),
            Self::Narrow { .. } => size_of::<i64>(),
            Self::Bytes { offsets, .. } => (offsets.get(row + 1) - offsets.get(row)) as usize + 4,
        }
    }

    /// Copies one row out of each block.
    pub(super) fn collect<B: Deref<Target = Self>>(
        kind: &TypeKind,
        cells: &[(B, usize)],
    ) -> Result<ArrayRef> {
        let (parts, places): (Vec<&dyn Array>, Vec<Place>) = (0..)
            .zip(cells)
            .map_while(|(part, (block, row))| match &**block {
                Self::Plain(column) => Some((column.as_ref(), Place { part, row: *row as u32 })),
                Self::Coded { values, codes } => {
                    Some((values.as_ref(), Place { part, row: codes.get(*row) as u32 }))
                }
                Self::Narrow { .. } | Self::Bytes { .. } => None,
            })
            .collect();
        if parts.len() == cells.len() && !cells.is_empty() {
            return gather(&parts, &places);
        }
        let values = cells.iter().map(|(block, row)| block.value(*row));
        let bytes = || {
            cells
                .iter()
                .map(|(block, row)| block.value_bytes(*row))
                .sum::<usize>()
                .min(i32::MAX as usize)
        };
        match kind.to_arrow() {
            Arrow::Utf8 => text_from_binary(&binary_of(values, bytes())?),
            Arrow::Binary => Ok(Arc::new(binary_of(values, bytes())?)),
            _ => array_of(kind, &values.collect::<Result<Vec<_>>>()?),
        }
    }
}

/// Unlike Arrow's builder, it fails cleanly when the values are too large together.
fn binary_of<'a>(
    values: impl ExactSizeIterator<Item = Result<Datum<'a>>>,
    bytes: usize,
) -> Result<BinaryArray> {
    let mut builder = BytesBuilder::with_capacity(values.len(), bytes);
    let mut nulls = NullBufferBuilder::new(values.len());
    for value in values {
        let value = value?;
        let bytes = value.as_bytes().unwrap_or_default();
        builder.extend_from(std::iter::once((bytes, bytes.len())))?;
        nulls.append(!value.is_null());
    }
    builder.finish_binary(nulls.finish())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::SlotBudget;
    use crate::types::DataType;

    #[test]
    fn a_block_gives_back_the_rows_of_its_column() {
        let (cache, mut random) = (SlotBudget::new(1 << 20), fastrand::Rng::with_seed(2));
        let types =
            ["INT", "BIGINT", "DOUBLE", "DECIMAL(38, 2)", "TIMESTAMP(6)", "STRING", "BYTES"];
        for (name, bits) in types.iter().flat_map(|it| [0, 8, 9, 17, 33, 64].map(|n| (it, n))) {
            let kind = name.parse::<DataType>().unwrap().kind;
            let value = |row| {
                let number = (random.u64(..).unbounded_shr(64 - bits) as i64).wrapping_sub(5);
                match kind {
                    _ if bits == 17 && row % 7 == 0 => Datum::Null,
                    TypeKind::Int => Datum::Int((number as i32).into()),
                    TypeKind::BigInt => Datum::Int(number),
                    TypeKind::Double => Datum::Float(f64::from_bits(number as u64)),
                    TypeKind::Decimal { .. } => Datum::Decimal(i128::from(number) * 3),
                    TypeKind::Timestamp(_) => Datum::Timestamp(i128::from(number) * 1000),
                    _ => Datum::bytes(&"é".repeat(random.usize(..=bits as usize))).into_owned(),
                }
            };
            let values: Vec<Datum<'_>> = (0..1500).map(value).collect();
            let column = array_of(&kind, &values).unwrap().slice(3, 1400);
            let block = Block::new(column.clone(), cache.frames());
            let cells: Vec<_> = (0..column.len()).map(|row| (&block, row)).collect();
            assert_eq!(&Block::collect(&kind, &cells).unwrap(), &column, "{name}, {bits} bits");
        }
    }
}
