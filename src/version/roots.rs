//! The snapshots, tags and changelogs of all branches: what keeps files alive.

use crate::error::{Result, ResultExt};
use crate::io::{FileStatus, path};
use crate::meta::{MAIN_BRANCH, SchemaManager, Snapshot, TableSchema, Tag, branch_root};
use crate::store::FileStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RootKind {
    Snapshot,
    Tag,
    /// An expired snapshot that streams still read, from its changelog files.
    ProducedChangelog,
    /// The same in a table without a changelog producer, whose streams read the deltas.
    DeltaChangelog,
}

/// Equal only while the file is unchanged, since names are used again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    pub(crate) path: String,
    pub(crate) kind: RootKind,
    size: u64,
    modified_millis: i64,
    /// Whether a change of the file is sure to change its time.
    is_settled: bool,
}

impl Root {
    /// `None` if there is no such file.
    pub(crate) fn find(store: &FileStore, path: String, kind: RootKind) -> Result<Option<Self>> {
        let now = store.env().now_millis();
        Ok(store.io().stat(&path)?.map(|file| Self::new(path, kind, &file, now)))
    }

    fn new(path: String, kind: RootKind, file: &FileStatus, seen_at: i64) -> Self {
        Self {
            path,
            kind,
            size: file.size,
            modified_millis: file.modified_millis,
            is_settled: file.is_settled_by(seen_at),
        }
    }

    pub(crate) fn read(&self, store: &FileStore) -> Result<Snapshot> {
        let read = || {
            let json = store.io().read(&self.path, None)?;
            Ok((
                Tag::from_json(&json).context(|| path::printable(&self.path))?.snapshot,
                2 * json.len(),
            ))
        };
        if !self.is_settled {
            return Ok(read()?.0);
        }
        let key = format!("{}#{}#{}", self.path, self.size, self.modified_millis);
        Ok(Snapshot::clone(&*store.env().cache().get_or_load(&key, read)?))
    }

    pub(crate) fn is_gone(&self, store: &FileStore) -> Result<bool> {
        let status = store.io().stat(&self.path)?;
        Ok(status.is_none_or(|status| status.modified_millis != self.modified_millis))
    }
}

/// Main's comes first.
pub(crate) fn branch_directories(store: &FileStore) -> Result<Vec<String>> {
    let table = store.paths().root();
    let branches = path::join(table, "branch");
    let listed = store.io().list(&branches)?;
    let others = listed.iter().filter(|entry| entry.is_dir && entry.name.starts_with("branch-"));
    let others = others.map(|entry| path::join(&branches, &entry.name));
    Ok(std::iter::once(branch_root(table, MAIN_BRANCH)).chain(others).collect())
}

/// Each branch's snapshots come oldest first.
pub(crate) fn roots_of_all_branches(store: &FileStore) -> Result<Vec<Root>> {
    Ok(store
        .env()
        .map_io(branch_directories(store)?, |branch| list_branch(store, &branch))?
        .concat())
}

pub(crate) fn roots_of_other_branches(store: &FileStore) -> Result<Vec<Root>> {
    let others = branch_directories(store)?
        .into_iter()
        .filter(|branch| branch != store.paths().branch_root());
    Ok(store.env().map_io(others, |branch| list_branch(store, &branch))?.concat())
}

/// By a branch's stored options. Without them, the kind that keeps more.
pub(crate) fn changelog_kind(schema: Option<&TableSchema>) -> RootKind {
    match schema.and_then(|schema| schema.options.text("changelog-producer")) {
        Some(producer) if !producer.trim().eq_ignore_ascii_case("none") => {
            RootKind::ProducedChangelog
        }
        _ => RootKind::DeltaChangelog,
    }
}

fn list_branch(store: &FileStore, branch: &str) -> Result<Vec<Root>> {
    let mut roots = list_directory(store, branch, "snapshot", RootKind::Snapshot)?;
    let changelogs = list_directory(store, branch, "changelog", RootKind::DeltaChangelog)?;
    if !changelogs.is_empty() {
        let kind =
            changelog_kind(SchemaManager::new(store.io().clone(), branch).latest()?.as_ref());
        roots.extend(changelogs.into_iter().map(|root| Root { kind, ..root }));
    }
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
    let (now, mut files) = (store.env().now_millis(), store.io().list(&directory)?);
    files.retain(|file| {
        let suffix = file.name.strip_prefix(&prefix).filter(|_| !file.is_dir);
        suffix.is_some_and(|suffix| kind == RootKind::Tag || suffix.parse::<i64>().is_ok())
    });
    files.sort_by_key(|file| file.name.len());
    Ok(files
        .iter()
        .map(|file| Root::new(path::join(&directory, &file.name), kind, file, now))
        .collect())
}
