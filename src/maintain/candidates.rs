//! Files that may be deleted if nothing reaches them any more.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::roots::list_roots;
use crate::blob::PACK_SUFFIX;
use crate::commit::stored_paths;
use crate::error::{ErrorCode, Result};
use crate::io::path;
use crate::meta::{
    FileKind, FileSource, IndexManifestEntry, ManifestEntry, ManifestFileMeta, Offsets, Snapshot,
    original_of,
};
use crate::runtime::LogLevel;
use crate::store::FileStore;
use crate::types::BinaryRow;

pub(super) struct Candidates<'a> {
    store: &'a FileStore,
    /// Paths by file name. Names are unique, and unlike paths have only one spelling.
    pub(super) paths: HashMap<String, BTreeSet<String>>,
    /// Where the data files among them lie; `None` is anywhere.
    pub(super) partitions: Option<HashSet<BinaryRow>>,
    /// The names of those that snapshots have had as new rows, rather than from a compaction.
    pub(super) appended: HashSet<String>,
    /// Whether they are of snapshots that were taken back, whose messages may be committed again.
    pub(super) are_undone: bool,
    manifests_read: HashSet<(String, Option<FileKind>)>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(store: &'a FileStore) -> Self {
        let partitions = Some(HashSet::new());
        Self {
            store,
            paths: HashMap::new(),
            partitions,
            appended: HashSet::new(),
            are_undone: false,
            manifests_read: HashSet::new(),
        }
    }

    pub(super) fn undone(store: &'a FileStore) -> Self {
        Self { are_undone: true, ..Self::new(store) }
    }

    pub(super) fn add_unknown_file(&mut self, file: String) {
        self.partitions = None;
        self.add(file);
    }

    pub(super) fn add_data_file(&mut self, entry: &ManifestEntry) -> Result<()> {
        if let Some(partitions) = &mut self.partitions {
            partitions.insert(entry.partition.clone());
        }
        for file in stored_paths(self.store, entry)? {
            // A commit that made a copy may have died before it deleted the original.
            original_of(&file).into_iter().chain([file]).for_each(|file| self.add(file));
        }
        Ok(())
    }

    pub(super) fn add_index_file(&mut self, entry: &IndexManifestEntry) -> Result<()> {
        self.add(self.store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?);
        Ok(())
    }

    /// All that a snapshot refers to, apart from the data files of the table.
    pub(super) fn add_metadata(&mut self, snapshot: &Snapshot) -> Result<()> {
        let paths = self.store.paths();
        let lists = [&snapshot.base_manifest_list, &snapshot.delta_manifest_list];
        for list in lists.into_iter().chain(&snapshot.changelog_manifest_list) {
            self.add(paths.manifest(list));
            for manifest in self.read_list(list)? {
                self.add(paths.manifest(&manifest.file_name));
                manifest
                    .extra_files
                    .iter()
                    .flatten()
                    .for_each(|name| self.add(paths.manifest(name)));
            }
        }
        if let Some(list) = &snapshot.changelog_manifest_list {
            let appended = std::mem::take(&mut self.appended);
            self.add_listed_files(list, None)?;
            self.appended = appended;
        }
        if let Some(name) =
            snapshot.index_manifest.as_ref().filter(|n| !self.paths.contains_key(*n))
        {
            self.add(paths.manifest(name));
            let entries = unless_damaged(self.store, self.store.manifests().read_index(name))?;
            entries.iter().try_for_each(|entry| self.add_index_file(entry))?;
        }
        snapshot.statistics.iter().for_each(|name| self.add(paths.statistics(name)));
        // Only the name is trusted: a property may hold any path.
        let offsets =
            Offsets::file_of(snapshot).map(path::file_name).filter(|n| n.ends_with(".offsets"));
        offsets
            .into_iter()
            .for_each(|name| self.add(format!("{}/metadata/{name}", paths.branch_root())));
        Ok(())
    }

    pub(super) fn add_everything(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.add_metadata(snapshot)?;
        self.add_listed_files(&snapshot.base_manifest_list, None)?;
        self.add_listed_files(&snapshot.delta_manifest_list, None)
    }

    /// The data files of a manifest list's entries, or of those of one kind.
    pub(super) fn add_listed_files(&mut self, list: &str, kind: Option<FileKind>) -> Result<()> {
        let store = self.store;
        let mut manifests = self.read_list(list)?;
        manifests.retain(|manifest| {
            (kind != Some(FileKind::Delete) || manifest.deleted_files > 0)
                && self.manifests_read.insert((manifest.file_name.clone(), kind))
        });
        for group in manifests.chunks(store.env().threads() + 1) {
            let read = |manifest| unless_damaged(store, store.manifests().read(manifest));
            for entry in store.env().map_io(group, read)?.iter().flatten() {
                if kind.is_none_or(|kind| kind == entry.kind) {
                    self.add_data_file(entry)?;
                    if entry.file.file_source != Some(FileSource::Compact) {
                        self.appended.extend(
                            std::iter::once(&entry.file.file_name)
                                .chain(&entry.file.extra_files)
                                .cloned(),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn read_list(&self, name: &str) -> Result<Vec<ManifestFileMeta>> {
        unless_damaged(self.store, self.store.manifests().read_list(name, None))
    }

    fn add(&mut self, file: String) {
        if !file.ends_with(PACK_SUFFIX) {
            self.paths.entry(path::file_name(&file).to_owned()).or_default().insert(file);
        }
    }
}

/// The files that any snapshot, tag or changelog of any branch names.
pub(crate) fn referenced_files(store: &FileStore) -> Result<Vec<String>> {
    let mut candidates = Candidates::new(store);
    for root in list_roots(store)? {
        candidates.add_everything(&root.read(store)?)?;
    }
    Ok(candidates.paths.into_values().flatten().collect())
}

/// What is on its way out may be half deleted. The files that it then hides become orphans.
fn unless_damaged<T: Default>(store: &FileStore, read: Result<T>) -> Result<T> {
    match read {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Corrupt) => {
            store.env().log(LogLevel::Debug, "maintain", format_args!("skipped {error}"));
            Ok(T::default())
        }
        read => read,
    }
}
