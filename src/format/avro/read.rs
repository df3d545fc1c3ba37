//! Reads Avro data files.

use std::io::{BufRead, Read};

use bytes::{Buf, Bytes};

use super::builder::Record;
use super::{Block, ContainerReader, Decoder, Decompressor, Field, Kind, Schema};
use crate::error::{Error, Result};
use crate::format::{DataFile, RowCursor, RowRanges, SequentialCursor};
use crate::io::{InputFile, Stretch};
use crate::types::{Batch, DataField, arrow_schema};

const FIRST_READ_BYTES: u64 = 64 << 10;
/// A batch ends with the block that takes it past one of these.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;

pub(crate) struct AvroFile {
    /// At the start of the file, and holding its first bytes.
    input: Input,
    fields: Vec<Field>,
}

impl AvroFile {
    pub(crate) fn open(file: InputFile) -> Result<Self> {
        let window = file.read(0..file.size().min(FIRST_READ_BYTES))?;
        let input = Input { next: window.len() as u64, window, file };
        let fields =
            ContainerReader::new(input.clone()).and_then(|container| {
                match Schema::parse(container.schema_json())?.non_null().kind.clone() {
                    Kind::Record(fields) if !fields.is_empty() => Ok(fields),
                    _ => Err(Error::corrupt("the Avro file holds no records")),
                }
            });
        Ok(Self { fields: fields?, input })
    }

    fn blocks(&self, fields: &[DataField], rows: &RowRanges) -> Result<Blocks> {
        let mut input = self.input.clone();
        let rest = Stretch { lane: 0, bytes: input.next..input.file.size(), period: 0..1 << 32 };
        input.file = input.file.expecting(|| Ok(vec![rest]))?;
        let container = ContainerReader::new(input)?;
        let branches = match Schema::parse(container.schema_json())?.kind {
            Kind::Union(all) => Some(all.iter().map(|branch| branch.kind != Kind::Null).collect()),
            _ => None,
        };
        Ok(Blocks {
            decompressor: Decompressor::new(container.codec()),
            container,
            branches,
            record: Record::new(&self.fields, arrow_schema(fields).fields().clone())?,
            wanted: rows.clone(),
            position: 0,
        })
    }
}

impl DataFile for AvroFile {
    fn column_names(&self) -> Vec<&str> {
        self.fields.iter().map(|field| &*field.name).collect()
    }

    fn has_column(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }

    fn is_columnar(&self) -> bool {
        false
    }

    fn cursor(&self, fields: &[DataField], rows: &RowRanges) -> Result<Box<dyn RowCursor>> {
        let mut blocks = self.blocks(fields, rows)?;
        let batches = std::iter::from_fn(move || blocks.next_batch().transpose());
        Ok(Box::new(SequentialCursor::new(fields, Box::new(batches))))
    }
}

struct Blocks {
    container: ContainerReader<Input>,
    decompressor: Decompressor,
    /// If the row type is nullable, Java wraps it in a union: which branch has the record.
    branches: Option<Vec<bool>>,
    record: Record,
    wanted: RowRanges,
    /// Of the next block's first row.
    position: u64,
}

impl Blocks {
    fn next_batch(&mut self) -> Result<Option<(u64, Batch)>> {
        let (mut start, mut bytes) = (self.position, 0);
        while self.record.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && self.wanted.overlaps(self.position..u64::MAX)
        {
            let Some(block) = self.container.next_block()? else { break };
            let rows = self.position..self.position.saturating_add(block.records as u64);
            self.position = rows.end;
            if rows.is_empty() || self.wanted.overlaps(rows) {
                bytes += self.decode(&block)?;
            } else if self.record.len() > 0 {
                break;
            } else {
                start = self.position;
            }
        }
        let rows = self.record.len();
        let batch = Batch { columns: self.record.finish()?, rows };
        Ok((rows > 0).then_some((start, batch)))
    }

    /// Gives the block's size once decompressed.
    fn decode(&mut self, block: &Block) -> Result<usize> {
        let content = self.decompressor.decompress(&block.compressed)?;
        let miscounted = || Error::corrupt("an Avro block does not hold the records it claims");
        if block.records > content.len() {
            return Err(miscounted());
        }
        let mut input = Decoder::new(content);
        for _ in 0..block.records {
            if let Some(branches) = &self.branches
                && !*input.branch(branches)?
            {
                return Err(Error::corrupt("a whole row is null"));
            }
            self.record.read(&mut input)?;
        }
        if input.rest().is_empty() { Ok(content.len()) } else { Err(miscounted()) }
    }
}

/// Reads a file front to back.
#[derive(Clone)]
struct Input {
    file: InputFile,
    window: Bytes,
    next: u64,
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        if self.window.is_empty() && self.next < self.file.size() {
            let length = self.next.min(1 << 20);
            let end = self.file.size().min(self.next + length);
            self.window = self.file.read(self.next..end)?;
            self.next = end;
        }
        Ok(&self.window)
    }

    fn consume(&mut self, count: usize) {
        self.window.advance(count);
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
