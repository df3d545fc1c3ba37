//! Refuses tables whose stored form this writer would get wrong.

use crate::error::{Error, Result};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::TypeKind;

const UNSUPPORTED_IF_TRUE: &[&str] = &[
    "data-evolution.row-sidecar.enabled",
    "pk-clustering-override",
    "variant.inferShreddingSchema",
    "clustering.incremental.optimize-write",
    "lookup.remote-file.enabled",
];

const UNSUPPORTED_IF_SET: &[&str] = &[
    "blob-field",
    "blob-descriptor-field",
    "blob.stored-descriptor-fields",
    "blob-view-field",
    "pk-btree.index.columns",
    "pk-bitmap.index.columns",
    "pk-multivalue.index.columns",
    "pk-vector.index.columns",
    "pk-full-text.index.columns",
];

pub(super) fn check_writable(store: &FileStore) -> Result<()> {
    let raw = &store.options().raw;
    for (key, value) in raw.iter() {
        let is_map_layout = key.starts_with("fields.") && key.ends_with(".map.storage-layout");
        if UNSUPPORTED_IF_TRUE.contains(&key.as_str()) && raw.value_or(key, false)?
            || UNSUPPORTED_IF_SET.contains(&key.as_str()) && !value.trim().is_empty()
            || is_map_layout && !value.trim().eq_ignore_ascii_case("default")
        {
            return Err(Error::unsupported(format_args!("writing a table with option '{key}'")));
        }
    }
    let is_blob = |kind: &TypeKind| *kind == TypeKind::Blob;
    if let Some(field) = store.schema().fields.iter().find(|field| field.kind().contains(&is_blob))
    {
        return Err(Error::unsupported(format_args!("writing BLOB column '{}'", field.name)));
    }
    match store.bucket_mode() {
        BucketMode::Postpone if !store.has_primary_key() => {
            Err(raw.refuse("bucket", "-1 or a positive number in a table without a primary key"))
        }
        BucketMode::Fixed
            if store.bucket_key_fields().is_empty() && store.options().layout.bucket > 1 =>
        {
            Err(raw.refuse("bucket-key", "the columns that choose a row's bucket"))
        }
        _ => Ok(()),
    }
}
