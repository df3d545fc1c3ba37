//! The snapshots, tags and changelogs of all branches: what keeps files alive.

use super::tag_names;
use crate::error::{Error, Result, ResultExt};
use crate::io::{FileStatus, path};
use crate::meta::Matter;
use crate::meta::resolve_branch;
use crate::meta::{MAIN_BRANCH, SchemaManager, Snapshot, Tag, branch_root};
use crate::store::Change;
use crate::store::FileStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RootKind {
    Snapshot,
    Tag,
    /// An expired snapshot that streams still read, from its changelog files.
    ProducedChangelog,
    /// The same in a table without a changelog producer, whose streams read the deltas.
    DeltaChangelog,
}

/// Equal only while the file is unchanged, since names are used again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Root {
    pub(super) path: String,
    pub(super) kind: RootKind,
    size: u64,
    modified_millis: i64,
}

impl Root {
    pub(super) fn read(&self, store: &FileStore) -> Result<Snapshot> {
        let json = store.io().read(&self.path, None)?;
        Ok(Tag::from_json(&json).context(|| path::printable(&self.path))?.snapshot)
    }

    pub(super) fn is_gone(&self, store: &FileStore) -> Result<bool> {
        let status = store.io().stat(&self.path)?;
        Ok(status.is_none_or(|status| status.modified_millis != self.modified_millis))
    }
}

/// Main's comes first.
pub(super) fn branch_directories(store: &FileStore) -> Result<Vec<String>> {
    let table = store.paths().root();
    let branches = path::join(table, "branch");
    let listed = store.io().list(&branches)?;
    let others = listed.iter().filter(|entry| entry.is_dir && entry.name.starts_with("branch-"));
    let others = others.map(|entry| path::join(&branches, &entry.name));
    Ok(std::iter::once(branch_root(table, MAIN_BRANCH)).chain(others).collect())
}

/// Each branch's snapshots come oldest first.
pub(super) fn list_roots(store: &FileStore) -> Result<Vec<Root>> {
    check_history_is_in_files(store)?;
    let of_branch = |directory: String| list_branch(store, &directory);
    Ok(store.env().map_io(branch_directories(store)?, of_branch)?.concat())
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

fn list_branch(store: &FileStore, branch: &str) -> Result<Vec<Root>> {
    let schemas = SchemaManager::new(store.io().clone(), branch);
    let Some(schema_id) = schemas.ids()?.pop() else {
        return Err(Error::corrupt(format_args!("{} has no schema", path::printable(branch))));
    };
    let mut roots = list_directory(store, branch, "snapshot", RootKind::Snapshot)?;
    let mut changelogs = list_directory(store, branch, "changelog", RootKind::ProducedChangelog)?;
    if !changelogs.is_empty() {
        let options = schemas.get(schema_id)?.options;
        let producer = options.text("changelog-producer").unwrap_or("none");
        if producer.trim().eq_ignore_ascii_case("none") {
            changelogs.iter_mut().for_each(|root| root.kind = RootKind::DeltaChangelog);
        }
    }
    roots.extend(changelogs);
    roots.extend(list_directory(store, branch, "tag", RootKind::Tag)?);
    Ok(roots)
}

fn list_directory(
    store: &FileStore,
    branch: &str,
    name: &str,
    kind: RootKind,
) -> Result<Vec<Root>> {
    let (directory, prefix) = (path::join(branch, name), format!("{name}-"));
    let mut files = store.io().list(&directory)?;
    files.retain(|file| {
        let suffix = file.name.strip_prefix(&prefix).filter(|_| !file.is_dir);
        suffix.is_some_and(|suffix| kind == RootKind::Tag || suffix.parse::<i64>().is_ok())
    });
    files.sort_by_key(|file| file.name.len());
    let root = |file: FileStatus| Root {
        path: path::join(&directory, &file.name),
        kind,
        size: file.size,
        modified_millis: file.modified_millis,
    };
    Ok(files.into_iter().map(root).collect())
}
