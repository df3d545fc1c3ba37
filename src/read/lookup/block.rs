//! Some consecutive rows of one column, decoded and kept for lookups.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};

use crate::error::Result;
use crate::types::{Datum, Place, TypeKind, array_of, datum_at, gather, nanos_per, native_values};

pub(super) enum Block {
    Plain(ArrayRef),
    /// Numbers as distances from the lowest, which takes a half to a sixteenth of the memory.
    Narrow {
        lowest: i128,
        distances: Distances,
        nulls: Option<NullBuffer>,
        unit: Unit,
    },
}

pub(super) enum Distances {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Word(Vec<u32>),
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

    fn narrow<T>(column: &ArrayRef, unit: Unit, low_bits: impl Fn(T) -> u32) -> Option<Self>
    where
        T: ArrowNativeType + Ord + Into<i128>,
    {
        let values = native_values::<T>(column);
        let (lowest, highest) = (*values.iter().min()?, *values.iter().max()?);
        let distances = values.iter().map(|value| low_bits(*value).wrapping_sub(low_bits(lowest)));
        let distances = match highest.into().abs_diff(lowest.into()) {
            ..=0xff => Distances::Byte(distances.map(|distance| distance as u8).collect()),
            0x100..=0xffff => Distances::Short(distances.map(|distance| distance as u16).collect()),
            0x1_0000..=0xffff_ffff => Distances::Word(distances.collect()),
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
            Self::Narrow { distances: Distances::Byte(all), .. } => all.len() * 9 / 8,
            Self::Narrow { distances: Distances::Short(all), .. } => all.len() * 17 / 8,
            Self::Narrow { distances: Distances::Word(all), .. } => all.len() * 33 / 8,
        };
        content + 256
    }

    /// Not for nested types.
    pub(super) fn value(&self, row: usize) -> Result<Datum<'_>> {
        let (number, unit) = match self {
            Self::Plain(column) => return datum_at(column.as_ref(), row),
            Self::Narrow { nulls: Some(nulls), .. } if nulls.is_null(row) => {
                return Ok(Datum::Null);
            }
            Self::Narrow { lowest, distances, unit, .. } => match distances {
                Distances::Byte(all) => (lowest + i128::from(all[row]), unit),
                Distances::Short(all) => (lowest + i128::from(all[row]), unit),
                Distances::Word(all) => (lowest + i128::from(all[row]), unit),
            },
        };
        Ok(match unit {
            Unit::Int => Datum::Int(number as i64),
            Unit::Decimal => Datum::Decimal(number),
            Unit::Nanos(per_count) => Datum::Timestamp(number * i128::from(*per_count)),
        })
    }

    /// Copies one row out of each block.
    pub(super) fn collect(kind: &TypeKind, cells: &[(&Self, usize)]) -> Result<ArrayRef> {
        let plain = cells.iter().map(|(block, _)| match block {
            Self::Plain(column) => Some(column.as_ref()),
            Self::Narrow { .. } => None,
        });
        if let Some(parts) =
            plain.collect::<Option<Vec<&dyn Array>>>().filter(|parts| !parts.is_empty())
        {
            let places = (0..).zip(cells).map(|(part, (_, row))| Place { part, row: *row as u32 });
            return gather(&parts, &places.collect::<Vec<_>>());
        }
        array_of(
            kind,
            &cells.iter().map(|(block, row)| block.value(*row)).collect::<Result<Vec<_>>>()?,
        )
    }
}
