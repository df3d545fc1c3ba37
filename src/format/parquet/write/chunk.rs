//! The pages of one leaf in one row group, and their metadata.

use std::collections::VecDeque;
use std::io::Read;

use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder, PageEncodingStats};

use super::bounds;
use super::error::parquet_error;
use super::page::{ChunkState, DataPage, Leaf, Scratch};
use super::page_header::StoredPage;
use crate::error::Result;
use crate::format::ColumnSummary;
use crate::options::ParquetOptions;
use parquet::file::reader::{ChunkReader, Length};

/// A column chunk that is ready for the file. Offsets count from its own start.
pub(super) struct Chunk {
    pub(super) bytes: ChunkBytes,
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

    let mut sink = PageSink::default();
    let dictionary_offset = dictionary.map(|page| sink.put(page).0);
    let data_offset = sink.size as i64;
    let (mut offset_index, mut rows, mut values) = (OffsetIndexBuilder::new(), 0, 0);
    for page in pages {
        rows += page.rows as u64;
        values += i64::from(page.stored.page.num_values());
        offset_index.append_row_count(page.rows as i64);
        let (offset, size) = sink.put(page.stored);
        offset_index.append_offset_and_size(offset, size);
    }

    let encodings = sink.encodings.iter().map(|pages| pages.encoding).chain([Encoding::RLE]);
    let size = sink.size;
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
        bytes: sink.bytes,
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

/// Page headers and bodies, which go to the file without being joined first.
#[derive(Clone, Default)]
pub(super) struct ChunkBytes(VecDeque<Bytes>);

impl Read for ChunkBytes {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        while self.0.front().is_some_and(Bytes::is_empty) {
            self.0.pop_front();
        }
        self.0.front_mut().map_or(Ok(0), |piece| piece.reader().read(out))
    }
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.0.iter().map(|piece| piece.len() as u64).sum()
    }
}

impl ChunkReader for ChunkBytes {
    type T = Self;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self> {
        let mut rest = self.clone();
        std::io::copy(&mut rest.by_ref().take(start), &mut std::io::sink())?;
        Ok(rest)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

#[derive(Default)]
struct PageSink {
    bytes: ChunkBytes,
    size: usize,
    uncompressed_bytes: usize,
    encodings: Vec<PageEncodingStats>,
}

impl PageSink {
    /// Gives the page's offset and size, with its header.
    fn put(&mut self, stored: StoredPage) -> (i64, i32) {
        let (offset, size) = (self.size, stored.len());
        let StoredPage { header, page, uncompressed_bytes } = stored;
        let (page_type, encoding) = (page.page_type(), page.encoding());
        match self.encodings.last_mut() {
            Some(last) if (last.page_type, last.encoding) == (page_type, encoding) => {
                last.count += 1
            }
            _ => self.encodings.push(PageEncodingStats { page_type, encoding, count: 1 }),
        }
        self.uncompressed_bytes += header.len() + uncompressed_bytes;
        self.bytes.0.extend([header.into(), page.buffer().clone()]);
        self.size += size;
        (offset as i64, size as i32)
    }
}
