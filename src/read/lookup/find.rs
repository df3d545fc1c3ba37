//! Finds the versions that make up each key's row.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use super::file::LookupFile;
use super::hits::{Found, Hit};
use super::layout::{Bucket, Layout};
use super::{Call, Lookup};
use crate::error::Result;
use crate::merge::{Arrangement, group_by_key};
use crate::predicate::{Filter, Literal, Operator, Predicate};
use crate::read::file::may_match_by_index;
use crate::types::{Datum, datum_at};
use crate::version::{age_rank, levels_hold_whole_rows};

/// So many keys are looked for in ascending order, in which neighbours share their blocks.
const LEAST_SORTED_KEYS: usize = 64;
const KEYS_PER_CHECK: usize = 4096;

/// The key that is being looked for. Its lists are used again for the next.
#[derive(Default)]
struct Sought<'a, 'k> {
    row: usize,
    key: Vec<Datum<'k>>,
    bucket_key: Vec<Datum<'k>>,
    files: Vec<&'a LookupFile>,
}

impl Lookup {
    /// The partition of each key, unless all are sought in the whole table. Each is planned when a
    /// key first names it.
    pub(super) fn layouts(&self, call: &Call<'_>) -> Result<Vec<Option<Arc<Layout>>>> {
        if self.store.pinned_snapshot().is_none() || call.keys.rows == 0 {
            return Ok(Vec::new());
        }
        let fields = self.columns.fields.len();
        let plan = |filter| Layout::plan(call.store, &self.store, filter, fields).map(Arc::new);
        if self.partition_key.is_empty() {
            self.whole_table.get_or_try_init(|| plan(None).map(Box::new))?;
            return Ok(Vec::new());
        }
        // Keys can name any number of partitions that do not exist, so only the call keeps those.
        let (mut absent, mut values) = (HashSet::new(), Vec::new());
        let layout = |row| {
            call.values(&self.partition_key, row, &mut values)?;
            let partition: Vec<_> = values.drain(..).map(Datum::into_owned).collect();
            let known = self
                .partitions
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .get(&partition)
                .cloned();
            if known.is_some() || absent.contains(&partition) {
                return Ok(known);
            }
            let layout = plan(Some(self.equality(call, &self.partition_key, row)?))?;
            if layout.is_empty() {
                absent.insert(partition);
                return Ok(None);
            }
            let mut known = self.partitions.write().unwrap_or_else(PoisonError::into_inner);
            Ok(Some(known.entry(partition).or_insert(layout).clone()))
        };
        (0..call.keys.rows).map(layout).collect()
    }

    pub(super) fn find_all<'a>(
        &'a self,
        call: &Call<'_>,
        layouts: &'a [Option<Arc<Layout>>],
    ) -> Result<Found<'a>> {
        let count = call.keys.rows;
        let sort = || {
            let keys = self.stored_key.iter().map(|place| call.keys.columns[*place].clone());
            group_by_key(&keys.collect::<Vec<_>>(), Arrangement::Unsorted)
        };
        let order = (count >= LEAST_SORTED_KEYS).then(sort).transpose()?;
        let (hits, ends) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut found = Found { hits, ends, places: vec![None; count] };
        let (mut sought, mut buckets) = (Sought::default(), Vec::new());
        for turn in 0..count {
            if (turn + 1) % KEYS_PER_CHECK == 0 {
                call.store.env().check()?;
            }
            let row = order.as_ref().map_or(turn, |order| order.rows[turn] as usize);
            let Some(layout) = layouts.get(row).map_or(self.whole_table.get(), Option::as_ref)
            else {
                continue;
            };
            sought.row = row;
            call.values(&self.stored_key, row, &mut sought.key)?;
            call.values(&self.bucket_key, row, &mut sought.bucket_key)?;
            layout.buckets_for(call.store, &sought.key, &sought.bucket_key, &mut buckets)?;
            let (hits, first) = (&mut found.hits, found.ends.last().map_or(0, |end| *end as usize));
            for bucket in &buckets {
                self.find_in_bucket(call, layout, bucket, &mut sought, hits)?;
                // A key that moved leaves a retraction behind in the bucket that it came from.
                if hits.len() > first
                    && (buckets.len() == 1 || self.is_live(call, &hits[first..])?)
                {
                    found.places[row] = Some(found.ends.len() as u32);
                    found.ends.push(hits.len() as u32);
                    break;
                }
                hits.truncate(first);
            }
        }
        Ok(found)
    }

    /// Adds the versions, oldest first.
    fn find_in_bucket<'a>(
        &self,
        call: &Call<'_>,
        layout: &'a Arc<Layout>,
        bucket: &'a Bucket,
        sought: &mut Sought<'a, '_>,
        hits: &mut Vec<Hit<'a>>,
    ) -> Result<()> {
        let (first, mut newer_than) = (hits.len(), i64::MIN);
        bucket.files_for(&sought.key, &mut sought.files);
        for &file in &sought.files {
            if self.newest_wins && file.meta.max_sequence_number < newer_than {
                break;
            }
            let may_hold = || {
                let equality = || self.equality(call, &self.stored_key, sought.row);
                may_match_by_index(&bucket.files.under(call.store), &file.meta, equality)
            };
            if let Some(row) = self.reader(call, bucket, file).find(&sought.key, may_hold)? {
                newer_than = newer_than.max(file.meta.min_sequence_number);
                hits.push(Hit { file, bucket, layout, row });
            }
        }
        if hits.len() <= first + 1 {
            return Ok(());
        }
        hits[first..].sort_by(|a, b| age_rank(&a.file.meta).cmp(&age_rank(&b.file.meta)));
        if levels_hold_whole_rows(self.store.options()) {
            let levels = hits[first..].iter().map(|hit| hit.file.meta.level);
            let lowest = levels.filter(|level| *level > 0).min().unwrap_or(i32::MAX);
            let versions = hits.split_off(first).into_iter();
            hits.extend(versions.filter(|hit| hit.file.meta.level <= lowest));
        }
        Ok(())
    }

    fn equality(&self, call: &Call<'_>, places: &[usize], row: usize) -> Result<Predicate> {
        let leaf = |place: &usize| {
            let name = self.primary_key[*place].name.clone();
            match call.keys.columns[*place].slice(row, 1) {
                value if value.is_null(0) => Filter::leaf(Operator::IsNull, vec![name], Vec::new()),
                value => Filter::leaf(Operator::Equal, vec![name], Literal::from_array(&value)?),
            }
        };
        Filter::and(places.iter().map(leaf).collect::<Result<_>>()?)?.bind(&self.primary_key, true)
    }
}

impl<'k> Call<'k> {
    fn values(&self, places: &[usize], row: usize, values: &mut Vec<Datum<'k>>) -> Result<()> {
        values.clear();
        for place in places {
            values.push(datum_at(&*self.keys.columns[*place], row)?);
        }
        Ok(())
    }
}
