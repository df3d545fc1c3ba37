//! From the records of a text file to batches.

use super::column::ColumnBuilder;
use super::csv::CsvDecoder;
use super::decoder::{Decoded, Decoder};
use super::json::JsonDecoder;
use super::records::{Records, as_utf8};
use crate::error::{Error, ErrorCode, Result};
use crate::format::guard::decoding;
use crate::io::{InputFile, path};
use crate::options::{TextOptions, TextSyntax};
use crate::types::{Batch, BatchStream, DataField};

/// A batch ends once it has taken this much text, or one step of its scope.
const BATCH_TEXT_BYTES: u64 = 8 << 20;

struct LineDecoder;

impl Decoder for LineDecoder {
    fn decode(&mut self, records: &mut Records, columns: &mut [ColumnBuilder]) -> Result<Decoded> {
        let Some(line) = records.next_line()? else { return Ok(Decoded::EndOfFile) };
        if let [column] = columns {
            column.push_scalar(as_utf8(line)?)?;
        }
        Ok(Decoded::Row)
    }
}

/// `stored` are all columns of the file, and `wanted` some of them. Errors name the file and line.
pub(crate) fn read_text(
    file: InputFile,
    options: &TextOptions,
    stored: &[DataField],
    wanted: Vec<DataField>,
    batch_rows: usize,
) -> Result<BatchStream> {
    let name = path::printable(file.path());
    let text_bytes = BATCH_TEXT_BYTES.min(file.env().step_bytes() as u64);
    let mut decoder: Box<dyn Decoder> = match &options.syntax {
        TextSyntax::Csv(csv) => {
            Box::new(CsvDecoder::new(csv, &options.line_delimiter, stored, &wanted))
        }
        TextSyntax::Json { ignore_errors } => Box::new(JsonDecoder::new(&wanted, *ignore_errors)),
        TextSyntax::Lines => Box::new(LineDecoder),
    };
    let opened = Records::open(file, &options.line_delimiter);
    let mut records = opened.map_err(|error| located(error, &name, 1))?;
    Ok(Box::new(std::iter::from_fn(move || {
        let next = || {
            let batch = next_batch(&mut *decoder, &mut records, &wanted, batch_rows, text_bytes);
            batch.map_err(|error| located(error, &name, records.line))
        };
        decoding(&name, next).transpose()
    })))
}

fn located(error: Error, file: &str, line: u64) -> Error {
    let error = error.context(format_args!("{file}, line {line}"));
    match error.code() {
        ErrorCode::InvalidArgument => error.with_code(ErrorCode::Corrupt),
        _ => error,
    }
}

fn next_batch(
    decoder: &mut dyn Decoder,
    records: &mut Records,
    fields: &[DataField],
    batch_rows: usize,
    text_bytes: u64,
) -> Result<Option<Batch>> {
    let mut columns: Vec<_> = fields.iter().map(|field| ColumnBuilder::new(field.kind())).collect();
    let (mut rows, end) = (0, records.consumed + text_bytes);
    while rows == 0 || (rows < batch_rows && records.consumed < end) {
        match decoder.decode(records, &mut columns)? {
            Decoded::Row => rows += 1,
            Decoded::Skipped => {}
            Decoded::EndOfFile if rows == 0 => return Ok(None),
            Decoded::EndOfFile => break,
        }
    }
    let columns = columns.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?;
    Ok(Some(Batch { columns, rows }))
}
