//! Where a large run meets a few small and newer ones, nothing needs merging. Each is read as plain
//! files, less the rows whose keys a newer run has.

use std::sync::Arc;

use arrow_array::ArrayRef;

use super::BucketFiles;
use super::file::OpenFile;
use super::key_set::KeySet;
use super::late::all_of;
use super::row_test::RowTest;
use super::unmerged::{FileRead, Standing};
use crate::error::{ErrorCode, Result};
use crate::merge::Merger;
use crate::meta::total_rows;
use crate::options::MergeEngineKind;
use crate::predicate::{Leaf, Predicate, Test, ValueSet};
use crate::runtime::Reservation;
use crate::scan::KeyRange;
use crate::types::{BatchStream, DataField, bytes_of, datum_at};
use crate::version::{File, Section, runs_oldest_first};

/// Each run needs a set of its own.
const MOST_RUNS: usize = 8;
/// The oldest run has at least so many rows for each in the others.
const LEAST_RATIO: u64 = 2;
/// Below this, opening the newer files twice costs more than a merge.
const LEAST_ROWS: u64 = 1024;
/// Of the newer keys, with their sets. A merge needs less.
const MOST_KEY_BYTES: usize = 64 << 20;
/// So few keys are looked for in the statistics of pages, to spare decoding the others' keys.
const FEW_KEYS: usize = 4096;

/// What the newer runs mean for one run.
struct Masked {
    keys: Vec<DataField>,
    range: KeyRange,
    /// Newer keys that fail it are missing from `replaced`.
    key_filter: Option<Predicate>,
    replaced: Option<Arc<KeySet>>,
    /// Holds for all replaced rows.
    may_be_replaced: Option<Predicate>,
    _memory: Arc<Reservation>,
}

impl BucketFiles {
    /// The section's rows within the range, in no order. `None` if they should rather be merged.
    pub(super) fn masked(
        &self,
        section: &Section,
        range: &KeyRange,
        read: &Arc<FileRead>,
    ) -> Result<Option<BatchStream>> {
        let Some(runs) = self.small_after_large(section)? else { return Ok(None) };
        let keys = self.store.key_fields();
        let on_keys = read
            .filter
            .as_ref()
            .and_then(|all| all.only_fields(|id| keys.iter().any(|key| key.id == id)));
        let key_filter = all_of([on_keys, read.late.current().on(keys)]);
        let skipping = all_of([key_filter.clone(), range.inside(&keys[0])]);
        let mut memory = self.store.env().reserve(0)?;
        let mut newer = Vec::new();
        for (place, run) in runs.iter().enumerate().skip(1) {
            match self.keys_of(run, skipping.as_ref(), place, &mut memory) {
                Ok(Some(parts)) => newer.push(parts),
                Err(error) if error.code() != ErrorCode::MemoryLimit => return Err(error),
                _ => return Ok(None),
            }
        }
        let (memory, mut streams) = (Arc::new(memory), Vec::new());
        for (place, run) in runs.iter().enumerate() {
            let parts = newer[place..].concat();
            let standing: Arc<dyn Standing> = Arc::new(Masked {
                keys: keys.to_vec(),
                range: range.clone(),
                key_filter: key_filter.clone(),
                replaced: (!parts.is_empty())
                    .then(|| KeySet::new(&parts).map(Arc::new))
                    .transpose()?,
                may_be_replaced: among(&keys[0], &parts)?,
                _memory: memory.clone(),
            });
            streams
                .extend(run.iter().map(|file| self.unmerged(file, read, Some(standing.clone()))));
        }
        Ok(Some(Box::new(streams.into_iter().flatten())))
    }

    /// The runs, oldest first, if the newest version of a key is its row and the files tell which.
    fn small_after_large(&self, section: &Section) -> Result<Option<Section>> {
        let (store, files) = (&self.store, || section.iter().flatten());
        let layout = &store.options().layout;
        if section.len() > MOST_RUNS
            || section.iter().all(|run| total_rows(run) < LEAST_ROWS)
            || layout.merge_engine != MergeEngineKind::Deduplicate
            || !layout.sequence_fields.is_empty()
            || self.mode().skipped.corrupt
            || Merger::skips_retractions(store.schema(), store.options())
                && files().any(|file| store.may_hold_retractions(file))
            || files().any(|file| file.min_sequence_number > file.max_sequence_number)
        {
            return Ok(None);
        }
        let mut runs = runs_oldest_first(files(), store.key_fields())?;
        let lowest = |run: &[File]| run.iter().map(|file| file.min_sequence_number).min();
        runs.sort_by_key(|run| lowest(run));
        let are_apart = runs.windows(2).all(|pair| {
            pair[0].iter().map(|file| file.max_sequence_number).max() < lowest(&pair[1])
        });
        let others = runs[1..].iter().map(total_rows).fold(0, u64::saturating_add);
        Ok((are_apart && runs.len() <= MOST_RUNS && total_rows(&runs[0]) / LEAST_RATIO >= others)
            .then_some(runs))
    }

    /// They go into so many sets. `None` if they are too many.
    fn keys_of(
        &self,
        run: &[File],
        skipping: Option<&Predicate>,
        sets: usize,
        memory: &mut Reservation,
    ) -> Result<Option<Vec<Vec<ArrayRef>>>> {
        let mut parts = Vec::new();
        for batch in run.iter().flat_map(|file| self.keys(file, skipping)) {
            let columns = batch?.1.columns;
            let bytes = memory.bytes()
                + (1 + sets) * (bytes_of(&columns) + columns[0].len() * size_of::<u32>());
            if bytes > MOST_KEY_BYTES || !self.store.env().has_room_for(bytes - memory.bytes()) {
                return Ok(None);
            }
            memory.resize(bytes)?;
            parts.push(columns);
        }
        Ok(Some(parts))
    }
}

/// A test for the values that the first columns of the parts have, if those are few.
fn among(key: &DataField, parts: &[Vec<ArrayRef>]) -> Result<Option<Predicate>> {
    let columns = parts.iter().map(|part| &part[0]);
    if columns.clone().map(|column| column.len()).sum::<usize>() > FEW_KEYS
        || columns.clone().any(|column| column.null_count() > 0)
    {
        return Ok(None);
    }
    let values = columns
        .flat_map(|column| (0..column.len()).map(|row| Ok(datum_at(column, row)?.into_owned())));
    Ok(Some(Leaf::of(key, Test::In(ValueSet::new(values.collect::<Result<_>>()?)), false).into()))
}

impl Standing for Masked {
    fn implied_filter(&self) -> Option<Predicate> {
        all_of([self.range.inside(&self.keys[0]), self.key_filter.clone()])
    }

    fn tests(&self, file: &OpenFile) -> Result<Vec<RowTest>> {
        let where_may_hold =
            |filter: &Predicate| file.rows_that_may_match(filter, file.rows.clone());
        let mut tests = RowTest::of_filter(self.key_filter.as_ref()).unwrap_or_default();
        if let Some(inside) = self.range.inside(&self.keys[0]) {
            tests.push(
                RowTest::of_predicate(inside)
                    .only_for(where_may_hold(&self.range.outside(&self.keys[0]))?),
            );
        }
        if let Some(replaced) = self.replaced.clone() {
            let ids = self.keys.iter().map(|key| key.id).collect();
            let test = RowTest::of_rows(ids, Box::new(move |keys| replaced.absent(keys)));
            tests.push(match &self.may_be_replaced {
                Some(filter) => test.only_for(where_may_hold(filter)?),
                None => test,
            });
        }
        Ok(tests)
    }
}
