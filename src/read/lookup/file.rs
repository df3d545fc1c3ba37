//! Finds a key in one data file, decoding and caching only the blocks that it touches.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use once_cell::race::OnceBox;

use super::block::{Block, Boundary, Purpose};
use super::column::Column;
use crate::error::{Error, ErrorCode, Result};
use crate::format::{Coded, RowPick, RowRanges};
use crate::index::DeletionVector;
use crate::meta::DataFileMeta;
use crate::read::BucketFiles;
use crate::read::bucket::stored_row_bytes;
use crate::read::file::{FileColumns, FileRole, OpenFile};
use crate::runtime::{Env, lock};
use crate::store::FileStore;
use crate::types::{DataField, Datum, bytes_of, usual_row_bytes};

/// For files that do not say where their pages end. It is also ORC's usual index stride.
const DEFAULT_BLOCK_ROWS: u64 = 10_000;
/// Such a block has fewer rows if they are expected to take more than this.
const BLOCK_BYTES: u64 = 8 << 20;
const MOST_OPEN_FILES: usize = 16;

pub(super) struct LookupFile {
    pub(super) meta: Arc<DataFileMeta>,
    pub(super) min_key: Vec<Datum<'static>>,
    pub(super) max_key: Vec<Datum<'static>>,
    /// One for each field of the lookup.
    /// Racing callers each load, and a failure is not kept, since each may have another scope.
    columns: Vec<OnceBox<Arc<Column>>>,
    deleted: OnceBox<Option<Arc<DeletionVector>>>,
    /// The field and place of each block that proved too large, and for what size of step.
    oversized: Mutex<HashMap<(usize, usize), usize>>,
    decoded_values: AtomicU64,
    decoded_bytes: AtomicU64,
}

/// A file's columns during one call, whose scope any reading is done under.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) file: &'a LookupFile,
    pub(super) bucket: &'a BucketFiles,
    pub(super) store: &'a Arc<FileStore>,
    pub(super) columns: &'a Columns,
    pub(super) open: &'a OpenFiles,
}

/// What one lookup reads of every file.
pub(super) struct Columns {
    /// The merger's fields, then the sequence number and the kind.
    pub(super) fields: Vec<DataField>,
    /// The places of the stored key's columns among them.
    pub(super) keys: Vec<usize>,
    /// Set once a block had to be decoded again. From then on each also goes to the disk.
    pub(super) outgrow_memory: AtomicBool,
}

/// The first files that one call has opened, so that it need not open them for every column.
#[derive(Default)]
pub(super) struct OpenFiles(Mutex<Vec<(Arc<DataFileMeta>, Arc<OpenFile>)>>);

/// A block, and the rows of the file that it holds.
type Located = (Arc<Block>, Range<u64>);

impl LookupFile {
    pub(super) fn new(
        meta: Arc<DataFileMeta>,
        key_fields: &[DataField],
        field_count: usize,
    ) -> Result<Self> {
        let owned = |key: Vec<Datum<'_>>| key.into_iter().map(Datum::into_owned).collect();
        Ok(Self {
            min_key: owned(meta.min_key.values(key_fields)?),
            max_key: owned(meta.max_key.values(key_fields)?),
            meta,
            columns: (0..field_count).map(|_| OnceBox::new()).collect(),
            deleted: OnceBox::new(),
            oversized: Mutex::default(),
            decoded_values: 0.into(),
            decoded_bytes: 0.into(),
        })
    }

    /// How many values this lookup has decoded, and the bytes that they took.
    pub(super) fn decoded(&self) -> (u64, u64) {
        (self.decoded_values.load(Relaxed), self.decoded_bytes.load(Relaxed))
    }

    /// The usual size of a field's blocks, or 0 before the first.
    pub(super) fn block_bytes(&self, place: usize) -> u64 {
        self.columns[place].get().map_or(0, |column| column.block_bytes.load(Relaxed))
    }
}

impl Reader<'_> {
    /// The live row with the key. `may_hold` is asked before anything is read.
    pub(super) fn find(
        &self,
        key: &[Datum<'_>],
        may_hold: impl Fn() -> Result<bool>,
    ) -> Result<Option<u64>> {
        let places = &self.columns.keys;
        let column = self.column(places[0])?;
        let blocks = column.blocks_for(&key[0]);
        if blocks.is_empty() || !column.blocks[blocks.start].is_cached() && !may_hold()? {
            return Ok(None);
        }
        let mut rows = column.rows(blocks.start).start..column.rows(blocks.end - 1).end;
        for (index, (place, wanted)) in places.iter().zip(key).enumerate() {
            let (first, is_equal) = self.search(*place, rows.clone(), wanted, Ordering::Equal)?;
            if !is_equal {
                return Ok(None);
            }
            rows.start = first;
            if index + 1 < places.len() {
                rows.end = self.search(*place, rows.clone(), wanted, Ordering::Greater)?.0;
            }
        }
        let deleted = || self.bucket.under(self.store).deletion_vector(&self.file.meta);
        let deleted = self.file.deleted.get_or_try_init(|| deleted().map(Box::new))?.as_ref();
        Ok(deleted.is_none_or(|deleted| !deleted.contains(rows.start)).then_some(rows.start))
    }

    /// [`Block::search`], across blocks.
    fn search(
        &self,
        place: usize,
        mut rows: Range<u64>,
        wanted: &Datum<'_>,
        least: Ordering,
    ) -> Result<(u64, bool)> {
        let mut is_end_equal = false;
        while !rows.is_empty() {
            let (block, span) = self.block(place, rows.start.midpoint(rows.end))?;
            let here = rows.start.max(span.start)..rows.end.min(span.end);
            let within = (here.start - span.start) as usize..(here.end - span.start) as usize;
            let Boundary { row, is_equal } = block.search(within, wanted, least)?;
            match span.start + row as u64 {
                row if row == here.end => rows.start = row,
                row if row == here.start => (rows.end, is_end_equal) = (row, is_equal),
                row => return Ok((row, is_equal)),
            }
        }
        Ok((rows.end, is_end_equal))
    }

    /// A block with the row, which may have no other.
    fn block(&self, place: usize, row: u64) -> Result<Located> {
        let column = self.column(place)?;
        let index = column.block_with(row);
        if let Some(block) = self.whole_block(place, index, 1)? {
            return Ok((block, column.rows(index)));
        }
        let mut cursor = self.cursor(place, std::iter::once(row..row + 1).collect())?;
        Ok((self.lone_value(&mut cursor, row)?.into(), row..row + 1))
    }

    pub(super) fn lone_value(&self, cursor: &mut FileColumns, row: u64) -> Result<Block> {
        let value = only(cursor.read(RowPick::Span { start: row, rows: 1 })?)?;
        Block::new(self.env(), value, None, Purpose::default())
    }

    /// `None` if it is too large to be decoded. So many values will be read from it.
    pub(super) fn whole_block(
        &self,
        place: usize,
        index: usize,
        reads: usize,
    ) -> Result<Option<Arc<Block>>> {
        let column = self.column(place)?;
        let was_evicted = column.blocks[index].has_been_in_memory.load(Relaxed);
        if let Some(cached) = column.blocks[index].cached(self.env(), reads) {
            return Ok(Some(cached));
        }
        let step = self.env().step_bytes();
        if lock(&self.file.oversized).get(&(place, index)) >= Some(&step) {
            return Ok(None);
        }
        self.columns.outgrow_memory.fetch_or(was_evicted, Relaxed);
        let mut cursor = self.cursor(place, std::iter::once(column.rows(index)).collect())?;
        match self.decode(&mut cursor, place, index) {
            Err(error) if error.code() == ErrorCode::MemoryLimit => {
                lock(&self.file.oversized).insert((place, index), step);
                Ok(None)
            }
            block => block.map(Some),
        }
    }

    /// Brings all blocks of a field into the cache, in one pass over the file.
    pub(super) fn decode_all(&self, place: usize) -> Result<()> {
        let (column, mut cursor) = (self.column(place)?, None);
        let is_missing = |index: &usize| !column.blocks[*index].memory.is_filled();
        for index in (0..column.blocks.len()).filter(is_missing) {
            self.env().check()?;
            let cursor = match &mut cursor {
                Some(cursor) => cursor,
                none => {
                    let rest = column.rows(index).start..self.file.meta.row_count;
                    none.insert(self.cursor(place, std::iter::once(rest).collect())?)
                }
            };
            self.decode(cursor, place, index)?;
        }
        Ok(())
    }

    pub(super) fn cursor(&self, place: usize, rows: RowRanges) -> Result<FileColumns> {
        self.open()?.columns_at(&self.columns.fields[place..=place], rows)
    }

    fn decode(&self, cursor: &mut FileColumns, place: usize, index: usize) -> Result<Arc<Block>> {
        let (env, column) = (self.env(), self.column(place)?);
        let (homes, rows) = (&column.blocks[index], column.rows(index));
        let count = rows.end - rows.start;
        let (values, codes) = match cursor.coded(rows.clone())? {
            Some(Coded { values, codes }) => (values, Some(codes)),
            None => (
                only(cursor.read(RowPick::Span { start: rows.start, rows: count as usize })?)?,
                None,
            ),
        };
        let _copied = env.reserve(bytes_of(std::slice::from_ref(&values)))?;
        let purpose = Purpose {
            is_first_key: place == self.columns.keys[0],
            shelved: self.columns.outgrow_memory.load(Relaxed).then_some(&homes.disk),
        };
        let block = Block::new(env, values, codes, purpose)?;
        column.block_bytes.store(block.byte_size() as u64, Relaxed);
        self.file.decoded_values.fetch_add(count, Relaxed);
        self.file.decoded_bytes.fetch_add(block.byte_size() as u64, Relaxed);
        Ok(homes.keep(env, block))
    }

    /// `None` if it has not been looked at yet.
    pub(super) fn known_column(&self, place: usize) -> Option<&Column> {
        self.file.columns[place].get().map(|column| &**column)
    }

    #[inline]
    pub(super) fn column(&self, place: usize) -> Result<&Column> {
        let load = || {
            let (field, meta) = (&self.columns.fields[place], &self.file.meta);
            let key =
                format!("{}#{}#{:?}", meta.path(&self.bucket.path), field.id, field.data_type);
            self.env().cache().get_or_load(&key, || {
                let usual = usual_row_bytes(std::slice::from_ref(field)) as u64;
                let row_bytes = stored_row_bytes(meta).max(usual).max(1);
                let block_rows = (BLOCK_BYTES / row_bytes).clamp(1, DEFAULT_BLOCK_ROWS);
                let column = Column::new(
                    self.open()?.zones(field)?,
                    meta.row_count,
                    block_rows,
                    place == self.columns.keys[0],
                );
                let bytes = column.byte_size();
                Ok((column, bytes))
            })
        };
        self.file.columns[place].get_or_try_init(|| load().map(Box::new)).map(|column| &**column)
    }

    fn env(&self) -> &Env {
        self.store.env()
    }

    fn open(&self) -> Result<Arc<OpenFile>> {
        let meta = &self.file.meta;
        if let Some((_, file)) = lock(&self.open.0).iter().find(|(open, _)| Arc::ptr_eq(open, meta))
        {
            return Ok(file.clone());
        }
        let file = OpenFile::open(
            &self.bucket.under(self.store).without_deletions(),
            &self.file.meta,
            None,
            FileRole::KeyValues,
        )?;
        let file =
            Arc::new(file.ok_or_else(|| Error::internal("looked into a file without rows"))?);
        let (env, mut open) = (file.env(), lock(&self.open.0));
        if open.len() < MOST_OPEN_FILES && (env.memory_in_use() as u64) < env.memory_limit() / 8 {
            open.push((meta.clone(), file.clone()));
        }
        Ok(file)
    }
}

fn only(mut columns: Vec<ArrayRef>) -> Result<ArrayRef> {
    columns.pop().ok_or_else(|| Error::internal("a column was not read"))
}
