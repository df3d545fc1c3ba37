//! Builds string and binary arrays from pieces of larger buffers.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};

use crate::error::{Error, Result};

/// Values up to this long are copied as one block of fixed size, which needs no call or loop.
const BLOCK: usize = 32;

pub(crate) struct BytesBuilder {
    data: Vec<u8>,
    offsets: Vec<i32>,
}

impl BytesBuilder {
    pub(crate) fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { data: Vec::with_capacity(bytes + BLOCK), offsets }
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.data.reserve(bytes + BLOCK);
    }

    pub(crate) fn capacity(&self) -> usize {
        self.data.capacity()
    }

    /// Gives back what a wrong guess of the size left unused, since scopes are charged for it.
    pub(crate) fn trim(&mut self) {
        if self.data.capacity() > self.data.len() / 4 * 5 + 4096 {
            self.data.shrink_to_fit();
        }
    }

    pub(crate) fn byte_size(&self) -> usize {
        self.data.len()
    }

    /// Appends the values that lie in `source` at each start and length.
    #[inline(always)]
    pub(crate) fn extend(
        &mut self,
        source: &[u8],
        values: impl ExactSizeIterator<Item = (usize, usize)>,
    ) -> Result<()> {
        self.extend_from(values.map(|(start, length)| (&source[start..], length)))
    }

    /// Appends the given number of leading bytes of each slice.
    #[inline(always)]
    pub(crate) fn extend_from<'a>(
        &mut self,
        values: impl ExactSizeIterator<Item = (&'a [u8], usize)>,
    ) -> Result<()> {
        let first = self.offsets.len();
        self.offsets.resize(first + values.len(), 0);
        let data = &mut self.data;
        // Locals stay in registers, where the vector's own fields would be stored and loaded.
        let (mut target, mut filled, mut capacity) =
            (data.as_mut_ptr(), data.len(), data.capacity());
        for (offset, (source, length)) in self.offsets[first..].iter_mut().zip(values) {
            if filled + length + BLOCK > capacity {
                // SAFETY: the first `filled` bytes were written, within the capacity.
                unsafe { data.set_len(filled) };
                grow(data, length)?;
                (target, capacity) = (data.as_mut_ptr(), data.capacity());
            }
            // SAFETY: the vector has room for `length + BLOCK` bytes after `filled`, and is not
            // the source, since it is borrowed mutably. Each copy stays within its source slice.
            unsafe {
                match source.first_chunk::<BLOCK>() {
                    Some(block) if length <= BLOCK => {
                        target.add(filled).cast::<[u8; BLOCK]>().write(*block)
                    }
                    _ => target
                        .add(filled)
                        .copy_from_nonoverlapping(source[..length].as_ptr(), length),
                }
            }
            filled += length;
            *offset = filled as i32;
        }
        // SAFETY: as above.
        unsafe { data.set_len(filled) };
        if filled > i32::MAX as usize { Err(Error::column_too_large()) } else { Ok(()) }
    }

    /// Replaces the offsets, to make room for nulls.
    pub(crate) fn with_offsets(self, replace: impl FnOnce(&[i32]) -> Vec<i32>) -> Self {
        Self { offsets: replace(&self.offsets), ..self }
    }

    pub(crate) fn finish_binary(self, nulls: Option<NullBuffer>) -> Result<BinaryArray> {
        let offsets = &self.offsets;
        let pairs = offsets.iter().zip(&offsets[1..]);
        if offsets[0] < 0 || pairs.fold(false, |bad, (start, end)| bad | (start > end)) {
            return Err(Error::internal("offsets are out of order"));
        }
        // SAFETY: just checked, in a loop without exits that is several times faster than Arrow's.
        let offsets = unsafe { OffsetBuffer::new_unchecked(self.offsets.into()) };
        Ok(BinaryArray::try_new(offsets, self.data.into(), nulls)?)
    }
}

#[cold]
fn grow(data: &mut Vec<u8>, length: usize) -> Result<()> {
    if data.len() + length > i32::MAX as usize {
        return Err(Error::column_too_large());
    }
    data.try_reserve(length + BLOCK).map_err(Error::memory_limit)
}

/// CORRUPT unless every value is UTF-8.
pub(crate) fn text_from_binary(binary: &BinaryArray) -> Result<ArrayRef> {
    let (offsets, data) = (binary.offsets(), binary.values());
    let (first, last) = (offsets[0] as usize, offsets[binary.len()] as usize);
    let bytes = &data[first..last];
    let is_text = bytes.is_ascii()
        || simdutf8::basic::from_utf8(bytes)
            .is_ok_and(|text| offsets.iter().all(|at| text.is_char_boundary(*at as usize - first)));
    if !is_text {
        return Err(Error::corrupt("a string is not valid UTF-8"));
    }
    // SAFETY: the parts come from a valid binary array, and each value was just checked.
    let text = unsafe {
        StringArray::new_unchecked(offsets.clone(), data.clone(), binary.nulls().cloned())
    };
    Ok(Arc::new(text))
}
