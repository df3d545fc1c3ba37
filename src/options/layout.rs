//! The options that say what kind of table this is. Every layer depends on them.

use super::RawOptions;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BucketMode {
    Fixed,
    /// An append table with `bucket=-1`.
    Unaware,
    /// A primary-key table with `bucket=-1`.
    Dynamic,
    /// Like `Dynamic`, with a primary key that lacks a partition column.
    CrossPartition,
    /// `bucket=-2`.
    Postpone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MergeEngineKind {
    Deduplicate,
    PartialUpdate,
    Aggregation,
    FirstRow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangelogProducer {
    None,
    Input,
    FullCompaction,
    Lookup,
}

#[derive(Clone, Debug)]
pub(crate) struct LayoutOptions {
    pub(crate) bucket: i32,
    /// Empty means the stored primary key.
    pub(crate) bucket_key: Vec<String>,
    pub(crate) merge_engine: MergeEngineKind,
    pub(crate) sequence_fields: Vec<String>,
    pub(crate) sequence_descending: bool,
    pub(crate) ignore_delete: bool,
    pub(crate) changelog_producer: ChangelogProducer,
    pub(crate) force_lookup: bool,
    pub(crate) deletion_vectors: bool,
    pub(crate) row_tracking: bool,
    pub(crate) data_evolution: bool,
    pub(crate) write_only: bool,
    /// Files above level 0 are sorted and bounded by `clustering.columns`, and not by the key.
    pub(crate) overrides_key_order: bool,
}

impl LayoutOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let bucket = raw.value_or("bucket", -1)?;
        if bucket == 0 || bucket < -2 {
            return Err(raw.refuse("bucket", "a positive number, -1 or -2"));
        }
        let engines = [
            ("deduplicate", MergeEngineKind::Deduplicate),
            ("partial-update", MergeEngineKind::PartialUpdate),
            ("aggregation", MergeEngineKind::Aggregation),
            ("first-row", MergeEngineKind::FirstRow),
        ];
        let producers = [
            ("none", ChangelogProducer::None),
            ("input", ChangelogProducer::Input),
            ("full-compaction", ChangelogProducer::FullCompaction),
            ("lookup", ChangelogProducer::Lookup),
        ];
        let orders = [("ascending", false), ("descending", true)];
        let older_ignore_delete = [
            "first-row.ignore-delete",
            "deduplicate.ignore-delete",
            "partial-update.ignore-delete",
        ];
        Ok(Self {
            bucket,
            bucket_key: raw.list("bucket-key"),
            merge_engine: raw.choice("merge-engine", &engines)?.unwrap_or(engines[0].1),
            sequence_fields: raw.list("sequence.field"),
            sequence_descending: raw.choice("sequence.field.sort-order", &orders)? == Some(true),
            ignore_delete: raw
                .value_or(raw.first_set("ignore-delete", &older_ignore_delete), false)?,
            changelog_producer: raw
                .choice("changelog-producer", &producers)?
                .unwrap_or(producers[0].1),
            force_lookup: raw.value_or("force-lookup", false)?,
            deletion_vectors: raw.value_or("deletion-vectors.enabled", false)?,
            row_tracking: raw.value_or("row-tracking.enabled", false)?,
            data_evolution: raw.value_or("data-evolution.enabled", false)?,
            overrides_key_order: raw.value_or("pk-clustering-override", false)?,
            write_only: raw
                .value_or(raw.first_set("write-only", &["write.compaction-skip"]), false)?,
        })
    }

    /// Whether compaction moves every level-0 file up, looking at the rows that it replaces.
    pub(crate) fn needs_lookup(&self) -> bool {
        self.merge_engine == MergeEngineKind::FirstRow
            || self.changelog_producer == ChangelogProducer::Lookup
            || self.deletion_vectors
            || self.force_lookup
    }
}
