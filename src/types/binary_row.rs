//! Reading Java's binary rows and arrays, which hold partitions, keys and statistics.
//!
//! A header of null flags is followed by a slot per value, and then by the values that do not fit
//! their slots.

use bytes::Bytes;

use super::binary_layout::Layout;
use super::{BinaryWriter, DataField, Datum, NANOS_PER_MILLI, TypeKind, decimal_from_bytes};
use crate::error::{Error, Result};

/// A row as metadata stores it: a big-endian field count, then the row. Equality is by bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BinaryRow(Bytes);

impl BinaryRow {
    /// The row of no fields.
    pub(crate) const EMPTY: Self = Self(Bytes::from_static(&[0; 12]));

    pub(crate) fn from_serialized(bytes: Bytes) -> Result<Self> {
        BinaryView::serialized_row(&bytes)?;
        Ok(Self(bytes))
    }

    pub(crate) fn from_values(fields: &[DataField], values: &[Datum<'_>]) -> Self {
        Self::from_writer(&BinaryWriter::row_of(fields, values))
    }

    pub(crate) fn from_writer(writer: &BinaryWriter) -> Self {
        Self([&(writer.len() as u32).to_be_bytes(), writer.bytes()].concat().into())
    }

    pub(crate) fn serialized(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn view(&self) -> BinaryView<'_> {
        let count = u32::from_be_bytes([self.0[0], self.0[1], self.0[2], self.0[3]]);
        BinaryView { bytes: &self.0[4..], layout: Layout::row(count as usize) }
    }

    pub(crate) fn values(&self, fields: &[DataField]) -> Result<Vec<Datum<'_>>> {
        let view = self.view();
        fields.iter().enumerate().map(|(index, field)| view.get(index, field.kind())).collect()
    }
}

/// A borrowed row or array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BinaryView<'a> {
    bytes: &'a [u8],
    layout: Layout,
}

impl<'a> BinaryView<'a> {
    /// A row preceded by its field count.
    pub(crate) fn serialized_row(bytes: &'a [u8]) -> Result<Self> {
        let (count, row) = bytes.split_first_chunk().ok_or_else(truncated)?;
        match u32::from_be_bytes(*count) {
            // Some writers leave out the header of a row without fields.
            0 => Ok(Self { bytes: row, layout: Layout::row(0) }),
            count => Self::row(row, count as usize),
        }
    }

    pub(crate) fn row(bytes: &'a [u8], field_count: usize) -> Result<Self> {
        Self::checked(bytes, Layout::row(field_count))
    }

    pub(crate) fn array(bytes: &'a [u8], element: &TypeKind) -> Result<Self> {
        let count = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(truncated)?);
        Self::checked(bytes, Layout::array(count as usize, element))
    }

    fn checked(bytes: &'a [u8], layout: Layout) -> Result<Self> {
        (layout.slot(layout.count) <= bytes.len())
            .then_some(Self { bytes, layout })
            .ok_or_else(truncated)
    }

    pub(crate) fn len(&self) -> usize {
        self.layout.count
    }

    /// Without a leading field count.
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Nested values come as their bytes, for another view.
    pub(crate) fn get(&self, index: usize, kind: &TypeKind) -> Result<Datum<'a>> {
        if index >= self.len() {
            let count = self.len();
            return Err(Error::corrupt(format_args!(
                "a binary row of {count} lacks field {index}"
            )));
        }
        let bit = self.layout.first_null_bit + index;
        if self.bytes[bit / 8] & (1 << (bit % 8)) != 0 {
            return Ok(Datum::Null);
        }
        let at = self.layout.slot(index);
        let long = |at| self.word(at).map(i64::from_le_bytes);
        Ok(match *kind {
            TypeKind::Boolean => Datum::Bool(self.word(at)? != [0]),
            TypeKind::TinyInt => Datum::Int(i8::from_le_bytes(self.word(at)?).into()),
            TypeKind::SmallInt => Datum::Int(i16::from_le_bytes(self.word(at)?).into()),
            TypeKind::Int | TypeKind::Date | TypeKind::Time(_) => {
                Datum::Int(i32::from_le_bytes(self.word(at)?).into())
            }
            TypeKind::BigInt => Datum::Int(long(at)?),
            TypeKind::Float => Datum::Float(f32::from_le_bytes(self.word(at)?).into()),
            TypeKind::Double => Datum::Float(f64::from_le_bytes(self.word(at)?)),
            TypeKind::Decimal { precision: ..=18, .. } => Datum::Decimal(long(at)?.into()),
            TypeKind::Decimal { .. } => {
                Datum::Decimal(decimal_from_bytes(self.variable(at)?).ok_or_else(truncated)?)
            }
            TypeKind::Timestamp(..=3) | TypeKind::TimestampLtz(..=3) => {
                Datum::Timestamp(i128::from(long(at)?) * NANOS_PER_MILLI)
            }
            TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
                let slot = long(at)? as u64;
                let millis = long((slot >> 32) as usize)?;
                stored_timestamp(millis, (slot as u32).into())?
            }
            _ => Datum::bytes(self.variable(at)?),
        })
    }

    /// The bytes of a string, binary or nested value.
    pub(crate) fn get_bytes(&self, index: usize) -> Result<Option<&'a [u8]>> {
        let is_null = self.get(index, &TypeKind::Boolean)?.is_null();
        (!is_null).then(|| self.variable(self.layout.slot(index))).transpose()
    }

    fn word<const N: usize>(&self, at: usize) -> Result<[u8; N]> {
        self.bytes.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or_else(truncated)
    }

    fn variable(&self, at: usize) -> Result<&'a [u8]> {
        let slot = u64::from_le_bytes(self.word(at)?);
        let (start, length) = match slot >> 56 {
            inline @ 0x80.. => (at, inline as usize & 0x7f),
            _ => ((slot >> 32) as usize, slot as u32 as usize),
        };
        self.bytes.get(start..start + length).ok_or_else(truncated)
    }
}

/// Java keeps the milliseconds apart from the nanoseconds within the last of them.
pub(crate) fn stored_timestamp(millis: i64, nanos: u64) -> Result<Datum<'static>> {
    if i128::from(nanos) >= NANOS_PER_MILLI {
        return Err(Error::corrupt(format_args!("a millisecond has no nanosecond {nanos}")));
    }
    Ok(Datum::Timestamp(i128::from(millis) * NANOS_PER_MILLI + i128::from(nanos)))
}

fn truncated() -> Error {
    Error::corrupt("a binary row points outside itself")
}

pub(super) const HASH_SEED: u32 = 42;

/// A row's hash code: 32-bit Murmur3 with seed 42 over whole words.
#[inline]
pub(crate) fn hash_words(bytes: &[u8]) -> i32 {
    let words = bytes.as_chunks::<4>().0.iter().copied().map(u32::from_le_bytes);
    finish_hash(words.fold(HASH_SEED, mix_word), bytes.len())
}

#[inline]
pub(crate) fn mix_word(hash: u32, word: u32) -> u32 {
    (hash ^ scramble_word(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

#[inline]
pub(crate) fn scramble_word(word: u32) -> u32 {
    word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

#[inline]
pub(crate) fn finish_hash(mut hash: u32, length: usize) -> i32 {
    hash ^= length as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    (hash ^ (hash >> 16)) as i32
}
