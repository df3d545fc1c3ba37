//! Views of Arrow arrays by their layout, whatever their logical type.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{ArrowNativeType, ScalarBuffer};

pub(super) use crate::types::ListItems;
use crate::types::native_values;

/// The values of an array of any type that is an integer of up to 64 bits underneath.
pub(super) fn widened_integers(array: &dyn Array) -> ScalarBuffer<i64> {
    fn widened<T: ArrowNativeType + Into<i64>>(array: &dyn Array) -> ScalarBuffer<i64> {
        native_values::<T>(array).iter().map(|value| (*value).into()).collect()
    }
    match array.data_type().primitive_width() {
        Some(1) => widened::<i8>(array),
        Some(2) => widened::<i16>(array),
        Some(4) => widened::<i32>(array),
        _ => native_values(array),
    }
}

/// The values of a text or binary array with 32-bit offsets.
pub(super) struct ByteValues<'a> {
    offsets: &'a [i32],
    data: &'a [u8],
}

impl<'a> ByteValues<'a> {
    pub(super) fn of(array: &'a dyn Array) -> Option<Self> {
        if let Some(text) = array.as_string_opt::<i32>() {
            return Some(Self { offsets: text.value_offsets(), data: text.value_data() });
        }
        let binary = array.as_binary_opt::<i32>()?;
        Some(Self { offsets: binary.value_offsets(), data: binary.value_data() })
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn total_bytes(&self) -> usize {
        (self.offsets[self.len()] - self.offsets[0]) as usize
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> &'a [u8] {
        &self.data[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    /// The bytes from a value's start to the end of all values, and its length.
    #[inline]
    pub(super) fn onwards(&self, row: usize) -> (&'a [u8], usize) {
        let (start, end) = (self.offsets[row] as usize, self.offsets[row + 1] as usize);
        (&self.data[start..], end - start)
    }

    /// The first eight bytes of a value, padded with zeros, as a little-endian number.
    #[inline(always)]
    pub(super) fn first_word(&self, row: usize) -> u64 {
        let (start, end) = (self.offsets[row] as usize, self.offsets[row + 1] as usize);
        let Some(word) = self.data[start..].first_chunk() else {
            return self.data[start..end]
                .iter()
                .rfold(0, |word, byte| word << 8 | u64::from(*byte));
        };
        let mask = (1u128 << (8 * (end - start).min(8))) - 1;
        u64::from_le_bytes(*word) & mask as u64
    }
}
