//! A write's settings, and what they mean for a file store.

use std::sync::Arc;

use super::FileStoreTable;
use super::blob_source::store_for_writing;
use super::commit::user_or_random;
use crate::compact;
use crate::error::Result;
use crate::maintain::AfterCommit;
use crate::options::Operation;
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::write::{PartialWrite, WriteSpec, WriterSlot};

#[derive(Clone, Default)]
pub(crate) struct WriteSettings {
    pub(crate) commit_user: Option<String>,
    /// The caller vouches that its Arrow arrays are well-formed.
    pub(crate) trust_input: bool,
    pub(crate) overwrite: bool,
    pub(crate) slot: WriterSlot,
    pub(crate) realtime: Option<Arc<RealtimeContext>>,
    pub(crate) partial: PartialWrite,
}

pub(super) fn spec_of_file_store(
    table: &FileStoreTable,
    settings: &WriteSettings,
) -> Result<(Arc<FileStore>, WriteSpec)> {
    let store = &committable_store(table)?;
    let commit_user = user_or_random(settings.commit_user.as_deref(), store);
    let WriteSettings { overwrite, slot, .. } = *settings;
    let compactors = Some(compact::in_writer(store, !overwrite));
    let (partial, keeps_descriptors) = (settings.partial.clone(), false);
    Ok((
        store.clone(),
        WriteSpec { commit_user, overwrite, slot, partial, keeps_descriptors, compactors },
    ))
}

/// What would stop the commit stops the writer, before it has written anything.
pub(super) fn committable_store(table: &FileStoreTable) -> Result<Arc<FileStore>> {
    let store = store_for_writing(table)?;
    store.check(Operation::Commit)?;
    AfterCommit::new(&store)?;
    Ok(store)
}
