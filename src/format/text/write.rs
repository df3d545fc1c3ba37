//! From batches to the lines of a text file.

use std::io::Write;

use arrow::array::{Array, ArrayRef, AsArray};

use super::compression::codec_named;
use super::json::JsonEncoder;
use super::records::LineEnd;
use super::{check_text_columns, csv, scalar};
use crate::error::{Error, Result, ResultExt};
use crate::format::codec::{Codec, Compressor};
use crate::format::{ColumnSummary, FileWriter, WrittenFile};
use crate::io::OutputFile;
use crate::options::{CsvOptions, TextOptions, TextSyntax};
use crate::types::{Batch, DataField, datum_at};

const BUFFER_BYTES: usize = 256 << 10;

pub(in crate::format) struct TextLayout {
    fields: Vec<DataField>,
    options: TextOptions,
    line_end: LineEnd,
    codec: Codec,
}

impl TextLayout {
    pub(in crate::format) fn new(
        fields: &[DataField],
        compression: &str,
        options: &TextOptions,
        zstd_level: i32,
    ) -> Result<Self> {
        check_text_columns(&options.syntax, fields)?;
        Ok(Self {
            fields: fields.to_vec(),
            options: options.clone(),
            line_end: LineEnd::of(&options.line_delimiter),
            codec: codec_named(compression, zstd_level)?,
        })
    }

    pub(in crate::format) fn start(self, file: OutputFile) -> Result<Box<dyn FileWriter>> {
        let (mut lines, line_delimiter) = (Vec::new(), &self.options.line_delimiter);
        if let TextSyntax::Csv(options @ CsvOptions { has_header: true, .. }) = &self.options.syntax
        {
            for (index, field) in self.fields.iter().enumerate() {
                lines.extend(options.delimiter.bytes().filter(|_| index > 0));
                csv::write_field(&mut lines, &field.name, options, line_delimiter)?;
            }
            lines.extend(line_delimiter.bytes());
        }
        let compressor = self.codec.compressor()?;
        Ok(Box::new(TextWriter { layout: self, file, compressor, lines, scratch: String::new() }))
    }
}

struct TextWriter {
    layout: TextLayout,
    file: OutputFile,
    compressor: Box<dyn Compressor>,
    /// Not yet compressed.
    lines: Vec<u8>,
    scratch: String,
}

impl TextWriter {
    fn write_row(&mut self, columns: &[ArrayRef], row: usize) -> Result<()> {
        let Self { layout: TextLayout { fields, options, line_end, .. }, lines, scratch, .. } =
            self;
        let start = lines.len();
        match &options.syntax {
            TextSyntax::Csv(csv) => {
                for (index, (field, column)) in fields.iter().zip(columns).enumerate() {
                    lines.extend(csv.delimiter.bytes().filter(|_| index > 0));
                    let text = match datum_at(column, row)? {
                        value if value.is_null() => Ok(&csv.null_literal),
                        value => scalar::spell(scratch, &value, field.kind()).map(|()| &*scratch),
                    };
                    text.and_then(|text| {
                        csv::write_field(lines, text, csv, &options.line_delimiter)
                    })
                    .context(|| format!("column '{}'", field.name))?;
                }
            }
            TextSyntax::Json { .. } => {
                JsonEncoder { out: lines, scratch }.object(fields, columns, row)?;
            }
            TextSyntax::Lines if columns[0].is_null(row) => {}
            TextSyntax::Lines => lines.extend(columns[0].as_string::<i32>().value(row).bytes()),
        }
        let length = lines.len() - start;
        lines.extend_from_slice(options.line_delimiter.as_bytes());
        let is_quoted = matches!(options.syntax, TextSyntax::Csv(_));
        if !is_quoted && line_end.position(&lines[start..]) != Some(length) {
            return Err(Error::invalid_argument(
                "a value holds the line delimiter, and would be read as two rows",
            ));
        }
        Ok(())
    }
}

impl FileWriter for TextWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        (0..batch.rows).try_for_each(|row| {
            self.write_row(&batch.columns, row)?;
            if self.lines.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
        })
    }

    fn estimated_size(&self) -> u64 {
        self.file.size() + self.lines.len() as u64
    }

    fn buffered_bytes(&self) -> usize {
        self.lines.capacity()
    }

    fn flush(&mut self) -> Result<()> {
        self.compressor.write_all(&std::mem::take(&mut self.lines))?;
        self.file.append(&std::mem::take(self.compressor.output()))
    }

    /// Nothing keeps statistics of text files, so none are gathered.
    fn finish(mut self: Box<Self>) -> Result<WrittenFile> {
        self.flush()?;
        let Self { layout, mut file, compressor, .. } = *self;
        file.append(&compressor.rest()?)?;
        let columns = vec![ColumnSummary::EMPTY; layout.fields.len()];
        Ok(WrittenFile { size: file.finish()?, columns })
    }
}
