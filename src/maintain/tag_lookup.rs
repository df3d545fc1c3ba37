//! A table's tags, from its catalog if that keeps them.

use crate::error::Result;
use crate::meta::{Matter, Snapshot};
use crate::store::FileStore;

pub(crate) fn tag_names(store: &FileStore) -> Result<Vec<String>> {
    store.keeper().decide(
        Matter::Optional,
        |catalog, env, branch| catalog.tag_names(env, branch),
        || store.tags().names(),
    )
}

pub(crate) fn tagged_snapshot(store: &FileStore, name: &str) -> Result<Snapshot> {
    store.keeper().decide(
        Matter::Optional,
        |catalog, env, branch| catalog.tagged_snapshot(env, branch, name),
        || Ok(store.tags().get(name)?.snapshot),
    )
}
