//! `statistics/stat-<uuid>`: what ANALYZE found in a snapshot. Later snapshots name it too.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Snapshot, TablePaths, json};
use crate::error::{Result, ResultExt};
use crate::io::{FileIo, PutMode, path};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Analysis {
    pub(crate) snapshot_id: i64,
    pub(crate) schema_id: i64,
    pub(crate) merged_record_count: Option<i64>,
    pub(crate) merged_record_size: Option<i64>,
    /// By column name.
    pub(crate) col_stats: Option<Map<String, Value>>,
}

impl Analysis {
    pub(crate) const COLUMN_ID: &str = "colId";
    pub(crate) const DISTINCT_COUNT: &str = "distinctCount";

    pub(crate) fn of(io: &FileIo, paths: &TablePaths, snapshot: &Snapshot) -> Result<Option<Self>> {
        let Some(file) = snapshot.statistics.as_ref().map(|name| paths.statistics(name)) else {
            return Ok(None);
        };
        json::parse(&io.read(&file, None)?).context(|| path::printable(&file)).map(Some)
    }

    pub(crate) fn write(&self, io: &FileIo, paths: &TablePaths, name: &str) -> Result<()> {
        io.put(&paths.statistics(name), json::print(self)?, PutMode::Replace)
    }

    /// Pairs of a field id and its number of distinct values.
    pub(crate) fn distinct_counts(&self) -> impl Iterator<Item = (i64, u64)> {
        let columns = self.col_stats.iter().flat_map(Map::values);
        columns.filter_map(|column| {
            column[Self::COLUMN_ID].as_i64().zip(column[Self::DISTINCT_COUNT].as_u64())
        })
    }
}
