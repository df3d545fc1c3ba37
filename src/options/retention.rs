//! Options that say how long snapshots, changelog, partitions, tags and consumers are kept.

use std::time::Duration;

use super::RawOptions;
use crate::error::{Error, Result};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub(crate) struct RetentionOptions {
    pub(crate) snapshots: Retention,
    pub(crate) changelog: Retention,
    /// The most snapshots that one run expires.
    pub(crate) expire_limit: i64,
    pub(crate) clean_empty_directories: bool,
    /// No other table has files in the data directories outside this table's own.
    pub(crate) owns_external_paths: bool,
    pub(crate) consumer_lifetime: Option<Duration>,
    /// Consumers hold changelog back, but not snapshots.
    pub(crate) consumers_hold_changelog_only: bool,
    pub(crate) partitions: PartitionRetention,
    pub(crate) tags: TagOptions,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    pub(crate) min_count: i64,
    pub(crate) max_count: i64,
    pub(crate) time: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct PartitionRetention {
    pub(crate) lifetime: Option<Duration>,
    /// `values-time` or `update-time`; Java also takes the names of its plug-ins.
    pub(crate) strategy: String,
    pub(crate) check_interval: Duration,
    pub(crate) check_after_batch: bool,
    /// The partitions of the newest time stay, however old that is.
    pub(crate) retains_latest: bool,
    pub(crate) max_count: usize,
    pub(crate) batch_size: Option<usize>,
    pub(crate) timestamp_pattern: Option<String>,
    pub(crate) timestamp_formatter: Option<String>,
    pub(crate) timestamp_is_required: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct TagOptions {
    pub(crate) default_lifetime: Option<Duration>,
    pub(crate) expire_by_time: bool,
    pub(crate) success_files: bool,
    pub(crate) automatic: Option<AutomaticTags>,
}

#[derive(Clone, Debug)]
pub(crate) struct AutomaticTags {
    pub(crate) by_watermark: bool,
    /// Unset means the machine's.
    pub(crate) time_zone: Option<String>,
    pub(crate) period: Duration,
    /// In `strftime` notation.
    pub(crate) name_format: &'static str,
    pub(crate) delay: Duration,
    pub(crate) complete_missing: bool,
    pub(crate) max_count: Option<usize>,
}

impl RetentionOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let defaults = Retention { min_count: 10, max_count: i32::MAX.into(), time: HOUR };
        let snapshots = Retention::parse(raw, "snapshot", defaults)?;
        let clean_key = raw.first_set(
            "snapshot.clean-empty-directories",
            &["snapshot.expire.clean-empty-directories"],
        );
        raw.choice("snapshot.expire.execution-mode", &[("sync", ()), ("async", ())])?;
        Ok(Self {
            snapshots,
            changelog: Retention::parse(raw, "changelog", snapshots)?,
            expire_limit: raw.at_least("snapshot.expire.limit", 50, 0)?,
            clean_empty_directories: raw.value_or(clean_key, false)?,
            owns_external_paths: raw.value_or("data-file.external-paths.exclusive", false)?,
            consumer_lifetime: raw.value("consumer.expiration-time")?,
            consumers_hold_changelog_only: raw.value_or("consumer.changelog-only", false)?,
            partitions: PartitionRetention::parse(raw)?,
            tags: TagOptions {
                default_lifetime: raw.value("tag.default-time-retained")?,
                expire_by_time: raw.value_or("tag.time-expire-enabled", true)?,
                success_files: raw.value_or("tag.create-success-file", false)?,
                automatic: AutomaticTags::parse(raw)?,
            },
        })
    }

    pub(crate) fn changelog_outlives_snapshots(&self) -> bool {
        self.changelog.max_count > self.snapshots.max_count
            || self.changelog.min_count > self.snapshots.min_count
            || self.changelog.time > self.snapshots.time
    }
}

impl Retention {
    fn parse(raw: &RawOptions, subject: &str, defaults: Self) -> Result<Self> {
        let (min_key, max_key) =
            (format!("{subject}.num-retained.min"), format!("{subject}.num-retained.max"));
        let min_count = raw.at_least(&min_key, defaults.min_count, 1)?;
        let max_count = raw.at_least(&max_key, defaults.max_count, 1)?;
        if min_count > max_count {
            return Err(Error::invalid_argument(format_args!(
                "option '{min_key}' is {min_count}, which is more than '{max_key}', {max_count}"
            )));
        }
        let time = raw.value_or(&format!("{subject}.time-retained"), defaults.time)?;
        Ok(Self { min_count, max_count, time })
    }
}

impl PartitionRetention {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let strategy = raw.text("partition.expiration-strategy").unwrap_or("values-time");
        Ok(Self {
            lifetime: raw.value("partition.expiration-time")?,
            strategy: strategy.trim().to_ascii_lowercase(),
            check_interval: raw.value_or("partition.expiration-check-interval", HOUR)?,
            check_after_batch: raw.value_or("end-input.check-partition-expire", false)?,
            retains_latest: raw.value_or("partition.expiration-retain-latest", false)?,
            max_count: raw.value_or("partition.expiration-max-num", 100)?,
            batch_size: raw.value("partition.expiration-batch-size")?.filter(|size| *size > 0),
            timestamp_pattern: raw.text("partition.timestamp-pattern").map(str::to_owned),
            timestamp_formatter: raw.text("partition.timestamp-formatter").map(str::to_owned),
            timestamp_is_required: raw.value_or("partition.timestamp-format.strict", false)?,
        })
    }
}

impl AutomaticTags {
    fn parse(raw: &RawOptions) -> Result<Option<Self>> {
        let modes = [
            ("none", None),
            ("batch", None),
            ("process-time", Some(false)),
            ("watermark", Some(true)),
        ];
        let Some(by_watermark) = raw.choice("tag.automatic-creation", &modes)?.flatten() else {
            return Ok(None);
        };
        let (period, name_format) = tag_period(raw)?;
        if period < Duration::from_millis(1) {
            return Err(raw.refuse("tag.creation-period-duration", "a positive duration"));
        }
        let delay = raw.value_or("tag.creation-delay", Duration::ZERO)?;
        if delay >= period {
            return Err(raw.refuse("tag.creation-delay", "less than one tag period"));
        }
        let time_zone = match by_watermark {
            true => raw.text("sink.watermark-time-zone").or(Some("UTC")),
            false => raw.text("sink.process-time-zone"),
        };
        Ok(Some(Self {
            by_watermark,
            time_zone: time_zone.map(|zone| zone.trim().to_owned()),
            period,
            name_format,
            delay,
            complete_missing: raw.value_or("tag.automatic-completion", false)?,
            max_count: raw.value("tag.num-retained-max")?,
        }))
    }
}

/// The period of automatic tags, and the form of their names in `strftime` notation.
pub(super) fn tag_period(raw: &RawOptions) -> Result<(Duration, &'static str)> {
    let styles = [
        ("with_dashes", ("%Y-%m-%d", "%Y-%m-%d %H")),
        ("without_dashes", ("%Y%m%d", "%Y%m%d %H")),
        ("without_dashes_and_spaces", ("%Y%m%d", "%Y%m%d%H")),
    ];
    let (daily, hourly) = raw.choice("tag.period-formatter", &styles)?.unwrap_or(styles[0].1);
    let periods = [
        ("daily", (24 * HOUR, daily)),
        ("hourly", (HOUR, hourly)),
        ("two-hours", (2 * HOUR, "%Y-%m-%d %H")),
    ];
    Ok(match raw.value("tag.creation-period-duration")? {
        Some(period) => (period, "%Y%m%d%H%M"),
        None => raw.choice("tag.creation-period", &periods)?.unwrap_or(periods[0].1),
    })
}
