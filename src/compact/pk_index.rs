//! Builds the primary-key indexes of a bucket's levels.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, UInt32Array};
use arrow_select::take::take;

use super::File;
use crate::error::{Error, Result};
use crate::index::global;
use crate::io::path;
use crate::meta::{GlobalIndexMeta, IndexFileMeta, IndexedLevel};
use crate::options::{Operation, PkIndexKind};
use crate::read::BucketFiles;
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::{Batch, BatchStream, BinaryRow, DataField, Datum, TypeKind, datum_at};
use crate::version::{PkIndex, Version};
use crate::write::Sorter;

/// A row's number in its key's list, which grows by doubling, and in the bytes that are made of that.
const BYTES_PER_LISTED_ROW: usize = 24;
/// The index's directory grows by doubling, and is copied when it is stored.
const DIRECTORY_COPIES: usize = 3;

/// Fails if the table has an index that cannot be built.
pub(super) fn check(store: &FileStore) -> Result<()> {
    PkIndex::all(store).try_for_each(|index| {
        let options = index?.options;
        store.check(Operation::BuildIndex)?;
        options.files.of(options.kind.format()).codec().map(drop)
    })
}

/// How a bucket's index files differ from those that its data files call for.
pub(super) struct Backlog<'a> {
    pub(super) outdated: Vec<IndexFileMeta>,
    pub(super) missing: Vec<Missing<'a>>,
}

/// An index file that is to be built.
pub(super) struct Missing<'a> {
    index: PkIndex<'a>,
    level: IndexedLevel,
    files: Vec<File>,
}

impl<'a> Backlog<'a> {
    /// A file of an index that the options do not name stays for as long as it is right, since
    /// they may be older than the table's.
    pub(super) fn of(
        store: &'a FileStore,
        files: &[File],
        stored: &[IndexFileMeta],
    ) -> Result<Self> {
        let mut backlog = Self { outdated: Vec::new(), missing: Vec::new() };
        let indexes = PkIndex::all(store).collect::<Result<Vec<_>>>()?;
        let mut unmatched: Vec<_> = stored.iter().filter(|file| file.is_pk_index()).collect();
        if indexes.is_empty() && unmatched.is_empty() {
            return Ok(backlog);
        }
        let version = Version::at(store, None);
        for (level, files) in IndexedLevel::all_of(files) {
            let describes_level =
                |file: &mut &IndexFileMeta| IndexedLevel::of(file).is_ok_and(|of| of == level);
            let of_level: Vec<_> = unmatched.extract_if(.., describes_level).collect();
            for index in &indexes {
                let mut is_built = false;
                for file in of_level.iter().filter(|file| index.is_like(file)) {
                    // Java uses none of two files for one level.
                    if is_built || !index.owns(&version, file)? {
                        backlog.outdated.push((*file).clone());
                    } else {
                        is_built = true;
                    }
                }
                if !is_built {
                    let missing =
                        Missing { index: *index, level: level.clone(), files: files.clone() };
                    backlog.missing.push(missing);
                }
            }
        }
        backlog.outdated.extend(unmatched.into_iter().cloned());
        Ok(backlog)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.outdated.is_empty() && self.missing.is_empty()
    }
}

impl Missing<'_> {
    /// After a failure no file is left.
    pub(super) fn build(
        &self,
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Result<IndexFileMeta> {
        let PkIndex { options, field, key_type } = self.index;
        let sorted = self.sort(store, &BucketFiles::new(store.clone(), partition, bucket)?)?;
        let mut meta = GlobalIndexMeta {
            row_range_start: 0,
            row_range_end: self.level.row_count() as i64 - 1,
            index_field_id: field.id,
            extra_field_ids: None,
            index_meta: None,
            source_meta: Some(self.level.encode()?),
        };
        let file_name =
            store.file_names().next("index-", &IndexFileMeta::suffix_for(store.schema().id));
        let external = match store.options().metadata.indexes_beside_data {
            true => None,
            false => options.files.external_path.as_ref(),
        };
        let file = IndexFileMeta {
            index_type: options.kind.name().to_owned(),
            external_path: external.map(|directory| path::join(directory, &file_name)),
            file_name,
            row_count: self.level.row_count(),
            global_index: Some(meta.clone()),
            ..IndexFileMeta::default()
        };
        let format = options.kind.format();
        let mut entries = Entries {
            sorted,
            batch: Batch { columns: Vec::new(), rows: 0 },
            next_row: 0,
            block_bytes: options.files.of(format).block_bytes,
            directory_bytes: 0,
            memory: store.env().reserve(0)?,
        };
        let entries = std::iter::from_fn(|| entries.next().transpose());
        let path = store.paths().index_file(partition, bucket, &file)?;
        let written = (store.io().create(&path))
            .and_then(|output| global::write(format, &options.files, output, key_type, entries));
        let (file_size, summary) = written.inspect_err(|_| store.io().remove_quietly(&path))?;
        meta.index_meta = Some(summary.into());
        Ok(IndexFileMeta { file_size, global_index: Some(meta), ..file })
    }

    /// Keys with the numbers of their rows, ascending by both. The reader must know no deletions.
    fn sort(&self, store: &Arc<FileStore>, reader: &BucketFiles) -> Result<BatchStream> {
        let PkIndex { options, field, key_type } = self.index;
        let fields = [
            DataField::new(0, "", key_type.clone().nullable()),
            DataField::new(1, "", TypeKind::BigInt.not_null()),
        ];
        let mut sorter = Sorter::new(store, &fields, &[0])?;
        let reader = reader.fetching_ahead(&self.files);
        let mut next = 0_i64;
        for file in &self.files {
            let start = next;
            for rows in reader.rows(file, std::slice::from_ref(field), None) {
                let (_, Batch { mut columns, rows }) = rows?;
                if options.kind == PkIndexKind::MultiValue {
                    sorter.push(elements(&columns[0], next)?)?;
                } else {
                    columns.push(Arc::new(Int64Array::from_iter_values(next..next + rows as i64)));
                    sorter.push(Batch { columns, rows })?;
                }
                next += rows as i64;
            }
            if (next - start) as u64 != file.row_count {
                return Err(Error::corrupt(format_args!(
                    "{} has {} rows, but its manifest says {}",
                    file.file_name,
                    next - start,
                    file.row_count
                )));
            }
        }
        sorter.finish()
    }
}

/// Those that are not null, each with the number of its row.
fn elements(arrays: &ArrayRef, first_number: i64) -> Result<Batch> {
    let arrays =
        arrays.as_list_opt::<i32>().ok_or_else(|| Error::internal("an array is no list"))?;
    let mut places = Vec::new();
    let mut numbers = Vec::new();
    for (row, ends) in
        arrays.offsets().windows(2).enumerate().filter(|(row, _)| arrays.is_valid(*row))
    {
        places.extend(
            (ends[0] as u32..ends[1] as u32).filter(|at| arrays.values().is_valid(*at as usize)),
        );
        numbers.resize(places.len(), first_number + row as i64);
    }
    let rows = places.len();
    let keys = take(arrays.values(), &UInt32Array::from(places), None)?;
    Ok(Batch { columns: vec![keys, Arc::new(Int64Array::from(numbers))], rows })
}

/// Gathers the rows of each key, and charges for what the index's writer keeps of them.
struct Entries {
    sorted: BatchStream,
    batch: Batch,
    /// In `batch`.
    next_row: usize,
    block_bytes: usize,
    /// The directory has a key of each block.
    directory_bytes: usize,
    memory: Reservation,
}

impl Entries {
    fn next(&mut self) -> Result<Option<(Datum<'static>, Vec<u64>)>> {
        if !self.has_more()? {
            return Ok(None);
        }
        let key = datum_at(&self.batch.columns[0], self.next_row)?.into_owned();
        let mut rows = Vec::new();
        loop {
            let numbers = self.batch.columns[1].as_primitive::<Int64Type>();
            while self.next_row < self.batch.rows
                && datum_at(&self.batch.columns[0], self.next_row)? == key
            {
                rows.push(numbers.value(self.next_row) as u64);
                self.next_row += 1;
            }
            let held = self.directory_bytes * DIRECTORY_COPIES + rows.len() * BYTES_PER_LISTED_ROW;
            if held > self.memory.bytes() {
                self.memory.resize(held + held / 8)?;
            }
            // The writer takes nulls in any number of pieces.
            if self.next_row < self.batch.rows || key.is_null() || !self.has_more()? {
                break;
            }
        }
        let key_bytes = key.as_bytes().map_or(size_of::<u64>(), <[u8]>::len);
        self.directory_bytes += key_bytes * key_bytes.min(self.block_bytes) / self.block_bytes;
        // An array may hold a key twice.
        rows.dedup();
        Ok(Some((key, rows)))
    }

    fn has_more(&mut self) -> Result<bool> {
        while self.next_row == self.batch.rows {
            let Some(batch) = self.sorted.next().transpose()? else { return Ok(false) };
            self.batch = batch;
            self.next_row = 0;
        }
        Ok(true)
    }
}
