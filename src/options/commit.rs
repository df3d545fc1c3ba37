//! Options that govern commits and manifests.

use std::time::Duration;

use super::{ByteSize, RawOptions};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct CommitOptions {
    pub(crate) max_retries: u64,
    pub(crate) timeout: Option<Duration>,
    pub(crate) min_retry_wait: Duration,
    pub(crate) max_retry_wait: Duration,
    pub(crate) user_prefix: Option<String>,
    /// Unset, an empty batch commit is skipped and an empty streaming commit makes a snapshot.
    pub(crate) ignore_empty: Option<bool>,
    pub(crate) force_snapshot: bool,
    /// A watermark this old forces a streaming snapshot, if tags follow the watermark.
    pub(crate) watermark_idle_timeout: Option<Duration>,
    pub(crate) discard_duplicate_files: bool,
    pub(crate) last_safe_snapshot: Option<i64>,
    pub(crate) dynamic_overwrite: bool,
    pub(crate) fast_forward_discards: bool,
    /// The level that an overwrite moves sorted, disjoint files to, unless that is switched off.
    pub(crate) overwrite_level: Option<i32>,
    pub(crate) sequence_is_snapshot_id: bool,
    pub(crate) records_max_sequence: bool,
    pub(crate) row_ids_by_partition: bool,
    pub(crate) registers_partitions: bool,
    /// The partition column under which a catalog lists the tags.
    pub(crate) tag_partition_key: Option<String>,
    pub(crate) previews_tag_partitions: bool,
    pub(crate) manifests: ManifestMergeOptions,
}

#[derive(Clone, Debug)]
pub(crate) struct ManifestMergeOptions {
    /// Merging is what the commit is for.
    pub(crate) is_due: bool,
    pub(crate) min_count: usize,
    pub(crate) full_merge_bytes: u64,
    pub(crate) drop_deleted_stats: bool,
    pub(crate) sorted: bool,
    /// Unset means the first partition column.
    pub(crate) sort_field: Option<String>,
}

impl CommitOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let levels = match raw.value::<i32>("num-levels")? {
            Some(levels) => levels,
            None => raw.value_or("num-sorted-run.compaction-trigger", 5_i32)?.saturating_add(1),
        };
        let last_safe_key =
            raw.first_set("commit.last-safe-snapshot", &["commit.strict-mode.last-safe-snapshot"]);
        let is_strict = raw.value_or("commit.strict-mode.enabled", true)?;
        let sequence_modes = [("scan", false), ("snapshot", true)];
        Ok(Self {
            max_retries: raw.value_or("commit.max-retries", 10)?,
            timeout: raw.value("commit.timeout")?,
            min_retry_wait: raw.value_or("commit.min-retry-wait", Duration::from_millis(10))?,
            max_retry_wait: raw.value_or("commit.max-retry-wait", Duration::from_secs(10))?,
            user_prefix: raw.text("commit.user-prefix").map(str::to_owned),
            ignore_empty: raw.value("snapshot.ignore-empty-commit")?,
            force_snapshot: raw.value_or("commit.force-create-snapshot", false)?,
            watermark_idle_timeout: raw.value("snapshot.watermark-idle-timeout")?,
            discard_duplicate_files: raw.value_or("commit.discard-duplicate-files", false)?,
            last_safe_snapshot: raw.value(last_safe_key)?.filter(|_| is_strict),
            dynamic_overwrite: raw.value_or("dynamic-partition-overwrite", true)?,
            fast_forward_discards: raw.value_or("fast-forward.discard-commits", false)?,
            overwrite_level: raw.value_or("overwrite-upgrade", true)?.then_some(levels.max(1) - 1),
            sequence_is_snapshot_id: raw.value_or("sequence.snapshot-ordering", false)?,
            records_max_sequence: raw.choice("write.sequence-number-init-mode", &sequence_modes)?
                == Some(true),
            row_ids_by_partition: raw.value_or("row-tracking.partition-group-on-commit", true)?,
            registers_partitions: raw.value_or("metastore.partitioned-table", false)?,
            tag_partition_key: raw.text("metastore.tag-to-partition").map(|it| it.trim().into()),
            previews_tag_partitions: (raw.text("metastore.tag-to-partition.preview"))
                .is_some_and(|mode| !mode.trim().eq_ignore_ascii_case("none")),
            manifests: ManifestMergeOptions::parse(raw)?,
        })
    }
}

impl ManifestMergeOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let threshold = "manifest.full-compaction-threshold-size";
        Ok(Self {
            is_due: false,
            min_count: raw.value_or("manifest.merge-min-count", 30)?,
            full_merge_bytes: raw.at_least(threshold, ByteSize::mib(16), ByteSize(1))?.0,
            drop_deleted_stats: raw.value_or("manifest.delete-file-drop-stats", false)?,
            sorted: raw.value_or("manifest-sort.enabled", false)?,
            sort_field: (raw.text("manifest-sort.partition-field").map(str::trim))
                .filter(|name| !name.is_empty())
                .map(From::from),
        })
    }
}
