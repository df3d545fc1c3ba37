//! Index files: hash indexes, deletion vectors and global indexes.

use bytes::Bytes;

use super::FileKind;
use crate::types::BinaryRow;

const SCHEMA_MARK: &str = "-schema";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct IndexFileMeta {
    pub(crate) index_type: String,
    pub(crate) file_name: String,
    pub(crate) file_size: u64,
    pub(crate) row_count: u64,
    pub(crate) deletion_vectors: Option<Vec<DeletionVectorMeta>>,
    pub(crate) external_path: Option<String>,
    pub(crate) global_index: Option<GlobalIndexMeta>,
}

impl IndexFileMeta {
    pub(crate) const HASH: &str = "HASH";
    pub(crate) const DELETION_VECTORS: &str = "DELETION_VECTORS";

    /// Ends the name of a global index. Nothing else in it says which type its keys have.
    pub(crate) fn suffix_for(schema_id: i64) -> String {
        format!("{SCHEMA_MARK}{schema_id}.index")
    }

    /// The schema that a global index was built with, if its name tells.
    pub(crate) fn schema_id(&self) -> Option<i64> {
        self.file_name.strip_suffix(".index")?.rsplit_once(SCHEMA_MARK)?.1.parse().ok()
    }

    pub(crate) fn holds_deletions(&self) -> bool {
        self.index_type == Self::DELETION_VECTORS
    }
}

/// Where in an index file the deletion vector of a data file lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DeletionVectorMeta {
    pub(crate) data_file_name: String,
    pub(crate) offset: u64,
    pub(crate) length: u64,
    pub(crate) cardinality: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GlobalIndexMeta {
    pub(crate) row_range_start: i64,
    /// Inclusive.
    pub(crate) row_range_end: i64,
    pub(crate) index_field_id: i32,
    pub(crate) extra_field_ids: Option<Vec<i32>>,
    pub(crate) index_meta: Option<Bytes>,
    pub(crate) source_meta: Option<Bytes>,
}

impl GlobalIndexMeta {
    /// Starts the `source_meta` of a data-evolution table's index: a marker, and version 1.
    const BUILT_AT: &[u8] = b"DEIX\0\0\0\x01";

    pub(crate) fn holds(&self, field_id: i32) -> bool {
        self.index_field_id == field_id
            || self.extra_field_ids.iter().flatten().any(|id| *id == field_id)
    }

    pub(crate) fn row_ids(&self) -> std::ops::Range<u64> {
        self.row_range_start.max(0) as u64..self.row_range_end.max(0) as u64 + 1
    }

    /// The snapshot that was indexed, if the index is of a data-evolution table and says.
    pub(crate) fn built_at(&self) -> Option<i64> {
        let id = self.source_meta.as_deref()?.strip_prefix(Self::BUILT_AT)?;
        id.try_into().ok().map(i64::from_be_bytes)
    }

    pub(crate) fn source_meta_for(snapshot_id: i64) -> Bytes {
        [Self::BUILT_AT, &snapshot_id.to_be_bytes()].concat().into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IndexManifestEntry {
    pub(crate) kind: FileKind,
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    pub(crate) file: IndexFileMeta,
}

/// A deletion vector's place, with the whole path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DeletionFile {
    pub(crate) path: String,
    pub(crate) offset: u64,
    pub(crate) length: u64,
    pub(crate) cardinality: Option<u64>,
}
