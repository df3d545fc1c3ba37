//! The notes that say how a map is shredded, laid over those of a sound file.

use arrow_schema::{DataType as Arrow, Field, Schema};
use parquet::arrow::encode_arrow_schema;

use super::data_files::OPTIONS;
use super::memory::file_of;
use super::samples::fields_of;
use super::stored::{self, Sample};
use super::{choose, each, take_section, text};
use crate::error::{Error, Result};
use crate::format::{Allowance, DataFile, RowCursor, RowPick, RowRanges, open_cursor, open_reader};
use crate::predicate::ColumnPath;
use crate::types::{Batch, DataField};

/// What the table takes the column for. The first is right.
const TYPES: [&str; 4] = [
    "MAP<STRING NOT NULL, BIGINT>",
    "MAP<STRING, STRING>",
    "MAP<INT, BIGINT>",
    "MAP<BYTES, BIGINT>",
];
const ROWS: usize = 20;

struct Noted {
    file: Box<dyn DataFile>,
    schema: String,
}

impl DataFile for Noted {
    fn column_names(&self) -> Vec<&str> {
        self.file.column_names()
    }

    fn has_column(&self, name: &str) -> bool {
        self.file.has_column(name)
    }

    fn note(&self, _: &str) -> Option<&[u8]> {
        Some(self.schema.as_bytes())
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>> {
        self.file.cursor(fields, rows, allowance)
    }
}

/// Each section is a field: its name, and lines of `note=value`.
pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let column = fields_of(&format!("m {}", choose(&mut input, &TYPES)))?;
    let mut noted = Vec::new();
    while !input.is_empty() {
        let mut lines = text(take_section(&mut input))?.lines();
        let field = Field::new(lines.next().unwrap_or_default(), Arrow::Null, true);
        let notes = lines.filter_map(|line| line.split_once('='));
        let notes = notes.map(|(name, value)| (format!("paimon.map.{name}"), value.to_owned()));
        noted.push(field.with_metadata(notes.collect()));
    }
    let mut files = Sample::Append.files()?.into_iter();
    let found = files.find(|(path, _)| path.contains("/data-"));
    let input = file_of(&found.ok_or_else(|| Error::internal("the sample has no data"))?.1)?;
    let allowance = Allowance::new(input.env())?;
    let (_, options) = &OPTIONS.as_ref().map_err(Error::clone)?[0];
    let file = Noted {
        file: open_reader(input, "parquet", &options.format)?,
        schema: encode_arrow_schema(&Schema::new(noted)),
    };
    let read = |field: DataField| {
        let fields = std::slice::from_ref(&field);
        let rows = RowRanges::all(ROWS as u64);
        let mut cursor = open_cursor(&file, "file", fields, &rows, &allowance)?;
        let columns = cursor.read(RowPick::Span { start: 0, rows: ROWS })?;
        assert_eq!(columns[0].data_type(), &field.kind().to_arrow());
        stored::validate(Box::new(std::iter::once(Ok(Batch { columns, rows: ROWS }))))
    };
    let one_key = ColumnPath::new("m", "$.c", None, Default::default())?.bind(&column, true);
    each([read(column[0].clone()), one_key.and_then(|part| read(part.into_field(1, "m")))])
}
