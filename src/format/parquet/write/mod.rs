//! Writes Parquet files in Java's layout.
//!
//! Pages are encoded here and not by the parquet crate, which only writes the indexes and the
//! footer: that lets the pages of one column compress on several threads. Only PLAIN and
//! dictionary encoding are used, because Paimon 0.9 reads no other.

mod bounds;
mod chunk;

mod column;
mod dictionary;
mod error;
mod hybrid;
mod levels;
mod page;
mod page_header;
mod plain;
mod schema;

use std::cmp::Reverse;
use std::io::Write;
use std::sync::{Arc, Mutex};

use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use crate::error::{Error, Result};
use crate::format::{FileWriter, WrittenFile};
use crate::io::OutputFile;
use crate::options::ParquetOptions;
use crate::runtime::{Env, lock};
use crate::types::spanned_bytes;
use crate::types::{Batch, DataField, system_fields};
use column::Column;
use error::parquet_error;
use page::{Leaf, Scratch};
use parquet::column::writer::ColumnCloseResult;

/// Rows wait until there are enough of them to keep several threads busy.
const WAITING_BYTES: usize = 12 << 20;
/// Buckets with keys are written side by side, so their rows are rather encoded while the
/// processor's cache has them.
const WAITING_KEYED_BYTES_PER_THREAD: usize = 4 << 20;
/// What an array costs beside its values, which matters when batches are tiny.
const ARRAY_OVERHEAD_BYTES: usize = 256;
/// With less than this to do, waking another thread takes longer than doing it.
const PARALLEL_BYTES: usize = 128 << 10;
/// Encoding holds a page's rows joined, encoded and compressed.
const COPIES_OF_A_PAGE: usize = 3;
/// What the parquet crate keeps of a column chunk and of a page, beside bounds and Bloom filters.
const FOOTER_BYTES_PER_CHUNK: usize = 900;
const FOOTER_BYTES_PER_PAGE: usize = 80;
/// Every merge reads the first key column, so it may cost a small part of a row more.
const SPARE_KEY_BYTES_PER_COLUMN: f64 = 1.0 / 14.0;
const OUTPUT_BUFFER_BYTES: usize = 256 << 10;
const DEFAULT_ROW_GROUP_BYTES: usize = 128 << 20;
/// Applies unless the options set a size. It bounds the memory of writers and readers.
const DEFAULT_ROW_GROUP_ROWS: usize = 1 << 20;

pub(crate) struct ParquetLayout {
    schema: TypePtr,
    columns: Vec<Column>,
    key_copies: Vec<[usize; 2]>,
    options: ParquetOptions,
}

impl ParquetLayout {
    pub(crate) fn new(
        fields: &[DataField],
        compression: &str,
        options: &ParquetOptions,
    ) -> Result<Self> {
        options.writable.clone()?;
        let converted = fields.iter().map(schema::convert_column);
        let (nodes, paths): (Vec<_>, Vec<_>) = converted.collect::<Result<_>>()?;
        let schema = schema::message(nodes)?;
        let descriptor = SchemaDescriptor::new(schema.clone());
        let mut descriptors = descriptor.columns().iter().cloned();
        let mut columns = Vec::new();
        for (field, paths) in fields.iter().zip(paths) {
            let leaves = paths.into_iter().zip(&mut descriptors);
            let leaves = leaves.map(|(path, leaf)| Leaf::new(path, leaf, compression, options));
            columns.push(Column::new(field.clone(), leaves.collect::<Result<_>>()?));
        }
        let key_copy = |(copy, field): (usize, &DataField)| {
            let name = field.name.strip_prefix(system_fields::KEY_PREFIX)?;
            Some([copy, fields.iter().position(|original| original.name == name)?])
        };
        let key_copies: Vec<_> = fields.iter().enumerate().filter_map(key_copy).collect();
        let spare_bytes = fields.len() as f64 * SPARE_KEY_BYTES_PER_COLUMN;
        key_copies
            .iter()
            .take(1)
            .flatten()
            .for_each(|place| columns[*place].favour_speed(spare_bytes));
        Ok(Self { schema, columns, key_copies, options: options.clone() })
    }

    pub(crate) fn start(self, file: OutputFile) -> Result<Box<dyn FileWriter>> {
        let env = file.env().clone();
        let created_by = concat!("libpaimon version ", env!("CARGO_PKG_VERSION"));
        let properties = WriterProperties::builder().set_created_by(created_by.to_owned()).build();
        let output = Output { file: Some(file), buffer: Vec::new() };
        let file = SerializedFileWriter::new(output, self.schema, Arc::new(properties));
        Ok(Box::new(ParquetWriter {
            env,
            file: file.map_err(parquet_error)?,
            columns: self.columns,
            key_copies: self.key_copies,
            options: self.options,
            waiting: Amount::default(),
            waiting_arrays: 0,
            row_group: Amount::default(),
            input_bytes: 0,
            footer_bytes: 0,
        }))
    }
}

#[derive(Clone, Copy, Default)]
struct Amount {
    rows: usize,
    bytes: usize,
}

struct ParquetWriter {
    env: Env,
    file: SerializedFileWriter<Output>,
    columns: Vec<Column>,
    /// The positions of each `_KEY_` column and of the column that it copies.
    key_copies: Vec<[usize; 2]>,
    options: ParquetOptions,
    /// Still in Arrow arrays.
    waiting: Amount,
    waiting_arrays: usize,
    /// In the pages of the open row group.
    row_group: Amount,
    /// The Arrow bytes of all that has been encoded.
    input_bytes: usize,
    footer_bytes: usize,
}

impl ParquetWriter {
    fn row_group_limit(&self) -> Amount {
        match self.options.row_group_bytes {
            Some(bytes) => Amount { rows: i32::MAX as usize, bytes },
            None => Amount { rows: DEFAULT_ROW_GROUP_ROWS, bytes: DEFAULT_ROW_GROUP_BYTES },
        }
    }

    fn waiting_memory(&self) -> usize {
        self.waiting.bytes + self.waiting_arrays * ARRAY_OVERHEAD_BYTES
    }

    fn encoded_bytes(&self) -> usize {
        let dictionaries = self.columns.iter().map(|column| column.dictionary_bytes().0);
        self.row_group.bytes + dictionaries.sum::<usize>()
    }

    fn encode_waiting(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting.rows == 0 {
            return Ok(());
        }
        let mut deferred = self.key_copies.clone();
        deferred.retain(|pair| {
            let columns = self.columns.get_disjoint_mut(*pair);
            columns.is_ok_and(|[copy, original]| copy.defer_to(original))
        });
        let mut jobs = Vec::new();
        for (index, column) in self.columns.iter_mut().enumerate() {
            jobs.extend(column.jobs(&self.options)?.into_iter().map(|job| (index, job)));
        }
        // The longest go first, so that the threads end together.
        let mut jobs: Vec<_> = jobs.into_iter().enumerate().collect();
        jobs.sort_by_key(|(_, (_, job))| Reverse(job.bytes()));
        // Encoding is how memory is given back, so a refusal only keeps it to one page at a time.
        let mut largest: Vec<usize> =
            jobs.iter().map(|(_, (_, job))| job.largest_page_bytes()).collect();
        largest.sort_unstable();
        let at_once: usize = largest.iter().rev().take(self.env.workers().max(1)).sum();
        let bounds: usize = jobs.iter().map(|(_, (_, job))| job.bounds_bytes()).sum();
        let scratch = self.env.reserve(COPIES_OF_A_PAGE * at_once + bounds).ok();
        let shared_bytes = if scratch.is_some() { waiting.bytes } else { 0 };
        let mut done = run(&self.env, shared_bytes, jobs, |(order, (column, job)), scratch| {
            Ok((order, column, job.run(scratch)?))
        })?;
        done.sort_unstable_by_key(|(order, ..)| *order);
        for (_, column, pages) in done {
            for [copy, _] in deferred.iter().filter(|[_, original]| *original == column) {
                self.row_group.bytes += self.columns[*copy].accept(pages.clone(), &self.options);
            }
            self.row_group.bytes += self.columns[column].accept(pages, &self.options);
        }
        self.row_group.rows += waiting.rows;
        self.input_bytes += waiting.bytes;
        self.waiting_arrays = 0;
        Ok(())
    }

    fn close_row_group(&mut self) -> Result<()> {
        let Amount { rows, bytes } = std::mem::take(&mut self.row_group);
        if rows == 0 {
            return Ok(());
        }
        let chunks = run(&self.env, bytes, &mut self.columns, |column, scratch| {
            column.close_chunks(&self.options, scratch)
        })?;
        let mut row_group = self.file.next_row_group().map_err(parquet_error)?;
        for chunk in chunks.into_iter().flatten() {
            let ColumnCloseResult { offset_index, bloom_filter, .. } = &chunk.description;
            let pages = offset_index.as_ref().map_or(0, |index| index.page_locations().len());
            self.footer_bytes += FOOTER_BYTES_PER_CHUNK
                + pages * FOOTER_BYTES_PER_PAGE
                + bloom_filter.as_ref().map_or(0, |filter| filter.num_blocks() * 32);
            row_group.append_column(&chunk.bytes, chunk.description).map_err(parquet_error)?;
        }
        row_group.close().map(drop).map_err(parquet_error)
    }
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let bytes = |start, rows| -> usize {
            batch.columns.iter().map(|column| spanned_bytes(column, start..start + rows)).sum()
        };
        let limit = self.row_group_limit();
        let enough = match self.key_copies.is_empty() {
            true => WAITING_BYTES,
            false => WAITING_BYTES.min(WAITING_KEYED_BYTES_PER_THREAD * self.env.workers().max(2)),
        };
        let most_waiting = enough.min(limit.bytes).min(self.env.step_bytes());
        let row_bytes = bytes(0, batch.rows).div_ceil(batch.rows.max(1)).max(1);
        let mut start = 0;
        while start < batch.rows {
            let room = limit.rows - self.row_group.rows - self.waiting.rows;
            let rows = (batch.rows - start).min(room).min(most_waiting / row_bytes + 1);
            for (column, array) in self.columns.iter_mut().zip(&batch.columns) {
                column.push(array.slice(start, rows));
            }
            self.waiting.rows += rows;
            self.waiting.bytes += bytes(start, rows);
            self.waiting_arrays += batch.columns.len();
            start += rows;
            if rows == room || self.waiting_memory() >= most_waiting {
                self.encode_waiting()?;
                if rows == room || self.encoded_bytes() >= limit.bytes {
                    self.close_row_group()?;
                }
            }
        }
        Ok(())
    }

    fn estimated_size(&self) -> u64 {
        let encoded = self.file.bytes_written() + self.encoded_bytes();
        let ratio =
            if self.input_bytes > 0 { encoded as f64 / self.input_bytes as f64 } else { 0.5 };
        encoded as u64 + (self.waiting.bytes as f64 * ratio) as u64
    }

    fn buffered_bytes(&self) -> usize {
        let dictionaries =
            self.columns.iter().map(|column| column.dictionary_bytes().1 + column.page_overhead);
        let output = self.file.inner().buffer.capacity();
        self.waiting_memory() + self.row_group.bytes + dictionaries.sum::<usize>() + output
    }

    fn footer_bytes(&self) -> usize {
        self.footer_bytes
    }

    fn note(&mut self, key: &str, text: String) -> Result<()> {
        self.file.append_key_value_metadata(KeyValue::new(key.to_owned(), text));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.encode_waiting()?;
        self.close_row_group()?;
        self.file.flush()?;
        self.file.inner_mut().flush()?;
        self.file.inner_mut().buffer = Vec::new();
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<WrittenFile> {
        self.encode_waiting()?;
        self.close_row_group()?;
        // `into_inner` would write the footer too, but turns a storage error into text.
        self.file.finish().map_err(parquet_error)?;
        let size = self.file.inner_mut().finish()?;
        let columns = self.columns.into_iter().map(|column| column.summary).collect();
        Ok(WrittenFile { size, columns })
    }
}

/// Maps items, on several threads if their `bytes` are worth it.
fn run<I: Send, T: Send>(
    env: &Env,
    bytes: usize,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut Scratch) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let idle = Mutex::new(Vec::new());
    let with_scratch = |item| {
        env.check()?;
        let mut scratch = lock(&idle).pop().unwrap_or_default();
        let result = work(item, &mut scratch);
        lock(&idle).push(scratch);
        result
    };
    if bytes < PARALLEL_BYTES {
        return items.into_iter().map(with_scratch).collect();
    }
    env.map(items, with_scratch)
}

/// Unlike a `BufWriter`, it takes no memory until it is used and writes nothing when dropped.
struct Output {
    /// `None` once it is finished.
    file: Option<OutputFile>,
    buffer: Vec<u8>,
}

impl Output {
    fn finish(&mut self) -> Result<u64> {
        self.flush()?;
        self.file.take().ok_or_else(|| Error::internal("a file was finished twice"))?.finish()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.buffer.len() + bytes.len() > OUTPUT_BUFFER_BYTES {
            self.flush()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        if let Some(file) = self.file.as_mut().filter(|_| !self.buffer.is_empty()) {
            file.append(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }
}
