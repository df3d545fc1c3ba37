//! The options that decide when and how files are compacted.

use std::time::Duration;

use super::{ByteSize, RawOptions};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct CompactionOptions {
    pub(crate) universal: UniversalOptions,
    pub(crate) small_files: SmallFileOptions,
    pub(crate) postponed: PostponedBucketOptions,
    /// Files below this share of the target size are merged with their neighbours.
    pub(crate) small_file_ratio: f64,
    pub(crate) rewrite_all_files: bool,
    pub(crate) skip_expired_partitions: bool,
    /// Whether a streaming writer's checkpoints wait for compaction, in any table.
    pub(crate) always_waits: bool,
    /// The same, in a table that compacts by lookup.
    pub(crate) waits_for_lookup: bool,
    /// A writer compacts fully at every commit whose identifier this divides.
    pub(crate) full_every_commits: Option<i64>,
    /// With `lookup-compact=gentle`, how many commits level 0 may wait.
    pub(crate) gentle_lookup_interval: Option<usize>,
    /// If an update that changes nothing is left out of the changelog: the columns not compared.
    pub(crate) row_deduplicate_ignoring: Option<Vec<String>>,
    /// The changelog of a compaction has no `-U` rows.
    pub(crate) changelog_omits_update_before: bool,
    pub(crate) changelog_omits_delete: bool,
    /// The time column, and how long its rows live.
    pub(crate) record_expiry: Option<(String, Duration)>,
    /// In a chain table, deletes hide rows of another branch.
    pub(crate) keep_retractions: bool,
    pub(crate) wide_deletion_vectors: bool,
}

/// For primary-key tables.
#[derive(Clone, Debug)]
pub(crate) struct UniversalOptions {
    pub(crate) trigger_runs: usize,
    pub(crate) stop_runs: usize,
    pub(crate) top_level: i32,
    pub(crate) max_amplification_percent: u64,
    pub(crate) size_ratio_percent: i32,
    pub(crate) off_peak: Option<OffPeak>,
    pub(crate) force_up_level_0: bool,
    pub(crate) full_interval: Option<Duration>,
    pub(crate) full_below_total_bytes: Option<u64>,
    pub(crate) full_above_new_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OffPeak {
    pub(crate) start_hour: u32,
    pub(crate) end_hour: u32,
    pub(crate) extra_ratio_percent: i32,
}

/// For append tables.
#[derive(Clone, Debug)]
pub(crate) struct SmallFileOptions {
    pub(crate) fewest_files: usize,
    pub(crate) most_files: usize,
    pub(crate) deleted_share: f64,
    pub(crate) open_file_cost: u64,
}

/// How many buckets a partition gets when its first postponed rows are placed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PostponedBucketOptions {
    Count(i32),
    RowsEach(u64),
    BytesEach(u64),
}

impl CompactionOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let universal = UniversalOptions::parse(raw)?;
        let small_file_ratio = raw.value_or("compaction.small-file-ratio", 0.7)?;
        if !(0.0..=1.0).contains(&small_file_ratio) {
            return Err(raw.refuse("compaction.small-file-ratio", "a number from 0 to 1"));
        }
        let gentle = raw.choice("lookup-compact", &[("radical", false), ("gentle", true)])?;
        let trigger = universal.trigger_runs;
        let interval = raw.value_or("lookup-compact.max-interval", trigger.saturating_mul(2))?;
        Ok(Self {
            universal,
            small_files: SmallFileOptions::parse(raw)?,
            postponed: PostponedBucketOptions::parse(raw)?,
            small_file_ratio,
            rewrite_all_files: raw.value_or("compaction.force-rewrite-all-files", false)?,
            skip_expired_partitions: raw.value_or("compaction.skip-expired-partitions", false)?,
            always_waits: raw.value_or("commit.force-compact", false)?,
            waits_for_lookup: raw.value_or(
                raw.first_set("lookup-wait", &["changelog-producer.lookup-wait"]),
                true,
            )?,
            full_every_commits: positive(raw, "full-compaction.delta-commits")?.map(i64::from),
            gentle_lookup_interval: (gentle == Some(true)).then_some(interval.max(trigger)),
            row_deduplicate_ignoring: raw
                .value_or("changelog-producer.row-deduplicate", false)?
                .then(|| raw.list("changelog-producer.row-deduplicate-ignore-fields")),
            changelog_omits_update_before: raw
                .value_or("changelog-producer.ignore-update-before", false)?,
            changelog_omits_delete: raw.value_or("changelog-producer.ignore-delete", false)?,
            record_expiry: record_expiry(raw)?,
            keep_retractions: raw.value_or("chain-table.enabled", false)?,
            wide_deletion_vectors: raw.value_or("deletion-vectors.bitmap64", false)?,
        })
    }
}

impl UniversalOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let trigger: i32 = raw.at_least("num-sorted-run.compaction-trigger", 5, 1)?;
        let stop = raw.value_or("num-sorted-run.stop-trigger", trigger.saturating_add(3))?;
        let bytes = |key| Ok::<_, Error>(raw.value::<ByteSize>(key)?.map(|size| size.0));
        let hour = |key| match raw.value_or(key, -1)? {
            hour @ -1..24 => Ok(u32::try_from(hour).ok()),
            _ => Err(raw.refuse(key, "an hour from 0 to 23, or -1")),
        };
        let hours =
            hour("compaction.offpeak.start.hour")?.zip(hour("compaction.offpeak.end.hour")?);
        let extra_ratio_percent = raw.value_or("compaction.offpeak-ratio", 0)?;
        Ok(Self {
            trigger_runs: trigger as usize,
            stop_runs: stop.max(trigger) as usize,
            top_level: raw.at_least("num-levels", trigger.saturating_add(1), 2)? - 1,
            max_amplification_percent: raw
                .value_or("compaction.max-size-amplification-percent", 200)?,
            size_ratio_percent: raw.value_or("compaction.size-ratio", 1)?,
            off_peak: hours.map(|(start_hour, end_hour)| OffPeak {
                start_hour,
                end_hour,
                extra_ratio_percent,
            }),
            force_up_level_0: raw.value_or("compaction.force-up-level-0", false)?,
            full_interval: raw.value("compaction.optimization-interval")?,
            full_below_total_bytes: bytes("compaction.total-size-threshold")?,
            full_above_new_bytes: bytes("compaction.incremental-size-threshold")?,
        })
    }
}

impl OffPeak {
    pub(crate) fn includes(&self, hour: u32) -> bool {
        if self.start_hour <= self.end_hour {
            (self.start_hour..self.end_hour).contains(&hour)
        } else {
            !(self.end_hour..self.start_hour).contains(&hour)
        }
    }
}

impl SmallFileOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        Ok(Self {
            fewest_files: raw.value_or("compaction.min.file-num", 5usize)?.max(2),
            most_files: raw.value_or("compaction.file-num-limit", 100_000usize)?.max(2),
            deleted_share: raw.value_or("compaction.delete-ratio-threshold", 0.2)?,
            open_file_cost: raw.value_or("source.split.open-file-cost", ByteSize::mib(4))?.0,
        })
    }
}

impl PostponedBucketOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        const ROWS: &str = "postpone.target-row-num-per-bucket";
        const SIZE: &str = "postpone.target-size-per-bucket";
        if let Some(count) = positive(raw, "postpone.default-bucket-num")? {
            return Ok(Self::Count(count));
        }
        if raw.contains_key(ROWS) {
            return raw.at_least(ROWS, 1, 1).map(Self::RowsEach);
        }
        match raw.value_or(SIZE, ByteSize::mib(1024))?.0 {
            0 => Err(raw.refuse(SIZE, "more than 0 bytes")),
            bytes => Ok(Self::BytesEach(bytes)),
        }
    }
}

fn positive(raw: &RawOptions, key: &str) -> Result<Option<i32>> {
    raw.contains_key(key).then(|| raw.at_least(key, 1, 1)).transpose()
}

fn record_expiry(raw: &RawOptions) -> Result<Option<(String, Duration)>> {
    let Some(lifetime) = raw.value("record-level.expire-time")? else { return Ok(None) };
    let column = raw.text("record-level.time-field").ok_or_else(|| {
        Error::invalid_argument("option 'record-level.expire-time' needs 'record-level.time-field'")
    })?;
    Ok(Some((column.trim().to_owned(), lifetime)))
}
