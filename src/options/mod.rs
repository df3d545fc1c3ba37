//! A table's options, parsed once, so that a bad value fails when the table is loaded.

mod blob;
mod changes;
mod column_names;
mod commit;
mod compaction;
mod evolution;
mod file_index;
mod format;
mod format_table;
mod global_index;
mod layout;
mod merge;
mod metadata;
mod raw;
mod read;
mod realtime;
mod redact;
mod retention;
mod scan;
mod storage;
mod text;
mod tuning;
mod units;
mod write;

pub(crate) use blob::BlobOptions;
pub(crate) use changes::{chooses_snapshot, is_immutable, only_tunes};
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
pub(crate) use layout::{BucketMode, ChangelogProducer, LayoutOptions, MergeEngineKind};
pub(crate) use merge::{FieldMergeOptions, MergeOptions, NullKeyStrategy, SequenceGroup};
pub(crate) use metadata::{Directories, MetadataOptions};
pub(crate) use raw::{OptionValue, RawOptions};
pub(crate) use read::ReadOptions;
pub(crate) use realtime::RealtimeOptions;
pub(crate) use redact::redacted;
pub(crate) use retention::{AutomaticTags, Retention, RetentionOptions};
pub(crate) use scan::{IncrementalMode, ScanOptions, ScanStart, SkippedFiles};
pub(crate) use storage::{CredentialSource, RenewableCredentials, built_in_stores};
pub(crate) use text::{CsvOptions, OnMalformed, TextOptions, TextSyntax};
pub(crate) use tuning::Tuning;
pub(crate) use units::ByteSize;
pub(crate) use write::{DynamicBucketOptions, ExternalPaths, StatsMode, WriteOptions};

use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct TableOptions {
    /// As given, unknown keys included.
    pub(crate) raw: RawOptions,
    pub(crate) blob: BlobOptions,
    pub(crate) layout: LayoutOptions,
    pub(crate) global_index: GlobalIndexOptions,
    pub(crate) merge: MergeOptions,
    pub(crate) metadata: MetadataOptions,
    pub(crate) format: FormatOptions,
    pub(crate) scan: ScanOptions,
    pub(crate) file_index: FileIndexOptions,
    pub(crate) read: ReadOptions,
    pub(crate) write: WriteOptions,
    pub(crate) commit: CommitOptions,
    pub(crate) compaction: CompactionOptions,
    pub(crate) evolution: EvolutionOptions,
    pub(crate) retention: RetentionOptions,
    pub(crate) realtime: RealtimeOptions,
}

impl TableOptions {
    pub(crate) fn parse(raw: RawOptions) -> Result<Self> {
        Ok(Self {
            blob: BlobOptions::parse(&raw)?,
            layout: LayoutOptions::parse(&raw)?,
            global_index: GlobalIndexOptions::parse(&raw)?,
            merge: MergeOptions::parse(&raw)?,
            metadata: MetadataOptions::parse(&raw)?,
            format: FormatOptions::parse(&raw)?,
            scan: ScanOptions::parse(&raw)?,
            file_index: FileIndexOptions::parse(&raw)?,
            read: ReadOptions::parse(&raw)?,
            write: WriteOptions::parse(&raw)?,
            commit: CommitOptions::parse(&raw)?,
            compaction: CompactionOptions::parse(&raw)?,
            evolution: EvolutionOptions::parse(&raw)?,
            retention: RetentionOptions::parse(&raw)?,
            realtime: RealtimeOptions::parse(&raw)?,
            raw,
        })
    }
}
