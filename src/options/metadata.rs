//! Options that decide where files lie and how manifests are written.

use super::{ByteSize, RawOptions};
use crate::error::Result;

/// What lies between a table's root and its data files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Directories {
    /// `day=3/bucket-0`.
    WithBuckets,
    /// `day=3`, in a format table.
    KeysAndValues,
    /// `3`, in a format table.
    Values,
}

#[derive(Clone, Debug)]
pub(crate) struct MetadataOptions {
    pub(crate) directories: Directories,
    pub(crate) default_partition_name: String,
    pub(crate) legacy_partition_names: bool,
    pub(crate) data_directory: Option<String>,
    pub(crate) indexes_beside_data: bool,
    pub(crate) manifest_compression: String,
    pub(crate) manifest_zstd_level: i32,
    pub(crate) manifest_target_size: u64,
}

impl MetadataOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let default_name = raw.text("partition.default-name").unwrap_or("__DEFAULT_PARTITION__");
        if default_name.is_empty() {
            return Err(raw.refuse("partition.default-name", "a name"));
        }
        let data_directory = raw.text("data-file.path-directory").map(|d| d.trim_end_matches('/'));
        let only_values = "format-table.partition-path-only-value";
        Ok(Self {
            directories: match raw.is_of_format_table() {
                true if raw.value_or(only_values, false)? => Directories::Values,
                true => Directories::KeysAndValues,
                false => Directories::WithBuckets,
            },
            default_partition_name: default_name.to_owned(),
            legacy_partition_names: raw.value_or("partition.legacy-name", true)?,
            data_directory: data_directory.filter(|name| !name.is_empty()).map(str::to_owned),
            indexes_beside_data: raw.value_or("index-file-in-data-file-dir", false)?,
            manifest_compression: raw.text("manifest.compression").unwrap_or("zstd").to_owned(),
            manifest_zstd_level: raw.value_or("file.compression.zstd-level", 1)?,
            manifest_target_size: raw.value_or("manifest.target-file-size", ByteSize(8 << 20))?.0,
        })
    }
}
