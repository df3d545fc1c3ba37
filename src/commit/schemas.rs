//! Files name their schema by its id, which a fast-forward or a new table may give to other columns.

use std::collections::BTreeSet;

use super::changes::Changes;
use crate::error::{Error, Result};
use crate::meta::FileKind;
use crate::store::FileStore;

/// The id of the branch's latest schema, provided that the new files can be read there.
pub(super) fn latest_id_for(store: &FileStore, changes: &Changes) -> Result<i64> {
    store.check_not_replaced()?;
    let latest = store.schemas().latest_id_from(store.schema().id)?;
    let refusal = |id| {
        Error::conflict(format_args!(
            "the files were written with a schema {id} that branch '{}' does not have, as after \
             a fast-forward; load the table again and write the rows anew",
            store.branch()
        ))
    };
    let added = changes.of_kind(FileKind::Add).chain(&changes.changelog);
    if let Some(id) = added.map(|entry| entry.file.schema_id).find(|id| *id > latest) {
        return Err(refusal(id));
    }
    let claimed: BTreeSet<_> =
        changes.stamps.iter().filter_map(|(stamp, id)| Some(((*id)?, stamp.columns))).collect();
    for (id, columns) in claimed {
        if store.schema_by_id(id)?.columns_digest() != columns {
            return Err(refusal(id));
        }
    }
    Ok(latest)
}
