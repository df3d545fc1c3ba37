//! What the edits of all kinds of table share.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::values::Values;
use crate::error::Result;
use crate::meta::CommitMessage;
use crate::runtime::{Env, Reservation};
use crate::store::FileStore;
use crate::types::{DataField, system_fields};
use crate::write::remove_new_files;

/// What waits for the end of an edit goes to the disk beyond this, or an eighth of the limit.
const MOST_HELD_BYTES: usize = 64 << 20;

/// The columns that tell an edit which row is meant.
pub(crate) fn address_fields(store: &FileStore) -> Result<Vec<DataField>> {
    let (schema, [row_id, _]) = (store.schema(), system_fields::row_tracking());
    if store.has_primary_key() {
        schema.fields_named(&schema.primary_keys)
    } else if store.options().layout.data_evolution {
        Ok(vec![row_id])
    } else {
        Ok(system_fields::address().into())
    }
}

/// How one kind of table takes changes. Many threads may call it at once.
pub(super) trait Editor: Send + Sync {
    /// Checks a few rows, and changes nothing. Without values they are to be deleted.
    fn stage(&self, addresses: &RecordBatch, values: Option<Values>) -> Result<Staged<'_>>;

    fn stage_inserts<'a>(&'a self, rows: &'a RecordBatch) -> Result<Staged<'a>>;

    fn finish(self: Box<Self>) -> Result<Unhanded>;
}

/// Changes that have passed their checks.
pub(super) struct Staged<'a> {
    pub(super) bytes: usize,
    /// Makes them, and says how many rows that changed.
    pub(super) take: Box<dyn FnOnce() -> Result<u64> + 'a>,
}

/// Messages whose files are deleted when this is dropped.
pub(super) struct Unhanded {
    pub(super) store: Arc<FileStore>,
    pub(super) messages: Vec<CommitMessage>,
}

impl Unhanded {
    pub(super) fn new(store: &Arc<FileStore>) -> Self {
        Self { store: store.clone(), messages: Vec::new() }
    }

    pub(super) fn hand_over(mut self) -> Vec<CommitMessage> {
        std::mem::take(&mut self.messages)
    }
}

impl Drop for Unhanded {
    fn drop(&mut self) {
        self.messages.iter().for_each(|message| remove_new_files(&self.store, message));
    }
}

/// Charges for so many more bytes that wait for the end of an edit, unless they must be spilled.
pub(super) fn may_hold(env: &Env, memory: &mut Reservation, bytes: usize) -> bool {
    let total = memory.bytes().saturating_add(bytes);
    total <= env.limit_over(8).min(MOST_HELD_BYTES) && memory.resize_or_yield(total).is_ok()
}
