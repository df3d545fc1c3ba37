//! Reads a nested column: the parquet crate assembles its levels from pages that we fetch.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType as Arrow, FieldRef};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};

use super::file::ParquetFile;
use super::nested_size::BatchSize;
use super::page_header::{PageHeader, PageKind};
use super::pages::{Pages, StoredPage};
use super::physical::value_width;
use super::plain_strings::make_plain;
use super::shape::Shape;
use crate::error::{Error, Result, catch_panic};
use crate::format::RowRanges;
use crate::format::guard::foreign;
use crate::format::{Allowance, Charge};
use crate::runtime::lock;
use crate::types::Batch;
use crate::types::bytes_of;

const BATCH_ROWS: usize = 4096;
/// The crate allocates a batch of such values before it has seen one.
const MAX_FIXED_BYTES: usize = 16 << 10;

/// The crate reduces errors to text, so ours wait here to keep their code.
type Failure = Arc<Mutex<Option<Error>>>;

/// Yields stretches of consecutive rows, each with its first position.
pub(super) struct NestedColumn {
    file: ParquetFile,
    shape: Shape,
    levels: FieldLevels,
    wanted: Arc<RowRanges>,
    failure: Failure,
    reader: Option<ParquetRecordBatchReader>,
    /// The wanted rows of the reader's row group that have not been handed out.
    unread: VecDeque<Range<u64>>,
    group_end: u64,
    decoded: Batch,
    /// Of `reader`.
    batch_rows: usize,
    allowance: Allowance,
    size: Arc<Mutex<BatchSize>>,
}

impl NestedColumn {
    pub(super) fn new(
        file: &ParquetFile,
        shape: Shape,
        wanted: Arc<RowRanges>,
        allowance: &Allowance,
    ) -> Result<Self> {
        let width = |leaf: &usize| value_width(&file.footer.schema().column(*leaf));
        if shape.leaves.iter().any(|leaf| width(leaf) > MAX_FIXED_BYTES) {
            return Err(Error::unsupported("nested values of a fixed length above 16 KiB"));
        }
        let root = Type::group_type_builder("row").with_fields(vec![shape.bare.clone()]);
        let levels = foreign(|| {
            let schema = SchemaDescriptor::new(Arc::new(root.build().map_err(Error::corrupt)?));
            let plain = parquet_to_arrow_schema(&schema, None).map_err(Error::corrupt)?;
            let hint = plain.fields().iter().map(with_views).collect();
            parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&hint))
                .map_err(Error::corrupt)
        })?;
        Ok(Self {
            file: file.clone(),
            shape,
            levels,
            size: Arc::new(BatchSize::new(wanted.clone(), allowance)?.into()),
            allowance: allowance.clone(),
            batch_rows: 0,
            wanted,
            failure: Failure::default(),
            reader: None,
            unread: VecDeque::new(),
            group_end: 0,
            decoded: Batch { columns: Vec::new(), rows: 0 },
        })
    }

    pub(super) fn next_stretch(&mut self) -> Result<Option<(u64, Batch)>> {
        if self.unread.is_empty() {
            let end = self.file.footer.row_count();
            let Some(next) = self.wanted.within(self.group_end..end).next() else {
                return Ok(None);
            };
            self.open_row_group_with(next.start)?;
        }
        if self.decoded.rows == 0 {
            // The crate's batches have one size, so a much longer stride takes a new reader. So does the
            // shortest, at which nothing refuses a batch for being too large.
            let stride = self.allowance.stride().min(BATCH_ROWS);
            let is_unfit = stride / 4 >= self.batch_rows || (stride == 1 && self.batch_rows > 1);
            if let Some(next) = self.unread.front().filter(|_| is_unfit) {
                self.open_row_group_with(next.start)?;
            }
            lock(&self.size).start_batch(self.next_batch())?;
            let read = foreign(|| Ok(self.reader.as_mut().and_then(Iterator::next)))?;
            let read = read.ok_or_else(|| Error::corrupt("a column chunk has too few rows"))?;
            let read = read.map_err(|error| self.cause_of(error))?;
            lock(&self.size).values.resize(bytes_of(read.columns()))?;
            let columns = vec![self.shape.assemble(read.column(0))?];
            self.decoded = Batch { columns, rows: read.num_rows() };
        }
        let Some(range) = self.unread.pop_front() else { return Ok(None) };
        let rows = (range.end - range.start).min(self.decoded.rows as u64);
        if range.start + rows < range.end {
            self.unread.push_front(range.start + rows..range.end);
        }
        let stretch = self.decoded.slice(0, rows as usize);
        self.decoded = self.decoded.slice(stretch.rows, self.decoded.rows - stretch.rows);
        if self.decoded.rows == 0 {
            self.decoded.columns.clear();
        }
        lock(&self.size).end_batch(self.decoded.byte_size())?;
        Ok(Some((range.start, stretch)))
    }

    /// From the first of the rows that the reader gives next to the last.
    fn next_batch(&self) -> Range<u64> {
        let (start, mut left) =
            (self.unread.front().map_or(0, |first| first.start), self.batch_rows as u64);
        for range in &self.unread {
            match left.checked_sub(range.end - range.start) {
                Some(rest @ 1..) => left = rest,
                _ => return start..range.start + left,
            }
        }
        start..self.group_end
    }

    fn open_row_group_with(&mut self, row: u64) -> Result<()> {
        let (group, rows) = self.file.footer.row_group_with(row)?;
        self.reader = None;
        self.batch_rows = self.allowance.stride().min(BATCH_ROWS);
        lock(&self.size).start_row_group(rows.start, self.shape.leaves.len());
        self.unread = self.wanted.within(row..rows.end).collect();
        self.group_end = rows.end;
        let local = |row: u64| (row - rows.start) as usize;
        let ranges = self.unread.iter().map(|range| local(range.start)..local(range.end));
        let selection = RowSelection::from_consecutive_ranges(ranges, local(rows.end));
        let chunks = Chunks { column: self, group, rows };
        let reader = foreign(|| {
            Ok(ParquetRecordBatchReader::try_new_with_row_groups(
                &self.levels,
                &chunks,
                self.batch_rows,
                Some(selection),
            ))
        })?;
        self.reader = Some(reader.map_err(|error| self.cause_of(error))?);
        Ok(())
    }

    fn cause_of(&self, error: impl std::fmt::Display) -> Error {
        lock(&self.failure).take().unwrap_or_else(|| Error::corrupt(error))
    }
}

/// A view does not copy its value, so the values can be measured before they are.
fn with_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::Binary => Arrow::BinaryView,
        Arrow::List(item) => Arrow::List(with_views(item)),
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(with_views).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// For our own work inside a call of the crate, which must not get the blame for a panic either.
fn set_aside<T>(failure: &Failure, work: impl FnOnce() -> Result<T>) -> Result<T, ParquetError> {
    catch_panic(work)
        .map_err(|error| ParquetError::General(lock(failure).insert(error).to_string()))
}

struct Chunks<'a> {
    column: &'a NestedColumn,
    group: &'a RowGroupMetaData,
    rows: Range<u64>,
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let NestedColumn { file, shape, failure, unread, allowance, size, .. } = self.column;
        let wanted = &unread.iter().cloned().collect();
        let chunk = self.group.column(shape.leaves[leaf]);
        let pages = set_aside(failure, || Pages::open(file, chunk, &self.rows, wanted))?;
        let reader = ChunkPages {
            pages,
            column: chunk.column_descr_ptr(),
            peeked: None,
            failure: failure.clone(),
            leaf,
            size: size.clone(),
            allowance: allowance.clone(),
            memory: allowance.pages(),
        };
        Ok(Box::new(OneChunk(Some(reader))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.column.file.footer.metadata
    }
}

struct OneChunk(Option<ChunkPages>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

struct ChunkPages {
    pages: Pages,
    column: ColumnDescPtr,
    peeked: Option<StoredPage>,
    failure: Failure,
    leaf: usize,
    size: Arc<Mutex<BatchSize>>,
    allowance: Allowance,
    /// For `pages`.
    memory: Charge,
}

/// Charged for as long as the crate or a view refers to it.
struct Content {
    bytes: Vec<u8>,
    _memory: Charge,
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl ChunkPages {
    fn load(&mut self, page: &StoredPage) -> Result<(PageHeader, Bytes)> {
        let (mut header, mut bytes, mut memory) = (page.header, Vec::new(), self.allowance.pages());
        let is_dictionary = header.kind == PageKind::Dictionary;
        // The crate keeps a dictionary's entries decoded as well.
        let entries = if is_dictionary { header.values * size_of::<u128>() } else { 0 };
        self.memory.resize(self.pages.held_bytes(Some(page)))?;
        memory.resize(header.size + entries)?;
        self.pages.load(page, &mut bytes)?;
        make_plain(&mut header, &mut bytes, &self.column)?;
        memory.resize(bytes.capacity() + entries)?;
        if !is_dictionary {
            lock(&self.size).add_page(self.leaf, &self.column, &header, &bytes[..header.size])?;
        }
        Ok((header, Bytes::from_owner(Content { bytes, _memory: memory }).slice(..header.size)))
    }

    /// If that is known without loading it.
    fn rows_of(&self, page: &StoredPage) -> Option<usize> {
        match page.header.kind {
            PageKind::Dictionary => None,
            PageKind::DataV2 => Some(page.header.v2.rows),
            _ if self.column.max_rep_level() == 0 => Some(page.header.values),
            _ => self.pages.indexed_rows(page),
        }
    }

    fn advance(&mut self) -> Result<Option<StoredPage>, ParquetError> {
        match self.peeked.take() {
            None => set_aside(&self.failure, || self.pages.next()),
            peeked => Ok(peeked),
        }
    }
}

impl PageReader for ChunkPages {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        let Some(page) = self.advance()? else { return Ok(None) };
        let (header, buf) = set_aside(&self.failure.clone(), || self.load(&page))?;
        let (num_values, encoding) = (header.values as u32, header.encoding);
        Ok(Some(match header.kind {
            PageKind::Dictionary => {
                Page::DictionaryPage { buf, num_values, encoding, is_sorted: false }
            }
            PageKind::DataV2 => Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                num_nulls: header.v2.nulls as u32,
                num_rows: header.v2.rows as u32,
                def_levels_byte_len: header.v2.definition_bytes as u32,
                rep_levels_byte_len: header.v2.repetition_bytes as u32,
                is_compressed: false,
                statistics: None,
            },
            PageKind::Data | PageKind::Other => Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding: header.definition_encoding,
                rep_level_encoding: header.repetition_encoding,
                statistics: None,
            },
        }))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        self.peeked = self.advance()?;
        Ok(self.peeked.map(|page @ StoredPage { header, .. }| {
            let is_dict = header.kind == PageKind::Dictionary;
            let num_rows = self.rows_of(&page);
            PageMetadata { num_rows, num_levels: (!is_dict).then_some(header.values), is_dict }
        }))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        let rows = self.advance()?.and_then(|page| self.rows_of(&page));
        lock(&self.size).skip_page(self.leaf, rows.unwrap_or(0));
        Ok(())
    }
}

impl Iterator for ChunkPages {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
