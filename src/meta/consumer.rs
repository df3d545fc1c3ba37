//! `consumer/consumer-<id>`: how far a streaming reader has come.

use serde::{Deserialize, Serialize};

use super::SnapshotMark;
use super::json;
use crate::error::Result;
use crate::io::{FileIo, PutMode, path};

const PREFIX: &str = "consumer-";

/// Where a stream goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Position {
    pub(crate) next_snapshot: i64,
    /// Of the mark of the snapshot before it. Other implementations neither write nor read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    previous_digest: Option<u32>,
}

impl Position {
    /// In whichever history has that id.
    pub(crate) fn at(next_snapshot: i64) -> Self {
        Self { next_snapshot, previous_digest: None }
    }

    pub(crate) fn after(previous: SnapshotMark) -> Self {
        let previous_digest = (previous != SnapshotMark::EMPTY).then(|| previous.digest());
        Self { next_snapshot: previous.id.saturating_add(1), previous_digest }
    }

    pub(crate) fn previous(self) -> Option<SnapshotMark> {
        Some(SnapshotMark::new(self.next_snapshot.saturating_sub(1), self.previous_digest?))
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        json::parse(json)
    }

    pub(crate) fn to_json(self) -> Result<String> {
        json::print(&self)
    }
}

pub(crate) struct ConsumerManager {
    io: FileIo,
    directory: String,
}

impl ConsumerManager {
    pub(crate) fn new(io: FileIo, branch_root: &str) -> Self {
        Self { io, directory: path::join(branch_root, "consumer") }
    }

    pub(crate) fn path(&self, id: &str) -> Result<String> {
        json::check_name("consumer id", id)?;
        Ok(format!("{}/{PREFIX}{id}", self.directory))
    }

    pub(crate) fn position(&self, id: &str) -> Result<Option<Position>> {
        json::read(&self.io, &self.path(id)?, Position::from_json)
    }

    pub(crate) fn next_snapshot(&self, id: &str) -> Result<Option<i64>> {
        Ok(self.position(id)?.map(|position| position.next_snapshot))
    }

    pub(crate) fn reset(&self, id: &str, position: Position) -> Result<()> {
        self.io.put(&self.path(id)?, position.to_json()?, PutMode::Replace)
    }

    /// Each consumer's id and next snapshot, sorted by id.
    pub(crate) fn all(&self) -> Result<Vec<(String, i64)>> {
        let ids = json::list_names(&self.io, &self.directory, PREFIX)?;
        let read = |id: String| Ok(self.next_snapshot(&id)?.map(|next| (id, next)));
        Ok(self.io.env().map_io(ids, read)?.into_iter().flatten().collect())
    }
}
