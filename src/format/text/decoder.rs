//! What each text format does with one record.

use super::column::ColumnBuilder;
use super::records::Records;
use crate::error::Result;

/// What became of a record.
pub(super) enum Decoded {
    Row,
    Skipped,
    EndOfFile,
}

pub(super) trait Decoder: Send {
    /// There is a column for each wanted field.
    fn decode(&mut self, records: &mut Records, columns: &mut [ColumnBuilder]) -> Result<Decoded>;
}
