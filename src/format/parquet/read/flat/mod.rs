//! Reads a leaf that has one value or null for each row, decompressing only the pages that hold picked rows.

mod coded;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, NullBufferBuilder};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::data_page::{DataPage, PageValues};
use super::file::ParquetFile;
use super::fixed_values::{unscaled_values, values_for};
use super::page_header::PageKind;
use super::pages::{Pages, StoredPage};
use super::physical::to_logical;
use super::values::{Choice, Values};
use crate::error::{Error, Result};
use crate::format::Charge;
use crate::format::conversion::relabel;
use crate::format::{RowPick, RowRanges};
use crate::types::{Encodings, TypeKind, expanded};
use arrow_schema::DataType as Arrow;
use arrow_select::concat::concat;
use parquet::basic::{ConvertedType, Type as Physical};

/// Such a dictionary stays after a page that does without it.
const SMALL_DICTIONARY_BYTES: usize = 16 << 10;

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
    shares_dictionary: bool,
    /// If decimals are read as the integers that they are stored as.
    narrow_type: Option<Arrow>,
    /// Kept for the next read without a value, unless memory counts.
    nulls: Option<ArrayRef>,
    memory: Charge,
}

struct Chunk {
    pages: Pages,
    /// From the next page to the end of the row group.
    rows: Range<u64>,
    /// Decoded only while pages need it: writers give up on dictionaries that grow too large.
    dictionary: Option<StoredPage>,
    /// Once it is decoded.
    dictionary_size: Option<usize>,
    /// Once it is tried: the dictionary as an array, if it is fit to be shared.
    shared_dictionary: Option<Option<ArrayRef>>,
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
            shares_dictionary: false,
            narrow_type: None,
            nulls: None,
            memory,
        }
    }

    pub(super) fn load(&mut self, row: u64) -> Result<()> {
        if row >= self.page_rows.end { self.load_page_with(row) } else { Ok(()) }
    }

    /// Before the first read.
    pub(super) fn allow(&mut self, encodings: Encodings) {
        let plain = self.kind.to_arrow();
        self.shares_dictionary =
            encodings.dictionaries && matches!(plain, Arrow::Utf8 | Arrow::Binary);
        let narrow = encodings.value_type(&plain);
        if self.chunk.is_none() && is_stored_as(&self.column, &narrow) {
            (self.values, self.narrow_type) = (unscaled_values(&self.column), Some(narrow));
        }
    }

    pub(super) fn read(&mut self, mut pick: RowPick<'_>, memory: &mut Charge) -> Result<ArrayRef> {
        match self.read_keys(&mut pick, memory)? {
            None => self.read_values(pick, memory),
            Some(coded) if pick.len() == 0 => Ok(coded),
            Some(coded) => Ok(concat(&[&expanded(&coded)?, &self.read_values(pick, memory)?])?),
        }
    }

    fn read_values(&mut self, mut pick: RowPick<'_>, memory: &mut Charge) -> Result<ArrayRef> {
        let mut nulls = NullBufferBuilder::new(pick.len());
        self.values.start_array(pick.len(), memory)?;
        while let Some(row) = pick.first() {
            self.load(row)?;
            let in_page = pick.take_before(self.page_rows.end);
            let choice =
                choose(&self.page, self.page_rows.start, in_page, &mut self.places, &mut nulls);
            if !choice.span().is_empty() {
                self.values.append(self.page.values(), choice, memory)?;
            }
        }
        let nulls = nulls.finish().filter(|nulls| nulls.null_count() > 0);
        if let Some(nulls) = nulls.as_ref().filter(|nulls| nulls.null_count() == nulls.len()) {
            self.values.finish(None)?;
            return Ok(self.only_nulls(nulls.len()));
        }
        let values = self.values.finish(nulls)?;
        match &self.narrow_type {
            Some(narrow) => relabel(values, narrow),
            None => to_logical(values, self.column.self_type(), &self.kind),
        }
    }

    /// Files of partial updates have whole columns of these.
    fn only_nulls(&mut self, rows: usize) -> ArrayRef {
        let nulls = match self.nulls.take().filter(|nulls| (rows..=2 * rows).contains(&nulls.len()))
        {
            Some(nulls) => nulls,
            None => {
                let data_type = self.narrow_type.clone().unwrap_or_else(|| self.kind.to_arrow());
                new_null_array(&data_type, rows + rows / 8)
            }
        };
        self.nulls = (!self.file.input.env().is_memory_limited()).then(|| nulls.clone());
        nulls.slice(0, rows)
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
            let stored =
                chunk.dictionary.ok_or_else(|| Error::corrupt("a dictionary page is missing"))?;
            let is_text = self.column.physical_type() == Physical::BYTE_ARRAY;
            self.dictionary_bytes =
                stored.header.size + if is_text { 8 * stored.header.values } else { 0 };
            self.memory.grow(self.dictionary_bytes + stored.header.stored_size)?;
            let mut content = Vec::new();
            chunk.pages.load(&stored, &mut content)?;
            self.values.set_dictionary(content, stored.header.size, stored.header.values)?;
            chunk.dictionary_size = Some(stored.header.values);
        } else if matches!(self.page.values(), PageValues::Plain { length: 1.., .. })
            && self.dictionary_bytes > SMALL_DICTIONARY_BYTES
        {
            self.values.set_dictionary(Vec::new(), 0, 0)?;
            (chunk.dictionary_size, chunk.shared_dictionary, self.dictionary_bytes) =
                (None, None, 0);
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
        Ok(Self { pages, rows, dictionary: None, dictionary_size: None, shared_dictionary: None })
    }

    fn find_page_with(&mut self, row: u64) -> Result<(StoredPage, Range<u64>)> {
        loop {
            let is_at_data = self.pages.is_at_data();
            if is_at_data {
                self.rows.start = self.pages.jump_to(row).unwrap_or(self.rows.start);
            }
            let page = self.pages.next()?;
            let page = page.ok_or_else(|| Error::corrupt("a column chunk has too few rows"))?;
            if page.header.kind == PageKind::Dictionary {
                if is_at_data {
                    return Err(Error::corrupt("the page index points at a dictionary"));
                }
                self.dictionary = Some(page);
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

/// Notes which of the picked rows of a page are null, and finds the values of the others.
fn choose<'a>(
    page: &DataPage,
    first_row: u64,
    pick: RowPick<'_>,
    places: &'a mut Vec<u32>,
    nulls: &mut NullBufferBuilder,
) -> Choice<'a> {
    match (pick, &page.validity) {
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
    }
}

fn is_stored_as(column: &ColumnDescriptor, decimal: &Arrow) -> bool {
    let ((Physical::INT32, Arrow::Decimal32(precision, scale))
    | (Physical::INT64, Arrow::Decimal64(precision, scale))) = (column.physical_type(), decimal)
    else {
        return false;
    };
    column.converted_type() == ConvertedType::DECIMAL
        && column.type_scale() == i32::from(*scale)
        && column.type_precision() <= i32::from(*precision)
}
