//! Writes Avro data files.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeBinaryArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::DataType as Arrow;

use super::table_schema::schema_of;
use super::{BLOCK_BYTES, Compression, ContainerWriter, Encode};
use crate::error::{Error, Result, ResultExt};
use crate::format::arrays::{ByteValues, ListItems, widened_integers};
use crate::format::statistics::summarize;
use crate::format::{ColumnSummary, FileWriter, WrittenFile, unexpected_null};
use crate::io::OutputFile;
use crate::options::FormatOptions;
use crate::types::{Batch, DataField, DataType, TypeKind, decimal_to_bytes, native_values};

pub(crate) struct AvroLayout {
    fields: Vec<DataField>,
    schema: String,
    codec: Compression,
}

impl AvroLayout {
    pub(crate) fn new(
        fields: &[DataField],
        compression: &str,
        options: &FormatOptions,
    ) -> Result<Self> {
        let codec = options.avro_codec.as_deref().unwrap_or(compression);
        let codec = Compression::named(codec, options.zstd_level)?;
        Ok(Self { fields: fields.to_vec(), schema: schema_of(fields)?, codec })
    }

    pub(crate) fn start(self, file: OutputFile) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(AvroWriter {
            container: ContainerWriter::new(file, &self.schema, self.codec)?,
            summaries: vec![ColumnSummary::EMPTY; self.fields.len()],
            fields: self.fields,
            block: Vec::new(),
            records: 0,
        }))
    }
}

struct AvroWriter {
    container: ContainerWriter<OutputFile>,
    fields: Vec<DataField>,
    summaries: Vec<ColumnSummary>,
    block: Vec<u8>,
    records: usize,
}

impl FileWriter for AvroWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        // A large row is copied for its bounds, and when its block is compressed.
        let _copies =
            self.container.output().env().reserve(3 * batch.byte_size() / batch.rows.max(1)).ok();
        summarize(&self.fields, batch, &mut self.summaries);
        let columns = sources(self.fields.iter().map(|field| &field.data_type), &batch.columns)?;
        for row in 0..batch.rows {
            for (column, field) in columns.iter().zip(&self.fields) {
                column.put(&mut self.block, row).context(|| format!("column '{}'", field.name))?;
            }
            self.records += 1;
            if self.block.len() >= BLOCK_BYTES {
                self.container.write_block(std::mem::take(&mut self.records), &self.block)?;
                self.block.clear();
            }
        }
        Ok(())
    }

    fn estimated_size(&self) -> u64 {
        self.container.output().size() + self.block.len() as u64 / 2
    }

    fn buffered_bytes(&self) -> usize {
        self.block.capacity()
    }

    fn flush(&mut self) -> Result<()> {
        let block = std::mem::take(&mut self.block);
        self.container.write_block(std::mem::take(&mut self.records), &block)
    }

    fn finish(mut self: Box<Self>) -> Result<WrittenFile> {
        self.flush()?;
        Ok(WrittenFile { size: self.container.into_output().finish()?, columns: self.summaries })
    }
}

/// The rows one after the other, as records of [`schema_of`] these fields.
pub(crate) fn encode_rows(fields: &[DataField], batch: &Batch) -> Result<Vec<u8>> {
    let columns = sources(fields.iter().map(|field| &field.data_type), &batch.columns)?;
    let mut encoded = Vec::new();
    for row in 0..batch.rows {
        columns.iter().try_for_each(|column| column.put(&mut encoded, row))?;
    }
    Ok(encoded)
}

/// An array whose type has been looked at once, so that its rows are quick to encode.
struct Source<'a> {
    is_union: bool,
    nulls: Option<&'a NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Boolean(&'a BooleanArray),
    Integer(ScalarBuffer<i64>),
    Float(ScalarBuffer<u32>),
    Double(ScalarBuffer<u64>),
    Decimal(ScalarBuffer<i128>),
    Bytes(ByteValues<'a>),
    LargeBytes(&'a LargeBinaryArray),
    /// Each item is an element, or a key and a value.
    Items(ListItems<'a>, Vec<Source<'a>>),
    Record(Vec<Source<'a>>),
}

fn sources<'a, 't>(
    types: impl IntoIterator<Item = &'t DataType>,
    arrays: &'a [ArrayRef],
) -> Result<Vec<Source<'a>>> {
    types.into_iter().zip(arrays).map(|(of, array)| Source::new(of, array.as_ref())).collect()
}

impl<'a> Source<'a> {
    fn new(data_type: &DataType, array: &'a dyn Array) -> Result<Self> {
        let mismatch = || Error::internal("an array does not have its column's type");
        let list = || ListItems::of(array).ok_or_else(mismatch);
        let map = |key: &DataType, value: &DataType| -> Result<_> {
            // The keys of Avro's own maps are no union.
            let key = DataType { nullable: key.nullable && !key.kind.is_text(), ..key.clone() };
            Ok(Values::Items(list()?, sources([&key, value], array.as_map().entries().columns())?))
        };
        let values = match (&data_type.kind, array.data_type()) {
            (TypeKind::Array(element) | TypeKind::Vector(element, _), _) => {
                Values::Items(list()?, vec![Self::new(element, list()?.items)?])
            }
            (TypeKind::Multiset(key), _) => map(key, &TypeKind::Int.nullable())?,
            (TypeKind::Map(key, value), _) => map(key, value)?,
            (row @ TypeKind::Row(_), _) => {
                Values::Record(sources(row.children(), array.as_struct().columns())?)
            }
            (_, Arrow::Boolean) => Values::Boolean(array.as_boolean()),
            (_, Arrow::Float32) => Values::Float(native_values(array)),
            (_, Arrow::Float64) => Values::Double(native_values(array)),
            (_, Arrow::Decimal128(..)) => Values::Decimal(native_values(array)),
            (_, Arrow::LargeBinary) => Values::LargeBytes(array.as_binary()),
            _ => ByteValues::of(array)
                .map_or_else(|| Values::Integer(widened_integers(array)), Values::Bytes),
        };
        Ok(Self { is_union: data_type.nullable, nulls: array.nulls(), values })
    }

    fn put(&self, output: &mut Vec<u8>, row: usize) -> Result<()> {
        let present = self.nulls.is_none_or(|nulls| nulls.is_valid(row));
        if self.is_union {
            output.put_long(present);
        }
        match &self.values {
            _ if !present && self.is_union => {}
            _ if !present => return Err(unexpected_null()),
            Values::Boolean(values) => output.push(values.value(row).into()),
            Values::Integer(values) => output.put_long(values[row]),
            Values::Float(bits) => output.extend(bits[row].to_le_bytes()),
            Values::Double(bits) => output.extend(bits[row].to_le_bytes()),
            Values::Decimal(values) => {
                output.put_bytes(decimal_to_bytes(values[row], &mut [0; 16]))
            }
            Values::Bytes(values) => output.put_bytes(values.get(row)),
            Values::LargeBytes(values) => output.put_bytes(values.value(row)),
            Values::Items(list, parts) => {
                let items = list.span(row..row + 1);
                if !items.is_empty() {
                    output.put_long(items.len() as i64);
                }
                for item in items {
                    parts.iter().try_for_each(|part| part.put(output, item))?;
                }
                output.put_long(0);
            }
            Values::Record(fields) => fields.iter().try_for_each(|field| field.put(output, row))?,
        }
        Ok(())
    }
}
