//! `snapshot/snapshot-<id>`: one committed state of a table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::mark::SnapshotMark;
use super::{Stamp, json};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum CommitKind {
    #[default]
    Append,
    Compact,
    Overwrite,
    Analyze,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Snapshot {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uuid: Option<String>,
    pub(crate) id: i64,
    pub(crate) schema_id: i64,
    pub(crate) base_manifest_list: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) base_manifest_list_size: Option<u64>,
    pub(crate) delta_manifest_list: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delta_manifest_list_size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changelog_manifest_list: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changelog_manifest_list_size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) index_manifest: Option<String>,
    pub(crate) commit_user: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) writer_version: Option<String>,
    pub(crate) commit_identifier: i64,
    pub(crate) commit_kind: CommitKind,
    pub(crate) time_millis: i64,
    /// Rows in live files, before merging.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) total_record_count: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delta_record_count: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changelog_record_count: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) watermark: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) statistics: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) properties: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_row_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) operation: Option<String>,
    /// Keys of other writers, kept for when the snapshot is copied.
    #[serde(flatten)]
    pub(crate) unknown: serde_json::Map<String, serde_json::Value>,
}

impl SnapshotMark {
    pub(crate) fn of(snapshot: Option<&Snapshot>) -> Self {
        snapshot.map_or(Self::EMPTY, Snapshot::mark)
    }
}

impl Snapshot {
    pub(crate) const VERSION: i32 = 3;
    pub(crate) const FIRST_ID: i64 = 1;

    pub(crate) const MAX_SEQUENCE_PROPERTY: &str = "sequence.generation.max-sequence-number";

    pub(crate) const WRITER_VERSION: &str = concat!("libpaimon-", env!("CARGO_PKG_VERSION"));

    /// Whether any release of this library committed it.
    pub(crate) fn is_ours(&self) -> bool {
        self.writer_version.as_ref().is_some_and(|writer| writer.starts_with("libpaimon-"))
    }

    /// Every implementation gives each commit's delta a name of its own. Not all write a UUID.
    pub(crate) fn mark(&self) -> SnapshotMark {
        SnapshotMark::new(self.id, crc32fast::hash(self.delta_manifest_list.as_bytes()))
    }

    /// The snapshot that this one was made on top of, if its writer says so.
    pub(crate) fn parent(&self) -> Option<SnapshotMark> {
        let basis = Stamp::of(&self.base_manifest_list)?.basis;
        (basis.id + 1 == self.id).then_some(basis)
    }

    /// The highest sequence number of any file so far, if the table records it.
    pub(crate) fn max_sequence_number(&self) -> Result<Option<i64>> {
        let key = Self::MAX_SEQUENCE_PROPERTY;
        let Some(text) = self.properties.as_ref().and_then(|all| all.get(key)) else {
            return Ok(None);
        };
        let bad = |_| Error::corrupt(format_args!("snapshot property '{key}' is '{text}'"));
        text.parse().map(Some).map_err(bad)
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        let snapshot: Self = json::parse(json)?;
        // Without this optional key, deleted rows would come back and the indexes look unused.
        let is_index = |name: &str| name.starts_with("index-manifest-");
        let stray = snapshot.unknown.iter().find(|(_, value)| value.as_str().is_some_and(is_index));
        if let (None, Some((key, _))) = (&snapshot.index_manifest, stray) {
            return Err(Error::corrupt(format_args!(
                "its index manifest is under the key '{key}'"
            )));
        }
        Ok(snapshot)
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        json::print(self)
    }

    /// Flink commits the lowest long before it has seen a watermark.
    pub(crate) fn real_watermark(&self) -> Option<i64> {
        self.watermark.filter(|watermark| *watermark != i64::MIN)
    }
}
