//! One file of a vector or full-text index.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::meta::{IndexManifestEntry, TablePaths};

/// All that is needed to open a file of a vector or full-text index. Its JSON is part of serialized
/// splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexFile {
    pub(crate) index_type: String,
    pub(crate) path: String,
    pub(crate) size: u64,
    pub(crate) row_ids: std::ops::Range<u64>,
    pub(crate) summary: String,
}

impl IndexFile {
    pub(crate) fn of(paths: &TablePaths, entry: &IndexManifestEntry) -> Result<Self> {
        let meta = entry.file.global_index.as_ref();
        let meta = meta.ok_or_else(|| Error::internal("the file is of no global index"))?;
        Ok(Self {
            index_type: entry.file.index_type.clone(),
            path: paths.index_file(&entry.partition, entry.bucket, &entry.file)?,
            size: entry.file.file_size,
            row_ids: meta.row_ids(),
            summary: String::from_utf8_lossy(meta.index_meta.as_deref().unwrap_or_default()).into(),
        })
    }
}
