//! Deleting rows of an append table that has no deletion vectors.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::bucket::Bucket;
use super::{File, append};
use crate::error::Result;
use crate::meta::Increment;
use crate::store::FileStore;
use crate::version;

/// Replaces a file by its other rows, in their order.
pub(crate) fn rewrite_without(
    store: &Arc<FileStore>,
    stored: &version::Bucket,
    file: &File,
    rows: &RoaringTreemap,
) -> Result<Increment> {
    let files = std::slice::from_ref(file);
    let mut bucket = Bucket::open(store, &stored.partition, stored.number, files, &[])?;
    bucket.deletions.delete_rows(&file.file_name, rows);
    append::rewrite(&mut bucket, files)?;
    bucket.hand_over()
}
