//! The options that ask for something which only Java does. Each stops only the operations that
//! would have to honour it.

use super::RawOptions;
use super::operations::Operation::*;
use super::operations::Tables::*;
use super::operations::{Operation, Tables, key_matches};
use crate::error::{Error, Result};
use When::*;

/// The values that are refused, in any letter case. A blank one never is.
#[derive(Clone, Copy)]
enum When {
    True,
    Set,
    Is(&'static str),
    IsNot(&'static str),
}

const SCANS: &[Operation] = &[BatchScan, StreamScan, TopLevelScan];
const READS: &[Operation] = &[Load, BatchScan, StreamScan, TopLevelScan, Lookup];
const NEW_FILES: &[Operation] = &[Write, Compact];

const REFUSED: &[(&str, When, &[Operation], Tables)] = &[
    // Their rows depend on a catalog's row filters and masks, or on other branches.
    ("query-auth.enabled", True, READS, All),
    ("chain-table.enabled", True, READS, All),
    ("chain-table.enabled", True, &[Commit], All),
    ("stream-scan-mode", IsNot("none"), SCANS, All),
    ("batch-scan-mode", IsNot("none"), &[BatchScan, TopLevelScan], All),
    ("postpone.merge-on-read", True, &[BatchScan], Postponed),
    ("scan.fallback-branch", Set, &[Lookup], All),
    ("scan.primary-branch", Set, &[Lookup], All),
    ("bucket-function.provider", Set, &[Route, Lookup], HashedToBuckets),
    // Files or indexes that we cannot make.
    ("pk-clustering-override", True, &[Write, Compact, Commit], Keyed),
    ("pk-vector.index.columns", Set, NEW_FILES, Keyed),
    ("pk-full-text.index.columns", Set, NEW_FILES, Keyed),
    ("lookup.remote-file.enabled", True, NEW_FILES, CompactedByLookup),
    ("data-evolution.row-sidecar.enabled", True, NEW_FILES, Evolving),
    ("video-frame-field", Set, &[Write], WithNamedColumn),
    ("blob-write-null-on-missing-file", True, &[Write], FollowingDescriptors),
    ("blob-write-null-on-fetch-failure", True, &[Write], FollowingDescriptors),
    ("parquet.crypto.factory.class", Set, &[WriteParquet], All),
    ("parquet.encryption.*", Set, &[WriteParquet], All),
    ("orc.encrypt", Set, &[WriteOrc], All),
    ("orc.mask", Set, &[WriteOrc], All),
    ("orc.bloom.filter.columns", Set, &[WriteOrc], All),
    // Work that goes with a commit.
    ("commit.callbacks", Set, &[Commit], All),
    ("tag.callbacks", Set, &[Commit], TaggedByCommits),
    ("tag.automatic-creation", Is("batch"), &[Commit], All),
    ("visibility-callback.enabled", True, &[Commit], WithDelayedRows),
    ("partition.end-input-to-done", True, &[Commit], Partitioned),
    ("manifest.format", IsNot("avro"), &[Commit], All),
    ("metadata.iceberg-compatible", True, &[Commit], All),
    ("metadata.iceberg.storage", IsNot("disabled"), &[Commit], All),
    ("rest.commit.lock-enabled", True, &[Commit], All),
    ("rest.commit.acquire-lock", True, &[Commit], All),
    // The table's writes belong to Fluss.
    ("lakestream.enabled", True, &[Commit, Rename], All),
    ("realtime.deduplicate-key-fields", Set, &[Realtime], All),
    ("metastore.partitioned-table", True, &[LoadFormatTable], All),
    ("format-table.commit-hive-sync-url", Set, &[WriteFormatTable], All),
];

impl RawOptions {
    /// For the operations that do not look at the table's columns.
    pub(crate) fn check(&self, operation: Operation) -> Result<()> {
        self.check_where(operation, |tables, _| tables == All)
    }

    /// `applies` tells whether the table is among those that heed a key.
    pub(super) fn check_where(
        &self,
        operation: Operation,
        applies: impl Fn(Tables, &str) -> bool,
    ) -> Result<()> {
        let rules = REFUSED.iter().filter(|(_, _, operations, _)| operations.contains(&operation));
        for (pattern, when, _, tables) in rules {
            for key in self.keys().filter(|key| key_matches(pattern, key)) {
                if applies(*tables, key) && self.is_refused(key, *when)? {
                    let action = operation.description();
                    return Err(Error::unsupported(format_args!("{action} with option '{key}'")));
                }
            }
        }
        Ok(())
    }

    fn is_refused(&self, key: &str, when: When) -> Result<bool> {
        let value = self.text(key).unwrap_or_default().trim();
        Ok(!value.is_empty()
            && match when {
                True => self.value_or(key, false)?,
                Set => true,
                Is(refused) => value.eq_ignore_ascii_case(refused),
                IsNot(allowed) => !value.eq_ignore_ascii_case(allowed),
            })
    }
}
