//! Finds a key in one data file, decoding and caching only the blocks that it touches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::block::Block;
use crate::error::{Error, ErrorCode, Result};
use crate::format::{RowPick, RowRanges, Zone};
use crate::index::DeletionVector;
use crate::meta::DataFileMeta;
use crate::read::BucketFiles;
use crate::read::bucket::stored_row_bytes;
use crate::read::file::{FileColumns, FileRole, OpenFile};
use crate::runtime::{Slot, lock};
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
    columns: Vec<OnceLock<Arc<Column>>>,
    deleted: OnceLock<Option<Arc<DeletionVector>>>,
    /// The field and place of each block that proved too large, and for what size of step.
    oversized: Mutex<HashMap<(usize, usize), usize>>,
    decoded_values: AtomicU64,
    decoded_bytes: AtomicU64,
}

/// Shared through the runtime's cache by all lookups that read this column of this file.
struct Column {
    zones: Vec<Zone>,
    /// Those of the zones, close together for searching.
    ends: Vec<u64>,
    blocks: Vec<Arc<Slot<Block>>>,
    /// Of the block that was decoded last.
    block_bytes: AtomicU64,
}

impl Column {
    fn rows(&self, block: usize) -> Range<u64> {
        block.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[block]
    }

    fn block_with(&self, row: u64) -> usize {
        self.ends.partition_point(|end| *end <= row).min(self.ends.len() - 1)
    }
}

/// A file's columns during one call, whose scope any reading is done under.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) file: &'a LookupFile,
    pub(super) bucket: &'a BucketFiles,
    pub(super) fields: &'a [DataField],
    pub(super) open: &'a OpenFiles,
}

/// The first files that one call has opened, so that it need not open them for every column.
#[derive(Default)]
pub(super) struct OpenFiles(Mutex<Vec<(Arc<DataFileMeta>, Arc<OpenFile>)>>);

/// A block, and the rows of the file that it holds.
pub(super) type Located = (Arc<Block>, Range<u64>);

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
            columns: (0..field_count).map(|_| OnceLock::new()).collect(),
            deleted: OnceLock::new(),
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
    /// The live row with the key, whose columns are the fields at `places`. `may_hold` is asked
    /// before anything is read.
    pub(super) fn find(
        &self,
        places: &[usize],
        key: &[Datum<'_>],
        may_hold: impl Fn() -> Result<bool>,
    ) -> Result<Option<u64>> {
        let mut rows = self.candidates(places[0], &key[0])?;
        if rows.is_empty() || (self.cached(places[0], rows.start).is_none() && !may_hold()?) {
            return Ok(None);
        }
        for (index, (place, wanted)) in places.iter().zip(key).enumerate() {
            let mut held = None;
            let mut compare = |row: u64| -> Result<std::cmp::Ordering> {
                let (block, span) =
                    match held.take().filter(|(_, span): &Located| span.contains(&row)) {
                        Some(same) => held.insert(same),
                        None => held.insert(self.block(*place, row)?),
                    };
                Ok(block.value((row - span.start) as usize)?.cmp(wanted))
            };
            rows.start = first_where(rows.clone(), |row| Ok(compare(row)?.is_ge()))?;
            if rows.is_empty() || compare(rows.start)?.is_ne() {
                return Ok(None);
            }
            if index + 1 < places.len() {
                rows.end = first_where(rows.clone(), |row| Ok(compare(row)?.is_gt()))?;
            }
        }
        let deleted =
            get_or_try(&self.file.deleted, || self.bucket.deletion_vector(&self.file.meta))?;
        Ok(deleted
            .as_ref()
            .is_none_or(|deleted| !deleted.contains(rows.start))
            .then_some(rows.start))
    }

    /// The rows whose blocks' bounds admit the value of the first key column.
    fn candidates(&self, place: usize, value: &Datum<'_>) -> Result<Range<u64>> {
        let column = self.column(place)?;
        let zones = &column.zones;
        if value.is_null() || zones[0].bounds.is_none() {
            return Ok(0..self.file.meta.row_count);
        }
        let bounds = |zone: &'_ Zone, test: &dyn Fn(&(Datum<'_>, Datum<'_>)) -> bool| {
            zone.bounds.as_ref().is_some_and(test)
        };
        let first = zones.partition_point(|zone| bounds(zone, &|(_, max)| max < value));
        let end = zones.partition_point(|zone| bounds(zone, &|(min, _)| min <= value));
        Ok(if first < end { column.rows(first).start..column.rows(end - 1).end } else { 0..0 })
    }

    pub(super) fn cached(&self, place: usize, row: u64) -> Option<Located> {
        let column = self.file.columns[place].get()?;
        let index = column.block_with(row);
        Some((column.blocks[index].get()?, column.rows(index)))
    }

    /// A block with the row, which may have no other.
    fn block(&self, place: usize, row: u64) -> Result<Located> {
        if let (Some(block), rows) = self.whole_block(place, row)? {
            return Ok((block, rows));
        }
        let mut cursor = self.cursor(place, std::iter::once(row..row + 1).collect())?;
        let value = cursor.read(RowPick::Span { start: row, rows: 1 })?.remove(0);
        Ok((Arc::new(Block::Plain(value)), row..row + 1))
    }

    /// The rows of the block with the row, and the block unless it is too large to be decoded.
    pub(super) fn whole_block(
        &self,
        place: usize,
        row: u64,
    ) -> Result<(Option<Arc<Block>>, Range<u64>)> {
        let column = self.column(place)?;
        let index = column.block_with(row);
        let (cached, rows) = (column.blocks[index].get(), column.rows(index));
        let step = self.bucket.store.env().step_bytes();
        let is_oversized = || lock(&self.file.oversized).get(&(place, index)) >= Some(&step);
        if cached.is_some() || is_oversized() {
            return Ok((cached, rows));
        }
        let mut cursor = self.cursor(place, std::iter::once(rows.clone()).collect())?;
        match self.decode(&mut cursor, column, index) {
            Err(error) if error.code() == ErrorCode::MemoryLimit => {
                lock(&self.file.oversized).insert((place, index), step);
                Ok((None, rows))
            }
            block => Ok((Some(block?), rows)),
        }
    }

    /// Brings all blocks of a field into the cache, in one pass over the file.
    pub(super) fn decode_all(&self, place: usize) -> Result<()> {
        let (column, mut cursor) = (self.column(place)?, None);
        for index in (0..column.blocks.len()).filter(|it| column.blocks[*it].get().is_none()) {
            self.bucket.store.env().check()?;
            let cursor = match &mut cursor {
                Some(cursor) => cursor,
                none => {
                    let rest = column.rows(index).start..self.file.meta.row_count;
                    none.insert(self.cursor(place, std::iter::once(rest).collect())?)
                }
            };
            self.decode(cursor, column, index)?;
        }
        Ok(())
    }

    pub(super) fn cursor(&self, place: usize, rows: RowRanges) -> Result<FileColumns> {
        self.open()?.columns_at(&self.fields[place..=place], rows)
    }

    fn decode(
        &self,
        cursor: &mut FileColumns,
        column: &Column,
        index: usize,
    ) -> Result<Arc<Block>> {
        let (cache, rows) = (self.bucket.store.env().lookup_cache(), column.rows(index));
        let pick = RowPick::Span { start: rows.start, rows: (rows.end - rows.start) as usize };
        let block = match cursor.coded(rows.clone())? {
            Some(coded) => Block::coded(coded, cache.frames()),
            None => {
                let column = cursor.read(pick)?;
                let _copied = self.bucket.store.env().reserve(bytes_of(&column))?;
                Block::new(
                    column
                        .into_iter()
                        .next()
                        .ok_or_else(|| Error::internal("a column was not read"))?,
                    cache.frames(),
                )
            }
        };
        let bytes = block.byte_size();
        column.block_bytes.store(bytes as u64, Relaxed);
        self.file.decoded_values.fetch_add(rows.end - rows.start, Relaxed);
        self.file.decoded_bytes.fetch_add(bytes as u64, Relaxed);
        Ok(cache.fill(&column.blocks[index], block, bytes))
    }

    fn column(&self, place: usize) -> Result<&Arc<Column>> {
        get_or_try(&self.file.columns[place], || {
            let (field, meta, store) = (&self.fields[place], &self.file.meta, &self.bucket.store);
            let key =
                format!("{}#{}#{:?}", meta.path(&self.bucket.path), field.id, field.data_type);
            store.env().cache().get_or_load(&key, || {
                let row_bytes =
                    stored_row_bytes(meta).max(usual_row_bytes(std::slice::from_ref(field)) as u64);
                let block_rows = (BLOCK_BYTES / row_bytes.max(1)).clamp(1, DEFAULT_BLOCK_ROWS);
                let zones = usable(self.open()?.zones(field)?, meta.row_count, block_rows);
                let (blocks, bytes) =
                    (zones.iter().map(|_| Arc::default()).collect(), zones.len() * 256);
                let ends = zones.iter().map(|zone| zone.end).collect();
                Ok((Column { zones, ends, blocks, block_bytes: 0.into() }, bytes))
            })
        })
    }

    fn open(&self) -> Result<Arc<OpenFile>> {
        let meta = &self.file.meta;
        if let Some((_, file)) = lock(&self.open.0).iter().find(|(open, _)| Arc::ptr_eq(open, meta))
        {
            return Ok(file.clone());
        }
        let file = OpenFile::open(
            &self.bucket.without_deletions(),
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

/// Zones that cover the file, with bounds on all or on none.
fn usable(mut zones: Vec<Zone>, row_count: u64, block_rows: u64) -> Vec<Zone> {
    if zones.last().is_none_or(|last| last.end != row_count) {
        let ends =
            (1..=row_count.div_ceil(block_rows)).map(|count| row_count.min(count * block_rows));
        return ends.map(|end| Zone { end, bounds: None }).collect();
    }
    if zones.iter().any(|zone| zone.bounds.is_none()) {
        zones.iter_mut().for_each(|zone| zone.bounds = None);
    }
    zones
}

/// The test must hold from some row on, if at all.
fn first_where(rows: Range<u64>, mut test: impl FnMut(u64) -> Result<bool>) -> Result<u64> {
    let Range { start: mut low, end: mut high } = rows;
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if test(middle)? { (low, middle) } else { (middle + 1, high) };
    }
    Ok(low)
}

/// A failure is not kept, since the next caller may have another scope. Racing callers each try.
pub(super) fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
