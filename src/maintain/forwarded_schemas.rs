//! Giving the target of a fast-forward the schemas of its source.

use bytes::Bytes;

use super::branch_copy::BranchCopy;
use crate::error::{Error, Result, ResultExt};
use crate::io::PutMode;
use crate::meta::{Snapshot, Stamp, TableSchema};
use crate::store::FileStore;

/// The schemas that the target has lost, ascending, each with its stored bytes.
pub(super) struct FormerSchemas(Vec<(TableSchema, Bytes)>);

/// Those of the target's from `first_id` on go, unless they are among the `incoming`.
pub(super) fn replace_schemas(
    source: &FileStore,
    target: &FileStore,
    incoming: &[i64],
    first_id: i64,
) -> Result<FormerSchemas> {
    let (theirs, ours, mut former) = (source.schemas(), target.schemas(), Vec::new());
    let mut missing = Vec::from(incoming);
    for id in ours.ids()? {
        let schema = ours.get(id)?;
        let stays = if incoming.contains(&id) { schema == theirs.get(id)? } else { id < first_id };
        if stays {
            missing.retain(|other| *other != id);
        } else {
            former.push((schema, target.io().read(&ours.path(id), None)?));
        }
    }
    let copy = BranchCopy::new(source, target);
    missing.into_iter().try_for_each(|id| copy.schema(id, PutMode::Replace))?;
    for (schema, _) in former.iter().rev().filter(|(schema, _)| !incoming.contains(&schema.id)) {
        target.io().remove(&ours.path(schema.id))?;
    }
    Ok(FormerSchemas(former))
}

impl FormerSchemas {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts them back, unless the commit that overtook the fast-forward used the new ones.
    pub(super) fn restore_for(&self, target: &FileStore, snapshot_id: i64) -> Result<()> {
        let (schemas, snapshot) = (target.schemas(), target.snapshots().get(snapshot_id)?);
        let columns = Stamp::of(&snapshot.base_manifest_list).map(|stamp| stamp.columns);
        let mut is_needed = false;
        for (former, _) in &self.0 {
            is_needed |= match schemas.get(former.id).optional()? {
                None => former.id <= snapshot.schema_id,
                Some(new) => columns.is_none_or(|used| {
                    used == former.columns_digest() && used != new.columns_digest()
                }),
            };
        }
        let Some((last, _)) = self.0.last().filter(|_| is_needed) else { return Ok(()) };
        for (schema, json) in &self.0 {
            target.io().put(&schemas.path(schema.id), json.clone(), PutMode::Replace)?;
        }
        let mut later =
            schemas.ids()?.into_iter().rev().filter(|id| *id > last.id.max(snapshot.schema_id));
        later.try_for_each(|id| target.io().remove(&schemas.path(id)))
    }
}

/// Schema ids repeat across branches. A snapshot that stays must not find other columns under its.
pub(super) fn check_keeps_columns(
    source: &FileStore,
    target: &FileStore,
    staying: &Snapshot,
    incoming: &[i64],
) -> Result<()> {
    for id in target.schemas().ids()?.into_iter().filter(|id| *id <= staying.schema_id) {
        let columns = |store: &FileStore| store.schemas().get(id).map(|schema| schema.fields);
        if !incoming.contains(&id) || columns(source)? != columns(target)? {
            return Err(Error::invalid_state(format_args!(
                "snapshot {} of branch '{}' would stay but lose its schema {id}, which branch \
                 '{}' does not share; expire it and delete its tags first",
                staying.id,
                target.branch(),
                source.branch()
            )));
        }
    }
    Ok(())
}
