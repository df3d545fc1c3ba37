//! How BLOB columns are stored and read.

use super::{ByteSize, RawOptions};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct BlobOptions {
    /// Columns whose data files keep the caller's descriptors.
    pub(crate) descriptor_fields: Vec<String>,
    /// Columns whose data files keep references to BLOBs of other tables.
    pub(crate) view_fields: Vec<String>,
    pub(crate) resolves_views: bool,
    /// Reads return descriptors, and writes follow the ones that they are given.
    pub(crate) as_descriptor: bool,
    pub(crate) target_file_size: u64,
    pub(crate) copy_buffer_size: Option<u64>,
    /// Whether compaction with data evolution merges `.blob` files too.
    pub(crate) compacts_files: bool,
    pub(crate) source_table: Option<String>,
}

impl BlobOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let target_key = raw.first_set("blob.target-file-size", &["target-file-size"]);
        let target_file_size = raw.value_or(target_key, ByteSize::mib(256))?.0;
        if target_file_size == 0 && raw.contains_key("blob.target-file-size") {
            return Err(raw.refuse(target_key, "a positive size"));
        }
        let copy_buffer_size = raw.value("blob.copy-buffer-size")?.map(|ByteSize(bytes)| bytes);
        if copy_buffer_size.is_some_and(|bytes| !(1..1 << 31).contains(&bytes)) {
            return Err(raw.refuse("blob.copy-buffer-size", "at least 1 byte and less than 2 GB"));
        }
        Ok(Self {
            descriptor_fields: raw.list(Self::descriptor_fields_key(raw)),
            view_fields: raw.list("blob-view-field"),
            resolves_views: raw.value_or("blob-view.resolve.enabled", true)?,
            as_descriptor: raw.value_or("blob-as-descriptor", false)?,
            target_file_size,
            copy_buffer_size,
            compacts_files: raw.value_or("blob-compaction.enabled", false)?,
            source_table: raw.text("blob-descriptor.source-table").map(|name| name.trim().into()),
        })
    }

    /// Whether data files keep the column's references, and the table none of its payloads.
    pub(crate) fn is_inline(raw: &RawOptions, column: &str) -> bool {
        let keys = [Self::descriptor_fields_key(raw), "blob-view-field"];
        keys.iter().any(|key| raw.list(key).iter().any(|name| name == column))
    }

    pub(crate) fn descriptor_fields_key(raw: &RawOptions) -> &'static str {
        raw.first_set("blob-descriptor-field", &["blob.stored-descriptor-fields"])
    }
}
