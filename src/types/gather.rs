//! Picks rows out of several arrays of one type, without joining the arrays first.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericByteArray, PrimitiveArray, StringArray,
    downcast_primitive_array, new_empty_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, BinaryType, ByteArrayType, DataType as Arrow, Utf8Type,
};

use super::BytesBuilder;
use crate::error::{Error, Result};

/// A row of one of several arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) part: u32,
    pub(crate) row: u32,
}

/// There must be a part.
pub(crate) fn gather(parts: &[&dyn Array], places: &[Place]) -> Result<ArrayRef> {
    let first = *parts.first().ok_or_else(|| Error::internal("nothing to gather from"))?;
    if places.is_empty() {
        return Ok(new_empty_array(first.data_type()));
    }
    downcast_primitive_array! {
        first => Ok(primitives(first, parts, places)),
        Arrow::Binary => Ok(Arc::new(bytes::<BinaryType>(parts, places)?)),
        Arrow::Utf8 => {
            let (offsets, data, nulls) = bytes::<Utf8Type>(parts, places)?.into_parts();
            // SAFETY: each value is a whole value of a string array.
            Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, data, nulls) }))
        }
        _ => {
            let pairs = places.iter().map(|place| (place.part as usize, place.row as usize));
            Ok(arrow::compute::interleave(parts, &pairs.collect::<Vec<_>>())?)
        }
    }
}

fn primitives<T: ArrowPrimitiveType>(
    first: &PrimitiveArray<T>,
    parts: &[&dyn Array],
    places: &[Place],
) -> ArrayRef {
    let sources: Vec<&[T::Native]> =
        parts.iter().map(|part| &**part.as_primitive::<T>().values()).collect();
    let values: Vec<_> =
        places.iter().map(|at| sources[at.part as usize][at.row as usize]).collect();
    let array = PrimitiveArray::<T>::new(values.into(), nulls(parts, places));
    Arc::new(array.with_data_type(first.data_type().clone()))
}

fn bytes<T: ByteArrayType<Offset = i32>>(
    parts: &[&dyn Array],
    places: &[Place],
) -> Result<GenericByteArray<BinaryType>> {
    let arrays = parts.iter().map(|part| part.as_bytes::<T>());
    let sources: Vec<(&[i32], &[u8])> =
        arrays.map(|array| (array.value_offsets(), array.value_data())).collect();
    let spanned =
        |(offsets, _): &(&[i32], &[u8])| (offsets[offsets.len() - 1] - offsets[0]) as usize;
    let (bytes, rows) = (
        sources.iter().map(spanned).sum::<usize>(),
        parts.iter().map(|part| part.len()).sum::<usize>(),
    );
    let expected =
        if rows == places.len() { bytes } else { (bytes / rows.max(1) + 2) * places.len() };
    let mut builder = BytesBuilder::with_capacity(places.len(), expected.min(1 << 30));
    builder.extend_from(places.iter().map(|at| {
        let (offsets, data) = sources[at.part as usize];
        let bounds = &offsets[at.row as usize..at.row as usize + 2];
        (&data[bounds[0] as usize..], (bounds[1] - bounds[0]) as usize)
    }))?;
    builder.finish_binary(nulls(parts, places))
}

fn nulls(parts: &[&dyn Array], places: &[Place]) -> Option<NullBuffer> {
    if parts.iter().all(|part| part.null_count() == 0) {
        return None;
    }
    // A part without nulls reads the same set bit for every row, so the loop has no branch.
    let sources: Vec<(&[u8], usize, usize)> = (parts.iter())
        .map(|part| {
            part.nulls().map_or((&[1][..], 0, 0), |nulls| (nulls.validity(), nulls.offset(), !0))
        })
        .collect();
    let flags = BooleanBuffer::collect_bool(places.len(), |index| {
        let (bits, offset, mask) = sources[places[index].part as usize];
        let bit = (offset + places[index].row as usize) & mask;
        bits[bit / 8] >> (bit % 8) & 1 == 1
    });
    Some(NullBuffer::new(flags))
}
