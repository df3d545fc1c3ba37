//! Files name their schema by its id, which a fast-forward may remove or give to other columns.

use std::collections::BTreeSet;

use super::changes::Changes;
use crate::error::{Error, Result};
use crate::meta::{FileKind, TableSchema};
use crate::store::FileStore;

/// The id of the branch's latest schema. CONFLICT if the new files could not be read there.
pub(super) fn latest_id_for(store: &FileStore, changes: &Changes) -> Result<i64> {
    let (schemas, own) = (store.schemas(), store.schema());
    let stored = schemas.ids()?;
    let latest = *stored.last().ok_or_else(|| store.gone())?;
    let added = changes.of_kind(FileKind::Add).chain(&changes.changelog);
    for id in added.map(|entry| entry.file.schema_id).collect::<BTreeSet<_>>() {
        // All branches start with the same schema, so the first needs no reading.
        if !stored.contains(&id) || (id == own.id && id > 0 && !is_alike(own, &schemas.get(id)?)) {
            return Err(Error::conflict(format_args!(
                "the files were written with a schema {id} that branch '{}' does not have, as \
                 after a fast-forward; load the table again and write the rows anew",
                store.branch()
            )));
        }
    }
    Ok(latest)
}

fn is_alike(a: &TableSchema, b: &TableSchema) -> bool {
    let [a, b] = [a, b].map(|schema| schema.fields.iter().map(|it| (it.id, &it.name, it.kind())));
    a.eq(b)
}
