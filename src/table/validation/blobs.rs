//! Rules on BLOB columns.

use super::{Rules, refuse_any, refuse_column};
use crate::blob::{holds_blobs, is_valid_map_key};
use crate::error::Result;
use crate::options::{BlobOptions, ChangelogProducer, MergeEngineKind};
use crate::types::{DataField, TypeKind};

fn is_blob(kind: &TypeKind) -> bool {
    *kind == TypeKind::Blob
}

impl Rules<'_> {
    pub(super) fn blobs(&self) -> Result<()> {
        let (fields, layout) = (&self.schema.fields, &self.options.layout);
        if let Some(field) =
            fields.iter().find(|f| f.kind().contains(&is_blob) && !holds_blobs(f.kind()))
        {
            return refuse_column(field, "is not BLOB, ARRAY<BLOB> or MAP<_, BLOB>");
        }
        if let Some(field) = self.columns_in("blob-field")?.iter().find(|f| !holds_blobs(f.kind()))
        {
            return refuse_column(field, "is in 'blob-field' but holds no BLOB");
        }
        let inline = self.inline_blobs()?;
        let blobs: Vec<&DataField> =
            fields.iter().filter(|field| holds_blobs(field.kind())).collect();
        blobs.iter().try_for_each(|field| self.blob_column(field, !inline.contains(field)))?;
        let has_key = self.schema.has_primary_key();
        let is_managed = has_key && blobs.iter().any(|field| !inline.contains(field));
        refuse_any([
            (blobs.len() == fields.len(), "a table needs a column that holds no BLOB"),
            (
                !blobs.is_empty() && !has_key && !layout.data_evolution,
                "an append table with BLOB columns needs 'data-evolution.enabled'",
            ),
            (
                is_managed && layout.merge_engine == MergeEngineKind::Aggregation,
                "managed BLOB columns exclude 'merge-engine'='aggregation'",
            ),
            (
                is_managed && layout.changelog_producer != ChangelogProducer::None,
                "managed BLOB columns exclude a 'changelog-producer'",
            ),
            (
                is_managed && self.is_set("data-file.external-paths"),
                "managed BLOB columns exclude 'data-file.external-paths'",
            ),
            (
                is_managed && self.is_on("pk-clustering-override")?,
                "managed BLOB columns exclude 'pk-clustering-override'",
            ),
        ])
    }

    fn blob_column(&self, field: &DataField, is_managed: bool) -> Result<()> {
        let (layout, merge, name) = (&self.options.layout, &self.options.merge, &field.name);
        let has_key = self.schema.has_primary_key();
        if matches!(field.kind(), TypeKind::Map(key, _) if !has_key && !is_valid_map_key(&key.kind))
        {
            return refuse_column(field, "has a key type that blob files cannot store");
        }
        if merge.sequence_groups.iter().any(|group| group.ordering.contains(name)) {
            return refuse_column(field, "cannot order a sequence group");
        }
        for (names, role) in [
            (&self.schema.primary_keys, "a primary key"),
            (&self.schema.partition_keys, "a partition key"),
            (&layout.bucket_key, "a bucket key"),
            (&layout.sequence_fields, "in 'sequence.field'"),
        ] {
            if is_managed && names.contains(name) {
                return refuse_column(field, format_args!("cannot be {role}"));
            }
        }
        let raw = &self.options.raw;
        let function = raw.text(&format!("fields.{name}.aggregate-function"));
        let function = function.or(raw.text("fields.default-aggregate-function"));
        // A retraction stores no payload, so there would be nothing for the function to take back.
        if is_managed
            && layout.merge_engine == MergeEngineKind::PartialUpdate
            && !layout.ignore_delete
            && merge.sequence_groups.iter().any(|group| group.members.contains(name))
            && function.is_some_and(|function| function.trim() != "last_value")
            && !self.is_on(&format!("fields.{name}.ignore-retract"))?
        {
            return refuse_column(
                field,
                "is aggregated in a sequence group, so it needs 'ignore-retract'",
            );
        }
        Ok(())
    }

    /// The columns that hold a reference in the data file, and no payload of ours.
    fn inline_blobs(&self) -> Result<Vec<&DataField>> {
        let mut inline = Vec::new();
        for key in [BlobOptions::descriptor_fields_key(&self.options.raw), "blob-view-field"] {
            for field in self.columns_in(key)? {
                if !is_blob(field.kind()) || inline.contains(&field) {
                    return refuse_column(field, format_args!("cannot be in '{key}'"));
                }
                inline.push(field);
            }
        }
        Ok(inline)
    }
}
