//! Keeps the options that name columns in step with the columns.

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::types::{DataField, MAX_LENGTH, TypeKind};

/// A comment that starts with one of these markers puts its column on that option's list.
const DIRECTIVES: [(&str, &str); 4] = [
    ("__BLOB_FIELD", "blob-field"),
    ("__BLOB_DESCRIPTOR_FIELD", "blob-descriptor-field"),
    ("__BLOB_VIEW_FIELD", "blob-view-field"),
    ("__VECTOR_FIELD", "vector-field"),
];

pub(super) fn rename(options: &mut RawOptions, old: &str, new: &str) {
    let renamed = |list: &str| {
        let names = list.split(',').map(|name| if name.trim() == old { new } else { name });
        names.collect::<Vec<_>>().join(",")
    };
    let entries = options.iter().map(|(key, value)| {
        let of_columns = key.strip_prefix("fields.").and_then(|rest| rest.split_once('.'));
        match (key.as_str(), of_columns) {
            ("bucket-key" | "sequence.field", _) => (key.clone(), renamed(value)),
            (_, Some((names, setting))) => (
                format!("fields.{}.{setting}", renamed(names)),
                if setting == "sequence-group" { renamed(value) } else { value.clone() },
            ),
            _ => (key.clone(), value.clone()),
        }
    });
    *options = entries.collect();
}

pub(super) fn forget(options: &mut RawOptions, column: &str) {
    for (_, key) in DIRECTIVES {
        let mut names = options.list(key);
        let Some(index) = names.iter().position(|name| name == column) else { continue };
        names.remove(index);
        match names.is_empty() {
            true => options.remove(key),
            false => options.insert(key.into(), names.join(",")),
        };
    }
    let (of_map, of_vector) =
        (format!("fields.{column}.map."), format!("field.{column}.vector-dim"));
    options.retain(|key, _| !key.starts_with(&of_map) && *key != of_vector);
}

pub(super) fn is_directive(comment: Option<&str>) -> bool {
    let comment = comment.unwrap_or_default().trim();
    comment.starts_with("__BLOB") || comment.starts_with("__VECTOR")
}

/// Obeys a comment such as `__BLOB_FIELD; a photo` or `__VECTOR_FIELD;128`. That is the only way to
/// add such a column, since the lists are immutable.
pub(in crate::catalog) fn apply_directive(
    column: &mut DataField,
    options: &mut RawOptions,
) -> Result<()> {
    let Some(comment) = column.description.take_if(|text| is_directive(Some(text))) else {
        return Ok(());
    };
    let refusal = Error::invalid_argument(format_args!(
        "the directive '{comment}' is malformed, or does not suit column '{}' of type {}",
        column.name, column.data_type
    ));
    let (marker, mut rest) = first_part(&comment);
    let Some(&(_, key)) = DIRECTIVES.iter().find(|(known, _)| *known == marker) else {
        return Err(refusal);
    };
    let is_bytes = |kind: &TypeKind| {
        matches!(kind, TypeKind::Binary(_) | TypeKind::VarBinary(_) | TypeKind::Blob)
    };
    match (&mut column.data_type.kind, key) {
        (TypeKind::Array(element), "vector-field") => {
            let length;
            (length, rest) = first_part(rest);
            let length = length.parse().ok().filter(|length| (1..=MAX_LENGTH).contains(length));
            column.data_type.kind = TypeKind::Vector(element.clone(), length.ok_or(refusal)?);
        }
        (TypeKind::Array(part) | TypeKind::Map(_, part), "blob-field") if is_bytes(&part.kind) => {
            part.kind = TypeKind::Blob;
        }
        (kind, _) if is_bytes(kind) && key != "vector-field" => *kind = TypeKind::Blob,
        _ => return Err(refusal),
    }
    column.description = (!rest.is_empty()).then(|| rest.to_owned());
    let mut names = options.list(key);
    if !names.contains(&column.name) {
        names.push(column.name.clone());
    }
    options.insert(key.into(), names.join(","));
    Ok(())
}

fn first_part(text: &str) -> (&str, &str) {
    let (first, rest) = text.split_once(';').unwrap_or((text, ""));
    (first.trim(), rest.trim())
}
