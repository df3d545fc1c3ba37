//! Tables whose primary key lacks a partition column. The writer knows where every key lives.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ahash::AHashMap;
use arrow::array::ArrayRef;

use super::{Partitions, Router, Routes};
use crate::error::{Result, ResultExt};
use crate::merge::comparable_rows;
use crate::options::MergeEngineKind;
use crate::runtime::{Reservation, lock};
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, Place, RowKind, array_of, gather, hash_rows};
use crate::version::{Bucket, EntryFilter, Version};
use crate::write::Retractions;
use crate::write::input::Rows;

const BYTES_PER_SLOT: usize = size_of::<(Box<[u8]>, Home)>() + 1;
const BYTES_PER_ALLOCATION: usize = 16;

#[derive(Clone, Copy)]
struct Home {
    /// Index into the known partitions.
    partition: u32,
    bucket: i32,
}

pub(in crate::write) struct KeyIndex {
    router: Router,
    is_restored: bool,
    homes: AHashMap<Box<[u8]>, Home>,
    key_bytes: usize,
    /// Each with the number of keys in each bucket.
    partitions: Vec<(BinaryRow, BTreeMap<i32, u64>)>,
    partition_numbers: AHashMap<BinaryRow, u32>,
    memory: Reservation,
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
            is_restored: !restores,
            homes: AHashMap::new(),
            key_bytes: 0,
            partitions: Vec::new(),
            partition_numbers: AHashMap::new(),
            memory: router.store.env().reserve(0)?,
        })
    }

    pub(in crate::write) fn partitions(&self) -> impl Iterator<Item = &BinaryRow> {
        self.partition_numbers.keys()
    }

    pub(in crate::write) fn reserve_memory(&mut self) -> Result<()> {
        let bytes = self.homes.capacity() * BYTES_PER_SLOT + self.key_bytes;
        self.memory.resize(bytes).context(|| "the index of keys across partitions")
    }

    /// A key that turns up in another partition moves there if the table deduplicates, is dropped
    /// if it keeps first rows, and otherwise is merged where it lives.
    pub(in crate::write) fn assign(
        &mut self,
        rows: Rows,
        routes: &Routes,
    ) -> Result<(Rows, Routes)> {
        let store = self.router.store.clone();
        let layout = &store.options().layout;
        let keys = comparable_rows(&self.router.key_columns(&rows.batch))?;
        let given = &routes.partitions;
        let numbers: Vec<u32> = given.distinct.iter().map(|p| self.partition_number(p)).collect();
        let (mut stored, mut is_unchanged) = (Vec::with_capacity(rows.batch.rows), true);
        for ((row, key), (kind, given)) in
            (0..).zip(&keys).zip(rows.kinds.iter().zip(&given.of_row))
        {
            let (key, kind, partition) = (key.data(), *kind, numbers[*given as usize]);
            let home = match self.homes.get(key).copied() {
                None => self.settle(key, partition),
                Some(home) if home.partition == partition => home,
                Some(old) => {
                    is_unchanged = false;
                    match layout.merge_engine {
                        MergeEngineKind::FirstRow => continue,
                        MergeEngineKind::PartialUpdate | MergeEngineKind::Aggregation => old,
                        MergeEngineKind::Deduplicate => {
                            stored.push(Stored { row, kind: RowKind::DELETE, home: old });
                            let count = self.key_count(old);
                            *count = count.saturating_sub(1);
                            self.settle(key, partition)
                        }
                    }
                }
            };
            stored.push(Stored { row, kind, home });
        }
        let routes = self.routes_of(&stored);
        let rows =
            if is_unchanged { rows } else { self.rebuild(&rows, &stored, &routes.partitions)? };
        Ok((rows, routes))
    }

    fn partition_number(&mut self, partition: &BinaryRow) -> u32 {
        *self.partition_numbers.entry(partition.clone()).or_insert_with(|| {
            self.partitions.push((partition.clone(), BTreeMap::new()));
            self.partitions.len() as u32 - 1
        })
    }

    fn key_count(&mut self, home: Home) -> &mut u64 {
        self.partitions[home.partition as usize].1.entry(home.bucket).or_default()
    }

    /// Puts the key into this writer's first bucket with room.
    fn settle(&mut self, key: &[u8], partition: u32) -> Home {
        let target = self.router.store.options().write.dynamic_bucket.target_rows;
        let mut home = Home { partition, bucket: self.router.slot.index };
        while *self.key_count(home) >= target {
            home.bucket += self.router.slot.count;
        }
        *self.key_count(home) += 1;
        self.remember(key, home);
        home
    }

    fn remember(&mut self, key: &[u8], home: Home) {
        if self.homes.insert(key.into(), home).is_none() {
            self.key_bytes += key.len() + BYTES_PER_ALLOCATION;
        }
    }

    fn routes_of(&self, stored: &[Stored]) -> Routes {
        let (mut distinct, mut indices) = (Vec::new(), AHashMap::new());
        let of_row = stored.iter().map(|Stored { home, .. }| {
            *indices.entry(home.partition).or_insert_with(|| {
                distinct.push(self.partitions[home.partition as usize].0.clone());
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

    /// Reads the keys of the whole table, and keeps those that are routed to this writer.
    pub(in crate::write) fn restore(&mut self, version: &Version) -> Result<()> {
        if std::mem::replace(&mut self.is_restored, true) {
            return Ok(());
        }
        let router = self.router.clone();
        let (store, fields) = (&router.store, &router.key_fields);
        let index = Mutex::new(self);
        let buckets = version.buckets(&EntryFilter::default()).collect::<Result<Vec<_>>>()?;
        store.env().map(
            buckets.iter().filter(|bucket| is_in_key_index(store, bucket)),
            |bucket| {
                let home = Home {
                    partition: lock(&index).partition_number(&bucket.partition),
                    bucket: bucket.number,
                };
                for batch in router.keys_of(bucket, Retractions::Hide)? {
                    let batch = batch?;
                    let columns = &batch.columns[..fields.len()];
                    let (keys, hashes) =
                        (comparable_rows(columns)?, hash_rows(fields, columns, batch.len())?);
                    let mut index = lock(&index);
                    *index.key_count(home) += batch.len() as u64;
                    for (key, hash) in keys.iter().zip(hashes) {
                        if (hash % router.slot.count).abs() == router.slot.index {
                            index.remember(key.data(), home);
                        }
                    }
                    index.reserve_memory()?;
                }
                Ok(())
            },
        )?;
        Ok(())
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
