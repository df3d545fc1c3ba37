//! Reads a column that is not nested, decompressing only the pages that hold picked rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use parquet::schema::types::ColumnDescPtr;

use super::ParquetFile;
use super::data_page::{DataPage, PageValues};
use super::page_header::PageKind;
use super::pages::{Pages, StoredPage};
use super::physical::to_logical;
use super::values::{Choice, Values, check_indices, spread, values_for};
use crate::error::{Error, Result};
use crate::format::Charge;
use crate::format::{Coded, RowPick, RowRanges};
use crate::types::TypeKind;

pub(super) struct FlatColumn {
    file: ParquetFile,
    wanted: Arc<RowRanges>,
    leaf: usize,
    column: ColumnDescPtr,
    kind: TypeKind,
    chunk: Option<Chunk>,
    page: DataPage,
    /// The rows of `page`, as positions in the file.
    page_rows: Range<u64>,
    values: Box<dyn Values>,
    places: Vec<u32>,
    /// What the dictionary of `values` takes.
    dictionary_bytes: usize,
    memory: Charge,
}

struct Chunk {
    pages: Pages,
    /// From the next page to the end of the row group.
    rows: Range<u64>,
    /// Decoded only when a page needs it: writers give up on dictionaries that grow too large.
    pending_dictionary: Option<StoredPage>,
    /// Once it is decoded.
    dictionary_size: Option<usize>,
}

impl FlatColumn {
    pub(super) fn new(
        file: &ParquetFile,
        leaf: usize,
        kind: &TypeKind,
        wanted: Arc<RowRanges>,
        memory: Charge,
    ) -> Self {
        let column = file.footer.schema().column(leaf);
        Self {
            file: file.clone(),
            wanted,
            leaf,
            values: values_for(&column),
            column,
            kind: kind.clone(),
            chunk: None,
            page: DataPage::default(),
            page_rows: 0..0,
            places: Vec::new(),
            dictionary_bytes: 0,
            memory,
        }
    }

    pub(super) fn load(&mut self, row: u64) -> Result<()> {
        if row >= self.page_rows.end { self.load_page_with(row) } else { Ok(()) }
    }

    pub(super) fn read(&mut self, mut pick: RowPick<'_>, memory: &mut Charge) -> Result<ArrayRef> {
        let mut nulls = NullBufferBuilder::new(pick.len());
        self.values.start_array(pick.len(), memory)?;
        while let Some(row) = pick.first() {
            self.load(row)?;
            self.copy_from_page(pick.take_before(self.page_rows.end), &mut nulls, memory)?;
        }
        let nulls = nulls.finish().filter(|nulls| nulls.null_count() > 0);
        to_logical(self.values.finish(nulls)?, self.column.self_type(), &self.kind)
    }

    /// The values are the dictionary and then a null.
    pub(super) fn read_coded(
        &mut self,
        rows: Range<u64>,
        memory: &mut Charge,
    ) -> Result<Option<Coded>> {
        self.load(rows.start)?;
        let size = self.chunk.as_ref().and_then(|chunk| chunk.dictionary_size);
        let (PageValues::Indices(indices), Some(size)) = (self.page.values(), size) else {
            return Ok(None);
        };
        if rows != self.page_rows || size > (indices.len() / 4).min(u16::MAX.into()) {
            return Ok(None);
        }
        check_indices(indices, size)?;
        let codes = match &self.page.validity {
            None => indices.iter().map(|index| *index as u16).collect(),
            Some(validity) => {
                let code = |place, is_valid| if is_valid { indices[place] } else { size as u32 };
                spread(&validity.flags.clone().into(), 0, |at, valid| code(at, valid) as u16)
            }
        };
        let entries: Vec<u32> = (0..size as u32).collect();
        self.values.start_array(size + 1, memory)?;
        self.values.append(PageValues::Indices(&entries), Choice::Range(0..size), memory)?;
        let nulls = BooleanBuffer::collect_bool(size + 1, |entry| entry < size).into();
        // An entry that no row of this page uses may be one that cannot be converted.
        let values =
            to_logical(self.values.finish(Some(nulls))?, self.column.self_type(), &self.kind);
        Ok(values.ok().map(|values| Coded { values, codes }))
    }

    fn copy_from_page(
        &mut self,
        pick: RowPick<'_>,
        nulls: &mut NullBufferBuilder,
        memory: &mut Charge,
    ) -> Result<()> {
        let (first_row, places) = (self.page_rows.start, &mut self.places);
        let choice = match (pick, &self.page.validity) {
            (RowPick::Span { start, rows }, validity) => {
                let start = (start - first_row) as usize;
                if let Some(validity) = validity {
                    nulls.append_buffer(&NullBuffer::new(validity.flags.slice(start, rows)));
                    let place = |row| validity.locate(row).0 as usize;
                    Choice::Range(place(start)..place(start + rows))
                } else {
                    nulls.append_n_non_nulls(rows);
                    Choice::Range(start..start + rows)
                }
            }
            (RowPick::Offsets { base, offsets }, validity) => {
                let shift = base.wrapping_sub(first_row) as u32;
                places.clear();
                places.extend(offsets.iter().map(|offset| offset.wrapping_add(shift)));
                if let Some(validity) = validity {
                    let mut found = 0;
                    let flags = BooleanBuffer::collect_bool(places.len(), |index| {
                        let (place, is_valid) = validity.locate(places[index] as usize);
                        places[found] = place;
                        found += usize::from(is_valid);
                        is_valid
                    });
                    places.truncate(found);
                    nulls.append_buffer(&NullBuffer::new(flags));
                } else {
                    nulls.append_n_non_nulls(places.len());
                }
                Choice::Places(places)
            }
        };
        if choice.span().is_empty() {
            return Ok(());
        }
        self.values.append(self.page.values(), choice, memory)
    }

    fn load_page_with(&mut self, row: u64) -> Result<()> {
        let chunk = match &mut self.chunk {
            Some(chunk) if row < chunk.rows.end => chunk,
            other => other.insert(Chunk::open(&self.file, self.leaf, row, &self.wanted)?),
        };
        let (page, rows) = chunk.find_page_with(row)?;
        let loading =
            chunk.pages.held_bytes(Some(&page)) + self.page.held_bytes(Some(&page.header));
        self.memory.resize(loading + self.dictionary_bytes)?;
        self.page.load(&mut chunk.pages, &page, &self.column)?;
        self.page_rows = rows;
        self.values.start_page();
        if matches!(self.page.values(), PageValues::Indices([_, ..]))
            && chunk.dictionary_size.is_none()
        {
            let stored = chunk.pending_dictionary.take();
            let stored = stored.ok_or_else(|| Error::corrupt("a dictionary page is missing"))?;
            let is_text = self.column.physical_type() == parquet::basic::Type::BYTE_ARRAY;
            self.dictionary_bytes =
                stored.header.size + if is_text { 8 * stored.header.values } else { 0 };
            self.memory.grow(self.dictionary_bytes + stored.header.stored_size)?;
            let mut content = Vec::new();
            chunk.pages.load(&stored, &mut content)?;
            self.values.set_dictionary(content, stored.header.size, stored.header.values)?;
            chunk.dictionary_size = Some(stored.header.values);
        }
        self.memory.resize(
            chunk.pages.held_bytes(None) + self.page.held_bytes(None) + self.dictionary_bytes,
        )
    }
}

impl Chunk {
    fn open(file: &ParquetFile, leaf: usize, row: u64, wanted: &RowRanges) -> Result<Self> {
        let (group, rows) = file.footer.row_group_with(row)?;
        let pages = Pages::open(file, group.column(leaf), &rows, wanted)?;
        Ok(Self { pages, rows, pending_dictionary: None, dictionary_size: None })
    }

    fn find_page_with(&mut self, row: u64) -> Result<(StoredPage, Range<u64>)> {
        loop {
            if self.pages.is_at_data() {
                self.rows.start = self.pages.jump_to(row).unwrap_or(self.rows.start);
            }
            let page = self.pages.next()?;
            let page = page.ok_or_else(|| Error::corrupt("a column chunk has too few rows"))?;
            if page.header.kind == PageKind::Dictionary {
                self.pending_dictionary = Some(page);
                continue;
            }
            let rows = self.rows.start..self.rows.start + page.header.values as u64;
            let index_disagrees = self.pages.is_indexed_as(&rows) == Some(false);
            if rows.end > self.rows.end || index_disagrees {
                return Err(Error::corrupt("a page's row count contradicts the file's metadata"));
            }
            self.rows.start = rows.end;
            if rows.contains(&row) {
                return Ok((page, rows));
            }
        }
    }
}
