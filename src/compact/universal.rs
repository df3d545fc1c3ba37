//! Universal compaction: which sorted runs of a bucket to merge, and into which level.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::{NaiveDateTime, Timelike};

use super::File;
use super::bucket::total_bytes;
use crate::options::UniversalOptions;

/// One level-0 file, or all files of a higher level.
pub(super) struct Run {
    pub(super) level: i32,
    pub(super) files: Vec<File>,
    bytes: u64,
}

/// The newest `run_count` runs become one at `level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub(super) run_count: usize,
    pub(super) level: i32,
}

pub(super) struct Levels<'a> {
    options: &'a UniversalOptions,
    /// Newest first.
    pub(super) runs: Vec<Run>,
    pub(super) top: i32,
}

impl<'a> Levels<'a> {
    pub(super) fn new(files: &[File], options: &'a UniversalOptions) -> Self {
        let mut by_level: BTreeMap<i32, Vec<File>> = BTreeMap::new();
        for file in files {
            by_level.entry(file.level).or_default().push(file.clone());
        }
        let mut level_0 = by_level.remove(&0).unwrap_or_default();
        level_0.sort_by_key(|file| {
            (Reverse(file.max_sequence_number), file.min_sequence_number, file.creation_time)
        });
        let run =
            |(level, files): (i32, Vec<File>)| Run { level, bytes: total_bytes(&files), files };
        let singles = level_0.into_iter().map(|file| (0, vec![file]));
        let runs: Vec<Run> = singles.chain(by_level).map(run).collect();
        let top = options.top_level.max(runs.last().map_or(0, |oldest| oldest.level));
        Self { options, runs, top }
    }

    pub(super) fn everything(&self) -> Choice {
        Choice { run_count: self.runs.len(), level: self.top }
    }

    pub(super) fn has_level_0(&self) -> bool {
        self.runs.first().is_some_and(|newest| newest.level == 0)
    }

    pub(super) fn is_fully_compacted(&self) -> bool {
        self.runs.iter().all(|run| run.level == self.top)
    }

    /// `now` is local time, like the creation time of files.
    pub(super) fn choose(&self, now: NaiveDateTime) -> Option<Choice> {
        let (count, trigger) = (self.runs.len(), self.options.trigger_runs);
        if count > 1 && self.full_compaction_is_due(now) {
            return Some(self.everything());
        }
        if count < trigger.max(2) {
            return None;
        }
        let oldest = u128::from(self.runs[count - 1].bytes);
        let allowed = oldest * u128::from(self.options.max_amplification_percent);
        if self.bytes_of_newest(count - 1) * 100 > allowed {
            return Some(self.everything());
        }
        self.extend_by_size(1, false, now)
            .or_else(|| self.extend_by_size(count - trigger + 1, count > trigger, now))
    }

    /// All of level 0, and the runs that are cheap to take along.
    pub(super) fn choose_level_0(&self, now: NaiveDateTime) -> Option<Choice> {
        let count = self.runs.iter().take_while(|run| run.level == 0).count();
        (count > 0).then(|| self.extend_by_size(count, true, now)).flatten()
    }

    fn full_compaction_is_due(&self, now: NaiveDateTime) -> bool {
        let options = self.options;
        let top_run = self.runs.last().filter(|oldest| oldest.level == self.top);
        let last_full = top_run.and_then(|run| run.files.iter().map(|f| f.creation_time).max()?);
        let age = last_full.map(|time| now.and_utc().timestamp_millis().saturating_sub(time));
        let total = self.bytes_of_newest(self.runs.len());
        let new = total - top_run.map_or(0, |run| run.bytes.into());
        options
            .full_interval
            .is_some_and(|interval| age.is_none_or(|age| age.max(0) as u128 > interval.as_millis()))
            || options.full_below_total_bytes.is_some_and(|limit| total < limit.into())
            || options.full_above_new_bytes.is_some_and(|limit| new > limit.into())
    }

    fn bytes_of_newest(&self, count: usize) -> u128 {
        self.runs[..count].iter().map(|run| u128::from(run.bytes)).sum()
    }

    /// Takes further runs while each is hardly larger than those before it together.
    fn extend_by_size(&self, first: usize, mut due: bool, now: NaiveDateTime) -> Option<Choice> {
        let off_peak = self.options.off_peak.filter(|hours| hours.includes(now.hour()));
        let percent = 100.0
            + f64::from(self.options.size_ratio_percent)
            + off_peak.map_or(0.0, |hours| hours.extra_ratio_percent.into());
        let mut bytes = self.bytes_of_newest(first) as f64;
        for (run_count, next) in self.runs.iter().enumerate().skip(first) {
            // The result must lie above level 0 and below the next run, so levels 0 and 1 join in.
            if bytes * percent / 100.0 < next.bytes as f64 && (!due || next.level > 1) {
                return due.then_some(Choice { run_count, level: next.level - 1 });
            }
            bytes += next.bytes as f64;
            due = true;
        }
        due.then(|| self.everything())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::meta::DataFileMeta;
    use crate::options::TableOptions;

    const HOUR: i64 = 3_600_000;

    /// Runs are (level, size), newest first, and were written at midnight. It is now 03:00.
    fn choose(options: &[(&str, &str)], runs: &[(i32, u64)]) -> Option<(usize, i32)> {
        let options = TableOptions::parse(options.iter().copied().collect()).unwrap();
        let file = |(index, (level, file_size)): (usize, &(i32, u64))| {
            Arc::new(DataFileMeta {
                level: *level,
                file_size: *file_size,
                max_sequence_number: -(index as i64),
                creation_time: Some(0),
                ..DataFileMeta::default()
            })
        };
        let files: Vec<File> = runs.iter().enumerate().map(file).rev().collect();
        let now = chrono::DateTime::from_timestamp_millis(3 * HOUR).unwrap().naive_utc();
        let choice = Levels::new(&files, &options.compaction.universal).choose(now)?;
        Some((choice.run_count, choice.level))
    }

    #[test]
    fn nothing_is_chosen_below_the_trigger_or_among_runs_of_growing_size() {
        assert_eq!(choose(&[], &[(0, 1), (0, 1), (0, 1), (0, 1)]), None);
        assert_eq!(choose(&[], &[(0, 1), (2, 2), (3, 4), (4, 8), (5, 16)]), None);
    }

    #[test]
    fn too_much_new_data_compacts_everything() {
        assert_eq!(choose(&[], &[(0, 1), (2, 2), (3, 4), (4, 14), (5, 10)]), Some((5, 5)));
        assert_eq!(choose(&[], &[(0, 1), (2, 2), (3, 4), (4, 13), (5, 10)]), None);
    }

    #[test]
    fn runs_of_similar_size_go_just_below_the_next_and_never_to_level_0() {
        assert_eq!(choose(&[], &[(0, 9), (0, 9), (0, 9), (4, 99), (5, 999)]), Some((3, 3)));
        assert_eq!(choose(&[], &[(0, 1), (0, 1), (1, 9), (4, 99), (5, 999)]), Some((3, 3)));
    }

    #[test]
    fn too_many_runs_are_brought_back_to_the_trigger() {
        let runs = [(0, 1), (0, 3), (2, 9), (3, 27), (4, 81), (5, 243)];
        assert_eq!(choose(&[], &runs), Some((2, 1)));
    }

    #[test]
    fn off_peak_hours_widen_the_size_ratio() {
        let runs = [(0, 10), (2, 15), (3, 99), (4, 999), (5, 9999)];
        let hours = |start, end| {
            let ratio = ("compaction.offpeak-ratio", "50");
            [("compaction.offpeak.start.hour", start), ("compaction.offpeak.end.hour", end), ratio]
        };
        assert_eq!(choose(&hours("22", "4"), &runs), Some((2, 2)));
        assert_eq!(choose(&hours("4", "22"), &runs), None);
    }

    #[test]
    fn thresholds_compact_everything_early() {
        for (key, due, not_due) in [
            ("compaction.optimization-interval", "2 h", "4 h"),
            ("compaction.total-size-threshold", "111 b", "110 b"),
            ("compaction.incremental-size-threshold", "9 b", "10 b"),
        ] {
            assert_eq!(choose(&[(key, due)], &[(0, 10), (5, 100)]), Some((2, 5)), "{key}");
            assert_eq!(choose(&[(key, not_due)], &[(0, 10), (5, 100)]), None, "{key}");
        }
    }
}
