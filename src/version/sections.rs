//! Orders key-value files by their key ranges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{File, Listed};
use crate::error::{Error, Result, ResultExt};
use crate::merge::Merger;
use crate::options::TableOptions;
use crate::store::FileStore;
use crate::types::{BinaryRow, DataField, Datum};

/// Sorted runs, each of files in key order that do not overlap each other.
pub(crate) type Section<F = File> = Vec<Vec<F>>;

/// A stored key, decoded so that it compares as Java's does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyOrder<'a>(Vec<Datum<'a>>);

impl<'a> KeyOrder<'a> {
    pub(crate) fn new(key: &'a BinaryRow, key_fields: &[DataField]) -> Result<Self> {
        key.values(key_fields).map(Self)
    }
}

/// Such a file is not in key order, but no other above level 0 has a live row with one of its keys.
pub(crate) fn is_clustered(store: &FileStore, file: &impl Listed) -> bool {
    file.level() > 0 && store.options().layout.overrides_key_order
}

/// Whether a row above level 0 already includes the rows of its key in higher levels.
pub(crate) fn levels_hold_whole_rows(options: &TableOptions) -> bool {
    options.layout.needs_lookup() && !Merger::chooses_rows(options)
}

pub(crate) fn check_key_order(store: &FileStore, files: &[impl Listed]) -> Result<()> {
    if files.iter().any(|file| is_clustered(store, file)) {
        return Err(Error::unsupported("merging or comparing files of 'pk-clustering-override'"));
    }
    Ok(())
}

/// Groups files into sections that do not overlap, in key order, each with the fewest runs.
pub(crate) fn sorted_sections<F: Listed>(
    files: &[F],
    key_fields: &[DataField],
) -> Result<Vec<Section<F>>> {
    let (width, mut values) =
        (key_fields.len(), Vec::with_capacity(2 * key_fields.len() * files.len()));
    for file in files {
        for key in file.keys()? {
            for (index, field) in key_fields.iter().enumerate() {
                values.push(key.get(index, field.kind()).context(|| file.name())?);
            }
        }
    }
    let range = |(place, file)| (values[2 * width * place..][..2 * width].split_at(width), file);
    let mut ranges: Vec<(_, &F)> = files.iter().enumerate().map(range).collect();
    ranges.sort_by(|a, b| a.0.cmp(&b.0));

    let mut sections = Vec::new();
    let mut section = Section::new();
    let mut section_end = None;
    let mut run_ends = BinaryHeap::new();
    for ((min, max), file) in &ranges {
        if section_end.is_some_and(|end| min > end) {
            sections.push(std::mem::take(&mut section));
            run_ends.clear();
        }
        section_end = section_end.max(Some(max));
        let run = match run_ends.peek() {
            Some(&Reverse((end, run))) if min > end => {
                run_ends.pop();
                run
            }
            _ => {
                section.push(Vec::new());
                section.len() - 1
            }
        };
        section[run].push(F::clone(file));
        run_ends.push(Reverse((max, run)));
    }
    sections.extend((!section.is_empty()).then_some(section));
    Ok(sections)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::meta::DataFileMeta;
    use crate::types::TypeKind;

    #[test]
    fn files_that_share_a_key_share_a_section_but_no_run() {
        let fields = [DataField::new(0, "k", TypeKind::Int.not_null())];
        let files = [(20, 30), (-5, 2), (3, 9), (2, 4), (9, 9), (31, 40)].map(|(min, max)| {
            let key = |value| BinaryRow::from_values(&fields, &[Datum::Int(value)]);
            let (file_name, min_key, max_key) = (format!("{min}..{max}"), key(min), key(max));
            Arc::new(DataFileMeta { file_name, min_key, max_key, ..Default::default() })
        });
        let names = |run: &Vec<Arc<DataFileMeta>>| {
            run.iter().map(|file| &*file.file_name).collect::<Vec<_>>().join(" ")
        };
        let sections = sorted_sections(&files, &fields).unwrap();
        let sections: Vec<Vec<_>> =
            sections.iter().map(|s| s.iter().map(names).collect()).collect();
        assert_eq!(sections, [vec!["-5..2 3..9", "2..4 9..9"], vec!["20..30"], vec!["31..40"]]);
    }
}
