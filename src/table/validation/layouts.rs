//! Rules on how columns are stored: file formats, shredding, vector files and geospatial types.

use super::{Rules, refuse_any, refuse_column};
use crate::error::Result;
use crate::types::{DataField, TypeKind};

fn is_geospatial(kind: &TypeKind) -> bool {
    matches!(kind, TypeKind::Geospatial(_))
}

fn is_vector(field: &DataField) -> bool {
    matches!(field.kind(), TypeKind::Vector(..))
}

fn cannot_hold(format: &str, kind: &TypeKind) -> bool {
    use TypeKind::{Blob, Geospatial, Multiset, Time, Timestamp, TimestampLtz, Variant, Vector};
    match (format, kind) {
        (_, Geospatial(_)) => format != "parquet",
        ("avro", Timestamp(7..) | TimestampLtz(7..) | Time(4..) | Variant)
        | ("orc", Variant | Vector(..))
        | ("json", Variant | Multiset(_) | Blob) => true,
        ("csv", other) => other.is_nested() || *other == Blob,
        _ => false,
    }
}

impl Rules<'_> {
    pub(super) fn layouts(&self) -> Result<()> {
        self.file_formats()?;
        self.vector_files()?;
        self.geospatial()?;
        self.shredded_variants()?;
        self.schema.fields.iter().try_for_each(|field| self.shredded_map(field))
    }

    /// What data files, their levels and changelog files have for `file.<setting>`, in lower case.
    fn values_of(&self, setting: &str) -> Vec<String> {
        let raw = &self.options.raw;
        let per_level = raw.list(&format!("file.{setting}.per.level"));
        (per_level.iter().filter_map(|entry| entry.rsplit(':').next()))
            .chain(raw.text(&format!("file.{setting}")))
            .chain(raw.text(&format!("changelog-file.{setting}")))
            .map(|value| value.trim().to_ascii_lowercase())
            .collect()
    }

    fn file_formats(&self) -> Result<()> {
        let has_own_files = |field: &DataField| {
            (is_vector(field) && self.is_set("vector.file.format"))
                || field.kind().contains(&|kind| *kind == TypeKind::Blob)
        };
        for format in self.values_of("format") {
            let mut stored = self.schema.fields.iter().filter(|field| !has_own_files(field));
            if let Some(field) =
                stored.find(|f| f.kind().contains(&|kind| cannot_hold(&format, kind)))
            {
                return refuse_column(field, format_args!("cannot be stored in {format} files"));
            }
        }
        Ok(())
    }

    fn vector_files(&self) -> Result<()> {
        let format = self.options.raw.text("vector.file.format");
        let (is_used, format) =
            (format.is_some(), format.unwrap_or_default().trim().to_lowercase());
        let mut vectors = self.schema.fields.iter().filter(|field| is_vector(field));
        if let Some(field) = vectors.find(|field| cannot_hold(&format, field.kind())) {
            return refuse_column(field, format_args!("cannot be stored in {format} files"));
        }
        refuse_any([
            (
                is_used && !self.options.layout.data_evolution,
                "'vector.file.format' needs 'data-evolution.enabled'",
            ),
            (
                is_used && self.schema.fields.iter().all(is_vector),
                "'vector.file.format' needs a column that is no VECTOR",
            ),
        ])
    }

    fn geospatial(&self) -> Result<()> {
        let raw = &self.options.raw;
        let iceberg = raw.text("metadata.iceberg.storage").unwrap_or("disabled").trim();
        let clustering = raw.list("clustering.columns");
        for field in self.schema.fields.iter().filter(|field| field.kind().contains(&is_geospatial))
        {
            if clustering.contains(&field.name) {
                return refuse_column(field, "cannot be in 'clustering.columns'");
            }
            if !iceberg.eq_ignore_ascii_case("disabled")
                && (iceberg.eq_ignore_ascii_case("rest-catalog")
                    || raw.value_or("metadata.iceberg.format-version", 2)? != 3)
            {
                let fault =
                    "needs 'metadata.iceberg.format-version'='3', and no Iceberg REST catalog";
                return refuse_column(field, fault);
            }
        }
        Ok(())
    }

    fn shredded_variants(&self) -> Result<()> {
        let options = &self.options.format.shredding;
        options.variant_inference()?;
        for schema in options.variant_schemas()?.into_iter().flatten() {
            let column = self.column_in("variant.shreddingSchema", &schema.name)?;
            if *column.kind() != TypeKind::Variant {
                return refuse_column(column, "is no VARIANT, but is in 'variant.shreddingSchema'");
            }
        }
        Ok(())
    }

    fn shredded_map(&self, field: &DataField) -> Result<()> {
        use TypeKind::{Blob, Map, Multiset, VarChar, Variant, Vector};
        let Map(key, value) = field.kind() else { return Ok(()) };
        if self.options.format.shredding.map(&field.name)?.is_none() {
            return Ok(());
        }
        let all_among = |setting, allowed: &[&str]| {
            self.values_of(setting).iter().all(|value| allowed.contains(&value.as_str()))
        };
        let is_excluded = |kind: &TypeKind| matches!(kind, Variant | Multiset(_));
        let has_key_index = self.options.file_index.indexes.iter().flatten().any(
            |index| matches!(index.column_and_map_key(), (column, Some(_)) if column == field.name),
        );
        refuse_any([
            (key.nullable || !matches!(key.kind, VarChar(_)), "needs keys of STRING NOT NULL"),
            (
                value.kind.contains(&|kind| matches!(kind, Blob | Vector(..))),
                "excludes BLOB and VECTOR values",
            ),
            (
                self.schema.fields.iter().any(|field| field.kind().contains(&is_excluded)),
                "excludes VARIANT and MULTISET in the table",
            ),
            (!all_among("format", &["parquet", "orc"]), "needs Parquet or ORC files"),
            (!all_among("compression", &["none", "lz4", "zstd"]), "needs none, lz4 or zstd"),
            (self.options.layout.bucket == -2, "excludes 'bucket'='-2'"),
            (has_key_index, "excludes file indexes on its keys"),
        ])
        .or_else(|fault| refuse_column(field, format_args!("is shredded, which {fault}")))
    }
}
