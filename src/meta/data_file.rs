//! Data files as manifests, splits and commit messages describe them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;

use super::SimpleStats;
use crate::error::{Error, Result};
use crate::io::path;
use crate::types::BinaryRow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DataFileMeta {
    pub(crate) file_name: String,
    pub(crate) file_size: u64,
    /// Retractions included.
    pub(crate) row_count: u64,
    /// Both keys are empty rows in an append table.
    pub(crate) min_key: BinaryRow,
    pub(crate) max_key: BinaryRow,
    pub(crate) key_stats: SimpleStats,
    pub(crate) value_stats: SimpleStats,
    pub(crate) min_sequence_number: i64,
    pub(crate) max_sequence_number: i64,
    pub(crate) schema_id: i64,
    pub(crate) level: i32,
    /// Names of files that lie beside this one.
    pub(crate) extra_files: Vec<String>,
    /// Milliseconds on the writer's wall clock, in its time zone.
    pub(crate) creation_time: Option<i64>,
    pub(crate) delete_row_count: Option<u64>,
    pub(crate) embedded_index: Option<Bytes>,
    pub(crate) file_source: Option<FileSource>,
    /// The columns of `value_stats`; `None` means all.
    pub(crate) value_stats_cols: Option<Vec<String>>,
    pub(crate) external_path: Option<String>,
    pub(crate) first_row_id: Option<i64>,
    pub(crate) write_cols: Option<Vec<String>>,
    pub(crate) write_cols_sequences: Option<Vec<i64>>,
    /// The ids of `write_cols`. Only the manifests of tables with data evolution store them.
    pub(crate) written_field_ids: Option<Vec<i32>>,
}

impl Default for DataFileMeta {
    fn default() -> Self {
        Self {
            file_name: String::new(),
            file_size: 0,
            row_count: 0,
            min_key: BinaryRow::EMPTY,
            max_key: BinaryRow::EMPTY,
            key_stats: SimpleStats::EMPTY,
            value_stats: SimpleStats::EMPTY,
            min_sequence_number: 0,
            max_sequence_number: 0,
            schema_id: 0,
            level: 0,
            extra_files: Vec::new(),
            creation_time: None,
            delete_row_count: None,
            embedded_index: None,
            file_source: None,
            value_stats_cols: None,
            external_path: None,
            first_row_id: None,
            write_cols: None,
            write_cols_sequences: None,
            written_field_ids: None,
        }
    }
}

/// Old writers did not count them.
pub(super) fn admits_retractions(has_keys: bool, delete_row_count: Option<u64>) -> bool {
    has_keys && delete_row_count != Some(0)
}

impl DataFileMeta {
    pub(crate) fn path(&self, bucket_path: &str) -> String {
        self.external_path.clone().unwrap_or_else(|| path::join(bucket_path, &self.file_name))
    }

    pub(crate) fn extra_file_path(&self, bucket_path: &str, name: &str) -> String {
        path::join(self.external_path.as_deref().map_or(bucket_path, path::parent), name)
    }

    /// The data file, then its extra files.
    pub(crate) fn all_paths(&self, bucket_path: &str) -> Vec<String> {
        let extra = self.extra_files.iter().map(|name| self.extra_file_path(bucket_path, name));
        std::iter::once(self.path(bucket_path)).chain(extra).collect()
    }

    /// About what it takes in memory.
    pub(crate) fn memory_size(&self) -> usize {
        let keys = [&self.min_key, &self.max_key].map(|key| key.serialized().len());
        let encoded =
            [Some(&self.key_stats.0), Some(&self.value_stats.0), self.embedded_index.as_ref()];
        let names =
            [Some(&self.extra_files), self.value_stats_cols.as_ref(), self.write_cols.as_ref()];
        let names = names
            .into_iter()
            .flatten()
            .flatten()
            .chain([&self.file_name])
            .chain(&self.external_path);
        size_of::<Self>()
            + keys[0]
            + keys[1]
            + encoded.into_iter().flatten().map(Bytes::len).sum::<usize>()
            + names.map(|name| size_of::<String>() + name.len()).sum::<usize>()
    }

    /// Whether the metadata leaves room for retractions.
    pub(crate) fn admits_retractions(&self) -> bool {
        admits_retractions(self.min_key != BinaryRow::EMPTY, self.delete_row_count)
    }

    /// The name's suffix, such as `parquet`, or `csv` for `.csv.gz`.
    pub(crate) fn format(&self) -> &str {
        let mut suffixes = self.file_name.rsplit('.');
        match suffixes.next().unwrap_or_default() {
            "gz" | "bz2" | "deflate" | "snappy" | "lz4" | "zst" => suffixes.next().unwrap_or(""),
            suffix => suffix,
        }
    }
}

/// The numbers are the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileSource {
    Append = 0,
    Compact = 1,
}

impl FileSource {
    pub(super) fn from_stored(number: i64) -> Result<Self> {
        match number {
            0 => Ok(Self::Append),
            1 => Ok(Self::Compact),
            _ => Err(Error::unsupported(format_args!("file source {number}"))),
        }
    }
}

/// The numbers are the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileKind {
    Add = 0,
    Delete = 1,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ManifestEntry {
    pub(crate) kind: FileKind,
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    /// The table's bucket count when the file was written.
    pub(crate) total_buckets: i32,
    pub(crate) file: Arc<DataFileMeta>,
}

/// A DELETE cancels the ADD of equal identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileIdentity<'a> {
    file_name: &'a str,
    level: i32,
    bucket: i32,
    partition: &'a BinaryRow,
    extra_files: &'a [String],
    embedded_index: Option<&'a [u8]>,
    external_path: Option<&'a str>,
}

/// The other parts hardly ever tell files apart. Migrated tables repeat names across partitions.
impl Hash for FileIdentity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.file_name.as_bytes());
        state.write(self.partition.serialized());
    }
}

impl<'a> FileIdentity<'a> {
    pub(crate) fn new(partition: &'a BinaryRow, bucket: i32, file: &'a DataFileMeta) -> Self {
        Self {
            file_name: &file.file_name,
            level: file.level,
            bucket,
            partition,
            extra_files: &file.extra_files,
            embedded_index: file.embedded_index.as_deref(),
            external_path: file.external_path.as_deref(),
        }
    }
}

impl ManifestEntry {
    pub(crate) fn identity(&self) -> FileIdentity<'_> {
        FileIdentity::new(&self.partition, self.bucket, &self.file)
    }
}

pub(crate) fn total_rows<'a>(files: impl IntoIterator<Item = &'a Arc<DataFileMeta>>) -> u64 {
    files.into_iter().map(|file| file.row_count).fold(0, u64::saturating_add)
}
