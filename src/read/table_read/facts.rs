//! What is known of a read's rows before any is read.

use std::collections::HashMap;

use super::TableRead;
use crate::error::{Result, ResultExt};
use crate::meta::{Analysis, POSTPONE_BUCKET};
use crate::scan::{ColumnFacts, FactFinder, Split};
use crate::types::DataField;
use crate::version::is_clustered;

pub(crate) struct Facts {
    /// `None` is unknown.
    pub(crate) exact_rows: Option<u64>,
    /// For each column of the result, with its estimated number of distinct values.
    pub(crate) columns: Vec<(DataField, ColumnFacts, Option<u64>)>,
    /// If so, whatever is said to be exact is only a bound.
    pub(crate) may_lack_rows: bool,
}

impl Facts {
    pub(crate) fn unknown(fields: &[DataField]) -> Self {
        Self {
            exact_rows: None,
            columns: fields
                .iter()
                .map(|field| (field.clone(), ColumnFacts::UNKNOWN, None))
                .collect(),
            may_lack_rows: true,
        }
    }
}

impl TableRead {
    pub(crate) fn facts(&self, splits: &[Split]) -> Result<Facts> {
        let (store, fields) = (&*self.store, &self.spec.fields);
        let snapshot = splits
            .first()
            .map(|split| store.snapshots().try_get(split.snapshot_id()))
            .transpose()?
            .flatten();
        let analysis = snapshot
            .map(|snapshot| Analysis::of(store.io(), store.paths(), &snapshot).optional())
            .transpose()?
            .flatten()
            .flatten();
        let distinct: HashMap<_, _> = analysis.iter().flat_map(Analysis::distinct_counts).collect();
        let columns = FactFinder::new(store, fields).of_splits(splits)?;
        Ok(Facts {
            exact_rows: splits
                .iter()
                .try_fold(0_u64, |sum, split| sum.checked_add(split.exact_row_count()?)),
            columns: columns
                .into_iter()
                .zip(fields)
                .map(|(facts, field)| {
                    (field.clone(), facts, distinct.get(&field.id.into()).copied())
                })
                .collect(),
            may_lack_rows: self.spec.filter.is_some() || self.spec.skipped.skips_any(),
        })
    }

    /// The columns by which [`Self::read_split`] gives the rows in ascending order.
    pub(crate) fn sort_order(&self, split: &Split) -> Result<Vec<String>> {
        let Split::Data(split) = split else { return Ok(Vec::new()) };
        let files = &split.data.files;
        if !self.store.has_primary_key()
            || split.is_streaming
            || split.bucket == POSTPONE_BUCKET
            || files.iter().any(|file| is_clustered(&self.store, file))
        {
            return Ok(Vec::new());
        }
        let sections = self.sections(files)?;
        let needs_no_merge = sections.iter().all(|runs| runs.len() == 1);
        let is_sorted = match self.needs_merge(split) {
            true => needs_no_merge || !self.spec.unordered,
            false => needs_no_merge && sections.concat().concat() == *files,
        };
        // Keys that differ in their last digits only would seem to tie.
        let is_whole = |key: &&DataField| {
            self.spec.fields.iter().all(|field| field.id != key.id || field.kind() == key.kind())
        };
        Ok(self
            .store
            .key_fields()
            .iter()
            .filter(|_| is_sorted)
            .take_while(is_whole)
            .map(|key| key.name.clone())
            .collect())
    }
}
