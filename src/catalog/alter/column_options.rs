//! Keeps the options that name columns in step with the columns.

use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Result};
use crate::options::{Mention, RawOptions, with_names};
use crate::types::{DataField, MAX_LENGTH, TypeKind};

/// A comment that starts with one of these markers puts its column on that option's list.
const DIRECTIVES: [(&str, &str); 4] = [
    ("__BLOB_FIELD", "blob-field"),
    ("__BLOB_DESCRIPTOR_FIELD", "blob-descriptor-field"),
    ("__BLOB_VIEW_FIELD", "blob-view-field"),
    ("__VECTOR_FIELD", "vector-field"),
];

/// Options, and for each column at least the keys of those that name it.
#[derive(Default)]
pub(super) struct ColumnOptions {
    pub(super) raw: RawOptions,
    keys: HashMap<String, BTreeSet<String>>,
}

impl ColumnOptions {
    pub(super) fn new(options: &RawOptions) -> Self {
        let mut all = Self::default();
        options.iter().for_each(|(key, value)| all.set(key.clone(), value.clone()));
        all
    }

    pub(super) fn set(&mut self, key: String, value: String) {
        with_names(&key, &value, &mut |mention| {
            self.keys.entry(mention.column.to_owned()).or_default().insert(key.clone());
            None
        });
        self.raw.insert(key, value);
    }

    pub(super) fn rename(&mut self, path: &[String], new_name: &str) {
        let (column, nested) = match path {
            [column] => (column, None),
            [column, _, field] => (column, Some(field.as_str())),
            _ => return,
        };
        let mut rename = |mention: Mention<'_>| {
            (mention.column == column && mention.nested == nested).then(|| new_name.to_owned())
        };
        let keys = self.keys.remove(column).unwrap_or_default().into_iter();
        let renamed: Vec<_> = keys
            .filter_map(|key| self.raw.remove(&key).map(|it| with_names(&key, &it, &mut rename)))
            .collect();
        renamed.into_iter().for_each(|(key, value)| self.set(key, value));
    }

    /// Any other option that names a dropped column must be changed along with it.
    pub(super) fn forget(&mut self, column: &str) {
        let of_map = format!("fields.{column}.map.");
        let of_vector = format!("field.{column}.vector-dim");
        for key in self.keys.get(column).into_iter().flatten() {
            if key.starts_with(&of_map) || *key == of_vector {
                self.raw.remove(key);
            } else if DIRECTIVES.iter().any(|(_, list)| list == key) {
                let mut names = self.raw.list(key);
                names.retain(|name| name != column);
                match names.is_empty() {
                    true => self.raw.remove(key),
                    false => self.raw.insert(key.clone(), names.join(",")),
                };
            }
        }
    }

    pub(super) fn apply_directive(&mut self, column: &mut DataField) -> Result<()> {
        if is_directive(column.description.as_deref()) {
            let lists = DIRECTIVES.map(|(_, key)| key.to_owned());
            self.keys.entry(column.name.clone()).or_default().extend(lists);
        }
        apply_directive(column, &mut self.raw)
    }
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
