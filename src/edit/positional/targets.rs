//! The rows of an append table at one snapshot, and how addresses lead to them.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use roaring::RoaringBitmap;

use crate::edit::editor::address_fields;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::DeletionVector;
use crate::io::path;
use crate::meta::{DeletionFile, FieldGroup};
use crate::predicate::Predicate;
use crate::read::{BucketFiles, Deletions, Positions};
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::{Batch, BatchStream, DataField};
use crate::version::{Bucket, EntryFilter, File, Version};
use crate::write::InputColumn;

/// A target with its entry in the table of paths, apart from the path.
const BYTES_PER_TARGET: usize = size_of::<Target>() + 64;

/// A target's number in the high half, and a position in the low one. So they sort by file.
pub(in crate::edit) type RowAddress = u64;

/// Rows that are numbered together: a file, or with data evolution a field group.
pub(in crate::edit) struct Target {
    /// Its place among the targets.
    pub(in crate::edit) number: u32,
    /// Its bucket's place among the buckets.
    pub(super) bucket: usize,
    /// The file that its deletion vector belongs to.
    pub(in crate::edit) anchor: File,
    pub(in crate::edit) group: Option<FieldGroup>,
    pub(in crate::edit) vector: Option<DeletionFile>,
}

impl Target {
    pub(super) fn address(&self, position: u32) -> RowAddress {
        u64::from(self.number) << 32 | u64::from(position)
    }

    pub(in crate::edit) fn all_rows(&self) -> RoaringBitmap {
        let mut rows = RoaringBitmap::new();
        rows.insert_range(0..self.anchor.row_count as u32);
        rows
    }

    pub(super) fn files(&self) -> &[File] {
        self.group.as_ref().map_or(std::slice::from_ref(&self.anchor), |group| &group.files)
    }

    /// Empty without data evolution.
    pub(in crate::edit) fn row_ids(&self) -> Range<u64> {
        self.group.as_ref().map_or(0..0, |group| group.row_ids.clone())
    }
}

pub(in crate::edit) struct Targets {
    store: Arc<FileStore>,
    pub(in crate::edit) version: Version,
    pub(super) uses_vectors: bool,
    pub(super) buckets: Vec<Bucket>,
    /// Groups are in the order of their row ids.
    all: Vec<Target>,
    /// Empty with data evolution.
    by_path: AHashMap<String, u32>,
    _memory: Reservation,
}

impl Targets {
    /// Of the snapshot that the store is pinned to.
    pub(in crate::edit) fn new(store: &Arc<FileStore>, partitions: &EntryFilter) -> Result<Self> {
        let version = Version::pinned(store);
        let uses_vectors = uses_vectors(store, &version)?;
        let buckets = version.buckets(partitions).collect::<Result<Vec<_>>>()?;
        let (mut all, mut by_path) = (Vec::new(), AHashMap::new());
        let mut memory = store.env().reserve(0)?;
        for (place, bucket) in buckets.iter().enumerate() {
            let directory = store.paths().bucket_path(&bucket.partition, bucket.number)?;
            memory.grow(bucket.files.len() * (BYTES_PER_TARGET + 2 * directory.len()))?;
            let mut vectors = bucket.deletion_vectors(store)?;
            for (anchor, group) in anchors(store, bucket)? {
                if anchor.row_count > u32::MAX.into() {
                    return Err(Error::unsupported("editing a file of over 2^32 rows"));
                }
                if group.is_none() {
                    by_path.insert(anchor.path(&directory), all.len() as u32);
                }
                let vector = vectors.remove(&*anchor.file_name).filter(|_| uses_vectors);
                all.push(Target { number: 0, bucket: place, anchor, group, vector });
            }
        }
        // Stable, so that files keep the numbers that their paths lead to.
        all.sort_by_key(|target| target.row_ids().start);
        (0..).zip(&mut all).for_each(|(number, target)| target.number = number);
        let store = store.clone();
        Ok(Self { store, version, uses_vectors, buckets, all, by_path, _memory: memory })
    }

    pub(in crate::edit) fn all(&self) -> &[Target] {
        &self.all
    }

    pub(in crate::edit) fn bucket_of(&self, target: &Target) -> &Bucket {
        &self.buckets[target.bucket]
    }

    /// Its target, and its position there.
    pub(super) fn resolve(&self, address: RowAddress) -> (&Target, u32) {
        (&self.all[(address >> 32) as usize], address as u32)
    }

    pub(in crate::edit) fn group_holding(&self, row_id: u64) -> Option<&Target> {
        let place = self.all.partition_point(|target| target.row_ids().end <= row_id);
        self.all.get(place).filter(|target| target.row_ids().contains(&row_id))
    }

    /// INVALID_ARGUMENT for a row that the snapshot does not store.
    pub(super) fn locate(&self, given: &RecordBatch) -> Result<Vec<RowAddress>> {
        let fields = address_fields(&self.store)?;
        let columns = fields.iter().map(|field| InputColumn::without_default(field).read(given));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let numbers = columns[columns.len() - 1].as_primitive::<Int64Type>().values();
        let Some(paths) = columns[0].as_string_opt::<i32>() else {
            return numbers.iter().map(|row_id| self.locate_id(*row_id)).collect();
        };
        let mut last: Option<(&str, &Target)> = None;
        let locate = |(row, index): (usize, &i64)| {
            let name = paths.value(row);
            let target = match last {
                Some((same, target)) if same == name => target,
                _ => self.file_at(name)?,
            };
            last = Some((name, target));
            match u32::try_from(*index) {
                Ok(position) if u64::from(position) < target.anchor.row_count => {
                    Ok(target.address(position))
                }
                _ => Err(Error::invalid_argument(format_args!(
                    "{} has no row {index}",
                    path::printable(name)
                ))),
            }
        };
        numbers.iter().enumerate().map(locate).collect()
    }

    fn file_at(&self, name: &str) -> Result<&Target> {
        let number = self.by_path.get(name).ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "snapshot {} has no file {}",
                self.version.id(),
                path::printable(name)
            ))
        })?;
        Ok(&self.all[*number as usize])
    }

    fn locate_id(&self, row_id: i64) -> Result<RowAddress> {
        let id = u64::try_from(row_id).unwrap_or(u64::MAX);
        let target = self.group_holding(id).ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "snapshot {} has no row with id {row_id}",
                self.version.id()
            ))
        })?;
        Ok(target.address((id - target.row_ids().start) as u32))
    }

    /// The rows that the snapshot has deleted.
    pub(in crate::edit) fn deleted(&self, target: &Target) -> Result<RoaringBitmap> {
        target.vector.as_ref().map_or(Ok(RoaringBitmap::new()), |at| read_vector(&self.store, at))
    }

    /// The rows that are not deleted, match the filter and are among `only`.
    pub(in crate::edit) fn read(
        &self,
        target: &Target,
        fields: &[DataField],
        filter: Option<&Predicate>,
        only: Option<&RoaringBitmap>,
    ) -> Result<BatchStream<(Positions, Batch)>> {
        let bucket = self.bucket_of(target);
        let mut files = BucketFiles::new(self.store.clone(), &bucket.partition, bucket.number)?;
        if let Some(vector) = target.vector.clone() {
            files = files.with_deletions(&target.anchor.file_name, Deletions::Stored(vector));
        }
        let first = target.row_ids().start;
        let ranges = |rows: &RoaringBitmap| {
            rows.iter().map(|at| first + u64::from(at)).map(|at| at..at + 1).collect::<RowRanges>()
        };
        Ok(match (target.group.clone(), only.map(ranges)) {
            (Some(group), ids) => files.group_rows(group, fields, filter, ids.as_ref()),
            (None, Some(rows)) => files.within(rows).rows(&target.anchor, fields, filter),
            (None, None) => files.rows(&target.anchor, fields, filter),
        })
    }
}

/// No target has a position beyond 32 bits.
pub(in crate::edit) fn read_vector(store: &FileStore, at: &DeletionFile) -> Result<RoaringBitmap> {
    let vector = DeletionVector::read(store.io(), at)?;
    let low = vector.bitmaps().find(|(high, _)| *high == 0);
    Ok(low.map(|(_, positions)| positions.clone()).unwrap_or_default())
}

/// A handle may be older than the option that turned them on.
fn uses_vectors(store: &FileStore, version: &Version) -> Result<bool> {
    let later = version.snapshot().map(|it| it.schema_id).filter(|id| *id > store.schema().id);
    let later = later.map(|id| store.schema_by_id(id)).transpose()?;
    Ok(store.options().layout.deletion_vectors
        || later.is_some_and(|it| it.options.has_value("deletion-vectors.enabled", "true")))
}

fn anchors(store: &FileStore, bucket: &Bucket) -> Result<Vec<(File, Option<FieldGroup>)>> {
    let files = bucket.files.iter().cloned();
    if !store.options().layout.data_evolution {
        return Ok(files.map(|file| (file, None)).collect());
    }
    let with_anchor = |group: FieldGroup| {
        let anchor = group.anchor().ok_or_else(|| Error::corrupt("rows have no normal file"))?;
        Ok((anchor.clone(), Some(group)))
    };
    FieldGroup::gather(files)?.into_iter().map(with_anchor).collect()
}
