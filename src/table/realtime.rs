//! The writer of either kind, and the offsets at which a real-time source is replayed.

use arrow_array::RecordBatch;

use crate::commit::{Committable, PartitionSpec, partition_named};
use crate::error::{Error, Result};
use crate::meta::Offsets;
use crate::store::FileStore;
use crate::store::realtime::stored_offsets;
use crate::write::{RealtimeWrite, TableWrite};

pub(crate) enum Writer {
    Ordinary(Box<TableWrite>),
    Realtime(Box<RealtimeWrite>),
}

impl Writer {
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Ordinary(writer) => writer.write(batch),
            Self::Realtime(writer) => writer.write(batch),
        }
    }

    pub(crate) fn seal(&mut self) -> Result<()> {
        match self {
            Self::Ordinary(_) => Err(Error::invalid_state("only a real-time writer can be sealed")),
            Self::Realtime(writer) => writer.seal(),
        }
    }

    pub(crate) fn prepare_commit(&mut self, identifier: i64) -> Result<Committable> {
        let (messages, ranges) = match self {
            Self::Ordinary(writer) => (writer.prepare_commit(identifier)?, Vec::new()),
            Self::Realtime(writer) => writer.prepare_commit(identifier)?,
        };
        let mut committable = Committable::from(messages);
        committable.add_offset_ranges(&ranges)?;
        Ok(committable)
    }
}

/// Of the snapshot that a batch scan of the table reads.
pub(crate) fn committed_offsets(store: &FileStore) -> Result<Offsets> {
    match store.pinned_snapshot() {
        Some(snapshot) => stored_offsets(store, Some(snapshot)),
        None => stored_offsets(store, store.latest_snapshot()?.as_ref()),
    }
}

pub(crate) fn committed_offset(
    store: &FileStore,
    partition: &PartitionSpec,
    bucket: i32,
) -> Result<Option<i64>> {
    let name = store.paths().partition_names().owned_spec(&partition_named(store, partition)?)?;
    Ok(committed_offsets(store)?.0.remove(&(name, bucket)))
}
