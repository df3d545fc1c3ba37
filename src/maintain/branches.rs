//! Creating, renaming, deleting and fast-forwarding branches.

use std::sync::Arc;

use super::branch_copy::BranchCopy;
use super::candidates::Candidates;
use super::fast_forward::fast_forward;
use super::reachable::sweep;
use crate::error::{Error, ErrorCode, Result};
use crate::io::{PutMode, path};
use crate::meta::{
    BranchChange, MAIN_BRANCH, SCHEMA_DIRECTORY, SchemaManager, branch_root, resolve_branch,
};
use crate::store::realtime::restate_offsets_hint;
use crate::store::{Change, FileStore};
use crate::version::{branch_directories, roots_of_all_branches};

pub(super) fn change(store: &FileStore, name: &str, change: BranchChange<'_>) -> Result<()> {
    match change {
        BranchChange::Create { from_tag } => create(store, name, from_tag),
        BranchChange::Rename { to } => rename(store, name, to),
        BranchChange::Delete => delete(store, name),
        BranchChange::FastForward => fast_forward(&*existing(store, name)?, store),
    }
}

pub(super) fn list(store: &FileStore) -> Result<Vec<String>> {
    let directories = branch_directories(store)?;
    let has_schema =
        store.env().map_io(&directories[1..], |directory| is_branch(store, directory))?;
    let names = directories[1..]
        .iter()
        .zip(has_schema)
        .filter(|(_, has)| *has)
        .map(|(directory, _)| path::file_name(directory));
    Ok(names.filter_map(|name| name.strip_prefix("branch-")).map(From::from).collect())
}

fn create(store: &FileStore, name: &str, from_tag: Option<&str>) -> Result<()> {
    let directory = vacant(store, name)?;
    let tag = from_tag.map(|name| store.tags().get(name).map(|tag| (name, tag))).transpose()?;
    let mut schemas = store.schemas().ids()?;
    schemas.retain(|id| tag.as_ref().is_none_or(|(_, tag)| *id <= tag.snapshot.schema_id));
    let Some((first, later)) = schemas.split_first() else {
        return Err(store.gone());
    };
    let target = store.with(Change::Branch(resolve_branch(Some(name))?));
    let mut copy = BranchCopy::new(store, &target);
    // The first file claims the name.
    copy.schema(*first, PutMode::IfAbsent).map_err(|error| match error.code() {
        ErrorCode::AlreadyExists => taken(name),
        _ => {
            remove_if_empty(store, &directory);
            error
        }
    })?;
    let mut fill = || {
        later.iter().try_for_each(|id| copy.schema(*id, PutMode::Replace))?;
        let Some((tag_name, tag)) = &tag else { return Ok(()) };
        copy.tag(tag_name, tag)?;
        copy.snapshot(&tag.snapshot, PutMode::Replace)?;
        restate_offsets_hint(&target, &target.snapshots().get(tag.snapshot.id)?)?;
        // If the tag went before its copy was in place, its files may be going too.
        if store.tags().get(tag_name)?.snapshot != tag.snapshot {
            return Err(Error::conflict(format_args!("tag '{tag_name}' has just moved")));
        }
        Ok(())
    };
    fill().or_else(|error| store.io().uncancellable().remove_tree(&directory).and(Err(error)))
}

fn rename(store: &FileStore, name: &str, new_name: &str) -> Result<()> {
    let from = existing(store, name)?;
    store.io().rename(from.paths().branch_root(), &vacant(store, new_name)?)?;
    let renamed = store.with(Change::Branch(new_name));
    BranchCopy::new(&renamed, &renamed).restate_offsets()
}

fn delete(store: &FileStore, name: &str) -> Result<()> {
    let branch = existing(store, name)?;
    let directory = branch.paths().branch_root();
    let (mut candidates, mut leaving) = (Candidates::new(store), Vec::new());
    let prefix = path::join(directory, "");
    for root in
        roots_of_all_branches(store)?.into_iter().filter(|root| root.path.starts_with(&prefix))
    {
        // A damaged branch can be deleted too. Its files become orphans.
        root.read(store)
            .into_iter()
            .try_for_each(|snapshot| candidates.add_everything(&snapshot))?;
        leaving.push(root.path);
    }
    let remove = || {
        // The schemas go last, so that it is a branch for as long as it keeps files.
        for roots in ["snapshot", "changelog", "tag"] {
            store.io().remove_tree(&path::join(directory, roots))?;
        }
        store.io().remove_tree(directory)
    };
    if leaving.is_empty() { remove() } else { sweep(store, candidates, &leaving, remove) }
}

/// A directory without a schema is what a failed call has left.
fn is_branch(store: &FileStore, directory: &str) -> Result<bool> {
    Ok(!SchemaManager::new(store.io().clone(), directory).ids()?.is_empty())
}

pub(super) fn existing(store: &FileStore, name: &str) -> Result<Arc<FileStore>> {
    let branch = store.with(Change::Branch(resolve_branch(Some(name))?));
    if branch.branch() == MAIN_BRANCH || !store.io().exists(branch.paths().branch_root())? {
        return Err(Error::not_found(format_args!("branch '{name}' does not exist")));
    }
    Ok(branch)
}

/// The directory of a branch that does not exist yet.
fn vacant(store: &FileStore, name: &str) -> Result<String> {
    let directory = branch_root(store.paths().root(), name);
    if is_branch(store, &directory)? {
        return Err(taken(name));
    }
    // What a failed call or a late consumer has left must not become part of the new branch.
    for child in store.io().list(&directory)?.iter().filter(|child| child.name != SCHEMA_DIRECTORY)
    {
        store.io().remove_tree(&path::join(&directory, &child.name))?;
    }
    remove_if_empty(store, &directory);
    Ok(directory)
}

fn taken(name: &str) -> Error {
    Error::already_exists(format_args!("branch '{name}' already exists"))
}

/// Another call may be making the branch.
fn remove_if_empty(store: &FileStore, directory: &str) {
    for directory in [&path::join(directory, SCHEMA_DIRECTORY), directory] {
        drop(store.io().remove(directory));
    }
}
