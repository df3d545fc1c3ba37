//! Charges for a batch of a nested column before the parquet crate decodes it. A page of a few
//! bytes may hold millions of elements, so each page is weighed on its way there.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Encoding, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use super::data_page::length_prefixed;
use super::page_header::{PageHeader, PageKind};
use super::physical::value_width;
use super::thrift::Input;
use crate::error::{Error, Result};
use crate::format::{Allowance, Charge, RowRanges};
use crate::runtime::Reservation;

/// What the crate holds for each element until the batch is assembled: two levels, in vectors
/// that grow by doubling, and for a byte array a view.
const LEVEL_BYTES: usize = 6;
const VIEW_BYTES: usize = 20;

pub(super) struct BatchSize {
    wanted: Arc<RowRanges>,
    /// From the first row of the batch to its last.
    rows: Range<u64>,
    /// The page that each leaf has reached.
    pages: Vec<PageWeight>,
    pub(super) values: Charge,
    scratch: Reservation,
}

#[derive(Clone, Default)]
struct PageWeight {
    rows: Range<u64>,
    values: usize,
    scratch: usize,
}

impl BatchSize {
    pub(super) fn new(wanted: Arc<RowRanges>, allowance: &Allowance) -> Result<Self> {
        let (values, scratch) = (allowance.values(), allowance.env().reserve(0)?);
        Ok(Self { wanted, rows: 0..0, pages: Vec::new(), values, scratch })
    }

    pub(super) fn start_row_group(&mut self, first_row: u64, leaves: usize) {
        self.pages = vec![PageWeight { rows: first_row..first_row, values: 0, scratch: 0 }; leaves];
    }

    pub(super) fn start_batch(&mut self, rows: Range<u64>) -> Result<()> {
        self.rows = rows;
        (0..self.pages.len()).try_for_each(|leaf| self.charge_share_of(leaf))
    }

    /// The batch is assembled, and so much of it is still held here.
    pub(super) fn end_batch(&mut self, bytes: usize) -> Result<()> {
        self.scratch.resize(0)?;
        self.values.resize(bytes)
    }

    pub(super) fn skip_page(&mut self, leaf: usize, rows: usize) {
        let end = self.pages[leaf].rows.end.saturating_add(rows as u64);
        self.pages[leaf] = PageWeight { rows: end..end, values: 0, scratch: 0 };
    }

    pub(super) fn add_page(
        &mut self,
        leaf: usize,
        column: &ColumnDescriptor,
        header: &PageHeader,
        content: &[u8],
    ) -> Result<()> {
        let start = self.pages[leaf].rows.end;
        let rows = start..start.saturating_add(rows_begun(column, header, content)? as u64);
        let (values, scratch) = match column.physical_type() {
            // What a dictionary's entries come to is charged before the views are copied.
            Physical::BYTE_ARRAY if header.encoding == Encoding::PLAIN => (header.size, VIEW_BYTES),
            Physical::BYTE_ARRAY => (header.values * size_of::<i32>(), VIEW_BYTES),
            _ => (header.values * value_width(column).max(1), 0),
        };
        self.pages[leaf] =
            PageWeight { rows, values, scratch: header.values * (scratch + LEVEL_BYTES) };
        self.charge_share_of(leaf)
    }

    fn charge_share_of(&mut self, leaf: usize) -> Result<()> {
        let PageWeight { rows, values, scratch } = &self.pages[leaf];
        let both = rows.start.max(self.rows.start)..rows.end.min(self.rows.end);
        let taken: u64 = self.wanted.within(both).map(|range| range.end - range.start).sum();
        let share = |bytes: usize| {
            (bytes as f64 * taken as f64 / (rows.end - rows.start).max(1) as f64) as usize
        };
        self.values.grow(share(*values))?;
        self.scratch.grow(share(*scratch))
    }
}

/// A row begins where the repetition level is 0. The crate would skip for ever in a page that has
/// fewer such levels than values.
fn rows_begun(column: &ColumnDescriptor, header: &PageHeader, content: &[u8]) -> Result<usize> {
    let width = (i16::BITS - column.max_rep_level().leading_zeros()) as usize;
    let mut input = Input { rest: content };
    let levels = match header.kind {
        PageKind::DataV2 if width == 0 => return Ok(header.v2.rows),
        PageKind::DataV2 => input.take(header.v2.repetition_bytes)?,
        _ if width == 0 || header.repetition_encoding != Encoding::RLE => return Ok(header.values),
        _ => length_prefixed(&mut input)?,
    };
    let mut levels = Input { rest: levels };
    let too_few = || Error::corrupt("a page has fewer repetition levels than values");
    let (mut left, mut rows) = (header.values, 0);
    while left > 0 {
        let run = if levels.rest.is_empty() { 0 } else { levels.varint()? as usize };
        let length = if run & 1 == 0 { run >> 1 } else { (run >> 1).saturating_mul(8) };
        // The crate takes a zero for the end, and keeps 32 bits of a length.
        if run == 0 || length > u32::MAX as usize {
            return Err(too_few());
        }
        let count = length.min(left);
        if run & 1 == 0 {
            rows += if levels.take(width.div_ceil(8))?.iter().all(|byte| *byte == 0) {
                count
            } else {
                0
            };
        } else {
            let packed = levels.take((count.div_ceil(8) * width).min(levels.rest.len()))?;
            if packed.len() * 8 < count * width {
                return Err(too_few());
            }
            let is_set =
                |bit: usize| packed.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1);
            let (whole, rest) = if width == 1 { (count / 8, count / 8 * 8) } else { (0, 0) };
            rows +=
                packed.iter().take(whole).map(|byte| byte.count_zeros() as usize).sum::<usize>();
            rows += (rest..count).filter(|at| !(at * width..(at + 1) * width).any(is_set)).count();
        }
        left -= count;
    }
    Ok(rows)
}
