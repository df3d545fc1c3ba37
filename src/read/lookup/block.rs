//! Some consecutive rows of one column, decoded and kept for lookups.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};

use crate::error::Result;
use crate::format::Coded;
use crate::types::{Datum, Place, TypeKind, array_of, datum_at, gather, nanos_per, native_values};

pub(super) enum Block {
    Plain(ArrayRef),
    /// For each row, the place of its value.
    Coded {
        values: ArrayRef,
        codes: SmallNumbers,
    },
    /// Numbers as distances from the lowest, which takes a half to a sixteenth of the memory.
    Narrow {
        lowest: i128,
        distances: SmallNumbers,
        nulls: Option<NullBuffer>,
        unit: Unit,
    },
}

pub(super) enum SmallNumbers {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Word(Vec<u32>),
}

impl SmallNumbers {
    fn get(&self, row: usize) -> u32 {
        match self {
            Self::Byte(all) => all[row].into(),
            Self::Short(all) => all[row].into(),
            Self::Word(all) => all[row],
        }
    }

    fn byte_size(&self) -> usize {
        match self {
            Self::Byte(all) => all.len(),
            Self::Short(all) => all.len() * 2,
            Self::Word(all) => all.len() * 4,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Int,
    Decimal,
    Nanos(i64),
}

impl Block {
    pub(super) fn new(mut column: ArrayRef) -> Self {
        let narrow = match column.data_type() {
            Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => {
                Self::narrow::<i32>(&column, Unit::Int, |x| x as u32)
            }
            Arrow::Int64 => Self::narrow::<i64>(&column, Unit::Int, |x| x as u32),
            Arrow::Timestamp(unit, _) => {
                Self::narrow::<i64>(&column, Unit::Nanos(nanos_per(*unit)), |x| x as u32)
            }
            Arrow::Decimal128(..) => Self::narrow::<i128>(&column, Unit::Decimal, |x| x as u32),
            _ => None,
        };
        narrow.unwrap_or_else(|| {
            column.shrink_to_fit();
            Self::Plain(column)
        })
    }

    pub(super) fn coded(Coded { values, codes }: Coded) -> Self {
        let codes = match values.len() {
            ..=0x100 => SmallNumbers::Byte(codes.iter().map(|code| *code as u8).collect()),
            _ => SmallNumbers::Short(codes),
        };
        Self::Coded { values, codes }
    }

    fn narrow<T>(column: &ArrayRef, unit: Unit, low_bits: impl Fn(T) -> u32) -> Option<Self>
    where
        T: ArrowNativeType + Ord + Into<i128>,
    {
        let values = native_values::<T>(column);
        let widen = |(low, high): (T, T), value: &T| (low.min(*value), high.max(*value));
        let (lowest, highest) = values.iter().fold((*values.first()?, values[0]), widen);
        let distances = values.iter().map(|value| low_bits(*value).wrapping_sub(low_bits(lowest)));
        let distances = match highest.into().abs_diff(lowest.into()) {
            ..=0xff => SmallNumbers::Byte(distances.map(|distance| distance as u8).collect()),
            0x100..=0xffff => {
                SmallNumbers::Short(distances.map(|distance| distance as u16).collect())
            }
            0x1_0000..=0xffff_ffff => SmallNumbers::Word(distances.collect()),
            _ => return None,
        };
        Some(Self::Narrow {
            lowest: lowest.into(),
            distances,
            nulls: column.nulls().cloned(),
            unit,
        })
    }

    pub(super) fn byte_size(&self) -> usize {
        let content = match self {
            Self::Plain(column) => column.get_buffer_memory_size(),
            Self::Coded { values, codes } => values.get_buffer_memory_size() + codes.byte_size(),
            Self::Narrow { distances, nulls, .. } => {
                distances.byte_size() + nulls.as_ref().map_or(0, |nulls| nulls.len() / 8)
            }
        };
        content + 256
    }

    /// Not for nested types.
    pub(super) fn value(&self, row: usize) -> Result<Datum<'_>> {
        let (number, unit) = match self {
            Self::Plain(column) => return datum_at(column.as_ref(), row),
            Self::Coded { values, codes } => {
                return datum_at(values.as_ref(), codes.get(row) as usize);
            }
            Self::Narrow { nulls: Some(nulls), .. } if nulls.is_null(row) => {
                return Ok(Datum::Null);
            }
            Self::Narrow { lowest, distances, unit, .. } => {
                (lowest + i128::from(distances.get(row)), unit)
            }
        };
        Ok(match unit {
            Unit::Int => Datum::Int(number as i64),
            Unit::Decimal => Datum::Decimal(number),
            Unit::Nanos(per_count) => Datum::Timestamp(number * i128::from(*per_count)),
        })
    }

    /// Copies one row out of each block.
    pub(super) fn collect<'a>(kind: &TypeKind, cells: &[(&'a Self, usize)]) -> Result<ArrayRef> {
        let in_array = |(part, (block, row)): (u32, &(&'a Self, usize))| match block {
            Self::Plain(column) => Some((column.as_ref(), Place { part, row: *row as u32 })),
            Self::Coded { values, codes } => {
                Some((values.as_ref(), Place { part, row: codes.get(*row) }))
            }
            Self::Narrow { .. } => None,
        };
        let found: Option<(Vec<&dyn Array>, Vec<Place>)> = (0..).zip(cells).map(in_array).collect();
        if let Some((parts, places)) = found.filter(|_| !cells.is_empty()) {
            return gather(&parts, &places);
        }
        array_of(
            kind,
            &cells.iter().map(|(block, row)| block.value(*row)).collect::<Result<Vec<_>>>()?,
        )
    }
}
