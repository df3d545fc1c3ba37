//! Data files to and from Arrow. Each format implements the traits here and knows no table.

mod allowance;
mod arrays;
mod assemble;
pub(crate) mod avro;
mod codec;
mod conversion;
mod field_ids;
#[cfg(any(test, fuzzing))]
#[path = "../../fuzz/targets/inside/codecs.rs"]
pub(crate) mod fuzzed;
mod guard;
mod left_out;
mod names;
#[cfg(feature = "orc")]
mod orc;
mod parquet;
mod parts;
mod reader;
mod rows;
mod sequential;
mod shredded_map;
mod shredding;
mod statistics;
mod stored_type;
mod text;
pub(crate) mod variant;
mod writer;

use std::ops::Range;

use arrow_array::ArrayRef;

pub(crate) use allowance::{Allowance, Charge, Terms};
pub(crate) use codec::Codec;
pub(crate) use left_out::leaving_out;
pub(crate) use names::NameMatch;
pub(crate) use parts::open_cursor;
pub(crate) use reader::open_reader;
pub(crate) use rows::{RowPick, RowRanges};
pub(crate) use sequential::SequentialCursor;
pub(crate) use statistics::{has_order, summarizer};
pub(crate) use text::{check_text_columns, read_text};
pub(crate) use writer::{check_writable, create_writer};

use crate::error::{Error, Result};
use crate::predicate::Predicate;
use crate::types::{Batch, DataField, Datum, Encodings, Part, TypeKind};

/// An open data file. Columns are found by name, and errors name the file.
pub(crate) trait DataFile: Send + Sync {
    fn column_names(&self) -> Vec<&str>;

    fn has_column(&self, name: &str) -> bool;

    /// If the file tells without being read through.
    fn row_count(&self) -> Option<u64> {
        None
    }

    /// What the writer noted in the footer under this key.
    fn note(&self, _key: &str) -> Option<&[u8]> {
        None
    }

    /// The type in which one of its columns can be read without any loss. INVALID_ARGUMENT unless
    /// every reader of the table would take that for the field's.
    fn stored_type(&self, _field: &DataField) -> Result<TypeKind> {
        Err(Error::unsupported("telling the stored types of this format"))
    }

    /// Whether [`Self::cursor`] takes a field of this part, whose column has the file's names and types.
    fn reads_alone(&self, _part: &Part) -> bool {
        false
    }

    /// How many levels the decoder of a column recurses.
    fn depth_of(&self, field: &DataField) -> usize {
        field.kind().depth()
    }

    /// Whether reading the columns in separate passes costs no more than reading them together.
    fn is_columnar(&self) -> bool;

    /// Where its row groups or stripes end.
    fn group_ends(&self) -> Vec<u64> {
        Vec::new()
    }

    /// Narrows `rows` by the file's own statistics. The filter's fields are among `fields`.
    fn prune(
        &self,
        _fields: &[DataField],
        _filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        Ok(rows)
    }

    /// The stretches of a column that are cheapest to decode one at a time, if the file tells.
    fn zones(&self, _field: &DataField) -> Result<Vec<Zone>> {
        Ok(Vec::new())
    }

    /// Reads `fields`, which have the names and types of the file's schema, with two liberties: a
    /// ROW may leave fields out, and a timestamp above precision 6 may be asked for at precision 6.
    /// A column or nested field that the file lacks is null. No row outside `rows` will be picked.
    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>>;
}

/// The rows from the end of the zone before.
pub(crate) struct Zone {
    pub(crate) end: u64,
    /// No value is null or outside these, which need not be values themselves.
    pub(crate) bounds: Option<(Datum<'static>, Datum<'static>)>,
}

/// Moves forward through some columns of a file.
pub(crate) trait RowCursor: Send {
    /// The picked rows of each column, in exactly the field's Arrow type. A pick never starts
    /// before the end of the previous one.
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>>;

    /// Lets later reads give any column in one of these forms, where that is cheaper.
    fn allow(&mut self, _encodings: Encodings) {}

    /// Takes the pages and dictionaries that reading from this row on will need.
    fn load(&mut self, _row: u64) -> Result<()> {
        Ok(())
    }

    /// Some rows of the only column, if the file stores just these with a small dictionary. After
    /// `None` they can still be read.
    fn read_coded(&mut self, _rows: Range<u64>) -> Result<Option<Coded>> {
        Ok(None)
    }
}

/// For each row, the place of its value.
pub(crate) struct Coded {
    pub(crate) values: ArrayRef,
    pub(crate) codes: Vec<u16>,
}

/// Dropping it unfinished discards the file.
pub(crate) trait FileWriter: Send {
    fn write(&mut self, batch: &Batch) -> Result<()>;

    /// The bytes written, plus an estimate for the rows still buffered.
    fn estimated_size(&self) -> u64;

    /// The memory held for rows that are not written yet.
    fn buffered_bytes(&self) -> usize;

    /// The memory that describes what is written already, and stays until the file is finished.
    fn footer_bytes(&self) -> usize {
        0
    }

    /// Keeps a text in the footer, for [`DataFile::note`].
    fn note(&mut self, _key: &str, _text: String) -> Result<()> {
        Err(Error::internal("this format keeps no notes"))
    }

    /// Ends the row group, stripe or block, after which next to nothing is buffered.
    fn flush(&mut self) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<WrittenFile>;
}

pub(crate) struct WrittenFile {
    pub(crate) size: u64,
    /// One per top-level column.
    pub(crate) columns: Vec<ColumnSummary>,
}

/// Exact bounds in Java's order. They are null if all values are, or if the type has no order.
#[derive(Clone, Debug)]
pub(crate) struct ColumnSummary {
    pub(crate) min: Datum<'static>,
    pub(crate) max: Datum<'static>,
    pub(crate) null_count: u64,
}

#[cold]
pub(super) fn unexpected_null() -> Error {
    Error::invalid_argument("a null where the type is NOT NULL")
}
