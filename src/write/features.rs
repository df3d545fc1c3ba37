//! Refuses tables whose stored form this writer would get wrong.

use crate::error::{Error, Result};
use crate::options::BucketMode;
use crate::store::FileStore;

const UNSUPPORTED_IF_TRUE: &[&str] = &[
    "data-evolution.row-sidecar.enabled",
    "pk-clustering-override",
    "variant.inferShreddingSchema",
    "clustering.incremental.optimize-write",
    "lookup.remote-file.enabled",
];

/// They matter only where descriptors are followed.
const UNSUPPORTED_WITH_DESCRIPTORS: &[&str] =
    &["blob-write-null-on-missing-file", "blob-write-null-on-fetch-failure"];

const UNSUPPORTED_IF_SET: &[&str] = &[
    "pk-btree.index.columns",
    "pk-bitmap.index.columns",
    "pk-multivalue.index.columns",
    "pk-vector.index.columns",
    "pk-full-text.index.columns",
];

/// Refuses the options that ask for files or indexes which we cannot make.
pub(crate) fn check_file_options(store: &FileStore, operation: &str) -> Result<()> {
    let raw = &store.options().raw;
    for (key, value) in raw.iter() {
        let is_map_layout = key.starts_with("fields.") && key.ends_with(".map.storage-layout");
        if UNSUPPORTED_IF_TRUE.contains(&key.as_str()) && raw.value_or(key, false)?
            || UNSUPPORTED_IF_SET.contains(&key.as_str()) && !value.trim().is_empty()
            || is_map_layout && !value.trim().eq_ignore_ascii_case("default")
        {
            return Err(Error::unsupported(format_args!("{operation} with option '{key}'")));
        }
    }
    Ok(())
}

pub(super) fn check_writable(store: &FileStore) -> Result<()> {
    check_file_options(store, "writing a table")?;
    let raw = &store.options().raw;
    for key in UNSUPPORTED_WITH_DESCRIPTORS {
        if store.options().blob.as_descriptor && raw.value_or(key, false)? {
            return Err(Error::unsupported(format_args!("writing a table with option '{key}'")));
        }
    }
    let in_blob_file = store.schema().fields.iter().find(|field| store.is_in_blob_file(field));
    if let Some(field) = in_blob_file.filter(|_| !store.options().layout.data_evolution) {
        return Err(Error::unsupported(format_args!(
            "writing BLOB column '{}' of an append table without 'data-evolution.enabled'",
            field.name
        )));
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
