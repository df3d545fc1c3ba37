//! Rows by primary key. The answer is always that of a batch scan filtered to the key.

mod ahead;
mod block;
mod cells;
mod column;
mod fetch;
mod file;
mod find;
mod guide;
mod hits;
mod layout;
mod packing;
mod picks;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, RwLock};

use arrow_array::{ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType as Arrow, SchemaRef};
use arrow_select::concat::concat;
use arrow_select::take::take;
use once_cell::race::OnceBox;

use super::bucket::with_sequence_and_kind;
use super::output::narrow;
use super::{ReadSpec, TableRead};
use crate::error::{Error, Result};
use crate::merge::{KeyValueBatch, Merger, Versions};
use crate::options::MergeEngineKind;
use crate::runtime::{Pace, Reservation, lock};
use crate::store::FileStore;
use crate::types::{Batch, DataField, Datum, RowKind, bytes_of, native_values, usual_row_bytes};
use ahead::ReadAhead;
use file::{Columns, LookupFile, OpenFiles, Reader};
use hits::{Found, Hit, Visits};
use layout::{Bucket, Layout};

pub(crate) struct Lookup {
    /// Pinned to the snapshot, unless the table has none.
    store: Arc<FileStore>,
    schema: SchemaRef,
    merger: Arc<Merger>,
    columns: Arc<Columns>,
    /// Of those columns.
    types: Vec<Arrow>,
    /// For each column of `schema`, its place among them.
    output: Vec<usize>,
    primary_key: Vec<DataField>,
    /// Places in `primary_key`.
    stored_key: Vec<usize>,
    bucket_key: Vec<usize>,
    partition_key: Vec<usize>,
    whole_table: OnceBox<Arc<Layout>>,
    partitions: RwLock<HashMap<Vec<Datum<'static>>, Arc<Layout>>>,
    ahead: ReadAhead,
    /// Whether a key's version with the highest sequence number is its row.
    newest_wins: bool,
    keeps_retractions: bool,
}

/// What one call works under.
struct Call<'a> {
    store: &'a Arc<FileStore>,
    keys: &'a Batch,
    /// For the values that it has copied.
    memory: Mutex<Reservation>,
    open: OpenFiles,
}

impl Lookup {
    /// A store that is pinned to no snapshot stands for an empty table.
    pub(crate) fn new(store: Arc<FileStore>, wanted: Vec<DataField>) -> Result<Self> {
        let layout = &store.options().layout;
        if layout.overrides_key_order {
            return Err(Error::unsupported("lookups in a table with 'pk-clustering-override'"));
        }
        let table = store.schema();
        let read = TableRead::new(
            store.clone(),
            ReadSpec { fields: wanted.clone(), ..ReadSpec::default() },
        )?;
        let merger =
            read.merger().ok_or_else(|| Error::invalid_argument("a lookup needs a primary key"))?;
        let fields = with_sequence_and_kind(merger.fields());
        let primary_key = table.fields_named(&table.primary_keys)?;
        Ok(Self {
            schema: read.arrow_schema().clone(),
            merger: merger.clone(),
            output: places(&wanted, &fields),
            types: fields.iter().map(|field| field.data_type.to_arrow()).collect(),
            columns: Arc::new(Columns {
                keys: places(store.key_fields(), &fields),
                fields,
                outgrow_memory: false.into(),
            }),
            newest_wins: layout.merge_engine == MergeEngineKind::Deduplicate
                && layout.sequence_fields.is_empty()
                && !Merger::skips_retractions(table, store.options()),
            stored_key: places(store.key_fields(), &primary_key),
            bucket_key: places(store.bucket_key_fields(), &primary_key),
            partition_key: places(store.partition_fields(), &primary_key),
            primary_key,
            whole_table: OnceBox::new(),
            partitions: RwLock::default(),
            ahead: ReadAhead::new(&store),
            keeps_retractions: false,
            store,
        })
    }

    /// A key whose last version is a retraction is found too, unless several buckets have had it.
    pub(crate) fn keeping_retractions(self) -> Self {
        Self { keeps_retractions: true, ..self }
    }

    pub(crate) fn store(&self) -> &Arc<FileStore> {
        &self.store
    }

    pub(crate) fn primary_key(&self) -> &[DataField] {
        &self.primary_key
    }

    pub(crate) fn arrow_schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// A row for each key, null throughout where the flag says that there is none. `store` is
    /// [`Self::store`], perhaps under another scope.
    pub(crate) fn get(
        &self,
        store: &Arc<FileStore>,
        keys: &Batch,
    ) -> Result<(Vec<ArrayRef>, BooleanArray)> {
        store.env().check()?;
        let call = Call {
            store,
            keys,
            memory: store.env().reserve(0)?.into(),
            open: OpenFiles::default(),
        };
        let layouts = self.layouts(&call)?;
        let Found { hits, ends, mut places } = self.find_all(&call, &layouts)?;
        let lone =
            (hits.len() == ends.len()).then(|| self.unless_retracted(&call, &hits, &mut places));
        let mut columns = match lone.transpose()?.flatten() {
            Some(columns) => columns,
            None => self.merge_in_steps(&call, &hits, &ends, &mut places)?,
        };
        let flags = BooleanBuffer::collect_bool(keys.rows, |row| places[row].is_some());
        let is_in_place = (0..).zip(&places).all(|(row, place)| *place == Some(row));
        let moves = (!is_in_place).then(|| UInt32Array::from(places));
        if moves.is_some() {
            lock(&call.memory).grow(bytes_of(&columns))?;
        }
        for (column, field) in columns.iter_mut().zip(self.schema.fields()) {
            if column.data_type() != field.data_type() {
                *column = narrow(column, field.data_type())?;
            }
            match &moves {
                Some(_) if hits.is_empty() => {
                    *column = new_null_array(field.data_type(), keys.rows)
                }
                Some(moves) => *column = take(column, moves, None)?,
                None => {}
            }
        }
        Ok((columns, BooleanArray::new(flags, None)))
    }

    /// The output columns of the hits, unless one is a retraction. Points `found` at their rows.
    fn unless_retracted(
        &self,
        call: &Call<'_>,
        hits: &[Hit<'_>],
        found: &mut [Option<u32>],
    ) -> Result<Option<Vec<ArrayRef>>> {
        let visits = Visits::new(hits);
        let may_retract = |hit: &Hit<'_>| self.store.may_hold_retractions(&hit.file.meta);
        if !self.keeps_retractions && hits.iter().any(may_retract) {
            let kinds = self.read(call, &visits, &[self.types.len() - 1])?;
            if native_values::<i8>(&kinds[0]).iter().any(|kind| RowKind::is_retraction(*kind)) {
                return Ok(None);
            }
        }
        found.iter_mut().flatten().for_each(|hit| *hit = visits.place(*hit));
        self.read(call, &visits, &self.output).map(Some)
    }

    fn is_live(&self, call: &Call<'_>, hits: &[Hit<'_>]) -> Result<bool> {
        let (count, mut found) = (hits.len() as u32, [Some(0)]);
        self.merge(
            call,
            hits,
            Versions { rows: (0..count).collect(), ends: vec![count] },
            &mut found,
            false,
        )?;
        Ok(found[0].is_some())
    }

    /// Like [`Self::merge`], for a few keys at a time: their versions may be many times the result.
    /// `ends` are those of each key's hits.
    fn merge_in_steps(
        &self,
        call: &Call<'_>,
        hits: &[Hit<'_>],
        mut ends: &[u32],
        found: &mut [Option<u32>],
    ) -> Result<Vec<ArrayRef>> {
        let mut pace =
            Pace::new(call.store.env(), hits.len(), usual_row_bytes(&self.columns.fields));
        let (mut parts, mut places, mut start, mut rows) = (Vec::new(), Vec::new(), 0, 0);
        let mut kept_bytes = 0;
        while !ends.is_empty() {
            lock(&call.memory).resize(kept_bytes)?;
            let keys = ends.partition_point(|end| (end - start) as usize <= pace.rows()).max(1);
            let step = &hits[start as usize..ends[keys - 1] as usize];
            let versions = Versions {
                rows: (0..step.len() as u32).collect(),
                ends: ends[..keys].iter().map(|end| end - start).collect(),
            };
            let mut live: Vec<_> = (0..keys as u32).map(Some).collect();
            match self.merge(call, step, versions, &mut live, self.keeps_retractions) {
                Err(error) if keys == 1 => return Err(error),
                Err(error) => pace.shrink(step.len(), error)?,
                Ok(columns) => {
                    pace.observe(bytes_of(&columns) / keys);
                    places.extend(live.iter().map(|row| row.map(|row| rows + row)));
                    rows += columns.first().map_or(keys, |column| column.len()) as u32;
                    (start, ends) = (ends[keys - 1], &ends[keys..]);
                    kept_bytes += bytes_of(&columns);
                    parts.push(columns);
                }
            }
        }
        found.iter_mut().for_each(|place| *place = place.and_then(|key| places[key as usize]));
        lock(&call.memory).resize(kept_bytes * parts.len().min(2))?;
        let column =
            |index: usize| Ok(concat(&parts.iter().map(|part| &*part[index]).collect::<Vec<_>>())?);
        (0..self.output.len()).map(column).collect()
    }

    /// Gives the output columns of the live keys, and points `found` at them instead of at groups.
    fn merge(
        &self,
        call: &Call<'_>,
        hits: &[Hit<'_>],
        mut versions: Versions,
        found: &mut [Option<u32>],
        keeps_retractions: bool,
    ) -> Result<Vec<ArrayRef>> {
        let (all, visits) = ((0..self.types.len()).collect::<Vec<_>>(), Visits::new(hits));
        let batch = KeyValueBatch::from_columns(self.read(call, &visits, &all)?)?;
        versions.rows.iter_mut().for_each(|hit| *hit = visits.place(*hit));
        self.merger.sort_versions(&self.merger.roles().heads_of(&batch), &mut versions)?;
        // A group of only retractions is absent, and the merger may give no row for it.
        let (mut kept, mut place_of) = (Versions::default(), Vec::new());
        let (schema, options) = (self.store.schema(), self.store.options());
        let all_count = !Merger::chooses_rows(options)
            || keeps_retractions && !Merger::skips_retractions(schema, options);
        for group in versions.groups() {
            let counts = all_count
                || group.iter().any(|row| !RowKind::is_retraction(batch.kinds[*row as usize]));
            place_of.push(counts.then_some(kept.ends.len()));
            if counts {
                kept.rows.extend(group);
                kept.ends.push(kept.rows.len() as u32);
            }
        }
        let _merged =
            call.store.env().reserve(batch.byte_size() / hits.len().max(1) * kept.ends.len())?;
        let merged = self.merger.merge_groups(&batch, &kept)?;
        for place in found {
            let row = place.and_then(|group| place_of[group as usize]);
            *place = row
                .filter(|row| keeps_retractions || !RowKind::is_retraction(merged.kinds[*row]))
                .map(|row| row as u32);
        }
        let merged = merged.into_batch();
        Ok(self.output.iter().map(|place| merged.columns[*place].clone()).collect())
    }

    fn reader<'a>(
        &'a self,
        call: &'a Call<'_>,
        bucket: &'a Bucket,
        file: &'a LookupFile,
    ) -> Reader<'a> {
        Reader {
            file,
            bucket: &bucket.files,
            store: call.store,
            columns: &self.columns,
            open: &call.open,
        }
    }
}

fn places(of: &[DataField], among: &[DataField]) -> Vec<usize> {
    of.iter().filter_map(|field| among.iter().position(|other| other.id == field.id)).collect()
}
