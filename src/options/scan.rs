//! Options that choose what a scan covers and how it is divided.

use std::time::Duration;

use chrono::{Local, NaiveDate, NaiveDateTime, NaiveTime, TimeZone};

use super::{ByteSize, RawOptions};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct ScanOptions {
    pub(crate) start: ScanStart,
    pub(crate) split_target_size: u64,
    pub(crate) open_file_cost: u64,
    pub(crate) sort_partitions: bool,
    pub(crate) bucket: Option<i32>,
    pub(crate) merge_level_0_with_deletion_vectors: bool,
    pub(crate) commits_per_full_compaction: Option<i64>,
    pub(crate) incremental_mode: IncrementalMode,
    pub(crate) tags_as_snapshots: bool,
    /// In `strftime` notation.
    pub(crate) auto_tag_format: &'static str,
    pub(crate) consumer_id: Option<String>,
    pub(crate) ignore_consumer_progress: bool,
    /// A stream or range whose start has expired begins at the earliest snapshot.
    pub(crate) passes_over_expired: bool,
    pub(crate) end_watermark: Option<i64>,
    pub(crate) stream_delay: Option<Duration>,
    pub(crate) stream_overwrites: bool,
    pub(crate) stream_append_overwrites: bool,
    pub(crate) skipped_files: SkippedFiles,
    /// A set option that makes batch scans read other branches too.
    pub(crate) other_branch_option: Option<&'static str>,
}

/// The data files that a read passes over instead of failing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SkippedFiles {
    pub(crate) lost: bool,
    pub(crate) corrupt: bool,
}

impl SkippedFiles {
    pub(crate) fn skips_any(self) -> bool {
        self.lost || self.corrupt
    }
}

/// `scan.mode` with the option that belongs to it. Times are milliseconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ScanStart {
    LatestFull,
    Latest,
    LatestDelta,
    CompactedFull,
    Snapshot(i64),
    SnapshotFull(i64),
    Timestamp(i64),
    Tag(String),
    Watermark(i64),
    /// A tag, a snapshot id or `watermark-<n>`.
    Version(String),
    FileCreationTime(i64),
    CreationTime(i64),
    /// Two tags or two snapshot ids.
    Between(String, String),
    BetweenTimes(i64, i64),
    ToAutoTag(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IncrementalMode {
    Auto,
    Delta,
    Changelog,
    Diff,
}

impl ScanOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let modes = [
            ("auto", IncrementalMode::Auto),
            ("delta", IncrementalMode::Delta),
            ("changelog", IncrementalMode::Changelog),
            ("diff", IncrementalMode::Diff),
        ];
        let consumer_id = raw.text("consumer-id");
        if consumer_id.is_some_and(|id| id.trim().is_empty()) {
            return Err(raw.refuse("consumer-id", "a name"));
        }
        let delta_commits = raw.at_least("full-compaction.delta-commits", 0, 1)?;
        Ok(Self {
            start: ScanStart::parse(raw)?,
            split_target_size: raw.value_or("source.split.target-size", ByteSize(128 << 20))?.0,
            open_file_cost: raw.value_or("source.split.open-file-cost", ByteSize(4 << 20))?.0,
            sort_partitions: raw.value_or("scan.plan-sort-partition", false)?,
            bucket: Some(raw.at_least("scan.bucket", -1, 0)?).filter(|bucket| *bucket >= 0),
            merge_level_0_with_deletion_vectors: raw
                .value_or("deletion-vectors.merge-on-read", false)?,
            commits_per_full_compaction: Some(delta_commits).filter(|count| *count > 0),
            incremental_mode: (raw.choice("incremental-between-scan-mode", &modes)?)
                .unwrap_or(IncrementalMode::Auto),
            tags_as_snapshots: raw.value_or("incremental-between-tag-to-snapshot", false)?,
            auto_tag_format: super::retention::tag_period(raw)?.1,
            consumer_id: consumer_id.map(str::to_owned),
            ignore_consumer_progress: raw.value_or("consumer.ignore-progress", false)?,
            passes_over_expired: raw
                .choice("scan.expired-start", &[("fail", false), ("earliest", true)])?
                == Some(true),
            end_watermark: raw.value("scan.bounded.watermark")?,
            stream_delay: raw.value("streaming.read.snapshot.delay")?,
            stream_overwrites: raw.value_or("streaming-read-overwrite", false)?,
            stream_append_overwrites: raw.value_or("streaming-read-append-overwrite", false)?,
            skipped_files: SkippedFiles {
                lost: raw.value_or("scan.ignore-lost-files", false)?,
                corrupt: raw.value_or("scan.ignore-corrupt-files", false)?,
            },
            other_branch_option: ["scan.fallback-branch", "scan.primary-branch"]
                .into_iter()
                .find(|key| raw.text(key).is_some_and(|branch| !branch.trim().is_empty())),
        })
    }
}

/// The options that give a position, and the mode that each implies.
const POSITIONS: [(&str, &str); 12] = [
    ("scan.snapshot-id", "from-snapshot"),
    ("scan.tag-name", "from-snapshot"),
    ("scan.watermark", "from-snapshot"),
    ("scan.version", "from-snapshot"),
    ("scan.timestamp", "from-timestamp"),
    ("scan.timestamp-millis", "from-timestamp"),
    ("log.scan.timestamp-millis", "from-timestamp"),
    ("scan.file-creation-time-millis", "from-file-creation-time"),
    ("scan.creation-time-millis", "from-creation-timestamp"),
    ("incremental-between", "incremental"),
    ("incremental-between-timestamp", "incremental"),
    ("incremental-to-auto-tag", "incremental"),
];

const MODES: [&str; 12] = [
    "default",
    "latest-full",
    "full",
    "latest",
    "latest-delta",
    "compacted-full",
    "from-timestamp",
    "from-creation-timestamp",
    "from-file-creation-time",
    "from-snapshot",
    "from-snapshot-full",
    "incremental",
];

impl ScanStart {
    /// Whether a scan gives what changed between two points.
    pub(crate) fn is_range(&self) -> bool {
        matches!(self, Self::Between(..) | Self::BetweenTimes(..) | Self::ToAutoTag(_))
    }

    fn parse(raw: &RawOptions) -> Result<Self> {
        let mode_key = raw.first_set("scan.mode", &["log.scan"]);
        let mode = raw.choice(mode_key, &MODES.map(|mode| (mode, mode)))?.unwrap_or("default");
        let mut positions = POSITIONS.into_iter().filter(|(key, _)| raw.contains_key(*key));
        let Some((key, implied)) = positions.next() else { return Self::without_position(mode) };
        if let Some((other, _)) = positions.next() {
            let message = format!("only one of the options '{key}' and '{other}' may be set");
            return Err(Error::invalid_argument(message));
        }
        let text = raw.text(key).unwrap_or_default();
        let number = || raw.value_or(key, 0);
        if (mode, key) == ("from-snapshot-full", "scan.snapshot-id") {
            return number().map(Self::SnapshotFull);
        } else if mode != "default" && mode != implied {
            return Err(raw.refuse(mode_key, format_args!("'{implied}', since '{key}' is set")));
        }
        let time = |text: &str| {
            local_time_millis(text).ok_or_else(|| raw.refuse(key, "yyyy-MM-dd HH:mm:ss[.SSS]"))
        };
        let pair = || match <[String; 2]>::try_from(raw.list(key)) {
            Ok(pair) => Ok(pair),
            Err(_) => Err(raw.refuse(key, "a start and an end, separated by a comma")),
        };
        Ok(match key {
            "scan.snapshot-id" => Self::Snapshot(number()?),
            "scan.tag-name" => Self::Tag(text.to_owned()),
            "scan.watermark" => Self::Watermark(number()?),
            "scan.version" => Self::Version(text.to_owned()),
            "scan.timestamp" => Self::Timestamp(time(text)?),
            "scan.file-creation-time-millis" => Self::FileCreationTime(number()?),
            "scan.creation-time-millis" => Self::CreationTime(number()?),
            "incremental-between" => pair().map(|[start, end]| Self::Between(start, end))?,
            "incremental-between-timestamp" => {
                let [start, end] = pair()?.map(|text| text.parse().or_else(|_| time(&text)));
                Self::BetweenTimes(start?, end?)
            }
            "incremental-to-auto-tag" => Self::ToAutoTag(text.to_owned()),
            _ => Self::Timestamp(number()?),
        })
    }

    fn without_position(mode: &str) -> Result<Self> {
        Ok(match mode {
            "default" | "latest-full" | "full" => Self::LatestFull,
            "latest" => Self::Latest,
            "latest-delta" => Self::LatestDelta,
            "compacted-full" => Self::CompactedFull,
            _ => {
                let mut keys = POSITIONS.iter().filter(|(_, implied)| mode.starts_with(implied));
                let (key, _) = keys.next().unwrap_or(&POSITIONS[0]);
                let message = format!("scan mode '{mode}' needs a position, such as '{key}'");
                return Err(Error::invalid_argument(message));
            }
        })
    }
}

/// As in Java, a time without a zone is in the machine's.
fn local_time_millis(text: &str) -> Option<i64> {
    let (date, time) = text.trim().split_once([' ', 'T']).unwrap_or((text.trim(), "0:0"));
    let local =
        NaiveDateTime::new(date.parse::<NaiveDate>().ok()?, time.parse::<NaiveTime>().ok()?);
    // A time that the clock skipped is read with the offset from before the change.
    let day = chrono::TimeDelta::days(1);
    let zoned = Local.from_local_datetime(&local).earliest().or_else(|| {
        Local
            .from_local_datetime(&local.checked_sub_signed(day)?)
            .earliest()?
            .checked_add_signed(day)
    });
    zoned.map(|time| time.timestamp_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(pairs: &[(&str, &str)]) -> Result<ScanStart> {
        ScanStart::parse(&pairs.iter().copied().collect())
    }

    #[test]
    fn a_position_implies_its_mode() {
        assert_eq!(start(&[]).unwrap(), ScanStart::LatestFull);
        assert_eq!(start(&[("scan.snapshot-id", " 3")]).unwrap(), ScanStart::Snapshot(3));
        let full = [("scan.snapshot-id", "3"), ("scan.mode", "From-Snapshot-Full")];
        assert_eq!(start(&full).unwrap(), ScanStart::SnapshotFull(3));
        let between = ScanStart::Between("a".into(), "b".into());
        assert_eq!(start(&[("incremental-between", "a, b")]).unwrap(), between);
    }

    #[test]
    fn times_are_numbers_or_local_dates() {
        let midnight = Local.with_ymd_and_hms(2024, 1, 2, 0, 0, 0).unwrap().timestamp_millis();
        let times = start(&[("incremental-between-timestamp", "2024-01-02,2024-1-2 00:01:02.5")]);
        assert_eq!(times.unwrap(), ScanStart::BetweenTimes(midnight, midnight + 62_500));
        let times = start(&[("incremental-between-timestamp", "5,7")]);
        assert_eq!(times.unwrap(), ScanStart::BetweenTimes(5, 7));
    }

    #[test]
    fn contradictions_name_the_options() {
        let cases: [(&[_], _); 5] = [
            (&[("scan.snapshot-id", "1"), ("scan.tag-name", "t")], "'scan.tag-name'"),
            (&[("scan.snapshot-id", "1"), ("scan.mode", "latest")], "'scan.snapshot-id' is set"),
            (&[("scan.mode", "from-timestamp")], "'scan.timestamp'"),
            (&[("incremental-between", "1")], "a start and an end"),
            (&[("scan.timestamp", "yesterday")], "yyyy-MM-dd"),
        ];
        for (options, expected) in cases {
            let message = start(options).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
