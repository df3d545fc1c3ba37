//! Which partition, bucket and writer each row belongs to.

mod digests;
mod hash_index;
mod hash_list;
mod key_index;
mod partitions;
mod searches;
mod spilling_map;
mod stored_keys;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};

pub(crate) use digests::{Digest, Digests};
pub(super) use hash_index::HashIndexes;
pub(super) use hash_list::HashList;
pub(super) use key_index::KeyIndex;
pub(crate) use key_index::is_in_key_index;
pub(crate) use partitions::Partitions;
pub(crate) use spilling_map::SpillingMap;
pub(crate) use stored_keys::{Retractions, bucket_sharing_a_key, index_has_all_keys, repeat_a_key};

use super::input::InputColumn;
use crate::error::{Error, Result};
use crate::meta::POSTPONE_BUCKET;
use crate::options::{BucketMode, Operation};
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, DataField, hash_rows, hash_words};
use searches::Searches;

/// One of several writers that share a job's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WriterSlot {
    index: i32,
    count: i32,
}

impl Default for WriterSlot {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl WriterSlot {
    pub(crate) fn new(index: i32, count: i32) -> Result<Self> {
        if !(0..count).contains(&index) {
            return Err(Error::invalid_argument(format_args!(
                "there is no writer {index} among {count}; they are numbered from 0"
            )));
        }
        Ok(Self { index, count })
    }

    pub(super) fn index(self) -> i32 {
        self.index
    }
}

/// Where rows go, as far as their values tell.
pub(super) struct Routes {
    pub(super) partitions: Partitions,
    /// Each row's bucket if the table's are fixed, and otherwise the hash code of its key.
    pub(super) codes: Vec<i32>,
}

#[derive(Clone)]
pub(super) struct Router {
    store: Arc<FileStore>,
    /// The columns that choose a row's bucket and writer.
    key_fields: Vec<DataField>,
    slot: WriterSlot,
}

impl Router {
    pub(super) fn new(store: &Arc<FileStore>, slot: WriterSlot) -> Result<Self> {
        store.check(Operation::Route)?;
        let key_fields = match store.bucket_mode() {
            BucketMode::Unaware => Vec::new(),
            BucketMode::Fixed => store.bucket_key_fields().to_vec(),
            BucketMode::Dynamic | BucketMode::Postpone => store.key_fields().to_vec(),
            BucketMode::CrossPartition => {
                store.schema().fields_named(&store.schema().primary_keys)?
            }
        };
        Ok(Self { store: store.clone(), key_fields, slot })
    }

    /// Routes rows that have all of the table's columns, and refuses those of other writers.
    pub(super) fn route(&self, batch: &Batch) -> Result<Routes> {
        let partition = self.columns_of(batch, self.store.partition_fields());
        let routes = self.route_columns(&partition, &self.key_columns(batch), batch.rows)?;
        let WriterSlot { index, count } = self.slot;
        let writers = (count > 1).then(|| self.writers(&routes)).flatten().unwrap_or_default();
        match writers.iter().find(|writer| **writer != index) {
            None => Ok(routes),
            Some(other) => Err(Error::invalid_argument(format_args!(
                "this is writer {index} of {count}, and a row belongs to writer {other}"
            ))),
        }
    }

    /// The bucket of every row, in a table that has only one for each partition.
    pub(super) fn only_bucket(&self) -> Option<i32> {
        match self.store.bucket_mode() {
            BucketMode::Unaware => Some(0),
            BucketMode::Postpone => Some(POSTPONE_BUCKET),
            _ => None,
        }
    }

    /// Whether no other writer may put new keys into the bucket.
    pub(super) fn owns(&self, partition: &BinaryRow, bucket: i32) -> bool {
        let (first, count) = (self.first_writer(partition), self.slot.count);
        (i64::from(first) + i64::from(bucket % self.shares())) % i64::from(count)
            == i64::from(self.slot.index)
    }

    /// How many writers take part in one partition. Each fills the buckets whose number leaves the
    /// same remainder as the hash codes of its keys.
    fn shares(&self) -> i32 {
        let options = &self.store.options().write.dynamic_bucket;
        let limits = [options.initial_buckets, options.max_buckets].into_iter().flatten();
        let is_dynamic = self.store.bucket_mode() == BucketMode::Dynamic;
        limits.filter(|_| is_dynamic).fold(self.slot.count, i32::min)
    }

    fn first_writer(&self, partition: &BinaryRow) -> i32 {
        match self.store.bucket_mode() {
            // A key's writer must see it in whichever partition it turns up.
            BucketMode::CrossPartition => 0,
            _ => (hash_words(partition.view().bytes()) % self.slot.count).abs(),
        }
    }

    /// `None` if any writer may take any row.
    fn writers(&self, routes: &Routes) -> Option<Vec<i32>> {
        let (shares, count) = (self.shares(), self.slot.count as u32);
        let partitions = &routes.partitions;
        let firsts: Vec<i32> = partitions.distinct.iter().map(|p| self.first_writer(p)).collect();
        let writer = |(partition, code): (&u32, &i32)| {
            ((firsts[*partition as usize] as u32 + (code % shares).unsigned_abs()) % count) as i32
        };
        (self.store.bucket_mode() != BucketMode::Unaware)
            .then(|| partitions.of_row.iter().zip(&routes.codes).map(writer).collect())
    }

    fn spill_directory(&self) -> Option<&str> {
        self.store.options().read.spill_directory.as_deref()
    }

    fn key_columns(&self, batch: &Batch) -> Vec<ArrayRef> {
        self.columns_of(batch, &self.key_fields)
    }

    fn columns_of(&self, batch: &Batch, fields: &[DataField]) -> Vec<ArrayRef> {
        let positions = self.store.schema().positions_of(fields);
        positions.into_iter().map(|at| batch.columns[at].clone()).collect()
    }

    fn route_columns(
        &self,
        partition: &[ArrayRef],
        key: &[ArrayRef],
        rows: usize,
    ) -> Result<Routes> {
        let options = self.store.options();
        let codes = match self.store.bucket_mode() {
            _ if key.is_empty() => vec![0; rows],
            BucketMode::Fixed => {
                let function = options.write.bucket_function;
                function.buckets(&self.key_fields, key, rows, options.layout.bucket)?
            }
            _ => hash_rows(&self.key_fields, key, rows)?,
        };
        let partitions = Partitions::of(self.store.partition_fields(), partition, rows)?;
        Ok(Routes { partitions, codes })
    }
}

/// For each row: its partition's directory, its bucket unless a writer assigns that, and which of
/// `writer_count` writers must take it unless any may. Only partition and key columns are read.
pub(crate) fn route(
    store: &Arc<FileStore>,
    batch: &RecordBatch,
    writer_count: i32,
) -> Result<RecordBatch> {
    let (router, rows) = (Router::new(store, WriterSlot::new(0, writer_count)?)?, batch.num_rows());
    let read = |fields: &[DataField]| -> Result<Vec<ArrayRef>> {
        fields.iter().map(|field| InputColumn::new(field)?.read(batch)).collect()
    };
    let (partition, key) = (read(store.partition_fields())?, read(&router.key_fields)?);
    let routes = router.route_columns(&partition, &key, rows)?;
    let names = routes.partitions.distinct.iter();
    let names = names.map(|partition| store.paths().partition_names().directory(partition));
    let names = names.collect::<Result<Vec<_>>>()?;
    let names = routes.partitions.of_row.iter().map(|partition| &names[*partition as usize]);
    let partitions = StringArray::from_iter_values(names);
    let writers = router.writers(&routes).map_or_else(|| Int32Array::new_null(rows), Into::into);
    let buckets = match router.only_bucket() {
        Some(bucket) => Int32Array::from_value(bucket, rows),
        None if store.bucket_mode() == BucketMode::Fixed => routes.codes.into(),
        None => Int32Array::new_null(rows),
    };
    Ok(RecordBatch::try_from_iter_with_nullable([
        ("partition", Arc::new(partitions) as ArrayRef, false),
        ("bucket", Arc::new(buckets), true),
        ("writer", Arc::new(writers), true),
    ])?)
}
