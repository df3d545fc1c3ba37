//! Picks rows out of several arrays of one type, without joining the arrays first.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{BinaryType, ByteArrayType, Utf8Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, GenericByteArray, PrimitiveArray, StringArray,
    downcast_primitive_array, new_empty_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType as Arrow;

use super::BytesBuilder;
use crate::error::{Error, Result};
use crate::runtime::prefetch;

/// How many values ahead of the present one memory is asked for.
const LOOKAHEAD: usize = 32;

/// A row of one of several arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) part: u32,
    pub(crate) row: u32,
}

impl Place {
    /// For gathering from a single array.
    pub(crate) fn in_one_part(rows: impl IntoIterator<Item = u32>) -> Vec<Self> {
        rows.into_iter().map(|row| Self { part: 0, row }).collect()
    }
}

/// There must be a part.
pub(crate) fn gather(parts: &[&dyn Array], places: &[Place]) -> Result<ArrayRef> {
    gather_under(parts, places, nulls(parts, places))
}

/// For a caller that knows which of the picked rows are null.
pub(crate) fn gather_under(
    parts: &[&dyn Array],
    places: &[Place],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let first = *parts.first().ok_or_else(|| Error::internal("nothing to gather from"))?;
    if places.is_empty() {
        return Ok(new_empty_array(first.data_type()));
    }
    downcast_primitive_array! {
        first => Ok(primitives(first, parts, places, nulls)),
        Arrow::Binary => Ok(Arc::new(bytes::<BinaryType>(parts, places, nulls)?)),
        Arrow::Utf8 => {
            let (offsets, data, nulls) = bytes::<Utf8Type>(parts, places, nulls)?.into_parts();
            // SAFETY: each value is a whole value of a string array.
            Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, data, nulls) }))
        }
        _ => {
            let pairs = places.iter().map(|place| (place.part as usize, place.row as usize));
            Ok(arrow_select::interleave::interleave(parts, &pairs.collect::<Vec<_>>())?)
        }
    }
}

/// Whether few rows are picked out of many, so that most values are not in the processor's cache.
fn is_sparse(parts: &[&dyn Array], places: &[Place]) -> bool {
    parts.iter().map(|part| part.len()).sum::<usize>() > (4 * places.len()).max(1 << 16)
}

/// Past the end it stays at the last place.
#[inline(always)]
fn ahead(places: &[Place], index: usize) -> &Place {
    &places[index.min(places.len() - 1)]
}

fn primitives<T: ArrowPrimitiveType>(
    first: &PrimitiveArray<T>,
    parts: &[&dyn Array],
    places: &[Place],
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let sources: Vec<&[T::Native]> =
        parts.iter().map(|part| &**part.as_primitive::<T>().values()).collect();
    let value = |at: &Place| sources[at.part as usize][at.row as usize];
    let values: Vec<_> = if is_sparse(parts, places) {
        let fetch = |(index, at)| {
            let next = ahead(places, index + LOOKAHEAD);
            prefetch(sources[next.part as usize].as_ptr().wrapping_add(next.row as usize));
            value(at)
        };
        places.iter().enumerate().map(fetch).collect()
    } else {
        places.iter().map(value).collect()
    };
    let array = PrimitiveArray::<T>::new(values.into(), nulls);
    Arc::new(array.with_data_type(first.data_type().clone()))
}

fn bytes<T: ByteArrayType<Offset = i32>>(
    parts: &[&dyn Array],
    places: &[Place],
    nulls: Option<NullBuffer>,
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
    let value = |at: &Place| {
        let (offsets, data) = sources[at.part as usize];
        let bounds = &offsets[at.row as usize..at.row as usize + 2];
        (&data[bounds[0] as usize..], (bounds[1] - bounds[0]) as usize)
    };
    if is_sparse(parts, places) {
        // A value's offsets are asked for first, and its bytes once those have come.
        let fetch = |(index, at)| {
            let far = ahead(places, index + LOOKAHEAD);
            prefetch(sources[far.part as usize].0.as_ptr().wrapping_add(far.row as usize));
            let (bytes, length) = value(ahead(places, index + LOOKAHEAD / 2));
            prefetch(bytes.as_ptr());
            prefetch(bytes.as_ptr().wrapping_add(length.max(31)));
            value(at)
        };
        builder.extend_from(places.iter().enumerate().map(fetch))?;
    } else {
        builder.extend_from(places.iter().map(value))?;
    }
    builder.finish_binary(nulls)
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
    let word = |places: &[Place]| {
        places.iter().rfold(0, |word, at| {
            let (bits, offset, mask) = sources[at.part as usize];
            let bit = (offset + at.row as usize) & mask;
            word << 1 | u64::from(bits[bit / 8] >> (bit % 8) & 1)
        })
    };
    let words: Vec<u64> = places.chunks(64).map(|places| word(places).to_le()).collect();
    Some(NullBuffer::new(BooleanBuffer::new(words.into(), 0, places.len())))
}

#[cfg(test)]
mod tests {
    use arrow_array::Int64Array;

    use super::*;

    #[test]
    fn few_rows_out_of_many_equal_arrows_pick() {
        let mut random = fastrand::Rng::with_seed(3);
        let numbers: Int64Array = (0..40_000).map(|n| (n % 7 > 0).then_some(n)).collect();
        let texts: StringArray =
            numbers.iter().map(|n| Some("é".repeat(n? as usize % 40))).collect();
        let pairs: Vec<_> = (0..700).map(|_| (random.usize(..2), random.usize(..39_000))).collect();
        let place = |(part, row): &(usize, usize)| Place { part: *part as u32, row: *row as u32 };
        let places: Vec<Place> = pairs.iter().map(place).collect();
        for column in [&numbers as &dyn Array, &texts] {
            let sliced = column.slice(1000, 39_000);
            let parts = [column, sliced.as_ref()];
            assert!(is_sparse(&parts, &places));
            let expected = arrow_select::interleave::interleave(&parts, &pairs).unwrap();
            assert_eq!(&gather(&parts, &places).unwrap(), &expected);
        }
    }
}
