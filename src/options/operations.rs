//! What an option can stand in the way of: an operation, on the tables where it has a meaning.

use crate::types::DataField;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Load,
    LoadFormatTable,
    /// Anything at all, under the stored options and the caller's.
    Open,
    Rename,
    BatchScan,
    StreamScan,
    /// A scan of the rows that full compaction has settled.
    TopLevelScan,
    Lookup,
    /// Choosing the bucket of a row.
    Route,
    Write,
    WriteParquet,
    WriteOrc,
    WriteFormatTable,
    Realtime,
    Compact,
    BuildIndex,
    Commit,
    /// Expiry of any kind, and creating tags.
    Upkeep,
}

impl Operation {
    /// Goes before "with option ...".
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Load | Self::Open => "loading a table",
            Self::LoadFormatTable => "loading a format table",
            Self::Rename => "renaming a table",
            Self::BatchScan | Self::StreamScan | Self::TopLevelScan => "scanning a table",
            Self::Lookup => "lookups in a table",
            Self::Route => "choosing buckets in a table",
            Self::Write | Self::WriteFormatTable => "writing a table",
            Self::WriteParquet => "writing Parquet",
            Self::WriteOrc => "writing ORC",
            Self::Realtime => "real-time writes",
            Self::Compact => "compaction",
            Self::BuildIndex => "building an index",
            Self::Commit => "committing",
            Self::Upkeep => "upkeep",
        }
    }
}

/// What decides, with its options, whether an option means anything for a table.
#[derive(Clone, Copy)]
pub(crate) struct TableShape<'a> {
    /// For a writer, only those that it writes.
    pub(crate) columns: &'a [DataField],
    pub(crate) has_primary_key: bool,
    pub(crate) is_partitioned: bool,
}

/// The tables in which Java heeds an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tables {
    All,
    Append,
    Keyed,
    CompactedByLookup,
    /// New rows are not seen, or have no index, until a later job has run.
    WithDelayedRows,
    Partitioned,
    HashedToBuckets,
    Postponed,
    Evolving,
    FollowingDescriptors,
    TaggedByCommits,
    /// With a column that the option's value names.
    WithNamedColumn,
}

/// Whether a key is the pattern, in which one `*` stands for any text.
pub(super) fn key_matches(pattern: &str, key: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => key == pattern,
    }
}
