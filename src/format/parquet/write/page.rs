//! Encodes and compresses the pages of one leaf.

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::{Dictionary, Values};
use super::error::parquet_error;
use super::levels::{Shredded, shred};
use super::page_header::StoredPage;
use super::schema::LeafPath;
use super::{hybrid, plain};
use crate::error::{Error, Result};
use crate::format::arrays::ByteValues;
use crate::format::codec::strided::Numbers;
use crate::format::parquet::compression::codec_named;
use crate::format::{Codec, ColumnSummary};
use crate::options::ParquetOptions;

/// Java's limit for a Bloom filter whose number of values is not given.
const DEFAULT_BLOOM_FILTER_BYTES: usize = 1 << 20;

/// How one leaf is written.
pub(super) struct Leaf {
    pub(super) path: LeafPath,
    pub(super) descriptor: ColumnDescPtr,
    pub(super) codec: Codec,
    pub(super) stored_codec: CompressionCodec,
    version_2: bool,
    /// See [`Numbers::spare_bytes`].
    pub(super) spare_bytes: f64,
    dictionary_bytes: Option<usize>,
    pub(super) bloom_filter: Option<BloomFilterSize>,
}

pub(super) struct BloomFilterSize {
    values: Option<u64>,
    pub(super) error_rate: f64,
}

/// What the pages of a column chunk share.
#[derive(Default)]
pub(super) struct ChunkState {
    /// Still taking values.
    pub(super) dictionary: Option<Dictionary>,
    pub(super) closed_dictionary: Option<Dictionary>,
    pub(super) bloom_filter: Option<Sbbf>,
}

#[derive(Clone)]
pub(super) struct DataPage {
    pub(super) stored: StoredPage,
    pub(super) rows: usize,
    pub(super) summary: ColumnSummary,
}

/// What one thread keeps from page to page.
#[derive(Default)]
pub(super) struct Scratch {
    body: Vec<u8>,
    compressed: Vec<u8>,
}

impl ChunkState {
    /// Otherwise they can be encoded on several threads.
    pub(super) fn orders_pages(&self) -> bool {
        self.dictionary.is_some() || self.bloom_filter.is_some()
    }
}

impl Leaf {
    pub(super) fn new(
        path: LeafPath,
        descriptor: ColumnDescPtr,
        compression: &str,
        options: &ParquetOptions,
    ) -> Result<Self> {
        use Physical::{BOOLEAN, FIXED_LEN_BYTE_ARRAY, INT96};
        let name = descriptor.path().string();
        let compression = options.compression.of(&name).map_or(compression, String::as_str);
        let physical = descriptor.physical_type();
        let has_dictionary = options.dictionary.of(&name) != Some(&false)
            && !matches!(physical, BOOLEAN | INT96 | FIXED_LEN_BYTE_ARRAY);
        let values = options.bloom_filter_values.of(&name).copied();
        let has_bloom_filter = options.bloom_filter.of(&name).copied().unwrap_or(values.is_some());
        let error_rate = options.bloom_filter_error_rate.of(&name).copied().unwrap_or(0.01);
        if !(error_rate > 0.0 && error_rate < 1.0) {
            return Err(Error::invalid_argument(
                "option 'parquet.bloom.filter.fpp' must lie between 0 and 1",
            ));
        }
        let (codec, stored_codec) = codec_named(compression, options.zstd_level)?;
        Ok(Self {
            path,
            descriptor,
            codec,
            stored_codec,
            version_2: options.version_2_pages,
            spare_bytes: 0.0,
            dictionary_bytes: has_dictionary.then_some(options.dictionary_bytes),
            bloom_filter: (has_bloom_filter && physical != BOOLEAN)
                .then_some(BloomFilterSize { values, error_rate }),
        })
    }

    pub(super) fn start_chunk(&self, try_dictionary: bool) -> Result<ChunkState> {
        let bloom_filter = self.bloom_filter.as_ref().map(|size| match size.values {
            Some(values) => Sbbf::new_with_ndv_fpp(values, size.error_rate).map_err(parquet_error),
            None => Ok(Sbbf::new_with_num_of_bytes(DEFAULT_BLOOM_FILTER_BYTES)),
        });
        Ok(ChunkState {
            dictionary: self.dictionary_bytes.filter(|_| try_dictionary).map(Dictionary::new),
            closed_dictionary: None,
            bloom_filter: bloom_filter.transpose()?,
        })
    }

    /// `column` is the page's rows of the top-level column.
    pub(super) fn encode(
        &self,
        column: &ArrayRef,
        state: &mut ChunkState,
        scratch: &mut Scratch,
    ) -> Result<DataPage> {
        let Shredded { repetitions, definitions, slots, mut values } =
            shred(column, &self.path.steps)?;
        if values.data_type() == &Arrow::LargeBinary {
            values = cast(&values, &Arrow::Binary).map_err(|_| too_large())?;
        }
        let body = &mut scratch.body;
        body.clear();
        for levels in [&repetitions, &definitions].into_iter().flatten() {
            match self.version_2 {
                true => body.extend_from_slice(levels),
                false => plain::put_bytes(body, levels),
            }
        }
        let level_bytes = body.len();
        let (encoding, mut summary) = self.put_values(body, &values, state)?;
        summary.null_count = (slots - values.len()) as u64;
        if body.len().max(slots) > i32::MAX as usize / 5 * 4 {
            return Err(too_large());
        }
        let (uncompressed, rest) = body.split_at(if self.version_2 { level_bytes } else { 0 });
        let plain_values = if encoding == Encoding::PLAIN { values.len() } else { 0 };
        let buf = self.stored(uncompressed, rest, plain_values, &mut scratch.compressed)?;
        let num_values = slots as u32;
        let byte_len = |levels: Option<Vec<u8>>| levels.map_or(0, |levels| levels.len() as u32);
        let page = match self.version_2 {
            false => Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            },
            true => Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                num_nulls: summary.null_count as u32,
                num_rows: column.len() as u32,
                def_levels_byte_len: byte_len(definitions),
                rep_levels_byte_len: byte_len(repetitions),
                is_compressed: self.codec != Codec::None,
                statistics: None,
            },
        };
        Ok(DataPage { stored: StoredPage::new(page, body.len()), rows: column.len(), summary })
    }

    fn put_values(
        &self,
        body: &mut Vec<u8>,
        values: &ArrayRef,
        state: &mut ChunkState,
    ) -> Result<(Encoding, ColumnSummary)> {
        let start = body.len();
        let bytes = ByteValues::of(values);
        let is_fixed = bytes.is_none();
        if is_fixed {
            plain::put_values(body, values)?;
        }
        let stored = &body[start..];
        if let Some(filter) = &mut state.bloom_filter {
            match &bytes {
                Some(bytes) => (0..bytes.len()).for_each(|row| filter.insert(bytes.get(row))),
                None if stored.is_empty() => {}
                None => stored.chunks(stored.len() / values.len()).for_each(|v| filter.insert(v)),
            }
        }
        let keys = match (bytes, self.descriptor.physical_type()) {
            (Some(bytes), _) => Values::Bytes(bytes),
            (None, Physical::INT32 | Physical::FLOAT) => Values::Four(stored.as_chunks().0),
            (None, _) => Values::Eight(stored.as_chunks().0),
        };
        let encoded = (state.dictionary.as_mut())
            .and_then(|dictionary| Some((dictionary.encode(&keys)?, dictionary.len())));
        let Some((ids, entries)) = encoded else {
            state.closed_dictionary = state.dictionary.take().or(state.closed_dictionary.take());
            if !is_fixed {
                plain::put_values(body, values)?;
            }
            return Ok((Encoding::PLAIN, ColumnSummary::of(&self.path.kind, values)));
        };
        let width = hybrid::bit_width(entries.saturating_sub(1));
        body.truncate(start);
        body.push(width as u8);
        hybrid::put_all(body, &ids, width);
        let is_repetitive = entries < ids.len() / 16;
        let distinct =
            if is_repetitive { one_of_each(values, &ids, entries)? } else { values.clone() };
        Ok((self.dictionary_encoding(), ColumnSummary::of(&self.path.kind, &distinct)))
    }

    pub(super) fn dictionary_page(
        &self,
        dictionary: &Dictionary,
        scratch: &mut Scratch,
    ) -> Result<StoredPage> {
        let entries = dictionary.entries();
        let page = Page::DictionaryPage {
            buf: self.stored(&[], entries, dictionary.len(), &mut scratch.compressed)?,
            num_values: dictionary.len() as u32,
            encoding: if self.version_2 { Encoding::PLAIN } else { Encoding::PLAIN_DICTIONARY },
            is_sorted: false,
        };
        Ok(StoredPage::new(page, entries.len()))
    }

    /// A page's body, in no more memory than it needs. `rest` ends with `count` PLAIN values.
    fn stored(
        &self,
        uncompressed: &[u8],
        rest: &[u8],
        count: usize,
        buffer: &mut Vec<u8>,
    ) -> Result<Bytes> {
        buffer.clear();
        buffer.extend_from_slice(uncompressed);
        let numbers = |width| Numbers { count, width, spare_bytes: self.spare_bytes };
        match self.descriptor.physical_type() {
            Physical::INT32 => self.codec.compress_numbers(rest, numbers(4), buffer),
            Physical::INT64 => self.codec.compress_numbers(rest, numbers(8), buffer),
            _ => self.codec.compress(rest, buffer),
        }?;
        Ok(Bytes::copy_from_slice(buffer))
    }

    fn dictionary_encoding(&self) -> Encoding {
        if self.version_2 { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN_DICTIONARY }
    }
}

fn one_of_each(values: &ArrayRef, ids: &[u16], entries: usize) -> Result<ArrayRef> {
    let mut rows = vec![u32::MAX; entries];
    ids.iter().zip(0..).for_each(|(id, row)| rows[usize::from(*id)] = row);
    rows.retain(|row| *row != u32::MAX);
    Ok(take(values, &UInt32Array::from(rows), None)?)
}

fn too_large() -> Error {
    Error::invalid_argument("a value is too large for a Parquet page, which holds 1.6 GiB")
}
