//! Writes ORC files, with a row index and statistics.

mod column;
mod schema;
mod sink;

use prost::Message;

use super::MAGIC;
use super::blocks::Blocks;
use crate::error::{Result, ResultExt};
use crate::format::orc::proto::{
    ColumnEncoding, Footer, Metadata, Note, PostScript, Stream, StreamKind, StripeFooter,
    StripeInformation, StripeStatistics, Type,
};
use crate::format::{FileWriter, WrittenFile};
use crate::io::OutputFile;
use crate::options::OrcOptions;
use crate::types::{Batch, DataField, TypeKind};
use column::Column;

const GROUP_ROWS: usize = 10_000;
/// With fewer rows to encode, waking another thread takes longer than doing it.
const PARALLEL_ROWS: usize = 2048;
/// ORC's registry of writers does not list this one. Their versions start at 6.
const WRITER_ID: u32 = u32::MAX;
const WRITER_VERSION: u32 = 6;

pub(crate) struct OrcLayout {
    fields: Vec<DataField>,
    types: Vec<Type>,
    blocks: Blocks,
    options: OrcOptions,
}

impl OrcLayout {
    pub(crate) fn new(
        fields: &[DataField],
        compression: &str,
        options: &OrcOptions,
    ) -> Result<Self> {
        options.writable.clone()?;
        let compression = options.compression.as_deref().unwrap_or(compression);
        Ok(Self {
            fields: fields.to_vec(),
            types: schema::types_of(fields)?,
            blocks: Blocks::named(compression, options.zstd_level)?,
            options: options.clone(),
        })
    }

    pub(crate) fn start(self, mut file: OutputFile) -> Result<Box<dyn FileWriter>> {
        file.append(MAGIC.as_bytes())?;
        let row_type = TypeKind::Row(self.fields.clone()).not_null();
        Ok(Box::new(OrcWriter {
            file,
            root: Column::new(&row_type, self.options.legacy_local_zone),
            layout: self,
            stripe_rows: 0,
            statistics_bytes: 0,
            stripes: Vec::new(),
            metadata: Metadata::default(),
            notes: Vec::new(),
        }))
    }
}

struct OrcWriter {
    file: OutputFile,
    layout: OrcLayout,
    root: Column,
    /// In the open stripe.
    stripe_rows: usize,
    /// Of the finished stripes.
    statistics_bytes: usize,
    stripes: Vec<StripeInformation>,
    metadata: Metadata,
    notes: Vec<Note>,
}

impl OrcWriter {
    /// The rows must not run past the end of a row group.
    fn encode(&mut self, batch: &Batch) -> Result<()> {
        // Streams hold the values until they are compressed.
        let _raw = self.file.env().reserve(batch.byte_size()).ok();
        let blocks = &self.layout.blocks;
        if self.stripe_rows.is_multiple_of(GROUP_ROWS) {
            self.root.each(&mut |column| {
                column.close_group();
                column.start_group(blocks);
                Ok(())
            })?;
        }
        self.root.count_rows(batch.rows);
        self.stripe_rows += batch.rows;
        let mut columns =
            self.root.children.iter_mut().zip(&batch.columns).zip(&self.layout.fields);
        let write = |((column, array), field): ((&mut Column, _), &DataField)| {
            column.write(array, blocks).context(|| format!("column '{}'", field.name))
        };
        if batch.rows < PARALLEL_ROWS {
            return columns.try_for_each(write);
        }
        self.file.env().map(columns, write).map(drop)
    }

    fn close_stripe(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.stripe_rows);
        if rows == 0 {
            return Ok(());
        }
        let (blocks, mut parts) = (self.layout.blocks, Vec::new());
        self.root.each(&mut |column| {
            column.close_group();
            column.close_stripe(&blocks).map(|part| parts.push(part))
        })?;

        let offset = self.file.size();
        let direct = ColumnEncoding { kind: Some(0), ..ColumnEncoding::default() };
        let mut footer = StripeFooter {
            columns: vec![direct; parts.len()],
            writer_timezone: Some("UTC".to_owned()),
            streams: Vec::new(),
        };
        let mut list = |column: usize, kind: StreamKind, length: u64| {
            let (kind, column) = (Some(kind.into()), Some(column as u32));
            footer.streams.push(Stream { kind, column, length: Some(length) });
        };
        for (column, part) in parts.iter().enumerate() {
            list(column, StreamKind::RowIndex, self.put_message(&part.index)?);
        }
        let data_offset = self.file.size();
        let mut statistics = StripeStatistics::default();
        for (column, part) in parts.into_iter().enumerate() {
            for (kind, bytes) in part.streams {
                list(column, kind, bytes.len() as u64);
                self.file.append(&bytes)?;
            }
            statistics.col_stats.push(part.statistics);
        }
        let stripe = StripeInformation {
            offset: Some(offset),
            index_length: Some(data_offset - offset),
            data_length: Some(self.file.size() - data_offset),
            footer_length: Some(self.put_message(&footer)?),
            number_of_rows: Some(rows as u64),
        };
        self.stripes.push(stripe);
        self.statistics_bytes += statistics.encoded_len() + size_of_val(&statistics.col_stats[..]);
        self.metadata.stripe_stats.push(statistics);
        Ok(())
    }

    /// Gives its length in the file.
    fn put_message(&mut self, message: &impl Message) -> Result<u64> {
        let mut stored = Vec::new();
        self.layout.blocks.compress(&message.encode_to_vec(), &mut stored)?;
        self.file.append(&stored).map(|()| stored.len() as u64)
    }
}

impl FileWriter for OrcWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let mut start = 0;
        while start < batch.rows {
            self.file.env().check()?;
            let rows = (batch.rows - start).min(GROUP_ROWS - self.stripe_rows % GROUP_ROWS);
            self.encode(&batch.slice(start, rows))?;
            start += rows;
            if self.buffered_bytes() >= self.layout.options.stripe_bytes {
                self.close_stripe()?;
            }
        }
        Ok(())
    }

    fn estimated_size(&self) -> u64 {
        let [compressed, raw] = self.root.sizes();
        self.file.size() + (compressed + raw / 2) as u64
    }

    fn buffered_bytes(&self) -> usize {
        self.root.sizes().iter().sum()
    }

    fn footer_bytes(&self) -> usize {
        self.statistics_bytes
    }

    fn note(&mut self, key: &str, text: String) -> Result<()> {
        self.notes.push(Note { name: Some(key.into()), value: Some(text.into()) });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.close_stripe()
    }

    fn finish(mut self: Box<Self>) -> Result<WrittenFile> {
        self.close_stripe()?;
        let mut footer = Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.file.size()),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            stripes: std::mem::take(&mut self.stripes),
            types: std::mem::take(&mut self.layout.types),
            metadata: std::mem::take(&mut self.notes),
            row_index_stride: Some(GROUP_ROWS as u32),
            writer: Some(WRITER_ID),
            software_version: Some(concat!("libpaimon ", env!("CARGO_PKG_VERSION")).into()),
            ..Footer::default()
        };
        self.root.each(&mut |column| {
            footer.statistics.push(column.file_statistics().encode_to_vec());
            Ok(())
        })?;
        let metadata = std::mem::take(&mut self.metadata);
        let postscript = PostScript {
            metadata_length: Some(self.put_message(&metadata)?),
            footer_length: Some(self.put_message(&footer)?),
            compression: Some(self.layout.blocks.number),
            compression_block_size: Some(self.layout.blocks.size as u64),
            version: vec![0, 12],
            writer_version: Some(WRITER_VERSION),
            magic: Some(MAGIC.to_owned()),
        };
        let mut end = postscript.encode_to_vec();
        end.push(end.len() as u8);
        self.file.append(&end)?;
        let columns = self.root.children.into_iter().map(Column::into_summary).collect();
        Ok(WrittenFile { size: self.file.finish()?, columns })
    }
}
