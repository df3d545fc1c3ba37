//! Tags and branches of a table whose catalog may keep its history.

use std::sync::Arc;
use std::time::Duration;

use super::{BranchManager, tags};
use crate::error::Result;
use crate::meta::{BranchChange, Snapshot, VersionCatalog, if_offered};
use crate::store::FileStore;

/// Asks the catalog, and goes to the files if there is none or it does not offer this.
pub(super) fn catalog_or_files<T>(
    store: &FileStore,
    ask: impl FnOnce(&dyn VersionCatalog) -> Result<T>,
    on_files: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let answer = store.catalog().map_or(Ok(None), |catalog| if_offered(ask(&**catalog)))?;
    answer.map_or_else(on_files, Ok)
}

pub(crate) fn create_tag(
    store: &FileStore,
    name: &str,
    snapshot_id: Option<i64>,
    lifetime: Option<Duration>,
) -> Result<()> {
    let lifetime = lifetime.or(store.options().retention.tags.default_lifetime);
    catalog_or_files(
        store,
        |catalog| catalog.create_tag(store.env(), store.branch(), name, snapshot_id, lifetime),
        || tags::create(store, name, snapshot_id, lifetime),
    )
}

pub(crate) fn delete_tag(store: &FileStore, name: &str) -> Result<()> {
    catalog_or_files(
        store,
        |catalog| catalog.delete_tag(store.env(), store.branch(), name),
        || tags::delete(store, name),
    )
}

pub(crate) fn tag_names(store: &FileStore) -> Result<Vec<String>> {
    catalog_or_files(
        store,
        |catalog| catalog.tag_names(store.env(), store.branch()),
        || store.tags().names(),
    )
}

pub(crate) fn tagged_snapshot(store: &FileStore, name: &str) -> Result<Snapshot> {
    catalog_or_files(
        store,
        |catalog| catalog.tagged_snapshot(store.env(), store.branch(), name),
        || Ok(store.tags().get(name)?.snapshot),
    )
}

pub(crate) struct CatalogBranches(pub(crate) Arc<dyn VersionCatalog>);

impl CatalogBranches {
    fn change(&self, store: &FileStore, name: &str, change: BranchChange<'_>) -> Result<()> {
        self.0.change_branch(store.env(), store.branch(), name, change)
    }
}

impl BranchManager for CatalogBranches {
    fn list(&self, store: &FileStore) -> Result<Vec<String>> {
        self.0.branch_names(store.env(), store.branch())
    }

    fn create(&self, store: &FileStore, name: &str, from_tag: Option<&str>) -> Result<()> {
        self.change(store, name, BranchChange::Create { from_tag })
    }

    fn rename(&self, store: &FileStore, name: &str, new_name: &str) -> Result<()> {
        self.change(store, name, BranchChange::Rename { to: new_name })
    }

    fn delete(&self, store: &FileStore, name: &str) -> Result<()> {
        self.change(store, name, BranchChange::Delete)
    }

    fn fast_forward(&self, store: &FileStore, source: &str) -> Result<()> {
        self.change(store, source, BranchChange::FastForward)
    }
}
