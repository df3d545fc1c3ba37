//! A table's options, parsed once when it is loaded.

mod blob;
mod changes;
mod clustering;
mod column_names;
mod commit;
mod compaction;
mod evolution;
mod faults;
mod file_index;
mod format;
mod format_table;
mod global_index;
#[cfg(any(feature = "hive", feature = "hdfs"))]
mod hadoop;
#[cfg(feature = "hdfs")]
mod hdfs;
mod layers;
mod layout;
mod local_cache;
mod merge;
mod metadata;
mod operations;
mod pk_index;
mod raw;
mod read;
mod realtime;
mod redact;
mod refused;
mod retention;
mod scan;
mod search;
mod shredding;
mod storage;
mod text;
mod tuning;
mod units;
mod write;

pub(crate) use blob::BlobOptions;
pub(crate) use changes::{chooses_snapshot, is_immutable, only_tunes};
pub(crate) use clustering::{ClusteringOptions, SortStrategy};
pub(crate) use column_names::{Mention, with_names};
pub(crate) use commit::CommitOptions;
pub(crate) use compaction::{CompactionOptions, PostponedBucketOptions, UniversalOptions};
pub(crate) use evolution::{EvolutionOptions, IndexUpdateAction};
pub(crate) use file_index::{FileIndexOptions, IndexKind, IndexSpec};
#[cfg(feature = "orc")]
pub(crate) use format::OrcOptions;
pub(crate) use format::{FileEncoding, FormatOptions, ParquetOptions};
pub(crate) use format_table::{STAGED_PREFIX, is_hidden};
pub(crate) use global_index::{BlockCodec, GlobalIndexKind, GlobalIndexOptions};
#[cfg(feature = "hive")]
pub(crate) use hadoop::{hadoop_user, site_file, variable};
pub(crate) use layers::{Author, Layer};
pub(crate) use layout::{BucketMode, ChangelogProducer, LayoutOptions, MergeEngineKind};
pub(crate) use local_cache::{LocalCacheChoice, data_file_prefixes};
pub(crate) use merge::{FieldMergeOptions, MergeOptions, NullKeyStrategy, SequenceGroup};
pub(crate) use metadata::{Directories, MetadataOptions};
pub(crate) use operations::{Operation, TableShape};
pub(crate) use pk_index::{PkIndexKind, PkIndexOptions};
pub(crate) use raw::{OptionValue, RawOptions};
pub(crate) use read::ReadOptions;
pub(crate) use realtime::RealtimeOptions;
pub(crate) use redact::{listed, redacted};
pub(crate) use retention::{AutomaticTags, Retention, RetentionOptions};
pub(crate) use scan::{IncrementalMode, ScanOptions, ScanStart, SkippedFiles};
#[cfg(feature = "vector")]
pub(crate) use search::VectorBuildOptions;
pub(crate) use search::{DistanceMetric, SearchEffort, VECTOR_INDEX_TYPES};
pub(crate) use shredding::{ColumnPlacement, MapShredding, ShreddingOptions, VariantInference};
pub(crate) use storage::{
    CredentialSource, RenewableCredentials, built_in_clients, check_renewal, is_storage_key,
};
pub(crate) use text::{CsvOptions, OnMalformed, TextOptions, TextSyntax};
pub(crate) use tuning::Tuning;
pub(crate) use units::ByteSize;
pub(crate) use write::{DynamicBucketOptions, ExternalPaths, StatsMode, WriteOptions};

use crate::error::Result;
use crate::types::TypeKind;
use faults::{Fault, Faults};
use operations::Tables;

#[derive(Clone, Debug)]
pub(crate) struct TableOptions {
    /// As given, unknown keys included.
    pub(crate) raw: RawOptions,
    pub(crate) blob: BlobOptions,
    pub(crate) layout: LayoutOptions,
    pub(crate) global_index: GlobalIndexOptions,
    pub(crate) pk_indexes: Vec<PkIndexOptions>,
    pub(crate) merge: MergeOptions,
    pub(crate) metadata: MetadataOptions,
    pub(crate) format: FormatOptions,
    pub(crate) scan: ScanOptions,
    pub(crate) file_index: FileIndexOptions,
    pub(crate) read: ReadOptions,
    pub(crate) write: WriteOptions,
    pub(crate) commit: CommitOptions,
    pub(crate) compaction: CompactionOptions,
    pub(crate) clustering: ClusteringOptions,
    pub(crate) evolution: EvolutionOptions,
    pub(crate) retention: RetentionOptions,
    pub(crate) realtime: RealtimeOptions,
    pub(crate) faults: Faults,
}

impl TableOptions {
    pub(crate) fn parse(raw: RawOptions) -> Result<Self> {
        Ok(Self {
            blob: BlobOptions::parse(&raw)?,
            layout: LayoutOptions::parse(&raw)?,
            global_index: GlobalIndexOptions::parse(&raw)?,
            pk_indexes: PkIndexOptions::parse_all(&raw)?,
            merge: MergeOptions::parse(&raw)?,
            metadata: MetadataOptions::parse(&raw)?,
            format: FormatOptions::parse(&raw)?,
            scan: ScanOptions::parse(&raw)?,
            file_index: FileIndexOptions::parse(&raw)?,
            read: ReadOptions::parse(&raw)?,
            write: WriteOptions::parse(&raw)?,
            commit: CommitOptions::parse(&raw)?,
            compaction: CompactionOptions::parse(&raw)?,
            clustering: ClusteringOptions::parse(&raw)?,
            evolution: EvolutionOptions::parse(&raw)?,
            retention: RetentionOptions::parse(&raw)?,
            realtime: RealtimeOptions::parse(&raw)?,
            faults: Faults::default(),
            raw,
        })
    }

    /// For a table that exists. Values that only some operations use may be bad; see `check`.
    pub(crate) fn parse_stored(raw: RawOptions) -> Result<Self> {
        let mut usable = raw.clone();
        let mut faults = Vec::new();
        loop {
            match Self::parse(usable.clone()) {
                Ok(options) => return Ok(options.with_faults(raw, faults)),
                Err(error) => {
                    let fault = Fault::of(error, &usable)?;
                    usable.remove(&fault.key);
                    faults.push(fault);
                }
            }
        }
    }

    fn with_faults(mut self, raw: RawOptions, faults: Vec<Fault>) -> Self {
        // Formats and the pruning of buckets see only their own options.
        for fault in &faults {
            if fault.operations.contains(&Operation::WriteParquet) {
                self.format.parquet.writable = Err(fault.error.clone());
            } else if fault.operations.contains(&Operation::WriteOrc) {
                self.format.orc.writable = Err(fault.error.clone());
            } else if fault.key == "bucket-function.type" {
                self.write.has_foreign_bucket_function = true;
            }
        }
        Self { raw, faults: Faults(faults), ..self }
    }

    /// Fails if the operation would have to act on an option that is refused or has a bad value.
    pub(crate) fn check(&self, operation: Operation, table: TableShape<'_>) -> Result<()> {
        let applies = |tables: operations::Tables, key: &str| tables.include(table, self, key);
        let is_used = |fault: &&Fault| {
            fault.operations.contains(&operation) && applies(fault.tables, &fault.key)
        };
        match self.faults.0.iter().find(is_used) {
            Some(fault) => Err(fault.error.clone()),
            None => self.raw.check_where(operation, applies),
        }
    }

    /// Fails for a bad value that is the caller's, and not already one of the `stored` options.
    pub(crate) fn check_changes_from(&self, stored: &RawOptions) -> Result<()> {
        if self.faults.0.is_empty() {
            return Ok(());
        }
        let known =
            Self::parse_stored(stored.clone()).map(|options| options.faults.0).unwrap_or_default();
        let is_known = |fault: &Fault| {
            known.iter().any(|old| old.error.to_string() == fault.error.to_string())
        };
        self.faults
            .0
            .iter()
            .find(|fault| !is_known(fault))
            .map_or(Ok(()), |new| Err(new.error.clone()))
    }
}

impl Tables {
    pub(super) fn include(self, table: TableShape<'_>, options: &TableOptions, key: &str) -> bool {
        let layout = &options.layout;
        let has_type = |wanted: TypeKind| {
            table.columns.iter().any(|column| column.kind().contains(&|kind| *kind == wanted))
        };
        match self {
            Self::All => true,
            Self::Append => !table.has_primary_key,
            Self::Keyed => table.has_primary_key,
            Self::CompactedByLookup => table.has_primary_key && layout.needs_lookup(),
            Self::WithDelayedRows => {
                layout.row_tracking
                    || table.has_primary_key && (layout.deletion_vectors || layout.bucket == -2)
            }
            Self::Partitioned => table.is_partitioned,
            Self::HashedToBuckets => layout.bucket != -1,
            Self::Postponed => layout.bucket == -2,
            Self::Evolving => layout.data_evolution,
            Self::FollowingDescriptors => options.blob.as_descriptor && has_type(TypeKind::Blob),
            Self::TaggedByCommits => options.retention.tags.automatic.is_some(),
            Self::WithNamedColumn => {
                let listed = options.raw.list(key);
                table.columns.iter().any(|column| listed.contains(&column.name))
            }
        }
    }
}
