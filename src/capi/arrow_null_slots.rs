//! Arrow leaves the memory under a null undefined, and engines leave old bytes there. Its Rust
//! kernels assume that a string is text, a view is in bounds and a decimal fits, even under a null.

use arrow_array::OffsetSizeTrait;
use arrow_buffer::{Buffer, MutableBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;

use crate::error::{Error, Result};

/// Takes one aligned level of an array, with buffers of the right sizes but any content.
pub(super) fn with_empty_nulls(data: ArrayData) -> Result<ArrayData> {
    let Some(nulls) = data.nulls().filter(|nulls| nulls.null_count() > 0) else { return Ok(data) };
    let buffers = match data.data_type() {
        DataType::Utf8 => emptied_text::<i32>(&data, nulls)?,
        DataType::LargeUtf8 => emptied_text::<i64>(&data, nulls)?,
        DataType::Utf8View | DataType::BinaryView => zeroed(&data, nulls, size_of::<u128>()),
        decimal if decimal.is_decimal() => {
            decimal.primitive_width().and_then(|width| zeroed(&data, nulls, width))
        }
        _ => None,
    };
    let Some(buffers) = buffers else { return Ok(data) };
    let builder = data.into_builder().offset(0).buffers(buffers);
    // SAFETY: the caller validates the result before anything reads its values.
    Ok(unsafe { builder.build_unchecked() })
}

/// `None` if the nulls are empty already.
fn emptied_text<O: OffsetSizeTrait>(
    data: &ArrayData,
    nulls: &NullBuffer,
) -> Result<Option<Vec<Buffer>>> {
    let (offsets, bytes) = (&data.buffer::<O>(0)[..=data.len()], &data.buffers()[1]);
    if (!nulls.inner()).set_indices().all(|row| offsets[row] == offsets[row + 1]) {
        return Ok(None);
    }
    let (mut ends, mut kept) = (vec![O::zero()], Vec::new());
    for (span, is_valid) in offsets.windows(2).zip(nulls) {
        let value = bytes.get(span[0].as_usize()..span[1].as_usize());
        let value = value
            .ok_or_else(|| Error::invalid_argument("the offsets of a string array decrease"))?;
        kept.extend_from_slice(if is_valid { value } else { &[] });
        ends.push(O::usize_as(kept.len()));
    }
    Ok(Some(vec![Buffer::from_vec(ends), Buffer::from_vec(kept)]))
}

/// `None` if the nulls are empty already.
fn zeroed(data: &ArrayData, nulls: &NullBuffer, width: usize) -> Option<Vec<Buffer>> {
    let (slots, others) = data.buffers().split_first()?;
    let slots = &slots[data.offset() * width..][..data.len() * width];
    let is_null = !nulls.inner();
    let null_slots = || is_null.set_indices().map(|row| row * width..(row + 1) * width);
    null_slots().find(|slot| slots[slot.clone()].iter().any(|byte| *byte != 0))?;
    let mut copy = MutableBuffer::new(slots.len());
    copy.extend_from_slice(slots);
    null_slots().for_each(|slot| copy[slot].fill(0));
    Some([copy.into()].into_iter().chain(others.iter().cloned()).collect())
}
