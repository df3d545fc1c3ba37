//! From batches to the lines of a text file.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};

use super::compression::codec_named;
use super::json::JsonEncoder;
use super::records::{BYTE_ORDER_MARK, LineEnd, MAX_RECORD_BYTES};
use super::{check_text_columns, csv, scalar};
use crate::error::{Error, Result, ResultExt};
use crate::format::codec::{Codec, Compressor};
use crate::format::{ColumnSummary, FileWriter, WrittenFile};
use crate::io::OutputFile;
use crate::options::{CsvOptions, TextOptions, TextSyntax};
use crate::types::{Batch, DataField, datum_at};

const BUFFER_BYTES: usize = 256 << 10;
/// The reader must also hold a little of what follows a line.
const MAX_LINE_BYTES: usize = MAX_RECORD_BYTES - (1 << 10);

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
                csv::write_field(&mut lines, Some(&field.name), false, options, line_delimiter)?;
            }
            self.end_line(&mut lines, 0).context(|| "the header")?;
        }
        let compressor = self.codec.compressor()?;
        Ok(Box::new(TextWriter { layout: self, file, compressor, lines, scratch: String::new() }))
    }

    /// Refuses a line from `start` on that would not be read back as it is.
    fn end_line(&self, lines: &mut Vec<u8>, start: usize) -> Result<()> {
        let length = lines.len() - start;
        lines.extend_from_slice(self.options.line_delimiter.as_bytes());
        // Java cuts a file into lines before it looks for quotes.
        let fault = if self.line_end.position(&lines[start..]) != Some(length) {
            "a value holds the line delimiter, and would be read as two rows"
        } else if lines[start..].starts_with(BYTE_ORDER_MARK.as_bytes()) {
            "a line starts with a byte-order mark, which readers drop"
        } else if length > MAX_LINE_BYTES {
            "a row takes 64 MiB or more as text"
        } else {
            return Ok(());
        };
        Err(Error::invalid_argument(fault))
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
        let Self { layout, lines, scratch, .. } = self;
        let TextLayout { fields, options, .. } = &*layout;
        let start = lines.len();
        match &options.syntax {
            TextSyntax::Csv(csv) => {
                for (index, (field, column)) in fields.iter().zip(columns).enumerate() {
                    lines.extend(csv.delimiter.bytes().filter(|_| index > 0));
                    let text = match datum_at(column, row)? {
                        value if value.is_null() => Ok(None),
                        value => scalar::spell(scratch, &value, field.kind())
                            .map(|()| Some(scratch.as_str())),
                    };
                    text.and_then(|text| {
                        csv::write_field(
                            lines,
                            text,
                            fields.len() == 1,
                            csv,
                            &options.line_delimiter,
                        )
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
        layout.end_line(lines, start)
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
