//! Rules on BLOB columns.

use super::{Rules, refuse_any, refuse_column};
use crate::error::Result;
use crate::options::{ChangelogProducer, MergeEngineKind};
use crate::types::{DataField, TypeKind};

fn is_blob(kind: &TypeKind) -> bool {
    *kind == TypeKind::Blob
}

/// BLOB, `ARRAY<BLOB>` or `MAP<_, BLOB>`.
fn is_blob_column(field: &DataField) -> bool {
    match field.kind() {
        TypeKind::Array(inner) | TypeKind::Map(_, inner) => is_blob(&inner.kind),
        other => is_blob(other),
    }
}

impl Rules<'_> {
    pub(super) fn blobs(&self) -> Result<()> {
        let (fields, layout) = (&self.schema.fields, &self.options.layout);
        if let Some(field) =
            fields.iter().find(|f| f.kind().contains(&is_blob) && !is_blob_column(f))
        {
            return refuse_column(field, "is not BLOB, ARRAY<BLOB> or MAP<_, BLOB>");
        }
        if let Some(field) = self.columns_in("blob-field")?.iter().find(|f| !is_blob_column(f)) {
            return refuse_column(field, "is in 'blob-field' but holds no BLOB");
        }
        let inline = self.inline_blobs()?;
        let blobs: Vec<&DataField> = fields.iter().filter(|field| is_blob_column(field)).collect();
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
                "managed BLOB columns exclude the aggregation engine",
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

    /// The columns that hold a reference in the data file, and no payload of ours.
    fn inline_blobs(&self) -> Result<Vec<&DataField>> {
        let mut inline = Vec::new();
        for key in ["blob-descriptor-field", "blob-view-field"] {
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
