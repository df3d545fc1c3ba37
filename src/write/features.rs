//! Refuses tables whose stored form this writer would get wrong.

use crate::error::{Error, Result};
use crate::options::{BucketMode, Operation};
use crate::store::FileStore;

pub(super) fn check_writable(store: &FileStore) -> Result<()> {
    store.check(Operation::Write)?;
    let raw = &store.options().raw;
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
