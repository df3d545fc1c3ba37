//! One decompressed page of a flat column: which rows are null, and where the values lie.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use parquet::basic::Encoding;
use parquet::schema::types::ColumnDescriptor;

use super::bits::{decode_flags, decode_indices};
use super::page_header::PageHeader;
use super::page_header::PageKind;
use super::pages::{PADDING, Pages, StoredPage};
use super::physical::value_width;
use super::thrift::Input;
use super::transcode::Encoded;
use crate::error::{Error, Result};
use crate::format::parquet::MAX_PAGE_ROWS;

/// Its buffers are reused from page to page.
#[derive(Default)]
pub(super) struct DataPage {
    buffer: Vec<u8>,
    spare: Vec<u8>,
    /// The PLAIN values in `buffer`, unless the page uses the dictionary.
    plain: Option<Range<usize>>,
    indices: Vec<u32>,
    pub(super) validity: Option<Validity>,
}

/// The values of the rows that are not null.
pub(super) enum PageValues<'a> {
    /// `length` bytes and then padding.
    Plain {
        padded: &'a [u8],
        length: usize,
    },
    Indices(&'a [u32]),
}

pub(super) struct Validity {
    pub(super) flags: BooleanBuffer,
    /// Each 64 flags, with the number of values before them.
    words: Vec<(u64, u32)>,
}

impl Validity {
    fn new(flags: BooleanBuffer) -> Self {
        let mut before = 0;
        let words = flags.bit_chunks().iter_padded().map(|word| {
            before += word.count_ones();
            (word, before - word.count_ones())
        });
        Self { words: words.collect(), flags }
    }

    /// The number of values before a row, which may be the end, and whether the row has one.
    #[inline]
    pub(super) fn locate(&self, row: usize) -> (u32, bool) {
        let (word, before) = self.words[row / 64];
        (before + (word & ((1 << (row % 64)) - 1)).count_ones(), word >> (row % 64) & 1 == 1)
    }
}

impl DataPage {
    pub(super) fn load(
        &mut self,
        pages: &mut Pages,
        page: &StoredPage,
        column: &ColumnDescriptor,
    ) -> Result<()> {
        let header = &page.header;
        if header.values > MAX_PAGE_ROWS {
            return Err(Error::unsupported(format_args!("a page of over {MAX_PAGE_ROWS} rows")));
        }
        pages.load(page, &mut self.buffer)?;
        let mut input = Input { rest: &self.buffer[..header.size] };
        // The footer's limit on depth keeps it within a byte.
        let highest = column.max_def_level() as u8;
        let is_optional = highest > 0;
        let levels = match header.kind {
            PageKind::DataV2 => {
                input.take(header.v2.repetition_bytes)?;
                input.take(header.v2.definition_bytes)?
            }
            _ if !is_optional => &[],
            _ if header.definition_encoding == Encoding::RLE => length_prefixed(&mut input)?,
            _ => return Err(Error::unsupported("Parquet levels encoded as BIT_PACKED")),
        };
        let flags = if is_optional { decode_flags(levels, header.values, highest)? } else { None };
        self.validity = flags.map(|mut flags| Validity::new(flags.finish()));
        let count = (self.validity.as_ref())
            .map_or(header.values, |validity| validity.locate(header.values).0 as usize);
        let values = header.size - input.rest.len()..header.size;
        self.decode_values(values, count, header.encoding, column)
    }

    fn decode_values(
        &mut self,
        values: Range<usize>,
        count: usize,
        encoding: Encoding,
        column: &ColumnDescriptor,
    ) -> Result<()> {
        let padded = &self.buffer[values.start..values.end + PADDING];
        self.plain = match encoding {
            Encoding::PLAIN => Some(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                decode_indices(padded, values.len(), count, &mut self.indices)?;
                None
            }
            _ => {
                let (physical, width) = (column.physical_type(), value_width(column));
                Encoded { padded, count, encoding, physical, width }.to_plain(&mut self.spare)?;
                let length = self.spare.len();
                self.spare.resize(length + PADDING, 0);
                std::mem::swap(&mut self.buffer, &mut self.spare);
                Some(0..length)
            }
        };
        Ok(())
    }

    /// What it holds, or will once it has loaded a page.
    pub(super) fn held_bytes(&self, loading: Option<&PageHeader>) -> usize {
        let (content, indices) = loading.map_or((0, 0), |header| match header.encoding {
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => (header.size, header.values),
            _ => (header.size, 0),
        });
        self.buffer.capacity().max(content)
            + self.spare.capacity()
            + self.indices.capacity().max(indices) * size_of::<u32>()
            + self.validity.as_ref().map_or(0, |validity| validity.flags.len() * 3 / 8)
    }

    pub(super) fn values(&self) -> PageValues<'_> {
        match &self.plain {
            Some(plain) => {
                PageValues::Plain { padded: &self.buffer[plain.start..], length: plain.len() }
            }
            None => PageValues::Indices(&self.indices),
        }
    }
}

pub(super) fn length_prefixed<'a>(input: &mut Input<'a>) -> Result<&'a [u8]> {
    let length =
        input.take(4)?.iter().rev().fold(0, |length, byte| length << 8 | usize::from(*byte));
    input.take(length)
}
