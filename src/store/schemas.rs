//! The schemas that a table's files name by id, and whether a handle's own still is one of them.

use std::sync::Arc;

use super::FileStore;
use super::known_schemas::SchemaOrigin;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{MAIN_BRANCH, Snapshot, TableSchema};
use crate::runtime::lock;

impl FileStore {
    pub(crate) fn schema_by_id(&self, id: i64) -> Result<Arc<TableSchema>> {
        if id == self.schema().id {
            return Ok(self.schema().clone());
        }
        if let Some(known) = lock(&self.known_schemas).by_id.get(&id) {
            return Ok(known.clone());
        }
        let schema = Arc::new(self.schemas().get(id)?);
        Ok(lock(&self.known_schemas).by_id.entry(id).or_insert(schema).clone())
    }

    /// A fast-forward may give their ids to other schemas while the handle's own stays.
    pub(crate) fn forget_later_schemas(&self) {
        lock(&self.known_schemas).by_id.retain(|id, _| *id < self.schema().id);
    }

    /// Fails if the path now holds another table, or the branch has other columns under the
    /// handle's schema id. Call it after reading what is to be vouched for.
    pub(crate) fn check_not_replaced(&self) -> Result<()> {
        self.forget_later_schemas();
        let own = &self.loaded_schema;
        match self.schemas().get(own.id).optional()? {
            Some(stored) if stored.is_same_version(own) => Ok(()),
            None if self.schemas().ids()?.is_empty() => match self.origin {
                SchemaOrigin::Files => Err(self.gone()),
                SchemaOrigin::Catalog | SchemaOrigin::Caller => Ok(()),
            },
            _ => Err(Error::invalid_state(format_args!(
                "branch '{}' no longer has the schema {} of this table handle, as after a \
                 fast-forward or when a table is created anew; load the table again",
                self.branch(),
                own.id
            ))),
        }
    }

    /// [`Self::check_not_replaced`] for a reader of `snapshot`. Asking again costs nothing.
    pub(crate) fn check_can_read(&self, snapshot: Option<&Snapshot>) -> Result<()> {
        let mark = snapshot.map(Snapshot::mark);
        let is_confirmed = mark.is_some() && lock(&self.known_schemas).confirmed_at == mark;
        if is_confirmed {
            return Ok(());
        }
        match self.origin {
            SchemaOrigin::Caller => self.forget_later_schemas(),
            SchemaOrigin::Files | SchemaOrigin::Catalog => self.check_not_replaced()?,
        }
        lock(&self.known_schemas).confirmed_at = mark;
        Ok(())
    }

    /// The latest snapshot of the table that this handle was loaded from, and of no other.
    pub(crate) fn latest_snapshot(&self) -> Result<Option<Snapshot>> {
        let latest = self.snapshots().latest()?;
        self.check_can_read(latest.as_ref())?;
        Ok(latest)
    }

    /// The error for when no schema is stored any more.
    pub(crate) fn gone(&self) -> Error {
        match self.branch() {
            MAIN_BRANCH => Error::not_found("the table has been dropped"),
            branch => Error::not_found(format_args!("branch '{branch}' no longer exists")),
        }
    }
}
