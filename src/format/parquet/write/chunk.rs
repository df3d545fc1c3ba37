//! The pages of one leaf in one row group, and their metadata.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder, PageEncodingStats};

use super::page::{ChunkState, DataPage, Leaf, Scratch};
use super::page_header::StoredPage;
use super::{bounds, parquet_error};
use crate::error::Result;
use crate::format::ColumnSummary;
use crate::options::ParquetOptions;

/// A column chunk that is ready for the file. Offsets count from its own start.
pub(super) struct Chunk {
    pub(super) bytes: Bytes,
    pub(super) description: ColumnCloseResult,
}

pub(super) fn assemble(
    leaf: &Leaf,
    state: ChunkState,
    pages: Vec<DataPage>,
    options: &ParquetOptions,
    scratch: &mut Scratch,
) -> Result<Chunk> {
    let mut summary = ColumnSummary::EMPTY;
    pages.iter().for_each(|page| summary.include(&page.summary));
    let column_index = bounds::column_index(leaf, &pages, options.page_index_length)?;
    let is_used =
        pages.first().is_some_and(|first| first.stored.page.encoding() != Encoding::PLAIN);
    let dictionary = state.dictionary.or(state.closed_dictionary).filter(|_| is_used);
    let dictionary =
        dictionary.map(|entries| leaf.dictionary_page(&entries, scratch)).transpose()?;

    let stored = pages.iter().map(|page| &page.stored).chain(&dictionary);
    let mut sink = PageSink::new(stored.map(StoredPage::len).sum());
    let dictionary_offset = dictionary.map(|page| sink.put(&page).0);
    let data_offset = sink.bytes.len() as i64;
    let (mut offset_index, mut rows, mut values) = (OffsetIndexBuilder::new(), 0, 0);
    for page in pages {
        rows += page.rows as u64;
        values += i64::from(page.stored.page.num_values());
        offset_index.append_row_count(page.rows as i64);
        let (offset, size) = sink.put(&page.stored);
        offset_index.append_offset_and_size(offset, size);
    }

    let encodings = sink.encodings.iter().map(|pages| pages.encoding).chain([Encoding::RLE]);
    let size = sink.bytes.len();
    let metadata = ColumnChunkMetaData::builder(leaf.descriptor.clone())
        .set_compression_codec(leaf.stored_codec)
        .set_encodings(encodings.collect())
        .set_page_encoding_stats(sink.encodings)
        .set_num_values(values)
        .set_total_compressed_size(size as i64)
        .set_total_uncompressed_size(sink.uncompressed_bytes as i64)
        .set_dictionary_page_offset(dictionary_offset)
        .set_data_page_offset(data_offset)
        .set_statistics(bounds::chunk_statistics(leaf, &summary, options.statistics_length));
    let mut bloom_filter = state.bloom_filter;
    if let (Some(filter), Some(size)) = (&mut bloom_filter, &leaf.bloom_filter) {
        filter.fold_to_target_fpp(size.error_rate);
    }
    Ok(Chunk {
        bytes: sink.bytes.into(),
        description: ColumnCloseResult {
            bytes_written: size as u64,
            rows_written: rows,
            metadata: metadata.build().map_err(parquet_error)?,
            bloom_filter,
            column_index,
            offset_index: Some(offset_index.build()),
        },
    })
}

struct PageSink {
    bytes: Vec<u8>,
    uncompressed_bytes: usize,
    encodings: Vec<PageEncodingStats>,
}

impl PageSink {
    fn new(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), uncompressed_bytes: 0, encodings: Vec::new() }
    }

    /// Gives the page's offset and size, with its header.
    fn put(&mut self, stored: &StoredPage) -> (i64, i32) {
        let (StoredPage { header, page, uncompressed_bytes }, offset) = (stored, self.bytes.len());
        let (page_type, encoding) = (page.page_type(), page.encoding());
        match self.encodings.last_mut() {
            Some(last) if (last.page_type, last.encoding) == (page_type, encoding) => {
                last.count += 1
            }
            _ => self.encodings.push(PageEncodingStats { page_type, encoding, count: 1 }),
        }
        self.bytes.extend_from_slice(header);
        self.bytes.extend_from_slice(page.buffer());
        self.uncompressed_bytes += header.len() + uncompressed_bytes;
        (offset as i64, stored.len() as i32)
    }
}
