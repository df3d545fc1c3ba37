//! The scalar indexes that a primary-key table declares.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{GlobalIndexKind, GlobalIndexOptions, RawOptions};
use crate::error::{Result, ResultExt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PkIndexKind {
    BTree,
    Bitmap,
    /// Of the elements of an array.
    MultiValue,
}

impl PkIndexKind {
    const ALL: [Self; 3] = [Self::BTree, Self::Bitmap, Self::MultiValue];

    /// As options and the index manifest have it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::BTree => "btree",
            Self::Bitmap => "bitmap",
            Self::MultiValue => "multivalue",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The global index whose files it uses.
    pub(crate) fn format(self) -> GlobalIndexKind {
        match self {
            Self::BTree => GlobalIndexKind::BTree,
            Self::Bitmap | Self::MultiValue => GlobalIndexKind::Bitmap,
        }
    }

    pub(crate) fn columns_key(self) -> String {
        format!("pk-{}.index.columns", self.name())
    }
}

/// Of one column.
#[derive(Clone, Debug)]
pub(crate) struct PkIndexOptions {
    pub(crate) column: String,
    pub(crate) kind: PkIndexKind,
    /// The table's, with the column's own.
    pub(crate) files: GlobalIndexOptions,
}

impl PkIndexOptions {
    pub(super) fn parse_all(raw: &RawOptions) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for kind in PkIndexKind::ALL {
            for column in raw.list(&kind.columns_key()) {
                all.push(Self::parse(raw, kind, column)?);
            }
        }
        Ok(all)
    }

    fn parse(raw: &RawOptions, kind: PkIndexKind, column: String) -> Result<Self> {
        let parse_files = |raw: &RawOptions| match kind {
            PkIndexKind::MultiValue => GlobalIndexOptions::parse(raw)?.for_elements(raw),
            _ => GlobalIndexOptions::parse(raw),
        };
        // A bad value of the table's is not to be blamed on the column's option.
        parse_files(raw)?;
        let key = format!("fields.{column}.pk-{}.index.options", kind.name());
        let files = parse_files(&with_settings(raw, &key, kind)?);
        Ok(Self { column, kind, files: files.context(|| format!("option '{key}'"))? })
    }
}

/// The table's options, and those in the JSON object under `key`. Java refuses any that disagree.
fn with_settings(raw: &RawOptions, key: &str, kind: PkIndexKind) -> Result<RawOptions> {
    let mut all = raw.clone();
    let Some(json) = raw.text(key).filter(|json| !json.trim().is_empty()) else { return Ok(all) };
    let settings: BTreeMap<String, Value> =
        serde_json::from_str(json).map_err(|_| raw.refuse(key, "a JSON object"))?;
    let prefix = format!("{}-index.", kind.name());
    for (name, value) in settings {
        let value = match value {
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => return Err(raw.refuse(key, "a JSON object of plain values")),
        };
        let name = [&prefix, name.strip_prefix(&prefix).unwrap_or(&name)].concat();
        if all.insert(name.clone(), value.clone()).is_some_and(|other| other != value) {
            return Err(
                raw.refuse(key, format_args!("no other value than the table has for {name}"))
            );
        }
    }
    Ok(all)
}
