//! Tags, branches and rollbacks of a table whose catalog may keep its history.

use std::time::Duration;

use super::forwarded_history::Incoming;
use super::tag_lookup::{tag_names, tagged_snapshot};
use super::{branches, rollback, tags};
use crate::error::Result;
use crate::meta::{BranchChange, Matter, RollbackTarget, Tag};
use crate::options::Operation;
use crate::store::FileStore;

pub(crate) fn create_tag(
    store: &FileStore,
    name: &str,
    snapshot_id: Option<i64>,
    lifetime: Option<Duration>,
) -> Result<()> {
    store.check(Operation::Upkeep)?;
    let lifetime = lifetime.or(store.options().retention.tags.default_lifetime);
    store.keeper().decide(
        Matter::Optional,
        |catalog, env, branch| catalog.create_tag(env, branch, name, snapshot_id, lifetime),
        || tags::create(store, name, snapshot_id, lifetime),
    )
}

pub(crate) fn delete_tag(store: &FileStore, name: &str) -> Result<()> {
    store.keeper().decide(
        Matter::Optional,
        |catalog, env, branch| catalog.delete_tag(env, branch, name),
        || tags::delete(store, name),
    )
}

/// The snapshot may have expired, if a tag holds it.
pub(crate) fn roll_back(store: &FileStore, target: RollbackTarget<'_>) -> Result<()> {
    store.keeper().decide(
        Matter::Optional,
        |catalog, env, branch| catalog.roll_back(env, branch, target),
        || store.io().check_lock().and_then(|()| rollback::roll_back(store, target)),
    )
}

/// Sorted, without main.
pub(crate) fn branch_names(store: &FileStore) -> Result<Vec<String>> {
    store.keeper().decide(
        Matter::Binding,
        |catalog, env, branch| catalog.branch_names(env, branch),
        || branches::list(store),
    )
}

/// `store` is the table on the branch that is copied from or fast-forwarded. The caller has checked
/// how the names are spelled. A missing branch or tag is NOT_FOUND, and a taken name ALREADY_EXISTS.
pub(crate) fn change_branch(store: &FileStore, name: &str, change: BranchChange<'_>) -> Result<()> {
    store.keeper().decide(
        Matter::Binding,
        |catalog, env, branch| {
            if matches!(change, BranchChange::FastForward) {
                check_discards_nothing(&*branches::existing(store, name)?, store)?;
            }
            catalog.change_branch(env, branch, name, change)
        },
        || store.io().check_lock().and_then(|()| branches::change(store, name, change)),
    )
}

/// A catalog's fast-forward discards without asking.
fn check_discards_nothing(source: &FileStore, target: &FileStore) -> Result<()> {
    if target.options().commit.fast_forward_discards {
        return Ok(());
    }
    let tags_of = |store| -> Result<Vec<_>> {
        let tag = |snapshot| Tag { snapshot, create_time: None, time_retained: None };
        let named = |name: String| tagged_snapshot(store, &name).map(|tagged| (name, tag(tagged)));
        tag_names(store)?.into_iter().map(named).collect()
    };
    let (incoming, latest) =
        (Incoming::of(source, tags_of(source)?)?, target.snapshots().latest()?);
    incoming.check_discards_nothing(target, latest.as_ref(), &tags_of(target)?)
}
