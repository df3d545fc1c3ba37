//! Tables whose primary key lacks a partition column. The writer finds out where each key lives.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ahash::{AHashMap, AHashSet};
use arrow_array::ArrayRef;

use super::spilling_map::{Fixed, SpillingMap};
use super::{Digest, Digests, Partitions, Router, Routes, Searches};
use crate::error::{Result, ResultExt};
use crate::options::MergeEngineKind;
use crate::runtime::lock;
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, Place, RowKind, array_of, gather, hash_rows};
use crate::version::{Bucket, EntryFilter, Version};
use crate::write::Retractions;
use crate::write::input::Rows;

const BUCKETS_AT_A_TIME: usize = 256;

#[derive(Clone, Copy)]
struct Home {
    /// Index into the known partitions.
    partition: u32,
    bucket: i32,
}

#[derive(Clone, Copy)]
struct Tenancy {
    /// Complemented once the key is deleted. It then binds the key to no partition, but a key
    /// that comes back gets the same bucket, which keeps its changes in order.
    bucket: i32,
    partition: u32,
}

impl Tenancy {
    fn new(Home { partition, bucket }: Home, is_deleted: bool) -> Self {
        Self { bucket: if is_deleted { !bucket } else { bucket }, partition }
    }

    fn is_deleted(self) -> bool {
        self.bucket < 0
    }

    fn home(self) -> Home {
        Home { partition: self.partition, bucket: self.bucket.max(!self.bucket) }
    }
}

impl Fixed for Tenancy {
    const BYTES: usize = <(i32, u32)>::BYTES;

    fn put(self, out: &mut Vec<u8>) {
        (self.bucket, self.partition).put(out);
    }

    fn get(bytes: &[u8]) -> Self {
        let (bucket, partition) = Fixed::get(bytes);
        Self { bucket, partition }
    }
}

pub(in crate::write) struct KeyIndex {
    router: Router,
    digests: Digests,
    searches: Searches,
    tenancies: SpillingMap<Digest, Tenancy>,
    occupancy: Occupancy,
}

/// The partitions that are known, and how full their buckets are.
#[derive(Default)]
struct Occupancy {
    /// Each with the number of keys in each bucket.
    partitions: Vec<(BinaryRow, BTreeMap<i32, u64>)>,
    numbers: AHashMap<BinaryRow, u32>,
}

impl Occupancy {
    fn number(&mut self, partition: &BinaryRow) -> u32 {
        *self.numbers.entry(partition.clone()).or_insert_with(|| {
            self.partitions.push((partition.clone(), BTreeMap::new()));
            self.partitions.len() as u32 - 1
        })
    }

    fn key_count(&mut self, home: Home) -> &mut u64 {
        self.partitions[home.partition as usize].1.entry(home.bucket).or_default()
    }

    /// Puts a key into this writer's first bucket with room.
    fn settle(&mut self, router: &Router, partition: u32) -> Home {
        let target = router.store.options().write.dynamic_bucket.target_rows;
        let mut home = Home { partition, bucket: router.slot.index };
        while *self.key_count(home) >= target {
            home.bucket += router.slot.count;
        }
        *self.key_count(home) += 1;
        home
    }

    fn vacate(&mut self, home: Home) {
        let count = self.key_count(home);
        *count = count.saturating_sub(1);
    }
}

/// A row to store: one of the given rows, maybe of another kind or in another partition.
struct Stored {
    row: u32,
    kind: i8,
    home: Home,
}

impl KeyIndex {
    /// Without `restores`, the table counts as empty.
    pub(in crate::write) fn new(router: &Router, restores: bool) -> Result<Self> {
        Ok(Self {
            router: router.clone(),
            digests: Default::default(),
            searches: if restores { Searches::default() } else { Searches::NEEDLESS },
            tenancies: SpillingMap::new(router.store.env(), router.spill_directory())?,
            occupancy: Occupancy::default(),
        })
    }

    pub(in crate::write) fn partitions(&self) -> impl Iterator<Item = &BinaryRow> {
        self.occupancy.numbers.keys()
    }

    pub(in crate::write) fn has_all_keys(&self) -> bool {
        self.searches.has_all_keys()
    }

    /// The memory that so many rows would like to have.
    pub(in crate::write) fn growth(&self, rows: usize) -> usize {
        self.tenancies.growth(rows)
    }

    /// A key that turns up in another partition moves there if the table deduplicates, is dropped
    /// if it keeps first rows, and otherwise is merged where it lives. `version` is the latest,
    /// and is needed until the index [has all keys](Self::has_all_keys).
    pub(in crate::write) fn assign(
        &mut self,
        rows: Rows,
        routes: &Routes,
        version: Option<&Version>,
    ) -> Result<(Rows, Routes)> {
        let subject = || "the index of keys across partitions";
        let keys = self.digests.of(&self.router.key_columns(&rows.batch))?;
        if let Some(version) = version.filter(|_| !self.has_all_keys()) {
            self.recall(version, &keys)?;
        }
        let (router, occupancy, given) = (&self.router, &mut self.occupancy, &routes.partitions);
        let known = self.tenancies.with_keys(keys.iter().copied()).context(subject)?;
        let numbers: Vec<u32> = given.distinct.iter().map(|it| occupancy.number(it)).collect();
        let (mut stored, mut is_unchanged) = (Vec::with_capacity(rows.batch.rows), true);
        for ((row, key), (kind, given)) in (0..).zip(keys).zip(rows.kinds.iter().zip(&given.of_row))
        {
            let (kind, partition) = (*kind, numbers[*given as usize]);
            let tenancy = known
                .entry(key)
                .or_insert_with(|| Tenancy::new(occupancy.settle(router, partition), false));
            let old = tenancy.home();
            let home = if old.partition == partition {
                old
            } else {
                if !tenancy.is_deleted() {
                    is_unchanged = false;
                    match router.store.options().layout.merge_engine {
                        MergeEngineKind::FirstRow => continue,
                        MergeEngineKind::PartialUpdate | MergeEngineKind::Aggregation => {
                            *tenancy = Tenancy::new(old, removes_row(&router.store, kind));
                            stored.push(Stored { row, kind, home: old });
                            continue;
                        }
                        MergeEngineKind::Deduplicate => {
                            stored.push(Stored { row, kind: RowKind::DELETE, home: old })
                        }
                    }
                }
                occupancy.vacate(old);
                occupancy.settle(router, partition)
            };
            *tenancy = Tenancy::new(home, removes_row(&router.store, kind));
            stored.push(Stored { row, kind, home });
        }
        let routes = self.routes_of(&stored);
        let rows =
            if is_unchanged { rows } else { self.rebuild(&rows, &stored, &routes.partitions)? };
        Ok((rows, routes))
    }

    fn routes_of(&self, stored: &[Stored]) -> Routes {
        let (mut distinct, mut indices) = (Vec::new(), AHashMap::new());
        let of_row = stored.iter().map(|Stored { home, .. }| {
            *indices.entry(home.partition).or_insert_with(|| {
                distinct.push(self.occupancy.partitions[home.partition as usize].0.clone());
                distinct.len() as u32 - 1
            })
        });
        let of_row = of_row.collect();
        let codes = stored.iter().map(|row| row.home.bucket).collect();
        Routes { partitions: Partitions { distinct, of_row }, codes }
    }

    /// The stored rows, whose partition columns say where they go.
    fn rebuild(&self, given: &Rows, stored: &[Stored], partitions: &Partitions) -> Result<Rows> {
        let pick = |column: &ArrayRef, rows: &mut dyn Iterator<Item = u32>| {
            gather(&[column.as_ref()], &Place::in_one_part(rows))
        };
        let columns = given.batch.columns.iter();
        let columns = columns.map(|column| pick(column, &mut stored.iter().map(|it| it.row)));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let (store, fields) = (&self.router.store, self.router.store.partition_fields());
        for (index, position) in store.schema().positions_of(fields).into_iter().enumerate() {
            let kind = fields[index].kind();
            let values = partitions.distinct.iter().map(|row| row.view().get(index, kind));
            let values = array_of(kind, &values.collect::<Result<Vec<_>>>()?)?;
            columns[position] = pick(&values, &mut partitions.of_row.iter().copied())?;
        }
        let kinds = stored.iter().map(|row| row.kind).collect();
        Ok(Rows { batch: Batch { columns, rows: stored.len() }, kinds })
    }

    /// Reads the keys of the whole table. It keeps the wanted ones, or all that are routed to this
    /// writer. What the writer has done with a key comes before what is stored.
    fn recall(&mut self, version: &Version, wanted: &[Digest]) -> Result<()> {
        let Self { router, digests, searches, occupancy, .. } = self;
        let (store, fields) = (&router.store, &router.key_fields);
        let counts_keys = searches.is_first();
        let stored_rows =
            version.snapshot().and_then(|it| it.total_record_count).unwrap_or(0).max(0) as u64;
        let only: Option<AHashSet<Digest>> = searches
            .try_another(wanted.len(), stored_rows)
            .then(|| wanted.iter().copied().collect());
        let found =
            Mutex::new((SpillingMap::new(store.env(), router.spill_directory())?, occupancy));
        let read = |bucket: Bucket| {
            let partition = lock(&found).1.number(&bucket.partition);
            let home = Home { partition, bucket: bucket.number };
            for batch in router.keys_of(&bucket, Retractions::Hide)? {
                let batch = batch?;
                let columns = &batch.columns[..fields.len()];
                let _held = store
                    .env()
                    .reserve(2 * batch.byte_size() + batch.len() * size_of::<Digest>())?;
                let mut keys = digests.of(columns)?;
                if let Some(only) = &only {
                    keys.retain(|key| only.contains(key));
                } else if router.slot.count > 1 {
                    let mut hashes = hash_rows(fields, columns, batch.len())?.into_iter();
                    keys.retain(|_| {
                        hashes.next().is_some_and(|hash| {
                            (hash % router.slot.count).abs() == router.slot.index
                        })
                    });
                }
                let (tenancies, occupancy) = &mut *lock(&found);
                if counts_keys {
                    *occupancy.key_count(home) += batch.len() as u64;
                }
                let table = tenancies.with_room(keys.len())?;
                keys.into_iter().for_each(|key| _ = table.insert(key, Tenancy::new(home, false)));
            }
            Ok(())
        };
        let everything = EntryFilter::default();
        let mut buckets = version.buckets(&everything).peekable();
        while buckets.peek().is_some() {
            let some = buckets.by_ref().take(BUCKETS_AT_A_TIME).collect::<Result<Vec<_>>>()?;
            store
                .env()
                .map(some.into_iter().filter(|bucket| is_in_key_index(store, bucket)), read)?;
        }
        let (stored, _) = found.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        let own = std::mem::replace(&mut self.tenancies, stored);
        self.tenancies.cover_with(own)
    }
}

/// Whether a key has no row once it has had a change of this kind.
fn removes_row(store: &FileStore, kind: i8) -> bool {
    let merge = &store.options().merge;
    match store.options().layout.merge_engine {
        MergeEngineKind::Deduplicate => RowKind::is_retraction(kind),
        MergeEngineKind::PartialUpdate => {
            kind == RowKind::DELETE && merge.partial_update_removes_on_delete
        }
        MergeEngineKind::Aggregation => {
            kind == RowKind::DELETE && merge.aggregation_removes_on_delete
        }
        MergeEngineKind::FirstRow => false,
    }
}

/// `cross-partition-upsert.index-ttl` leaves out the buckets that have long had no new file.
pub(crate) fn is_in_key_index(store: &FileStore, bucket: &Bucket) -> bool {
    store.options().write.dynamic_bucket.index_ttl.is_none_or(|ttl| {
        let oldest =
            store.env().wall_clock_millis().saturating_sub_unsigned(ttl.as_millis() as u64);
        bucket.files.iter().any(|file| file.creation_time >= Some(oldest))
    })
}
