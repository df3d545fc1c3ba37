//! Options of tables with data evolution.

use super::{ByteSize, RawOptions};
use crate::error::Result;

/// What becomes of a global index when one of its columns is updated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum IndexUpdateAction {
    #[default]
    Refuse,
    DropOfPartition,
    /// Compaction then records when each column last changed, for a later refresh.
    Ignore,
}

const INDEX_UPDATE_ACTIONS: [(&str, IndexUpdateAction); 3] = [
    ("THROW_ERROR", IndexUpdateAction::Refuse),
    ("DROP_PARTITION_INDEX", IndexUpdateAction::DropOfPartition),
    ("IGNORE", IndexUpdateAction::Ignore),
];

#[derive(Clone, Debug)]
pub(crate) struct EvolutionOptions {
    /// Otherwise a BLOB file weighs as much in a split as opening it does.
    pub(crate) splits_weigh_blobs: bool,
    /// Whether a file may hold only some fields of a ROW.
    pub(crate) splits_rows: bool,
    /// If set, VECTOR columns go to files of their own.
    pub(crate) vector_format: Option<String>,
    pub(crate) vector_target_size: Option<ByteSize>,
    /// Not checked until a compaction starts.
    pub(crate) fewest_files_per_task: i64,
    pub(crate) rewrite_row_ids: bool,
    pub(crate) index_update_action: IndexUpdateAction,
}

impl EvolutionOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let reads_payloads = !raw.value_or("blob-as-descriptor", false)?;
        // Each file follows the value in its own schema.
        raw.value::<bool>("data-evolution.write-cols-optimization.enabled")?;
        let lower_case = |key| raw.text(key).map(|text| text.trim().to_ascii_lowercase());
        Ok(Self {
            splits_weigh_blobs: raw.value_or("blob.split-by-file-size", reads_payloads)?,
            splits_rows: raw.value_or("data-evolution.nested-field.enabled", false)?,
            vector_format: lower_case("vector.file.format").filter(|name| !name.is_empty()),
            vector_target_size: raw.value("vector.target-file-size")?,
            fewest_files_per_task: raw.value_or("compaction.min.file-num", 5)?,
            rewrite_row_ids: raw.value_or("data-evolution.compaction.rewrite-row-ids", false)?,
            index_update_action: raw
                .choice("global-index.column-update-action", &INDEX_UPDATE_ACTIONS)?
                .unwrap_or_default(),
        })
    }
}
