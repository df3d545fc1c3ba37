//! Walks the pages of one column chunk.

use std::ops::Range;

use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

use super::file::ParquetFile;
use super::page_header::{PageHeader, PageKind};
use super::page_index::{PageLocation, page_locations};
use super::thrift::Input;
use crate::error::{Error, Result};
use crate::format::codec::strided;
use crate::format::parquet::compression::decompress;
use crate::format::{Codec, RowRanges};
use crate::io::{RangeReader, try_zeroed};

/// Enough for most headers, so that one read fetches a page and the header after it.
pub(super) const USUAL_HEADER_BYTES: u64 = 256;
const MAX_HEADER_BYTES: u64 = 16 << 20;

/// Zeroed or stale bytes after a page's content, so that decoders may load whole words.
pub(super) const PADDING: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct StoredPage {
    pub(super) header: PageHeader,
    body: u64,
}

pub(super) struct Pages {
    reader: RangeReader,
    codec: Compression,
    /// Old Arrow marks pages as uncompressed, and compresses them all the same.
    is_all_compressed: bool,
    /// Of the whole chunk, nulls included.
    value_count: i64,
    /// From the next header to the end of the chunk.
    unread: Range<u64>,
    /// Loaded only if some pages are not wanted.
    locations: Option<Vec<PageLocation>>,
}

impl Pages {
    /// `group` is the rows of the chunk's row group, and `wanted` those that may be read.
    pub(super) fn open(
        ParquetFile { input: file, footer, .. }: &ParquetFile,
        chunk: &ColumnChunkMetaData,
        group: &Range<u64>,
        wanted: &RowRanges,
    ) -> Result<Self> {
        let unread = byte_range(chunk).filter(|bytes| bytes.end <= file.size());
        let unread =
            unread.ok_or_else(|| Error::corrupt("a column chunk lies outside the file"))?;
        let wants_all = wanted.within(group.clone()).next().as_ref() == Some(group);
        let locations = if wants_all { None } else { page_locations(file, chunk, group)? };
        let reader = RangeReader::new(file.clone());
        Ok(Self {
            reader,
            codec: chunk.compression(),
            is_all_compressed: footer.is_from_old_arrow(),
            value_count: chunk.num_values(),
            unread,
            locations,
        })
    }

    /// What it holds, or will while it loads a page.
    pub(super) fn held_bytes(&self, loading: Option<&StoredPage>) -> usize {
        let stored = loading.map_or(0, |page| page.header.stored_size);
        self.reader.held_bytes().max(stored) + self.locations.as_deref().map_or(0, size_of_val)
    }

    /// How many rows a data page has, if the index is loaded.
    pub(super) fn indexed_rows(&self, page: &StoredPage) -> Option<usize> {
        let pages = self.locations.as_ref()?;
        let found = pages.get(pages.partition_point(|before| before.bytes.end <= page.body))?;
        (found.bytes.start <= page.body).then(|| (found.rows.end - found.rows.start) as usize)
    }

    /// Whether the next page is known to hold data and so is no dictionary.
    pub(super) fn is_at_data(&self) -> bool {
        self.locations.as_ref().is_some_and(|pages| self.unread.start >= pages[0].bytes.start)
    }

    /// If the pages are indexed, moves to the one that holds `row` and returns its first row.
    pub(super) fn jump_to(&mut self, row: u64) -> Option<u64> {
        let pages = self.locations.as_ref()?;
        let page = pages.get(pages.partition_point(|page| page.rows.end <= row))?;
        self.unread.start = page.bytes.start;
        Some(page.rows.start)
    }

    /// Whether the index, if it is loaded, has a page of just these rows.
    pub(super) fn is_indexed_as(&self, rows: &Range<u64>) -> Option<bool> {
        let pages = self.locations.as_ref()?;
        let page = pages.get(pages.partition_point(|page| page.rows.end <= rows.start));
        Some(page.is_some_and(|page| page.rows == *rows))
    }

    /// Moves past the next data or dictionary page, reading only its header.
    pub(super) fn next(&mut self) -> Result<Option<StoredPage>> {
        while !self.unread.is_empty() {
            let page = self.read_header()?;
            self.unread.start = page.body + page.header.stored_size as u64;
            if self.unread.start > self.unread.end {
                return Err(Error::corrupt("a page lies outside its column chunk"));
            }
            // Decoders allocate by this count.
            let most_values = match page.header.kind {
                PageKind::Dictionary => page.header.size as i64,
                _ => self.value_count,
            };
            if page.header.values as i64 > most_values {
                return Err(Error::corrupt("a page declares more values than it can hold"));
            }
            if page.header.kind != PageKind::Other {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }

    fn read_header(&mut self) -> Result<StoredPage> {
        let Range { start, end } = self.unread;
        let mut guess = USUAL_HEADER_BYTES;
        loop {
            let until = end.min(start + guess);
            let mut input = Input { rest: self.reader.get(start..until, 0)? };
            match PageHeader::parse(&mut input) {
                Ok(header) => {
                    return Ok(StoredPage { header, body: until - input.rest.len() as u64 });
                }
                Err(error) if until == end || guess >= MAX_HEADER_BYTES => return Err(error),
                Err(_) => guess *= 16,
            }
        }
    }

    /// Leaves the page's content at the start of `buffer`, with [`PADDING`] after it.
    pub(super) fn load(&mut self, page: &StoredPage, buffer: &mut Vec<u8>) -> Result<()> {
        let header = &page.header;
        let end = page.body + header.stored_size as u64;
        let next_header = USUAL_HEADER_BYTES.min(self.unread.end - end);
        let stored = self.reader.get(page.body..end, next_header)?;
        // The fuzzer's changes must reach the decoders.
        let checksum = header.checksum.filter(|_| !cfg!(fuzzing));
        if checksum.is_some_and(|checksum| checksum != crc32fast::hash(stored)) {
            return Err(Error::corrupt("a page fails its checksum"));
        }
        let levels = header.v2.repetition_bytes + header.v2.definition_bytes;
        if levels > header.size.min(stored.len()) {
            return Err(Error::corrupt("a page's levels are longer than the page"));
        }
        let is_plain = header.v2.is_uncompressed && !self.is_all_compressed;
        let codec = if is_plain { Compression::UNCOMPRESSED } else { self.codec };
        let room = header.size + header.size / 16 + PADDING;
        // Only this codec can write to memory that was not zeroed first.
        if matches!(codec, Compression::ZSTD(_))
            && levels == 0
            && header.size > 0
            && !strided::may_be(stored)
        {
            if buffer.capacity() < header.size + PADDING {
                *buffer = Vec::new();
                buffer.try_reserve_exact(room).map_err(Error::memory_limit)?;
            }
            Codec::ZSTD.decompress(stored, header.size, buffer)?;
            if buffer.len() < header.size {
                return Err(Error::corrupt("a page is shorter than its header says"));
            }
            buffer.resize(header.size + PADDING, 0);
            return Ok(());
        }
        if buffer.len() < header.size + PADDING {
            *buffer = try_zeroed(room as u64)?;
        }
        buffer[..levels].copy_from_slice(&stored[..levels]);
        decompress(codec, &stored[levels..], &mut buffer[levels..header.size])
    }
}

pub(super) fn byte_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    // Some writers store 0 for "no dictionary".
    let start = chunk.dictionary_page_offset().filter(|offset| *offset > 0);
    let start = u64::try_from(start.unwrap_or(chunk.data_page_offset())).ok()?;
    Some(start..start + u64::try_from(chunk.compressed_size()).ok()?)
}
