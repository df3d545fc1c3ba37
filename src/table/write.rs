//! Starting a write.

use super::Context;
use super::commit::user_or_random;
use crate::compact;
use crate::error::Result;
use crate::write::{TableWrite, WriteSpec, WriterSlot};

pub(crate) type WriteContext = Context<WriteSettings>;

#[derive(Clone, Default)]
pub(crate) struct WriteSettings {
    pub(crate) commit_user: Option<String>,
    /// The caller vouches that its Arrow arrays are well-formed.
    pub(crate) trust_input: bool,
    pub(crate) overwrite: bool,
    pub(crate) slot: WriterSlot,
}

impl WriteContext {
    pub(crate) fn new_write(&self) -> Result<TableWrite> {
        let table = self.resolve("write")?;
        let store = table.as_file_store("write")?.store();
        let commit_user = user_or_random(self.settings.commit_user.as_deref(), store);
        let WriteSettings { overwrite, slot, .. } = self.settings;
        TableWrite::new(
            store.clone(),
            WriteSpec {
                commit_user,
                overwrite,
                slot,
                compactors: Some(compact::in_writer(store, !self.settings.overwrite)),
            },
        )
    }
}
