//! What each type of global index implements.

use super::answers::Answers;
use super::file::IndexFile;
use super::search::{Best, Piece, Search, Values};
use crate::error::{Error, Result};
use crate::io::{FileIo, OutputFile};
use crate::options::TableOptions;
use crate::types::DataField;

pub(crate) trait IndexType: Sync {
    /// As the index manifest has it.
    fn name(&self) -> &'static str;

    fn answers(&self) -> Answers;

    /// What every file of one build shares. It travels in the build's tasks, so it must stay
    /// readable. `existing` is a file of the index that is being refreshed.
    fn settings(
        &self,
        _io: &FileIo,
        _options: &TableOptions,
        _column: &DataField,
        _existing: Option<&IndexFile>,
    ) -> Result<serde_json::Value> {
        Ok(serde_json::Value::Null)
    }

    /// Gives the file's size and its summary for the manifest, or `None` if there is nothing to
    /// index. After MEMORY_LIMIT it is tried again with fewer rows.
    fn write(&self, input: IndexInput<'_>, file: OutputFile) -> Result<Option<(u64, Vec<u8>)>>;

    /// For each query, the best of the piece's rows.
    fn best(&self, _file: &IndexFile, _piece: &Piece<'_>, _search: &Search) -> Result<Vec<Best>> {
        Err(Error::invalid_argument(format_args!("a {} index ranks no rows", self.name())))
    }
}

#[cfg_attr(not(feature = "vector"), allow(dead_code))]
pub(crate) struct IndexInput<'a> {
    pub(crate) options: &'a TableOptions,
    pub(crate) settings: &'a serde_json::Value,
    pub(crate) column: &'a DataField,
    pub(crate) first_row_id: u64,
    pub(crate) values: Values,
}
