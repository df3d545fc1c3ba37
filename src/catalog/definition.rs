//! What a caller says about a new table, and the first schema made from it.

use std::collections::HashSet;

use arrow_schema::Schema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::alter::apply_directive;
use super::arrow_types::{fields_from_arrow, make_plain};
use crate::blob::holds_blobs;
use crate::error::{Error, Result};
use crate::io::path;
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::table::validate_new_schema;
use crate::types::system_fields::FIRST_SYSTEM_ID;
use crate::types::{DataField, TypeKind};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TableDefinition {
    pub(crate) fields: Vec<DataField>,
    pub(crate) primary_keys: Vec<String>,
    pub(crate) partition_keys: Vec<String>,
    pub(crate) options: RawOptions,
    pub(crate) comment: Option<String>,
    /// Whether its BLOBs and VECTORs are only a reading of Arrow's types.
    #[serde(skip)]
    pub(crate) is_from_arrow: bool,
}

impl TableDefinition {
    pub(crate) fn from_arrow(schema: &Schema) -> Result<Self> {
        Ok(Self {
            fields: fields_from_arrow(schema.fields())?,
            is_from_arrow: true,
            ..Self::default()
        })
    }

    /// Takes a stored schema, or just its `fields`, with or without ids.
    pub(crate) fn from_json(json: &str) -> Result<Self> {
        const STORED: [&str; 4] = ["version", "id", "highestFieldId", "timeMillis"];
        const OWN: [&str; 5] = ["fields", "primaryKeys", "partitionKeys", "options", "comment"];
        let refuse = |fault: &dyn std::fmt::Display| {
            Error::invalid_argument(format_args!("the schema JSON: {fault}"))
        };
        let mut members: Map<String, Value> = serde_json::from_str(json).map_err(|e| refuse(&e))?;
        // A misspelled "primaryKeys" would otherwise give an append table.
        if let Some(key) = members.keys().find(|key| !OWN.iter().chain(&STORED).any(|k| k == key)) {
            return Err(refuse(&format_args!("'{key}' is not one of {}", OWN.join(", "))));
        }
        let options = members.get_mut("options").and_then(Value::as_object_mut);
        for value in options.into_iter().flat_map(Map::values_mut) {
            if value.is_number() || value.is_boolean() {
                *value = value.to_string().into();
            }
        }
        serde_json::from_value(members.into()).map_err(|error| refuse(&error))
    }

    /// Normalizes as Java does, and validates.
    pub(super) fn to_schema(&self, default_options: &RawOptions) -> Result<TableSchema> {
        let mut schema = self.clone().into_schema(0);
        schema.options = default_options.overlaid_with(&self.options);
        schema.highest_field_id = settle_ids(&mut schema.fields);
        normalize_keys(&mut schema)?;
        for field in &mut schema.fields {
            apply_directive(field, &mut schema.options)?;
        }
        if self.is_from_arrow {
            fit_arrow_types(&mut schema);
        }
        validate_new_schema(&schema, &RawOptions::default())?;
        Ok(schema)
    }

    /// A definition may leave out anything about a table that exists, but not contradict it.
    pub(super) fn check_describes(&self, stored: &TableSchema, location: &str) -> Result<()> {
        let columns = |fields: &[DataField]| -> Vec<(String, String)> {
            fields.iter().map(|field| (field.name.clone(), field.kind().to_string())).collect()
        };
        let has_option = |(key, value): (&String, &String)| {
            matches!(key.as_str(), "path" | "owner") || stored.options.has_value(key, value)
        };
        let agrees = (self.fields.is_empty() || columns(&self.fields) == columns(&stored.fields))
            && (self.primary_keys.is_empty() || self.primary_keys == stored.primary_keys)
            && (self.partition_keys.is_empty() || self.partition_keys == stored.partition_keys)
            && self.options.iter().all(has_option);
        if !agrees {
            return Err(Error::invalid_argument(format_args!(
                "the table at {} has other columns, keys or options",
                path::printable(location)
            )));
        }
        Ok(())
    }

    /// Takes everything as it is. The schema has no time yet.
    pub(super) fn into_schema(self, id: i64) -> TableSchema {
        let Self { mut fields, primary_keys, partition_keys, options, comment, .. } = self;
        let mut highest_field_id = -1;
        visit_ids(&mut fields, &mut |id| highest_field_id = highest_field_id.max(*id));
        TableSchema {
            version: TableSchema::VERSION,
            id,
            highest_field_id,
            fields,
            partition_keys,
            primary_keys,
            options,
            comment,
            time_millis: 0,
        }
    }
}

/// Makes BYTES and ARRAYs of the BLOBs and VECTORs that the table cannot have, unless its options
/// are about them.
fn fit_arrow_types(schema: &mut TableSchema) {
    let is_blob = |kind: &TypeKind| *kind == TypeKind::Blob;
    let asks_for_blobs = schema.options.keys().any(|key| key.starts_with("blob"));
    let is_orc =
        schema.options.text("file.format").is_some_and(|it| it.trim().eq_ignore_ascii_case("orc"));
    let has_no_vectors = is_orc && !schema.options.keys().any(|key| key.starts_with("vector"));
    for DataField { data_type, .. } in &mut schema.fields {
        if !holds_blobs(&data_type.kind) {
            make_plain(&mut data_type.kind, is_blob);
        }
        if has_no_vectors {
            make_plain(&mut data_type.kind, |kind| matches!(kind, TypeKind::Vector(..)));
        }
    }
    if !asks_for_blobs && validate_new_schema(schema, &RawOptions::default()).is_err() {
        schema.fields.iter_mut().for_each(|field| make_plain(&mut field.data_type.kind, is_blob));
    }
}

/// Moves the options `primary-key` and `partition` into the keys, and makes the key NOT NULL.
pub(super) fn normalize_keys(schema: &mut TableSchema) -> Result<()> {
    let TableSchema { fields, primary_keys, partition_keys, options, .. } = schema;
    *primary_keys = keys_from_either(primary_keys, options, "primary-key")?;
    *partition_keys = keys_from_either(partition_keys, options, "partition")?;
    for key in fields.iter_mut().filter(|field| primary_keys.contains(&field.name)) {
        key.data_type.nullable = options.value_or("primary-key.nullable", false)?;
    }
    Ok(())
}

fn keys_from_either(keys: &[String], options: &mut RawOptions, key: &str) -> Result<Vec<String>> {
    let listed = options.list(key);
    match options.remove(key) {
        None => Ok(keys.to_vec()),
        Some(_) if keys.is_empty() => Ok(listed),
        Some(_) => Err(Error::invalid_argument(format_args!(
            "the option '{key}' and the table's own keys cannot both be set"
        ))),
    }
}

/// Keeps ids that are complete and distinct, and otherwise numbers all fields. Gives the highest.
fn settle_ids(fields: &mut [DataField]) -> i32 {
    let (mut seen, mut are_usable) = (HashSet::new(), true);
    visit_ids(fields, &mut |id| {
        are_usable &= (0..FIRST_SYSTEM_ID).contains(id) && seen.insert(*id)
    });
    if are_usable {
        return seen.into_iter().max().unwrap_or(-1);
    }
    let mut highest = -1;
    visit_ids(fields, &mut |id| {
        highest += 1;
        *id = highest;
    });
    highest
}

/// In the order that Java numbers them: a column before its parts, a nested field after its own.
pub(super) fn visit_ids(columns: &mut [DataField], visit: &mut dyn FnMut(&mut i32)) {
    fn nested(kind: &mut TypeKind, visit: &mut dyn FnMut(&mut i32)) {
        match kind {
            TypeKind::Array(of) | TypeKind::Multiset(of) | TypeKind::Vector(of, _) => {
                nested(&mut of.kind, visit);
            }
            TypeKind::Map(key, value) => {
                nested(&mut key.kind, visit);
                nested(&mut value.kind, visit);
            }
            TypeKind::Row(fields) => {
                for field in fields {
                    nested(&mut field.data_type.kind, visit);
                    visit(&mut field.id);
                }
            }
            _ => {}
        }
    }
    for column in columns {
        visit(&mut column.id);
        nested(&mut column.data_type.kind, visit);
    }
}
