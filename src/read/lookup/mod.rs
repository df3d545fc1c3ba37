//! Rows by primary key. The answer is always that of a batch scan filtered to the key.

mod ahead;
mod block;
mod fetch;
mod file;
mod layout;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use arrow::array::{ArrayRef, BooleanArray, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;

use super::bucket::with_sequence_and_kind;
use super::file::may_match_by_index;
use super::output::narrow;
use super::{BucketFiles, ReadSpec, TableRead};
use crate::error::{Error, Result};
use crate::merge::{KeyValueBatch, Merger, Versions};
use crate::options::MergeEngineKind;
use crate::predicate::{Filter, Literal, Operator, Predicate};
use crate::runtime::{Pace, Reservation, lock};
use crate::store::FileStore;
use crate::types::{Batch, DataField, Datum, RowKind, datum_at, native_values};
use crate::types::{bytes_of, usual_row_bytes};
use crate::version::{age_rank, levels_hold_whole_rows};
use ahead::ReadAhead;
use file::{LookupFile, OpenFiles, Reader, get_or_try};
use layout::{Bucket, Layout};

pub(crate) struct Lookup {
    /// Pinned to the snapshot, unless the table has none.
    store: Arc<FileStore>,
    schema: SchemaRef,
    merger: Arc<Merger>,
    /// The merger's fields, then the sequence number and the kind.
    fields: Vec<DataField>,
    /// For each column of `schema`, its place in `fields`.
    output: Vec<usize>,
    primary_key: Vec<DataField>,
    /// Places in `primary_key`.
    stored_key: Vec<usize>,
    bucket_key: Vec<usize>,
    partition_key: Vec<usize>,
    whole_table: OnceLock<Arc<Layout>>,
    partitions: RwLock<HashMap<Vec<Datum<'static>>, Arc<Layout>>>,
    ahead: ReadAhead,
    keeps_retractions: bool,
}

/// A version of a key.
struct Hit<'a> {
    file: &'a LookupFile,
    bucket: &'a Bucket,
    layout: &'a Arc<Layout>,
    row: u64,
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
        if store.options().layout.overrides_key_order {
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
            fields,
            stored_key: places(store.key_fields(), &primary_key),
            bucket_key: places(store.bucket_key_fields(), &primary_key),
            partition_key: places(store.partition_fields(), &primary_key),
            primary_key,
            whole_table: OnceLock::new(),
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
        let mut absent = HashSet::new();
        let layouts = (0..keys.rows).map(|row| self.layout(&call, row, &mut absent));
        let layouts = layouts.collect::<Result<Vec<_>>>()?;
        let (mut hits, mut versions, mut found) = (Vec::new(), Versions::default(), Vec::new());
        for (row, layout) in layouts.iter().enumerate() {
            let before = hits.len();
            if let Some(layout) = layout {
                self.find(&call, layout, row, &mut hits)?;
            }
            found.push((hits.len() > before).then_some(versions.ends.len() as u32));
            versions.ends.extend((hits.len() > before).then_some(hits.len() as u32));
        }
        let lone = (hits.len() == versions.ends.len()).then(|| self.unless_retracted(&call, &hits));
        let columns = match lone.transpose()?.flatten() {
            Some(columns) => columns,
            None => self.merge_in_steps(&call, &hits, &versions.ends, &mut found)?,
        };
        let flags = BooleanArray::from_iter(found.iter().map(|place| place.is_some()));
        let spread = (flags.true_count() < keys.rows).then(|| UInt32Array::from(found));
        let _spread = store.env().reserve(spread.as_ref().map_or(0, |_| bytes_of(&columns)))?;
        let shape = |(column, field): (ArrayRef, &arrow::datatypes::FieldRef)| {
            let column = narrow(&column, field.data_type())?;
            spread.as_ref().map_or(Ok(column.clone()), |places| Ok(take(&column, places, None)?))
        };
        Ok((
            columns.into_iter().zip(self.schema.fields()).map(shape).collect::<Result<_>>()?,
            flags,
        ))
    }

    /// Plans a partition when a key first names it. A key without all partition columns may be
    /// in any partition. `absent` are those that this call has found to be empty.
    fn layout(
        &self,
        call: &Call<'_>,
        row: usize,
        absent: &mut HashSet<Vec<Datum<'static>>>,
    ) -> Result<Option<Arc<Layout>>> {
        if self.store.pinned_snapshot().is_none() {
            return Ok(None);
        }
        let plan =
            |filter| Layout::plan(call.store, &self.store, filter, self.fields.len()).map(Arc::new);
        if self.partition_key.is_empty() {
            return get_or_try(&self.whole_table, || plan(None)).cloned().map(Some);
        }
        let partition: Vec<_> =
            call.values(&self.partition_key, row)?.into_iter().map(Datum::into_owned).collect();
        if let Some(known) =
            self.partitions.read().unwrap_or_else(PoisonError::into_inner).get(&partition)
        {
            return Ok(Some(known.clone()));
        }
        if absent.contains(&partition) {
            return Ok(None);
        }
        let layout = plan(Some(self.equality(call, &self.partition_key, row)?))?;
        // Keys can name any number of partitions that do not exist, so only the call keeps those.
        if layout.is_empty() {
            absent.insert(partition);
            return Ok(None);
        }
        let mut known = self.partitions.write().unwrap_or_else(PoisonError::into_inner);
        known.insert(partition, layout.clone());
        Ok(Some(layout))
    }

    fn equality(&self, call: &Call<'_>, places: &[usize], row: usize) -> Result<Predicate> {
        let leaf = |place: &usize| {
            let (name, value) =
                (self.primary_key[*place].name.clone(), call.keys.columns[*place].slice(row, 1));
            match value.null_count() {
                0 => Filter::leaf(Operator::Equal, vec![name], Literal::from_array(&value)?),
                _ => Filter::leaf(Operator::IsNull, vec![name], Vec::new()),
            }
        };
        Filter::and(places.iter().map(leaf).collect::<Result<_>>()?)?.bind(&self.primary_key, true)
    }

    /// Adds the versions that make up the key's row.
    fn find<'a>(
        &self,
        call: &Call<'_>,
        layout: &'a Arc<Layout>,
        row: usize,
        hits: &mut Vec<Hit<'a>>,
    ) -> Result<()> {
        let (key, first) = (call.values(&self.stored_key, row)?, hits.len());
        let buckets = layout.buckets_for(call.store, &key, &call.values(&self.bucket_key, row)?)?;
        for bucket in &buckets {
            hits.truncate(first);
            self.find_in_bucket(call, (layout, bucket), (&key, row), hits)?;
            // A key that moved leaves a retraction behind in the bucket that it came from.
            if hits.len() > first && (buckets.len() == 1 || self.is_live(call, &hits[first..])?) {
                return Ok(());
            }
        }
        hits.truncate(first);
        Ok(())
    }

    fn find_in_bucket<'a>(
        &self,
        call: &Call<'_>,
        (layout, bucket): (&'a Arc<Layout>, &'a Bucket),
        (key, row): (&[Datum<'_>], usize),
        hits: &mut Vec<Hit<'a>>,
    ) -> Result<()> {
        let options = &self.store.options().layout;
        let newest_wins = options.merge_engine == MergeEngineKind::Deduplicate
            && options.sequence_fields.is_empty()
            && !Merger::skips_retractions(self.store.schema(), self.store.options());
        let (files, first) = (bucket.files.under(call.store), hits.len());
        let places = &self.merger.roles().heads[..key.len()];
        let mut newer_than = i64::MIN;
        for file in bucket.files_for(key) {
            if newest_wins && file.meta.max_sequence_number < newer_than {
                break;
            }
            let may_hold = || {
                may_match_by_index(&files, &file.meta, || {
                    self.equality(call, &self.stored_key, row)
                })
            };
            if let Some(row) = self.reader(call, &files, file).find(places, key, may_hold)? {
                newer_than = newer_than.max(file.meta.min_sequence_number);
                hits.push(Hit { file, bucket, layout, row });
            }
        }
        hits[first..].sort_by(|a, b| age_rank(&a.file.meta).cmp(&age_rank(&b.file.meta)));
        if levels_hold_whole_rows(self.store.options()) {
            let lowest = hits[first..]
                .iter()
                .map(|hit| hit.file.meta.level)
                .filter(|level| *level > 0)
                .min();
            let versions = hits.split_off(first).into_iter();
            hits.extend(
                versions.filter(|hit| lowest.is_none_or(|lowest| hit.file.meta.level <= lowest)),
            );
        }
        Ok(())
    }

    /// The output columns of the hits, unless one is a retraction.
    fn unless_retracted(&self, call: &Call<'_>, hits: &[Hit<'_>]) -> Result<Option<Vec<ArrayRef>>> {
        if self.keeps_retractions
            || !hits.iter().any(|hit| self.store.may_hold_retractions(&hit.file.meta))
        {
            return self.read(call, hits, &self.output).map(Some);
        }
        let mut columns =
            self.read(call, hits, &[&self.output[..], &[self.fields.len() - 1]].concat())?;
        let kinds = columns.pop().map(|kinds| native_values::<i8>(&kinds));
        Ok((!kinds.iter().flatten().any(|kind| RowKind::is_retraction(*kind))).then_some(columns))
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
        let mut pace = Pace::new(call.store.env(), hits.len(), usual_row_bytes(&self.fields));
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
        let all: Vec<usize> = (0..self.fields.len()).collect();
        let batch = KeyValueBatch::from_columns(self.read(call, hits, &all)?)?;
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
        bucket: &'a BucketFiles,
        file: &'a LookupFile,
    ) -> Reader<'a> {
        Reader { file, bucket, fields: &self.fields, open: &call.open }
    }
}

impl<'a> Call<'a> {
    fn values(&self, places: &[usize], row: usize) -> Result<Vec<Datum<'a>>> {
        places.iter().map(|place| datum_at(&self.keys.columns[*place], row)).collect()
    }
}

fn places(of: &[DataField], among: &[DataField]) -> Vec<usize> {
    of.iter().filter_map(|field| among.iter().position(|other| other.id == field.id)).collect()
}
