//! The statistics of column chunks and the bounds in the page index.

use parquet::basic::{BoundaryOrder, Type as Physical};
use parquet::data_type::ByteArray;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::error::parquet_error;
use super::page::{DataPage, Leaf};
use super::schema::decimal_width;
use crate::error::Result;
use crate::format::ColumnSummary;
use crate::format::statistics::has_order;
use crate::types::{Datum, TypeKind, nanos_per, timestamp_unit};

pub(super) fn chunk_statistics(leaf: &Leaf, summary: &ColumnSummary, length: usize) -> Statistics {
    fn typed<T>(
        bounds: Option<[Vec<u8>; 2]>,
        summary: &ColumnSummary,
        value: impl Fn(Vec<u8>) -> Option<T>,
    ) -> ValueStatistics<T> {
        let is_exact =
            |stored: &[u8], bound: &Datum<'_>| bound.as_bytes().is_none_or(|b| b == stored);
        let exact = (bounds.as_ref())
            .map(|[min, max]| (is_exact(min, &summary.min), is_exact(max, &summary.max)));
        let (min_is_exact, max_is_exact) = exact.unwrap_or_default();
        let [min, max] = bounds.map_or([None, None], |bounds| bounds.map(value));
        ValueStatistics::new(min, max, None, Some(summary.null_count), false)
            .with_min_is_exact(min_is_exact)
            .with_max_is_exact(max_is_exact)
    }
    fn number<T, const N: usize>(read: fn([u8; N]) -> T) -> impl Fn(Vec<u8>) -> Option<T> {
        move |stored| stored.try_into().ok().map(read)
    }
    let bounds = stored_bounds(leaf, summary, length);
    match leaf.descriptor.physical_type() {
        Physical::BOOLEAN => Statistics::Boolean(typed(bounds, summary, |bit| Some(bit == [1]))),
        Physical::INT32 => Statistics::Int32(typed(bounds, summary, number(i32::from_le_bytes))),
        Physical::INT64 => Statistics::Int64(typed(bounds, summary, number(i64::from_le_bytes))),
        Physical::INT96 => Statistics::Int96(typed(bounds, summary, |_| None)),
        Physical::FLOAT => Statistics::Float(typed(bounds, summary, number(f32::from_le_bytes))),
        Physical::DOUBLE => Statistics::Double(typed(bounds, summary, number(f64::from_le_bytes))),
        Physical::BYTE_ARRAY => Statistics::ByteArray(typed(bounds, summary, |v| Some(v.into()))),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            let value = |stored| Some(ByteArray::from(stored).into());
            Statistics::FixedLenByteArray(typed(bounds, summary, value))
        }
    }
}

/// `None` unless every page that has values has bounds.
pub(super) fn column_index(
    leaf: &Leaf,
    pages: &[DataPage],
    length: usize,
) -> Result<Option<ColumnIndexMetaData>> {
    if !has_stored_order(leaf) {
        return Ok(None);
    }
    let mut index = ColumnIndexBuilder::new(leaf.descriptor.physical_type());
    for DataPage { summary, .. } in pages {
        let null_count = summary.null_count as i64;
        match stored_bounds(leaf, summary, length) {
            Some([min, max]) => index.append(false, min, max, null_count),
            None if summary.min.is_null() => index.append(true, vec![], vec![], null_count),
            None => return Ok(None),
        }
    }
    // Shortening can put bounds out of order.
    let is_whole = |bound: &Datum<'_>| bound.as_bytes().is_none_or(|bytes| bytes.len() <= length);
    let summaries = || pages.iter().map(|page| &page.summary).filter(|page| !page.min.is_null());
    if summaries().all(|page| is_whole(&page.min) && is_whole(&page.max))
        && summaries().is_sorted_by(|a, b| a.min <= b.min && a.max <= b.max)
    {
        index.set_boundary_order(BoundaryOrder::ASCENDING);
    }
    index.build().map(Some).map_err(parquet_error)
}

fn has_stored_order(leaf: &Leaf) -> bool {
    has_order(&leaf.path.kind) && leaf.descriptor.physical_type() != Physical::INT96
}

/// PLAIN-encoded, with byte values cut to about `length`.
fn stored_bounds(leaf: &Leaf, summary: &ColumnSummary, length: usize) -> Option<[Vec<u8>; 2]> {
    if !has_stored_order(leaf) {
        return None;
    }
    let (kind, physical) = (&leaf.path.kind, leaf.descriptor.physical_type());
    let integer = |value: i128| match (kind, physical) {
        (_, Physical::INT32) => (value as i32).to_le_bytes().to_vec(),
        (TypeKind::Decimal { precision: precision @ 19.., .. }, _) => {
            value.to_be_bytes()[16 - decimal_width(*precision)..].to_vec()
        }
        (TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision), _) => {
            let unit = i128::from(nanos_per(timestamp_unit(*precision)));
            ((value / unit) as i64).to_le_bytes().to_vec()
        }
        _ => (value as i64).to_le_bytes().to_vec(),
    };
    let stored = |bound: &Datum<'_>, is_upper: bool| match *bound {
        Datum::Null => None,
        Datum::Bool(value) => Some(vec![value.into()]),
        Datum::Int(value) => Some(integer(value.into())),
        Datum::Decimal(value) | Datum::Timestamp(value) => Some(integer(value)),
        // Parquet's order has no place for NaN, and does not tell the zeros apart.
        Datum::Float(value) if value.is_nan() => None,
        Datum::Float(value) => {
            let zero = if is_upper { 0.0 } else { -0.0 };
            let value = if value == 0.0 { zero } else { value };
            Some(match physical {
                Physical::FLOAT => (value as f32).to_le_bytes().to_vec(),
                _ => value.to_le_bytes().to_vec(),
            })
        }
        Datum::Bytes(ref value) if value.len() <= length => Some(value.to_vec()),
        Datum::Bytes(ref value) if kind.is_text() => shorten_text(&value[..length], is_upper),
        Datum::Bytes(ref value) => shorten_binary(&value[..length], is_upper),
    };
    Some([stored(&summary.min, false)?, stored(&summary.max, true)?])
}

/// A bound of everything that starts with `prefix`, which may end inside a character.
fn shorten_text(prefix: &[u8], is_upper: bool) -> Option<Vec<u8>> {
    let mut text = prefix.utf8_chunks().next()?.valid().to_owned();
    if is_upper {
        let successor = |last: char| char::from_u32(u32::from(last) + 1);
        let next = std::iter::from_fn(|| text.pop()).find_map(successor)?;
        text.push(next);
    }
    Some(text.into_bytes())
}

fn shorten_binary(prefix: &[u8], is_upper: bool) -> Option<Vec<u8>> {
    let mut bytes = prefix.to_vec();
    if is_upper {
        let next = std::iter::from_fn(|| bytes.pop()).find_map(|last| last.checked_add(1))?;
        bytes.push(next);
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_bounds_still_enclose_the_value() {
        let cut = &"aé€".as_bytes()[..4];
        assert_eq!(shorten_text(cut, false).unwrap(), "aé".as_bytes());
        assert_eq!(shorten_text(cut, true).unwrap(), "aê".as_bytes());
        assert_eq!(shorten_text("a\u{10ffff}".as_bytes(), true).unwrap(), b"b");
        assert_eq!(shorten_binary(&[1, 255], true).unwrap(), [2]);
        assert_eq!(shorten_binary(&[255, 255], true), None);
    }
}
