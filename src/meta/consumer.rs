//! `consumer/consumer-<id>`: how far a streaming reader has come.

use serde::{Deserialize, Serialize};

use super::json;
use crate::error::Result;
use crate::io::{FileIo, PutMode, path};

const PREFIX: &str = "consumer-";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Consumer {
    next_snapshot: i64,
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

    pub(crate) fn next_snapshot(&self, id: &str) -> Result<Option<i64>> {
        let consumer = json::read(&self.io, &self.path(id)?, json::parse::<Consumer>)?;
        Ok(consumer.map(|consumer| consumer.next_snapshot))
    }

    pub(crate) fn reset(&self, id: &str, next_snapshot: i64) -> Result<()> {
        self.io.put(&self.path(id)?, json::print(&Consumer { next_snapshot })?, PutMode::Replace)
    }

    /// Each consumer's id and next snapshot, sorted by id.
    pub(crate) fn all(&self) -> Result<Vec<(String, i64)>> {
        let ids = json::list_names(&self.io, &self.directory, PREFIX)?;
        let read = |id: String| Ok(self.next_snapshot(&id)?.map(|next| (id, next)));
        Ok(self.io.env().map_io(ids, read)?.into_iter().flatten().collect())
    }
}
