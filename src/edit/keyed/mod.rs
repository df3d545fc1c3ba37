//! Edits of primary-key tables. Each change looks its row up, and writes the version that makes
//! the merge engine give the wanted one.

mod queue;
mod rules;
mod writer;

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{ArrayRef, RecordBatch, new_null_array};

use super::editor::{Editor, Staged, Unhanded, address_fields};
use super::values::{Values, with_payloads};
use crate::error::{Error, Result, ResultExt};
use crate::merge::comparable_rows;
use crate::options::Operation;
use crate::read::Lookup;
use crate::runtime::lock;
use crate::store::FileStore;
use crate::types::text::format_value;
use crate::types::{Batch, DataField, RowKind, datum_at, native_values, system_fields};
use crate::write::{
    Digest, Digests, Input, InputColumn, Rows, SpillingMap, WriteSpec, check_blobs,
};
use queue::Queue;
use rules::Rules;
use writer::{KeyedWriter, columns_at};

/// What an edit has done with a key: it has a row that the edit wrote, or none any more.
const WRITTEN: u16 = 0;
const REMOVED: u16 = 1;

pub(super) struct KeyedEdit {
    keys: Keys,
    rules: Rules,
    input: Input,
    state: Mutex<State>,
}

/// Finds the rows of the snapshot.
struct Keys {
    store: Arc<FileStore>,
    fields: Vec<DataField>,
    digests: Digests,
    whole: Finder,
    /// Reads only what a `-D` must have.
    for_deletes: Finder,
}

struct Finder {
    /// Of the columns that it reads.
    places: Vec<usize>,
    lookup: Lookup,
}

struct State {
    writer: KeyedWriter,
    fates: SpillingMap<Digest, u16>,
    /// Rows with a new key or partition. They wait until all rows have left their old ones.
    arrivals: Queue,
    inserts: Queue,
}

/// The rows of one step that the table has.
struct Step {
    digests: Vec<Digest>,
    /// For each, whether it leaves its key.
    leaves: Vec<bool>,
    /// What is to be written for the rows that stay, and for those that leave.
    staying: Vec<Rows>,
    leaving: Option<Rows>,
    arriving: Option<Batch>,
}

impl KeyedEdit {
    /// The store is pinned to the snapshot.
    pub(super) fn new(store: &Arc<FileStore>, spec: WriteSpec) -> Result<Self> {
        store.check(Operation::Lookup)?;
        let (rules, all) = (Rules::new(store)?, &store.schema().fields);
        let state = State {
            writer: KeyedWriter::new(store, spec)?,
            fates: SpillingMap::new(store.env(), store.options().read.spill_directory.as_deref())?,
            arrivals: Queue::new(store)?,
            inserts: Queue::new(store)?,
        };
        let keys = Keys {
            store: store.clone(),
            fields: address_fields(store)?,
            digests: Digests::default(),
            whole: Finder::new(store, (0..all.len()).collect())?,
            for_deletes: Finder::new(store, rules.read_for_deletes())?,
        };
        Ok(Self { keys, rules, input: Input::new(store, None)?, state: state.into() })
    }

    pub(super) fn check_takes_deletes(&self) -> Result<()> {
        self.rules.check_takes_deletes()
    }

    fn deletion(&self, keys: &Batch) -> Result<Step> {
        self.check_takes_deletes()?;
        let (_, old) = self.keys.live_rows(&self.keys.for_deletes, keys)?;
        Ok(Step {
            digests: self.keys.digests_of(&old)?,
            leaves: vec![true; old.rows],
            staying: Vec::new(),
            leaving: Some(self.rules.removal(&old)?),
            arriving: None,
        })
    }

    fn update(&self, keys: &Batch, values: &Values) -> Result<Step> {
        let store = &self.keys.store;
        let (found, old) = self.keys.live_rows(&self.keys.whole, keys)?;
        let old = with_payloads(store, old, &values.places)?;
        let mut new = old.clone();
        for (place, column) in values.places.iter().zip(values.batch.take(&found)?.columns) {
            new.columns[*place] = column;
        }
        let mut homes =
            store.schema().positions_of(&[&self.keys.fields, store.partition_fields()].concat());
        homes.retain(|place| values.places.contains(place));
        let leaves = differences(&old, &new, &homes)?;
        let [staying, leaving] = [false, true].map(|wanted| {
            Vec::from_iter((0..).zip(&leaves).filter(|(_, it)| **it == wanted).map(|(row, _)| row))
        });
        let removal =
            || self.rules.removal(&old.take(&leaving)?).context(|| "a key or partition changes");
        Ok(Step {
            digests: self.keys.digests_of(&old)?,
            staying: self.rules.update(
                &old.take(&staying)?,
                &new.take(&staying)?,
                &values.places,
            )?,
            leaving: (!leaving.is_empty()).then(removal).transpose()?,
            arriving: Some(new.take(&leaving)?),
            leaves,
        })
    }

    fn take(&self, step: Step) -> Result<u64> {
        let state = &mut *lock(&self.state);
        let fates = state.fates.with_keys(step.digests.iter().copied())?;
        // Of the rows that stay and of those that leave: how many there are, and which are taken.
        let (mut counts, mut taken) = ([0, 0], [Vec::new(), Vec::new()]);
        for (digest, leaves) in step.digests.into_iter().zip(step.leaves) {
            let side = usize::from(leaves);
            if let Entry::Vacant(fate) = fates.entry(digest) {
                fate.insert(if leaves { REMOVED } else { WRITTEN });
                taken[side].push(counts[side]);
            }
            counts[side] += 1;
        }
        let [staying, leaving] = &taken;
        for rows in &step.staying {
            state.writer.write(rows.take(staying)?)?;
        }
        if let Some(rows) = &step.leaving {
            state.writer.write(rows.take(leaving)?)?;
        }
        if let Some(batch) = &step.arriving {
            let kinds = vec![RowKind::INSERT; leaving.len()].into();
            state.arrivals.push(Rows { batch: batch.take(leaving)?, kinds })?;
        }
        Ok((staying.len() + leaving.len()) as u64)
    }
}

/// For each row, whether it differs in one of the columns at these places.
fn differences(old: &Batch, new: &Batch, places: &[usize]) -> Result<Vec<bool>> {
    if places.is_empty() {
        return Ok(vec![false; old.rows]);
    }
    let (old, new) =
        (comparable_rows(&columns_at(old, places))?, comparable_rows(&columns_at(new, places))?);
    Ok(old.iter().zip(&new).map(|(old, new)| old.data() != new.data()).collect())
}

impl Finder {
    fn new(store: &Arc<FileStore>, places: Vec<usize>) -> Result<Self> {
        let fields = places.iter().map(|place| store.schema().fields[*place].clone());
        let fields = fields.chain([system_fields::value_kind()]).collect();
        Ok(Self { lookup: Lookup::new(store.clone(), fields)?.keeping_retractions(), places })
    }
}

impl Keys {
    fn read(&self, given: &RecordBatch) -> Result<Batch> {
        let columns =
            self.fields.iter().map(|field| InputColumn::without_default(field).read(given));
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: given.num_rows() })
    }

    fn of_rows(&self, rows: &Batch) -> Batch {
        let columns = columns_at(rows, &self.store.schema().positions_of(&self.fields));
        Batch { columns, rows: rows.rows }
    }

    fn digests_of(&self, rows: &Batch) -> Result<Vec<Digest>> {
        self.digests.of(&self.of_rows(rows).columns)
    }

    /// Which of the keys have a last version, retractions included, and those versions. The columns
    /// that the finder does not read are null.
    fn versions(&self, finder: &Finder, keys: &Batch) -> Result<(Vec<u32>, Rows)> {
        let (mut found, flags) = finder.lookup.get(&self.store, keys)?;
        let kinds = found.pop().ok_or_else(|| Error::internal("a lookup gave no row kinds"))?;
        let fields = self.store.schema().fields.iter();
        let nulls = |(place, field): (usize, &DataField)| match finder.places.binary_search(&place)
        {
            Ok(index) => found[index].clone(),
            Err(_) => new_null_array(&field.data_type.to_arrow(), keys.rows),
        };
        let batch = Batch { columns: fields.enumerate().map(nulls).collect(), rows: keys.rows };
        let rows: Vec<u32> = flags.values().set_indices().map(|row| row as u32).collect();
        let versions = Rows { batch, kinds: native_values(&kinds) }.take(&rows)?;
        Ok((rows, versions))
    }

    /// Which of the keys have a row, and those rows.
    fn live_rows(&self, finder: &Finder, keys: &Batch) -> Result<(Vec<u32>, Batch)> {
        let (found, versions) = self.versions(finder, keys)?;
        let is_live = |row: &u32| !RowKind::is_retraction(versions.kinds[*row as usize]);
        let live: Vec<u32> = (0..found.len() as u32).filter(is_live).collect();
        Ok((live.iter().map(|row| found[*row as usize]).collect(), versions.batch.take(&live)?))
    }

    /// ALREADY_EXISTS unless each row's key is free, and UNSUPPORTED if what was there before would
    /// show in it.
    fn check_arrivals(
        &self,
        rows: &Batch,
        rules: &Rules,
        fates: &mut SpillingMap<Digest, u16>,
    ) -> Result<()> {
        let (keys, digests) = (self.of_rows(rows), self.digests_of(rows)?);
        let (found, before) = self.versions(&self.whole, &keys)?;
        let mut had_row = vec![false; rows.rows];
        for (row, kind) in found.iter().zip(&before.kinds) {
            had_row[*row as usize] = !RowKind::is_retraction(*kind);
        }
        let fates = fates.with_keys(digests.iter().copied())?;
        for (row, digest) in digests.into_iter().enumerate() {
            if fates.insert(digest, WRITTEN).map_or(had_row[row], |fate| fate == WRITTEN) {
                return Err(Error::already_exists(format_args!(
                    "the update would give two rows the primary key ({})",
                    self.describe(&keys, row)?
                )));
            }
        }
        rules.check_arrivals(&before, &rows.take(&found)?)
    }

    /// UNSUPPORTED if a row that the edit has deleted would show in an inserted one of its key.
    fn check_returns(
        &self,
        rows: &Rows,
        rules: &Rules,
        fates: &mut SpillingMap<Digest, u16>,
    ) -> Result<()> {
        if rules.takes_last_version() {
            return Ok(());
        }
        let digests = self.digests_of(&rows.batch)?;
        let fates = fates.with_keys(digests.iter().copied())?;
        let returns = |row: &u32| {
            let row = *row as usize;
            !RowKind::is_retraction(rows.kinds[row]) && fates.get(&digests[row]) == Some(&REMOVED)
        };
        let returning: Vec<u32> = (0..digests.len() as u32).filter(returns).collect();
        if returning.is_empty() {
            return Ok(());
        }
        let new = rows.batch.take(&returning)?;
        let (found, before) = self.versions(&self.whole, &self.of_rows(&new))?;
        rules
            .check_arrivals(&before, &new.take(&found)?)
            .context(|| "a key is deleted and inserted in one commit")
    }

    fn describe(&self, keys: &Batch, row: usize) -> Result<String> {
        let describe = |(field, column): (&DataField, &ArrayRef)| {
            Ok(format!("{}={}", field.name, format_value(&datum_at(column, row)?, field.kind())?))
        };
        Ok(self
            .fields
            .iter()
            .zip(&keys.columns)
            .map(describe)
            .collect::<Result<Vec<_>>>()?
            .join(", "))
    }
}

impl Editor for KeyedEdit {
    fn stage(&self, addresses: &RecordBatch, values: Option<Values>) -> Result<Staged<'_>> {
        let keys = self.keys.read(addresses)?;
        let step = match &values {
            Some(values) => self.update(&keys, values)?,
            None => self.deletion(&keys)?,
        };
        let batches = step.staying.iter().chain(&step.leaving).map(|rows| &rows.batch);
        let bytes = batches.chain(&step.arriving).map(Batch::byte_size).sum();
        let memory = self.keys.store.env().reserve(bytes)?;
        let take = move || {
            drop(memory);
            self.take(step)
        };
        Ok(Staged { bytes, take: Box::new(take) })
    }

    /// The rows are converted twice, since they need not fit in memory together.
    fn stage_inserts<'a>(&'a self, given: &'a RecordBatch) -> Result<Staged<'a>> {
        let parts = move || {
            let parts = self.input.parts(given)?;
            Ok::<_, Error>(parts.map(|part| self.input.without_ignored(part?.1)))
        };
        for rows in parts()? {
            let Rows { batch, kinds } = rows?;
            check_blobs(&self.keys.store, &batch, |row| !RowKind::is_retraction(kinds[row]))?;
        }
        let take = move || {
            parts()?.try_for_each(|rows| lock(&self.state).inserts.push(rows?))?;
            Ok(0)
        };
        Ok(Staged { bytes: 0, take: Box::new(take) })
    }

    fn finish(self: Box<Self>) -> Result<Unhanded> {
        let Self { keys, rules, state, .. } = *self;
        let State { mut writer, mut fates, arrivals, inserts } =
            state.into_inner().unwrap_or_else(PoisonError::into_inner);
        for rows in arrivals.into_rows() {
            let rows = rows?;
            keys.check_arrivals(&rows.batch, &rules, &mut fates)?;
            writer.write(rows)?;
        }
        for rows in inserts.into_rows() {
            let rows = rows?;
            keys.check_returns(&rows, &rules, &mut fates)?;
            writer.write(rows)?;
        }
        drop((keys, fates));
        writer.finish()
    }
}
