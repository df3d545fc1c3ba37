//! Which roots can reach the files that a sweep may delete.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use super::tag_names;
use crate::error::{Error, Result};
use crate::meta::{MAIN_BRANCH, Matter, resolve_branch};
use crate::store::{Change, FileStore};
use crate::version::{
    Root, RootKind, changelog_kind, roots_of_all_branches, roots_of_other_branches,
};

pub(super) enum Reach<'a> {
    /// Those of all branches.
    Everywhere,
    Near(&'a Neighbours),
}

/// For the files of a branch's oldest snapshots or changelogs. A file is in every snapshot from the
/// one that adds it until one deletes it, so the roots next to the leaving ones speak for all.
pub(super) struct Neighbours {
    /// The ids of those that leave.
    pub(super) leaving: Range<i64>,
    /// The branch's first and last snapshot that stay, and changelog next to the leaving ones.
    pub(super) roots: Vec<Root>,
}

impl Neighbours {
    /// False if one of them is missing, and so cannot speak for the rest.
    pub(super) fn add_snapshots(&mut self, store: &FileStore, ids: [i64; 2]) -> Result<bool> {
        self.add(store, ids.map(|id| store.snapshots().path(id)), RootKind::Snapshot)
    }

    /// Like [`Self::add_snapshots`].
    pub(super) fn add_changelogs(
        &mut self,
        store: &FileStore,
        ids: RangeInclusive<i64>,
    ) -> Result<bool> {
        self.add(
            store,
            ids.map(|id| store.changelogs().path(id)),
            changelog_kind(Some(store.schema())),
        )
    }

    fn add(
        &mut self,
        store: &FileStore,
        paths: impl IntoIterator<Item = String>,
        kind: RootKind,
    ) -> Result<bool> {
        let found = store.env().map_io(paths, |path| Root::find(store, path, kind))?;
        let is_whole = found.iter().all(Option::is_some);
        self.roots.extend(found.into_iter().flatten());
        self.roots.dedup();
        Ok(is_whole)
    }
}

impl Reach<'_> {
    /// `oldest_basis` is the lowest of any stamped file that is not known to be reached yet.
    pub(super) fn roots(&self, store: &FileStore, oldest_basis: Option<i64>) -> Result<Vec<Root>> {
        check_history_is_in_files(store)?;
        let Self::Near(Neighbours { leaving, roots }) = self else {
            return roots_of_all_branches(store);
        };
        let (tags, mut roots) = (store.tags(), roots.clone());
        let mut summaries = tags.summaries(None)?;
        // After a fast-forward, tags of one id may be of different snapshots.
        let mut seen = HashSet::new();
        summaries.retain(|tag| seen.insert(tag.snapshot));
        let ids = || summaries.iter().map(|tag| tag.snapshot.id);
        let below = ids().filter(|id| *id < leaving.start).max().unwrap_or(0);
        let above = ids().filter(|id| *id >= leaving.end).min().unwrap_or(i64::MAX);
        // A fast-forward that discards commits leaves older tags that the nearest does not speak for.
        let near = oldest_basis.map_or(below, |id| below.min(id + 1))..=above;
        for tag in summaries.iter().filter(|tag| near.contains(&tag.snapshot.id)) {
            match Root::find(store, tags.path(&tag.name)?, RootKind::Tag)? {
                Some(root) => roots.push(root),
                // It may live on under another name.
                None => return roots_of_all_branches(store),
            }
        }
        // Nothing says where another branch's history parted from this one's.
        Ok([roots, roots_of_other_branches(store)?].concat())
    }
}

pub(super) fn list_roots(store: &FileStore) -> Result<Vec<Root>> {
    Reach::Everywhere.roots(store, None)
}

/// A catalog may keep snapshots or tags to itself, and their files would look unused.
fn check_history_is_in_files(store: &FileStore) -> Result<()> {
    let keeper = store.keeper();
    if !keeper.is_catalog() {
        return Ok(());
    }
    let others = keeper.decide(
        Matter::Optional,
        |catalog, env, _| catalog.branch_names(env, MAIN_BRANCH),
        || Ok(Vec::new()),
    )?;
    for name in others.iter().map(String::as_str).chain([MAIN_BRANCH]) {
        let branch = store.with(Change::Branch(resolve_branch(Some(name))?));
        let (snapshots, tags) = (branch.snapshots(), tag_names(&branch)?);
        let has_latest = snapshots.latest_id()?.map_or(Ok(true), |id| snapshots.exists(id))?;
        let tag_files = branch.tags().names()?;
        if !has_latest || tags.iter().any(|tag| !tag_files.contains(tag)) {
            return Err(Error::unsupported(format_args!(
                "deleting files while only the catalog has snapshots or tags of branch '{name}'"
            )));
        }
    }
    Ok(())
}
