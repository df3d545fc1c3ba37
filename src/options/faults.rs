//! Stored options whose values we cannot use. Java looks at a value only when it needs it, and
//! newer releases add values, so such an option stops only the operations that use it.

use super::RawOptions;
use super::operations::Operation::*;
use super::operations::Tables::*;
use super::operations::{Operation, Tables, key_matches};
use crate::error::Error;

/// The first match counts. A bad value of any other key keeps the table from being loaded.
const USES: &[(&str, &[Operation], Tables)] = &[
    ("merge-engine", &[Open], Keyed),
    ("changelog-producer", &[Open], Keyed),
    ("force-lookup", &[Open], Keyed),
    ("sequence.field.sort-order", &[Open], Keyed),
    ("aggregation.*", &[Open], Keyed),
    ("partial-update.remove-record-on-delete", &[Open], Keyed),
    ("sort-spill-threshold", &[Open], Keyed),
    ("deletion-vectors.merge-on-read", &[Open], Keyed),
    ("fields.*.stats-mode", &[Write, Compact], All),
    ("fields.*.index.options", &[BuildIndex], Keyed),
    ("fields.*", &[Open], Keyed),
    ("source.split.*", &[BatchScan, StreamScan, TopLevelScan, Compact], All),
    // The default gives all rows, whatever another mode might.
    ("scalar-index.search-mode", &[], All),
    ("vector-index.search-mode", &[], All),
    ("full-text-index.search-mode", &[], All),
    ("global-index.search-mode", &[], All),
    ("scan.bounded.watermark", &[StreamScan], All),
    ("streaming*", &[StreamScan], All),
    ("consumer.ignore-progress", &[StreamScan], All),
    ("bucket-function.type", &[Route, Lookup], HashedToBuckets),
    ("full-compaction.delta-commits", &[Compact], Keyed),
    ("num-levels", &[TopLevelScan, Compact, Commit], Keyed),
    ("num-sorted-run.compaction-trigger", &[TopLevelScan, Compact, Commit], Keyed),
    ("num-sorted-run.*", &[Compact], Keyed),
    ("record-level.*", &[Compact], Keyed),
    ("changelog-producer.*", &[Compact], Keyed),
    ("lookup-compact*", &[Compact], CompactedByLookup),
    ("lookup-wait", &[Compact], CompactedByLookup),
    ("commit.force-compact", &[Compact], All),
    ("postpone.*", &[Compact], Postponed),
    ("compaction.offpeak*", &[Compact], Keyed),
    ("compaction.*", &[Compact], All),
    ("clustering.*", &[Compact], Append),
    ("sink.clustering.*", &[Compact], Append),
    ("blob-compaction.enabled", &[Compact], Evolving),
    ("data-evolution.compaction.*", &[Compact], Evolving),
    ("dynamic-bucket.*", &[Route], Keyed),
    ("cross-partition-upsert.*", &[Write], Keyed),
    ("write-buffer*", &[Write], All),
    ("write-max-writers-to-spill", &[Write], All),
    ("local-sort.*", &[Write], All),
    ("target-file-*", &[Write, Compact], All),
    ("blob.target-file-size", &[Write, Compact], All),
    ("blob.copy-buffer-size", &[Write, Compact], All),
    ("vector.target-file-size", &[Write, Compact], Evolving),
    ("metadata.stats-*", &[Write, Compact], All),
    ("deletion-vectors.bitmap64", &[Write, Compact], All),
    ("file.suffix.include.compression", &[Write, Compact], All),
    ("ignore-update-before", &[Write], All),
    ("write.sequence-number-init-mode", &[Write, Commit], Keyed),
    ("changelog-file.*", &[Write, Compact], Keyed),
    ("data-file.external-paths*", &[Write, Compact, Commit], All),
    ("data-file.prefix", &[Write, Compact], All),
    ("file.block-size", &[Write, Compact], All),
    ("file.compression.zstd-level", &[Write, Compact, Commit], All),
    ("file.*.per.level", &[Write, Compact], Keyed),
    ("file-index.in-manifest-threshold", &[Write, Compact], All),
    ("parquet.*", &[WriteParquet], All),
    ("orc.stripe.size", &[WriteOrc], All),
    ("orc.compression.zstd.level", &[WriteOrc], All),
    ("global-index.row-count-per-shard", &[BuildIndex], All),
    ("sorted-index.*", &[BuildIndex], All),
    ("btree-index.*", &[BuildIndex], All),
    ("bitmap-index.*", &[BuildIndex], All),
    ("multivalue-index.*", &[BuildIndex], Keyed),
    ("global-index.column-update-action", &[Compact, Commit], Evolving),
    ("commit.*", &[Commit], All),
    ("manifest*", &[Commit], All),
    ("overwrite-upgrade", &[Commit], Keyed),
    ("dynamic-partition-overwrite", &[Commit], Partitioned),
    ("partition.timestamp-format.strict", &[Commit], Partitioned),
    ("row-tracking.partition-group-on-commit", &[Commit], Partitioned),
    ("end-input.check-partition-expire", &[Upkeep], Partitioned),
    ("snapshot.ignore-empty-commit", &[Commit], All),
    ("snapshot.*", &[Upkeep], All),
    ("changelog.*", &[Upkeep], All),
    ("tag.*", &[Upkeep], All),
    ("partition.expiration-*", &[Upkeep], Partitioned),
    ("consumer.*", &[Upkeep], All),
    ("realtime.*", &[Realtime], All),
];

/// The typed options hold the default of this key, which none of `operations` may act on.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) key: String,
    pub(super) error: Error,
    pub(super) operations: &'static [Operation],
    pub(super) tables: Tables,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Faults(pub(super) Vec<Fault>);

impl Fault {
    /// Gives the error back if it is about an option that every operation needs.
    pub(super) fn of(error: Error, raw: &RawOptions) -> Result<Self, Error> {
        // The error of an option quotes its key before anything else that is set.
        let message = error.to_string();
        let key = message.split('\'').skip(1).step_by(2).find(|quoted| raw.contains_key(*quoted));
        let uses = |key| USES.iter().find(|(pattern, ..)| key_matches(pattern, key));
        match key.and_then(|key| Some((key, uses(key)?))) {
            Some((key, &(_, operations, tables))) => {
                Ok(Self { key: key.to_owned(), error, operations, tables })
            }
            None => Err(error),
        }
    }
}
