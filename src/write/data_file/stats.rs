//! What the manifest records about a file's columns.

use crate::format::ColumnSummary;
use crate::meta::SimpleStats;
use crate::options::StatsMode;
use crate::store::FileStore;
use crate::types::{BinaryRow, DataField, Datum, text_bounds, upper_bound};

/// Keys keep long bounds whatever the options say, because merging depends on them.
const KEY_MODE: StatsMode = StatsMode::Truncate(128);

/// The mode of each column of the table.
pub(super) fn column_modes(store: &FileStore, general: StatsMode) -> Vec<StatsMode> {
    let options = &store.options().write;
    let mut counted = 0;
    let mode = |field: &DataField| {
        let own = options.stats.column_modes.get(&field.name).copied();
        let is_key = store.key_fields().iter().any(|key| key.id == field.id);
        if own.is_none() && is_key && options.files.thin {
            return KEY_MODE;
        }
        counted += 1;
        own.unwrap_or(if counted > options.stats.leading_columns {
            StatsMode::None
        } else {
            general
        })
    };
    store.schema().fields.iter().map(mode).collect()
}

pub(super) fn key_stats<'a>(
    columns: impl Iterator<Item = (&'a DataField, &'a ColumnSummary)>,
) -> SimpleStats {
    encode(columns.map(|(field, summary)| (field, summary, KEY_MODE)))
}

/// With the names of the columns, unless those are all.
pub(super) fn value_stats(
    fields: &[DataField],
    summaries: &[ColumnSummary],
    modes: &[StatsMode],
    dense: bool,
) -> (SimpleStats, Option<Vec<String>>) {
    let columns = (fields.iter().zip(summaries).zip(modes))
        .map(|((field, summary), mode)| (field, summary, *mode))
        .filter(|(.., mode)| !dense || *mode != StatsMode::None);
    let names: Vec<String> = columns.clone().map(|(field, ..)| field.name.clone()).collect();
    (encode(columns), (names.len() < fields.len()).then_some(names))
}

fn encode<'a>(
    columns: impl Iterator<Item = (&'a DataField, &'a ColumnSummary, StatsMode)>,
) -> SimpleStats {
    let (mut fields, mut minimums, mut maximums) = (Vec::new(), Vec::new(), Vec::new());
    let mut null_counts = Vec::new();
    for (field, summary, mode) in columns {
        let (min, max) = bounds(field, summary, mode).unwrap_or((Datum::Null, Datum::Null));
        fields.push(field.clone());
        minimums.push(min);
        maximums.push(max);
        null_counts.push((mode != StatsMode::None).then_some(summary.null_count as i64));
    }
    let row = |values| BinaryRow::from_values(&fields, values);
    SimpleStats::new(&row(&minimums), &row(&maximums), &null_counts)
}

fn bounds<'a>(
    field: &DataField,
    summary: &'a ColumnSummary,
    mode: StatsMode,
) -> Option<(Datum<'a>, Datum<'a>)> {
    match (mode, summary.min.as_bytes(), summary.max.as_bytes()) {
        (StatsMode::None | StatsMode::Counts, ..) => None,
        (StatsMode::Truncate(length), Some(min), Some(max)) if field.kind().is_text() => {
            Some(text_bounds(min, max, length)?.map(|bound| Datum::Bytes(bound.into())).into())
        }
        (StatsMode::Truncate(length), Some(min), Some(max)) => binary_bounds(min, max, length),
        (StatsMode::Full, Some(min), Some(max)) if !field.kind().is_text() => {
            binary_bounds(min, max, usize::MAX)
        }
        _ => Some((summary.min.clone(), summary.max.clone())),
    }
}

/// Older Java versions compare bytes as signed, and would skip files by exact bounds. These hold
/// in both orders: they end at the first byte that varies, or before it if its sign varies too.
fn binary_bounds<'a>(min: &'a [u8], max: &[u8], length: usize) -> Option<(Datum<'a>, Datum<'a>)> {
    let shared = min.iter().zip(max).take_while(|(low, high)| low == high).count();
    let is_negative = |bound: &[u8]| bound.get(shared).is_some_and(|byte| *byte >= 0x80);
    let length = length.min(shared + usize::from(is_negative(min) == is_negative(max)));
    let next = |last: u8| (last & 0x7f != 0x7f).then(|| last + 1);
    let max = upper_bound(max.iter().copied(), length, next)?;
    Some((Datum::bytes(&min[..length.min(min.len())]), Datum::Bytes(max.into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::TypeKind;

    fn truncated(kind: TypeKind, value: impl AsRef<[u8]>) -> Option<(Vec<u8>, Vec<u8>)> {
        let value = Datum::bytes(&value).into_owned();
        let summary = ColumnSummary { min: value.clone(), max: value, null_count: 0 };
        let field = DataField::new(0, "f", kind.nullable());
        let (min, max) = bounds(&field, &summary, StatsMode::Truncate(2))?;
        Some((min.as_bytes()?.to_vec(), max.as_bytes()?.to_vec()))
    }

    #[test]
    fn text_is_cut_by_characters_and_its_maximum_raised() {
        let cases = [
            ("ab", "ab", "ab"),
            ("abc", "ab", "ac"),
            ("日本語", "日本", "日札"),
            ("a\u{10ffff}z", "a\u{10ffff}", "b"),
            ("a\u{d7ff}z", "a\u{d7ff}", "a\u{e000}"),
        ];
        for (value, min, max) in cases {
            assert_eq!(truncated(TypeKind::STRING, value), Some((min.into(), max.into())));
        }
        assert_eq!(truncated(TypeKind::STRING, "\u{10ffff}\u{10ffff}a"), None);
    }

    #[test]
    fn bytes_that_cannot_be_raised_have_no_bounds() {
        assert_eq!(truncated(TypeKind::BYTES, [1, 255, 0]), Some((vec![1, 255], vec![2])));
        assert_eq!(truncated(TypeKind::BYTES, [255, 255]), Some((vec![255; 2], vec![255; 2])));
        assert_eq!(truncated(TypeKind::BYTES, [255, 255, 0]), None);
    }

    #[test]
    fn binary_bounds_hold_for_signed_and_unsigned_bytes() {
        let bytes = [0, 1, 0x7e, 0x7f, 0x80, 0xfe, 0xff];
        let mut values = vec![vec![]];
        for first in bytes {
            values.push(vec![first]);
            values.extend(bytes.map(|second| vec![first, second]));
        }
        let signed = |value: &[u8]| value.iter().map(|byte| *byte as i8).collect::<Vec<_>>();
        for range in (1..=values.len()).flat_map(|count| values.windows(count)) {
            for length in [1, 2, usize::MAX] {
                let bounds = binary_bounds(&range[0], &range[range.len() - 1], length);
                let Some((min, max)) = bounds else { continue };
                let (min, max) = (min.as_bytes().unwrap(), max.as_bytes().unwrap());
                for value in range {
                    assert!((min..=max).contains(&&value[..]), "{value:?}");
                    assert!((signed(min)..=signed(max)).contains(&signed(value)), "{value:?}");
                }
            }
        }
        let expected = (Datum::bytes(b"ab"), Datum::bytes(b"ae"));
        assert_eq!(binary_bounds(b"abz", b"ada", 16), Some(expected));
    }
}
