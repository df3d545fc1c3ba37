//! Rules on columns, keys, and the options that name them.

use std::collections::HashSet;

use super::{Rules, refuse_any, refuse_column};
use crate::error::{Error, Result};
use crate::options::MergeEngineKind;
use crate::types::cast::default_value;
use crate::types::system_fields::is_reserved_name;
use crate::types::{DataField, DataType, MAX_TYPE_DEPTH, MAX_VECTOR_LENGTH, TypeKind};

fn can_be_key(field: &DataField) -> bool {
    !field.kind().is_nested() && !matches!(field.kind(), TypeKind::Geospatial(_) | TypeKind::Blob)
}

fn check_distinct<'a>(names: impl IntoIterator<Item = &'a String>, among: &str) -> Result<()> {
    let mut seen = HashSet::new();
    names.into_iter().find(|name| !seen.insert(*name)).map_or(Ok(()), |name| {
        Err(Error::invalid_argument(format_args!("'{name}' appears twice in {among}")))
    })
}

fn check_row(fields: &[DataField], depth: usize) -> Result<()> {
    let is_bad = |field: &DataField| field.name.trim().is_empty() || field.name.contains('\0');
    refuse_any([
        (fields.is_empty(), "a table or ROW needs at least one field"),
        (fields.iter().any(is_bad), "a field's name is blank or holds a zero byte"),
    ])?;
    check_distinct(fields.iter().map(|field| &field.name), "the fields")?;
    fields.iter().try_for_each(|field| check_type(&field.data_type, depth))
}

fn check_type(data_type: &DataType, depth: usize) -> Result<()> {
    let is_long =
        matches!(data_type.kind, TypeKind::Vector(_, length) if length > MAX_VECTOR_LENGTH);
    refuse_any([
        (depth > MAX_TYPE_DEPTH, "a type nests too deeply"),
        (is_long, "a VECTOR is longer than 65536"),
    ])?;
    match &data_type.kind {
        TypeKind::Row(fields) => check_row(fields, depth + 1),
        other => other.children().into_iter().try_for_each(|child| check_type(child, depth + 1)),
    }
}

impl Rules<'_> {
    pub(super) fn columns(&self) -> Result<()> {
        let schema = self.schema;
        check_row(&schema.fields, 0)?;
        for field in &schema.fields {
            if is_reserved_name(&field.name) {
                return refuse_column(field, "has a name that Paimon reserves");
            }
            default_value(field)?;
        }
        let keys = [
            (&schema.primary_keys, "the primary key"),
            (&schema.partition_keys, "the partition key"),
        ];
        for (names, key) in keys {
            check_distinct(names, key)?;
            let fields = schema.fields_named(names).map_err(|error| error.context(key))?;
            if let Some(field) = fields.iter().find(|field| !can_be_key(field)) {
                return refuse_column(field, format_args!("cannot be part of {key}"));
            }
        }
        refuse_any([(
            schema.has_primary_key() && schema.key_fields().is_empty(),
            "the primary key needs a column that is not a partition column",
        )])
    }

    pub(super) fn buckets(&self) -> Result<()> {
        let (bucket, has_key) = (self.options.layout.bucket, self.schema.has_primary_key());
        let bucket_key = self.columns_in("bucket-key")?;
        refuse_any([
            (
                bucket == -1 && self.is_set("bucket-key"),
                "'bucket-key' needs a 'bucket' other than -1",
            ),
            (bucket == -2 && !has_key, "'bucket'='-2' needs a primary key"),
            (
                bucket > 0 && !has_key && bucket_key.is_empty(),
                "an append table with buckets needs a 'bucket-key'",
            ),
            (
                bucket == -1 && !has_key && self.is_set("full-compaction.delta-commits"),
                "'full-compaction.delta-commits' needs buckets or a primary key",
            ),
        ])?;
        for field in bucket_key {
            if !can_be_key(field) {
                return refuse_column(field, "cannot be part of 'bucket-key'");
            }
            if self.schema.partition_keys.contains(&field.name) {
                return refuse_column(field, "is both in 'bucket-key' and a partition column");
            }
            if has_key && !self.schema.primary_keys.contains(&field.name) {
                return refuse_column(field, "is in 'bucket-key' but not in the primary key");
            }
        }
        Ok(())
    }

    pub(super) fn named_columns(&self) -> Result<()> {
        self.field_options()?;
        self.sequence_fields()?;
        self.columns_in("rowkind.field")?;
        for field in self.columns_in("record-level.time-field")? {
            use TypeKind::{BigInt, Int, Timestamp, TimestampLtz};
            if !matches!(field.kind(), Int | BigInt | Timestamp(_) | TimestampLtz(_)) {
                return refuse_column(field, "cannot be the 'record-level.time-field'");
            }
        }
        for field in self.columns_in("vector-field")? {
            if !matches!(field.kind(), TypeKind::Vector(..)) {
                return refuse_column(field, "is in 'vector-field' but is no VECTOR");
            }
        }
        Ok(())
    }

    /// Keys of the form `fields.<columns>.<setting>`.
    fn field_options(&self) -> Result<()> {
        for key in self.options.raw.keys() {
            let segments: Vec<&str> = key.split('.').collect();
            let ["fields", names, setting @ ..] = segments.as_slice() else { continue };
            for name in names.split(',').filter(|name| *name != "default-aggregate-function") {
                let field = self.column_in(key, name)?;
                if setting.len() > 1 && matches!(field.kind(), TypeKind::Row(_)) {
                    return refuse_column(
                        field,
                        format_args!("has no nested options like '{key}'"),
                    );
                }
                if setting == ["map", "storage-layout"]
                    && !matches!(field.kind(), TypeKind::Map(..))
                {
                    return refuse_column(field, format_args!("is no MAP, as '{key}' needs"));
                }
            }
        }
        Ok(())
    }

    fn sequence_fields(&self) -> Result<()> {
        let layout = &self.options.layout;
        check_distinct(&layout.sequence_fields, "'sequence.field'")?;
        for field in self.columns_in("sequence.field")? {
            if self.is_set(&format!("fields.{}.aggregate-function", field.name)) {
                return refuse_column(field, "is a 'sequence.field' and cannot be aggregated");
            }
            if matches!(field.kind(), TypeKind::Geospatial(_) | TypeKind::Blob) {
                return refuse_column(field, "cannot be a 'sequence.field'");
            }
            refuse_any([
                (
                    layout.merge_engine == MergeEngineKind::FirstRow,
                    "the first-row engine takes no 'sequence.field'",
                ),
                (
                    self.schema.updates_across_partitions(),
                    "'sequence.field' needs a primary key that holds every partition column",
                ),
            ])?;
        }
        Ok(())
    }
}
