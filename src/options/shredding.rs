//! Options that have VARIANT and MAP columns stored in parts.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::RawOptions;
use crate::error::{Error, Result};
use crate::types::{DataField, DataType, TypeKind};

pub(super) const VARIANT_SCHEMA_KEYS: [&str; 2] =
    ["variant.shreddingSchema", "parquet.variant.shreddingSchema"];

/// A bad value fails only the writes of the columns that it is for.
#[derive(Clone, Debug)]
pub(crate) struct ShreddingOptions {
    variant_schemas: Result<Option<Vec<DataField>>>,
    variant_inference: Result<Option<VariantInference>>,
    /// By column.
    maps: BTreeMap<String, Result<MapShredding>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VariantInference {
    /// The first so many of each file are looked at.
    pub(crate) rows: usize,
    /// Of all the file's VARIANT columns together.
    pub(crate) leaves: usize,
    pub(crate) depth: usize,
    /// Of the values that must have a field.
    pub(crate) least_share: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MapShredding {
    pub(crate) max_columns: usize,
    pub(crate) placement: ColumnPlacement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnPlacement {
    /// In the order of the entries.
    Plain,
    /// In the order in which the file met the keys.
    Sequential,
    /// A key keeps its column until a key without one finds it the longest unused.
    Lru,
}

impl ShreddingOptions {
    pub(super) fn parse(raw: &RawOptions) -> Self {
        let columns = raw
            .keys()
            .filter_map(|key| key.strip_prefix("fields.")?.strip_suffix(".map.storage-layout"));
        Self {
            variant_schemas: variant_schemas(raw),
            variant_inference: VariantInference::parse(raw),
            maps: columns
                .filter_map(|it| Some((it.to_owned(), MapShredding::parse(raw, it).transpose()?)))
                .collect(),
        }
    }

    /// Each has a column's name, and the shape that most of its values have.
    pub(crate) fn variant_schemas(&self) -> Result<Option<&[DataField]>> {
        self.variant_schemas.as_ref().map(Option::as_deref).map_err(Error::clone)
    }

    pub(crate) fn variant_inference(&self) -> Result<Option<VariantInference>> {
        self.variant_inference.clone()
    }

    pub(crate) fn map(&self, column: &str) -> Result<Option<MapShredding>> {
        self.maps.get(column).cloned().transpose()
    }
}

fn variant_schemas(raw: &RawOptions) -> Result<Option<Vec<DataField>>> {
    let key = raw.first_set(VARIANT_SCHEMA_KEYS[0], &VARIANT_SCHEMA_KEYS[1..]);
    let Some(text) = raw.text(key).filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let parse = || {
        let json: Value = serde_json::from_str(text).map_err(Error::invalid_argument)?;
        let mut row = DataType::from_json(&json, 0)?.kind;
        check_and_number(&mut row, &mut 0)?;
        match row {
            TypeKind::Row(columns) => Ok(Some(columns)),
            other => Err(Error::invalid_argument(format_args!("it is {other}"))),
        }
    };
    parse().map_err(|error| {
        Error::invalid_argument(format_args!(
            "option '{key}' must be the JSON of a ROW with a field for each shredded column: {error}"
        ))
    })
}

/// Fields without an id are numbered as Java does.
fn check_and_number(kind: &mut TypeKind, next_id: &mut i32) -> Result<()> {
    use TypeKind::{Blob, Geospatial, Map, Multiset, Time, Vector};
    match kind {
        TypeKind::Array(element) => check_and_number(&mut element.kind, next_id),
        TypeKind::Row(fields) => {
            let mut names = HashSet::new();
            fields.iter_mut().try_for_each(|DataField { id, name, data_type, .. }| {
                if name.trim().is_empty() || !names.insert(name.clone()) {
                    return Err(Error::invalid_argument(format_args!(
                        "the name '{name}' is blank or repeated"
                    )));
                }
                if *id < 0 {
                    *id = *next_id;
                    *next_id += 1;
                }
                check_and_number(&mut data_type.kind, next_id)
            })
        }
        Blob | Geospatial(_) | Map(..) | Multiset(_) | Time(_) | Vector(..) => {
            Err(Error::invalid_argument(format_args!("a VARIANT is not shredded as {kind}")))
        }
        _ => Ok(()),
    }
}

/// The text of a schema, with each column's name that `rename` has another for replaced.
pub(super) fn with_renamed_columns(
    text: &str,
    mut rename: impl FnMut(&str) -> Option<String>,
) -> String {
    let mut json: Value = serde_json::from_str(text).unwrap_or_default();
    let columns = json.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
    let mut is_changed = false;
    for name in columns.filter_map(|column| column.get_mut("name")) {
        if let Some(new) = name.as_str().and_then(&mut rename).filter(|new| name != new) {
            *name = new.into();
            is_changed = true;
        }
    }
    if is_changed { json.to_string() } else { text.to_owned() }
}

impl VariantInference {
    /// Its settings are checked even if it is off.
    fn parse(raw: &RawOptions) -> Result<Option<Self>> {
        let share = |key, default, most: f64| match raw.value_or(key, default)? {
            share if (0.0..=most).contains(&share) => Ok(share),
            _ => Err(raw.refuse(key, format_args!("a number from 0 to {most}"))),
        };
        let inference = Self {
            rows: raw.at_least("variant.shredding.maxInferBufferRow", 4096, 1)?,
            leaves: raw.value_or("variant.shredding.maxSchemaWidth", 300)?,
            depth: raw.value_or("variant.shredding.maxSchemaDepth", 50)?,
            least_share: share("variant.shredding.minFieldCardinalityRatio", 0.1, 1.0)?,
        };
        // Each file is judged on its own either way, but Java refuses a table with bad values here.
        let modes = [("per-file", false), ("adaptive", true)];
        if raw.choice("variant.shredding.inferenceMode", &modes)? == Some(true) {
            raw.at_least("variant.shredding.adaptive.maxInferBufferRow", 1, 1)?;
            share("variant.shredding.adaptive.retentionRatio", 0.05, inference.least_share)?;
        }
        Ok(raw.value_or("variant.inferShreddingSchema", false)?.then_some(inference))
    }
}

impl MapShredding {
    fn parse(raw: &RawOptions, column: &str) -> Result<Option<Self>> {
        use ColumnPlacement::{Lru, Plain, Sequential};
        let option = |setting| format!("fields.{column}.map.{setting}");
        let layouts = [("default", false), ("shared-shredding", true)];
        if raw.choice(&option("storage-layout"), &layouts)? != Some(true) {
            return Ok(None);
        }
        let policies = [("plain", Plain), ("sequential", Sequential), ("lru", Lru)];
        let placement =
            raw.choice(&option("shared-shredding.column-placement-policy"), &policies)?;
        Ok(Some(Self {
            max_columns: raw.at_least(&option("shared-shredding.max-columns"), 256, 1)?,
            placement: placement.unwrap_or(Lru),
        }))
    }
}
