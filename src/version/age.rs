//! The one rule for which of two versions of a key is the later when their sequence numbers are
//! equal, as those of racing writers can be: that of the later file.
//!
//! Merges keep such versions in the order of their runs, so they are given the oldest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{File, KeyOrder, Section};
use crate::error::{Result, ResultExt};
use crate::meta::DataFileMeta;
use crate::types::DataField;

/// Ascends from the oldest file to the latest. It needs nothing that a serialized split lacks.
pub(crate) fn age_rank(file: &DataFileMeta) -> impl Ord + use<'_> {
    (Reverse(file.level), file.creation_time, &file.file_name)
}

/// Whether files that can share a key never share a range of sequence numbers.
pub(crate) fn files_rank_their_rows<'a>(files: impl IntoIterator<Item = &'a File>) -> bool {
    let mut files: Vec<&File> = files.into_iter().collect();
    files.sort_unstable_by_key(|file| file.min_sequence_number);
    let mut highest: Option<(i64, i32)> = None;
    files.iter().all(|file| {
        let is_apart = highest.is_none_or(|(number, level)| {
            number < file.min_sequence_number || (level > 0 && level == file.level)
        });
        highest = highest.max(Some((file.max_sequence_number, file.level)));
        is_apart && file.min_sequence_number <= file.max_sequence_number
    })
}

const MOST_RUNS_TRIED: usize = 64;

/// Sorted runs such that of two files whose rows can tie, the later file is in the later run.
pub(crate) fn runs_oldest_first<'a>(
    files: impl IntoIterator<Item = &'a File>,
    key_fields: &[DataField],
) -> Result<Section> {
    let mut files: Vec<&File> = files.into_iter().collect();
    files.sort_by(|a, b| age_rank(a).cmp(&age_rank(b)));
    // Each by its files' lowest keys.
    let mut runs: Vec<BTreeMap<KeyOrder<'_>, (KeyOrder<'_>, &File)>> = Vec::new();
    for file in files {
        let key = |key| KeyOrder::new(key, key_fields).context(|| &file.file_name);
        let (min, max) = (key(&file.min_key)?, key(&file.max_key)?);
        let mut chosen = runs.len();
        // Any later run will do, so the search for the earliest need not be long.
        for (place, run) in runs.iter().enumerate().rev().take(MOST_RUNS_TRIED) {
            let mut overlapping =
                run.range(..=&max).rev().take_while(|(_, (end, _))| *end >= min).peekable();
            if overlapping.peek().is_none() {
                chosen = place;
            } else if overlapping.any(|(_, (_, older))| share_numbers(older, file)) {
                break;
            }
        }
        runs.resize_with(runs.len().max(chosen + 1), BTreeMap::new);
        runs[chosen].insert(min, (max, file));
    }
    Ok(runs
        .into_iter()
        .map(|run| run.into_values().map(|(_, file)| file.clone()).collect())
        .collect())
}

/// Bounds that are inverted say nothing.
fn share_numbers(a: &DataFileMeta, b: &DataFileMeta) -> bool {
    let is_before = |a: &DataFileMeta, b: &DataFileMeta| {
        [a.min_sequence_number, a.max_sequence_number].is_sorted()
            && a.max_sequence_number < b.min_sequence_number
            && b.min_sequence_number <= b.max_sequence_number
    };
    !is_before(a, b) && !is_before(b, a)
}
