//! The text that Java makes of rows, collections and durations in its system tables.

use std::fmt::Display;
use std::time::Duration;

use serde_json::Value;

use crate::error::Result;
use crate::options::RawOptions;
use crate::types::text::{format_legacy, format_value};
use crate::types::{BinaryView, DataField, Datum, TypeKind};

fn joined(open: &str, items: impl IntoIterator<Item = impl Display>, close: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    [open, &items.join(", "), close].concat()
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    joined("[", items, "]")
}

pub(super) fn map(pairs: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    joined("{", pairs.into_iter().map(|(key, value)| format!("{key}={value}")), "}")
}

/// The cast of a row to STRING, as in `{2024-01-31, null}`.
pub(super) fn partition(row: BinaryView<'_>, fields: &[DataField]) -> Result<String> {
    let texts = fields.iter().enumerate().map(|(index, field)| {
        let value = if index < row.len() { row.get(index, field.kind())? } else { Datum::Null };
        format_value(&value, field.kind())
    });
    Ok(joined("{", texts.collect::<Result<Vec<_>>>()?, "}"))
}

/// `toString` of a value's internal form. For bytes Java prints an address, and we their digits.
pub(super) fn object(value: &Datum<'_>, kind: &TypeKind) -> Result<String> {
    match value {
        Datum::Bytes(bytes) if !kind.is_text() => {
            Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
        }
        _ => format_legacy(value, kind),
    }
}

/// As in `PT26H0.5S`.
pub(super) fn duration(duration: Duration) -> String {
    let (seconds, nanos) = (duration.as_secs(), duration.subsec_nanos());
    let part = |count, unit| if count > 0 { format!("{count}{unit}") } else { String::new() };
    let mut text = format!("PT{}{}", part(seconds / 3600, 'H'), part(seconds / 60 % 60, 'M'));
    if seconds % 60 > 0 || nanos > 0 || seconds == 0 {
        let digits = format!("{}.{nanos:09}", seconds % 60);
        text.extend([digits.trim_end_matches('0').trim_end_matches('.'), "S"]);
    }
    text
}

/// In the order of a `HashMap` that was given the keys of `inserted` in turn, and then any others.
pub(super) fn in_hash_order<'a>(
    options: &'a RawOptions,
    inserted: &[String],
) -> Vec<(&'a String, &'a String)> {
    let buckets = (options.len() * 4).div_ceil(3).next_power_of_two().max(16);
    let mut pairs: Vec<_> = options.iter().collect();
    pairs.sort_by_cached_key(|(key, _)| {
        let step = |hash: u32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
        let hash = key.encode_utf16().fold(0, step);
        let turn = inserted.iter().position(|other| other == *key).unwrap_or(usize::MAX);
        ((hash ^ (hash >> 16)) as usize % buckets, turn)
    });
    pairs
}

/// Objects as Jackson indents them.
pub(super) fn indented_json(value: &Value, depth: usize) -> String {
    let Value::Object(members) = value else { return value.to_string() };
    let indent = "  ".repeat(depth);
    let lines = members.iter().map(|(key, member)| {
        format!("{indent}  {} : {}", Value::from(key.as_str()), indented_json(member, depth + 1))
    });
    match lines.collect::<Vec<_>>().join(",\n") {
        lines if lines.is_empty() => "{ }".to_owned(),
        lines => format!("{{\n{lines}\n{indent}}}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_spelled_as_in_java() {
        let texts = [0, 500, 10_000, 60_000, 86_400_000, 93_600_250, 3_661_000]
            .map(|millis| duration(Duration::from_millis(millis)));
        assert_eq!(texts, ["PT0S", "PT0.5S", "PT10S", "PT1M", "PT24H", "PT26H0.25S", "PT1H1M1S"]);
    }
}
