//! Arrays, maps and rows as text: `[1, 2]`, `{a -> 1}` and `{1, a}`.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use super::cast;
use super::strings::build_text;
use crate::error::{Error, Result};
use crate::types::TypeKind;
use crate::types::text::{not_a_value, trim};

pub(super) fn format(column: &ArrayRef, from: &TypeKind, _: &TypeKind) -> Result<ArrayRef> {
    let (parts, offsets, [open, between, close]) = match from {
        TypeKind::Array(_) => {
            let lists = column.as_list::<i32>();
            (std::slice::from_ref(lists.values()), Some(lists.offsets()), ["[", "", "]"])
        }
        TypeKind::Map(..) => {
            let maps = column.as_map();
            (maps.entries().columns(), Some(maps.offsets()), ["{", " -> ", "}"])
        }
        _ => (column.as_struct().columns(), None, ["{", ", ", "}"]),
    };
    let parts = parts.iter().zip(from.children());
    let parts = parts.map(|(part, of)| cast(part, &of.kind, &TypeKind::STRING));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let parts: Vec<_> = parts.iter().map(|part| part.as_string::<i32>()).collect();
    build_text(column, |out, row| {
        let items: Range<usize> =
            offsets.map_or(row..row + 1, |ends| ends[row] as usize..ends[row + 1] as usize);
        out.push_str(open);
        for item in items.clone() {
            out.push_str(if item > items.start { ", " } else { "" });
            for (index, part) in parts.iter().enumerate() {
                out.push_str(if index > 0 { between } else { "" });
                out.push_str(if part.is_valid(item) { part.value(item) } else { "null" });
            }
        }
        out.push_str(close);
        Ok(())
    })
}

/// Also takes `ARRAY(1, 2)`, `MAP(a, 1)` and `STRUCT(1, a)`.
pub(super) fn parse(column: &ArrayRef, _: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    let kinds = to.children();
    let mut parts: Vec<_> = kinds.iter().map(|_| StringBuilder::new()).collect();
    let (mut lengths, mut valid) = (Vec::new(), Vec::new());
    let is_map = matches!(to, TypeKind::Map(..));
    for text in column.as_string::<i32>() {
        let text = text.map(trim).filter(|text| !(is_map && text.eq_ignore_ascii_case("null")));
        let items = text.map(|text| items(text, to).ok_or_else(|| not_a_value(text, to)));
        let mut items = items.transpose()?.unwrap_or_default();
        if matches!(to, TypeKind::Row(_)) {
            items.resize(kinds.len(), "null".to_owned());
        }
        for (item, part) in items.iter().zip((0..kinds.len()).cycle()) {
            parts[part].append_option(Some(item).filter(|item| *item != "null"));
        }
        lengths.push(items.len() / kinds.len().max(1));
        valid.push(text.is_some());
    }
    let mut children = Vec::with_capacity(parts.len());
    for (part, of) in parts.iter_mut().zip(kinds) {
        children.push(cast(&(Arc::new(part.finish()) as ArrayRef), &TypeKind::STRING, &of.kind)?);
    }
    let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), Some(NullBuffer::from(valid)));
    let row = |of: &Arrow, children, nulls, rows| match of {
        Arrow::Struct(fields) => {
            StructArray::try_new_with_length(fields.clone(), children, nulls, rows)
                .map_err(Error::invalid_argument)
        }
        other => Err(Error::internal(format_args!("{other} is no row"))),
    };
    Ok(match to.to_arrow() {
        Arrow::List(of) => Arc::new(ListArray::try_new(of, offsets, children.remove(0), nulls)?),
        Arrow::Map(of, sorted) => {
            let count = children[0].len();
            let entries = row(of.data_type(), children, None, count)?;
            Arc::new(MapArray::try_new(of, offsets, entries, nulls, sorted)?)
        }
        other => Arc::new(row(&other, children, nulls, column.len())?),
    })
}

/// The elements, the fields (all or none), or keys and values in turn.
fn items(text: &str, kind: &TypeKind) -> Option<Vec<String>> {
    let (function, open, close) = match kind {
        TypeKind::Array(_) => ("ARRAY", '[', ']'),
        TypeKind::Map(..) => ("MAP", '{', '}'),
        _ => ("STRUCT", '{', '}'),
    };
    let bracketed = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
    let content = bracketed.or_else(|| {
        let (name, arguments) = text.strip_suffix(')')?.split_once('(')?;
        trim(name).eq_ignore_ascii_case(function).then_some(arguments)
    })?;
    let mut items = split(trim(content), matches!(kind, TypeKind::Map(..)));
    match kind {
        TypeKind::Map(..) => {
            if bracketed.is_some() {
                let pairs = items.iter().map(|entry| entry.split_once("->").map(<[_; 2]>::from));
                let pairs = pairs.collect::<Option<Vec<_>>>()?;
                items = pairs.as_flattened().iter().map(|part| trim(part).to_owned()).collect();
            }
            let (pairs, []) = items.as_chunks::<2>() else { return None };
            // The last value of a key wins.
            let mut seen = std::collections::HashSet::new();
            let kept: Vec<_> = pairs.iter().rev().filter(|[key, _]| seen.insert(key)).collect();
            Some(kept.into_iter().rev().flatten().cloned().collect())
        }
        TypeKind::Row(fields) => (items.is_empty() || items.len() == fields.len()).then_some(items),
        _ => Some(items),
    }
}

/// Cuts at commas outside quotes and brackets. Maps lose their quotes and escaped characters.
fn split(content: &str, drop_quoting: bool) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    for c in content.chars() {
        let quoting = escaped || matches!(c, '\\' | '"');
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '[' | '{' | '(' => depth += 1,
            ']' | '}' | ')' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                items.push(std::mem::take(&mut item));
                continue;
            }
            _ => {}
        }
        if !(quoting && drop_quoting) {
            item.push(c);
        }
    }
    items.push(item);
    items.iter().filter(|item| !item.is_empty()).map(|item| trim(item).to_owned()).collect()
}
