//! The one rule for which parts of an option are the names of columns.

use std::collections::HashMap;

use super::RawOptions;
use super::shredding::{VARIANT_SCHEMA_KEYS, with_renamed_columns};
use crate::types::{DataField, TypeKind};

/// Options whose value is a list of columns.
const LISTS: [&str; 14] = [
    "blob-descriptor-field",
    "blob-field",
    "blob-view-field",
    "blob.stored-descriptor-fields",
    "bucket-key",
    "changelog-producer.row-deduplicate-ignore-fields",
    "clustering.columns",
    "orc.bloom.filter.columns",
    "partial-update.remove-record-on-sequence-group",
    "record-level.time-field",
    "rowkind.field",
    "sequence.field",
    "vector-field",
    "video-frame-field",
];

/// Settings of a column whose value lists fields of the rows that the column holds.
const NESTED_LISTS: [&str; 3] = ["nested-key", "nested-sequence-field", "ts-field"];

/// A name in an option's key or value.
#[derive(Clone, Copy)]
pub(crate) struct Mention<'a> {
    pub(crate) column: &'a str,
    /// If the name is that of a field of the rows in the column's array or map.
    pub(crate) nested: Option<&'a str>,
}

type Rename<'r> = dyn FnMut(Mention<'_>) -> Option<String> + 'r;

/// The option with each name that `rename` has another for replaced.
pub(crate) fn with_names(key: &str, value: &str, rename: &mut Rename<'_>) -> (String, String) {
    if VARIANT_SCHEMA_KEYS.contains(&key) {
        let value = with_renamed_columns(value, |column| rename(Mention { column, nested: None }));
        return (key.to_owned(), value);
    }
    let mut columns = |list: &str| each(list, |column| rename(Mention { column, nested: None }));
    match key.splitn(3, '.').collect::<Vec<_>>()[..] {
        [group @ ("fields" | "field"), names, setting] => {
            let key = [group, &columns(names), setting].join(".");
            let value = if setting == "sequence-group" {
                columns(value)
            } else if NESTED_LISTS.contains(&setting) {
                each(value, |field| rename(Mention { column: names, nested: Some(field) }))
            } else {
                value.to_owned()
            };
            (key, value)
        }
        ["file-index", kind, rest] => {
            // `column[key]` is one key of a map.
            let mut indexed = |name: &str| {
                let (column, map_key) = name.split_at(name.find('[').unwrap_or(name.len()));
                rename(Mention { column, nested: None }).map(|column| column + map_key)
            };
            match rest.rsplit_once('.') {
                Some((name, setting)) => (
                    ["file-index", kind, &each(name, indexed), setting].join("."),
                    value.to_owned(),
                ),
                None if rest == "columns" => (key.to_owned(), each(value, &mut indexed)),
                None => (key.to_owned(), value.to_owned()),
            }
        }
        [index, "index", "columns"] if index.starts_with("pk-") => (key.to_owned(), columns(value)),
        _ if LISTS.contains(&key) => (key.to_owned(), columns(value)),
        _ => match key.split_once('#').filter(|_| key.starts_with("parquet.")) {
            Some((setting, name)) => ([setting, &columns(name)].join("#"), value.to_owned()),
            None => (key.to_owned(), value.to_owned()),
        },
    }
}

fn each(list: &str, mut rename: impl FnMut(&str) -> Option<String>) -> String {
    let names = list.split(',').map(|name| rename(name.trim()).unwrap_or_else(|| name.to_owned()));
    names.collect::<Vec<_>>().join(",")
}

impl RawOptions {
    /// These options of a table with the columns `from`, for when it has the columns `to` and stores
    /// the options `stored`. Those decide wherever only one side has a column that is named.
    pub(crate) fn following(&self, from: &[DataField], to: &[DataField], stored: &Self) -> Self {
        if from == to {
            return self.clone();
        }
        let (there, back) = (Counterparts::new(from, to), Counterparts::new(to, from));
        let mut options = Self::default();
        for (key, value) in self.iter() {
            match there.translate(key, value) {
                (translated, true) => options.extend([translated]),
                // Unless the key itself is of a column that was not there.
                _ => {
                    let ((key, _), is_whole) = there.translate(key, "");
                    let theirs = stored.get(&key).filter(|_| is_whole).cloned();
                    options.extend(theirs.map(|value| (key, value)));
                }
            }
        }
        let of_lost_columns = stored.iter().filter(|(key, value)| !back.translate(key, value).1);
        options.extend(of_lost_columns.map(|(key, value)| (key.clone(), value.clone())));
        options
    }
}

/// Each column of one schema by its name, with the column of the same id in another.
struct Counterparts<'a>(HashMap<&'a str, (&'a DataField, Option<&'a DataField>)>);

impl<'a> Counterparts<'a> {
    fn new(from: &'a [DataField], to: &'a [DataField]) -> Self {
        let by_id: HashMap<_, _> = to.iter().map(|field| (field.id, field)).collect();
        Self(from.iter().map(|own| (&*own.name, (own, by_id.get(&own.id).copied()))).collect())
    }

    /// Also tells whether all that it names has a counterpart. Unknown names stay.
    fn translate(&self, key: &str, value: &str) -> ((String, String), bool) {
        let mut is_whole = true;
        let option = with_names(key, value, &mut |Mention { column, nested }| {
            let (own, mut other) = *self.0.get(column)?;
            if let Some(name) = nested {
                let id = nested_fields(own).iter().find(|field| field.name == name)?.id;
                other = other.and_then(|of| nested_fields(of).iter().find(|field| field.id == id));
            }
            is_whole &= other.is_some();
            other.map(|field| field.name.clone())
        });
        (option, is_whole)
    }
}

fn nested_fields(column: &DataField) -> &[DataField] {
    match column.kind() {
        TypeKind::Array(part) | TypeKind::Map(_, part) => match &part.kind {
            TypeKind::Row(fields) => fields,
            _ => &[],
        },
        _ => &[],
    }
}
