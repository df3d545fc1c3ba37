//! Reads Avro data files.

use std::io::{BufRead, Read};

use bytes::{Buf, Bytes};

use super::builder::Record;
use super::{Block, ContainerReader, Decoder, Decompressor, Field, Kind, Schema};
use crate::error::{Error, Result};
use crate::format::{
    Allowance, Charge, DataFile, NameMatch, RowCursor, RowRanges, SequentialCursor,
};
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
    names: NameMatch,
}

impl AvroFile {
    pub(crate) fn open(file: InputFile, names: NameMatch) -> Result<Self> {
        let window = file.read(0..file.size().min(FIRST_READ_BYTES))?;
        let input = Input { next: window.len() as u64, window, file };
        let fields =
            ContainerReader::new(input.clone()).and_then(|container| {
                match Schema::parse(container.schema_json())?.non_null().kind.clone() {
                    Kind::Record(fields) if !fields.is_empty() => Ok(fields),
                    _ => Err(Error::corrupt("the Avro file holds no records")),
                }
            });
        Ok(Self { fields: fields?, input, names })
    }

    fn blocks(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Blocks> {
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
            record: Record::new(&self.fields, arrow_schema(fields).fields().clone(), self.names)?,
            wanted: rows.clone(),
            position: 0,
            window_bytes: self.input.file.size().min(self.input.most_window_bytes()) as usize,
            allowance: allowance.clone(),
            buffers: allowance.pages(),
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

    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>> {
        let mut blocks = self.blocks(fields, rows, allowance)?;
        let decode = Box::new(move |held: &mut Charge| blocks.next_batch(held));
        Ok(Box::new(SequentialCursor::new(fields, allowance, allowance.pages(), decode)))
    }
}

struct Blocks {
    container: ContainerReader<Input>,
    decompressor: Decompressor,
    /// If the row type is nullable, Java wraps it in a union: which branch has the record.
    branches: Option<Vec<bool>>,
    record: Record,
    wanted: RowRanges,
    window_bytes: usize,
    /// Of the next block's first row.
    position: u64,
    allowance: Allowance,
    /// For the input's window and the decompressor.
    buffers: Charge,
}

impl Blocks {
    fn next_batch(&mut self, held: &mut Charge) -> Result<Option<(u64, Batch)>> {
        let (mut start, mut bytes) = (self.position, 0);
        let most_rows = BATCH_ROWS.min(self.allowance.stride());
        let most_bytes = BATCH_BYTES.min(self.allowance.env().step_bytes() / 4);
        while self.record.len() < most_rows
            && bytes < most_bytes
            && self.wanted.overlaps(self.position..u64::MAX)
        {
            let Some(block) = self.container.next_block()? else { break };
            let rows = self.position..self.position.saturating_add(block.records as u64);
            self.position = rows.end;
            if rows.is_empty() || self.wanted.overlaps(rows) {
                bytes += self.decode(&block, held)?;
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
    fn decode(&mut self, block: &Block, held: &mut Charge) -> Result<usize> {
        let content = self.decompressor.decompress(&block.compressed)?;
        // A block does not tell its size beforehand. The builders grow by doubling.
        self.buffers.resize(self.window_bytes + block.compressed.len() + content.len())?;
        held.grow(2 * content.len())?;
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

impl Input {
    fn most_window_bytes(&self) -> u64 {
        (self.file.env().step_bytes() as u64 / 16).max(FIRST_READ_BYTES)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        if self.window.is_empty() && self.next < self.file.size() {
            let length = self.next.min(self.most_window_bytes());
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
