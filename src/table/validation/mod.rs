//! The rules of Java's `SchemaValidation`: Java refuses to load a table that breaks one.

mod blobs;
mod columns;
mod features;
mod key_indexes;
mod layouts;

use std::collections::HashMap;

use crate::blob::has_packs;
use crate::error::{Error, Result};
use crate::format::check_text_columns;
use crate::index::FileIndexWriter;
use crate::merge::validate_engine;
use crate::meta::TableSchema;
use crate::options::{Operation, RawOptions, TableOptions};
use crate::types::{DataField, TypeKind};

/// For a schema that is about to be stored. It may keep the bad values of the options `before` it.
pub(crate) fn validate_new_schema(schema: &TableSchema, before: &RawOptions) -> Result<()> {
    check_kind(schema)?;
    let options = TableOptions::parse_stored(schema.options.clone())?;
    options.check_changes_from(before)?;
    let rules = Rules::new(schema, &options);
    rules.columns()?;
    if schema.options.is_of_format_table() {
        return schema_of_files(schema, &schema.options).map(drop);
    }
    rules.stored_options()?;
    FileIndexWriter::new(&schema.fields, &options)?;
    rules.options()
}

/// Packs are newer than all rules on them, so no version has rightly stored a table that breaks one.
pub(super) fn validate_packs(schema: &TableSchema, options: &TableOptions) -> Result<()> {
    if has_packs(schema) {
        Rules::new(schema, options).blobs()?;
    }
    Ok(())
}

/// Tables that older versions wrote may break today's rules, so only what the caller's options
/// break is refused.
pub(super) fn validate_overrides(schema: &TableSchema, merged: &TableOptions) -> Result<()> {
    merged.check_changes_from(&schema.options)?;
    Rules::new(schema, merged).options().or_else(|error| {
        let stored = TableOptions::parse_stored(schema.options.clone());
        let was_valid = stored.is_ok_and(|options| Rules::new(schema, &options).options().is_ok());
        if was_valid { Err(error) } else { Ok(()) }
    })
}

struct Rules<'a> {
    schema: &'a TableSchema,
    options: &'a TableOptions,
    by_name: HashMap<&'a str, &'a DataField>,
}

impl<'a> Rules<'a> {
    fn new(schema: &'a TableSchema, options: &'a TableOptions) -> Self {
        let by_name = schema.fields.iter().map(|field| (&*field.name, field)).collect();
        Self { schema, options, by_name }
    }

    fn options(&self) -> Result<()> {
        self.buckets()?;
        self.named_columns()?;
        self.feature_pairs()?;
        self.blobs()?;
        self.layouts()?;
        self.key_indexes()?;
        if self.schema.has_primary_key() {
            let keys = self.schema.fields_named(&self.schema.primary_keys)?;
            let key_ids: Vec<i32> = keys.iter().map(|key| key.id).collect();
            validate_engine(&self.schema.fields, &key_ids, self.options)?;
        }
        Ok(())
    }

    fn is_set(&self, key: &str) -> bool {
        self.options.raw.contains_key(key)
    }

    fn is_on(&self, key: &str) -> Result<bool> {
        self.options.raw.value_or(key, false)
    }

    fn column_in(&self, key: &str, name: &str) -> Result<&DataField> {
        self.by_name.get(name).copied().ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "option '{key}' names '{name}', which is no column"
            ))
        })
    }

    /// The columns that an option lists.
    fn columns_in(&self, key: &str) -> Result<Vec<&DataField>> {
        self.options.raw.list(key).iter().map(|name| self.column_in(key, name)).collect()
    }
}

/// Fails with the first of the faults that is present.
fn refuse_any<const N: usize>(faults: [(bool, &str); N]) -> Result<()> {
    let fault = faults.into_iter().find(|(is_present, _)| *is_present);
    fault.map_or(Ok(()), |(_, message)| Err(Error::invalid_argument(message)))
}

fn refuse_column<T>(field: &DataField, fault: impl std::fmt::Display) -> Result<T> {
    let DataField { name, data_type, .. } = field;
    Err(Error::invalid_argument(format_args!("column '{name}' of type {data_type} {fault}")))
}

/// A schema of another kind is refused, never reinterpreted.
pub(super) fn check_kind(schema: &TableSchema) -> Result<()> {
    let kinds = [
        ("table", true),
        ("materialized-table", true),
        ("format-table", true),
        ("object-table", false),
        ("lance-table", false),
        ("iceberg-table", false),
    ];
    if schema.options.choice("type", &kinds)? == Some(false) {
        let kind = schema.options.text("type").unwrap_or_default();
        return Err(Error::unsupported(format_args!("tables of type '{kind}'")));
    }
    schema.options.check(Operation::Load)
}

/// Checks the schema, and gives what its files go by when the table has these options.
pub(super) fn schema_of_files(schema: &TableSchema, options: &RawOptions) -> Result<TableSchema> {
    let files = TableSchema { options: options.for_plain_files()?, ..schema.clone() };
    let stored = schema.unpartitioned_fields();
    if schema.has_primary_key() {
        return Err(Error::invalid_argument("a format table cannot have a primary key"));
    } else if stored.is_empty() {
        return Err(Error::invalid_argument("a format table needs a column that is no partition"));
    }
    options.check(Operation::LoadFormatTable)?;
    if let Some(blob) = stored.iter().find(|f| f.kind().contains(&|kind| *kind == TypeKind::Blob)) {
        return Err(Error::unsupported(format_args!(
            "BLOB column '{}' in a format table",
            blob.name
        )));
    }
    if let Some(text) = TableOptions::parse_stored(files.options.clone())?.format.text {
        check_text_columns(&text.syntax, &stored)?;
    }
    Ok(files)
}
