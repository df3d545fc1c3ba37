//! Starting a write.

use std::sync::Arc;

use super::blob_source::store_for_writing;
use super::commit::user_or_random;
use super::{Context, FileStoreTable, Writer};
use crate::compact;
use crate::edit::{Edit, delete_where};
use crate::error::{Error, Result};
use crate::maintain::AfterCommit;
use crate::meta::CommitMessage;
use crate::options::Operation;
use crate::predicate::Filter;
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::write::{PartialWrite, RealtimeWrite, TableUpdate, TableWrite, WriteSpec, WriterSlot};

pub(crate) type WriteContext = Context<WriteSettings>;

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

impl WriteContext {
    pub(crate) fn new_update(&self) -> Result<TableUpdate> {
        let WriteSettings { overwrite, partial, .. } = &self.settings;
        if *overwrite || partial.first_row_id.is_some() {
            return Err(Error::invalid_argument(
                "an update neither overwrites nor has a first row id",
            ));
        }
        let table = self.resolve("update")?;
        TableUpdate::new(committable_store(table.as_file_store("update")?)?, partial)
    }

    pub(crate) fn new_edit(&self, snapshot_id: i64) -> Result<Edit> {
        let (store, spec) = self.edit_spec()?;
        Edit::new(&store, spec, snapshot_id)
    }

    /// See [`delete_where`].
    pub(crate) fn prepare_delete(
        &self,
        snapshot_id: i64,
        filter: Option<&Filter>,
        rows: Option<&mut u64>,
    ) -> Result<Vec<CommitMessage>> {
        let (store, spec) = self.edit_spec()?;
        delete_where(&store, spec, snapshot_id, filter, rows)
    }

    fn edit_spec(&self) -> Result<(Arc<FileStore>, WriteSpec)> {
        if self.settings.realtime.is_some() {
            return Err(Error::unsupported("editing real-time rows"));
        }
        spec_of_file_store(self.resolve("edit")?.as_file_store("editing rows")?, &self.settings)
    }

    pub(crate) fn new_writer(&self) -> Result<Writer> {
        let Some(context) = self.settings.realtime.clone() else {
            return Ok(Writer::Ordinary(self.new_write()?.into()));
        };
        let (store, spec) = self.spec()?;
        Ok(Writer::Realtime(RealtimeWrite::new(store, context, spec)?.into()))
    }

    /// An ordinary writer.
    pub(crate) fn new_write(&self) -> Result<TableWrite> {
        self.spec().and_then(|(store, spec)| TableWrite::new(store, spec))
    }

    fn spec(&self) -> Result<(Arc<FileStore>, WriteSpec)> {
        self.resolve("write")?.write_spec(&self.settings)
    }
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
fn committable_store(table: &FileStoreTable) -> Result<Arc<FileStore>> {
    let store = store_for_writing(table)?;
    store.check(Operation::Commit)?;
    AfterCommit::new(&store)?;
    Ok(store)
}
