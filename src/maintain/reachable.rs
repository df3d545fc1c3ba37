//! Decides which files some snapshot, tag or changelog of some branch still reaches.
//!
//! Roots are always removed before their files. So whatever can be listed can be read, a crash
//! leaves only orphans, and whoever copies a root and then still finds it knows its files are safe.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::candidates::Candidates;
use super::roots::Reach;
use crate::commit::stored_name;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{CommitKind, FileKind, IndexManifestEntry, ManifestFileMeta, Snapshot, Stamp};
use crate::store::FileStore;
use crate::version::{EntryFilter, Root, RootKind};

const ROOTS_READ_TOGETHER: usize = 64;
/// How often to list again while others keep removing roots.
pub(super) const MAX_LISTINGS: usize = 100;

/// Runs `remove_roots`, which removes the files `leaving`, and deletes the candidates that nothing
/// else reaches. Does neither if a root that stays is unreadable.
pub(super) fn sweep(
    store: &FileStore,
    candidates: Candidates<'_>,
    leaving: &[String],
    remove_roots: impl FnOnce() -> Result<()>,
) -> Result<()> {
    sweep_within(store, &Reach::Everywhere, candidates, leaving, remove_roots)
}

pub(super) fn sweep_within(
    store: &FileStore,
    reach: &Reach<'_>,
    candidates: Candidates<'_>,
    leaving: &[String],
    remove_roots: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut marker = Marker::new(store, &candidates);
    marker.mark_roots(reach, &leaving.iter().collect()).context(|| "nothing was deleted")?;
    // Or else a commit of the same messages could take them for files that never were in the table.
    let noted: Vec<_> = marker
        .unreached()
        .filter(|name| candidates.are_undone || candidates.appended.contains(*name))
        .collect();
    let garbage = store.deletion_journal().while_noted(noted.into_iter(), || {
        remove_roots()?;
        // Someone may have made a tag or a branch of a root before it went.
        marker.mark_roots(reach, &HashSet::new()).context(|| "unused files were left behind")?;
        let garbage = marker.garbage(&candidates);
        store.io().remove_all(&garbage).map(|()| garbage)
    })?;
    if store.options().retention.clean_empty_directories {
        remove_empty_directories(store, &garbage);
    }
    Ok(())
}

/// The paths, sorted, of the candidates that nothing reaches.
pub(super) fn unreachable(store: &FileStore, candidates: &Candidates<'_>) -> Result<Vec<String>> {
    let mut marker = Marker::new(store, candidates);
    // The second time, for the copies that were made of a root while the first passed it by.
    for _ in 0..2 {
        marker.mark_roots(&Reach::Everywhere, &HashSet::new()).context(|| "nothing was deleted")?;
    }
    Ok(marker.garbage(candidates))
}

/// The names of the candidates that these manifests leave live.
pub(super) fn live_in(
    store: &FileStore,
    candidates: &Candidates<'_>,
    manifests: &[ManifestFileMeta],
) -> Result<HashSet<String>> {
    let mut marker = Marker::new(store, candidates);
    marker.reach_files(manifests)?;
    Ok(marker
        .numbers
        .iter()
        .filter(|(_, number)| marker.is_reached[**number])
        .map(|(name, _)| (*name).to_owned())
        .collect())
}

/// Removes the bucket and partition directories that these files have left empty.
pub(super) fn remove_empty_directories(store: &FileStore, deleted: &[String]) {
    let buckets = deleted.iter().map(|file| path::parent(file));
    let mut directories: BTreeSet<&str> =
        buckets.filter(|directory| path::file_name(directory).starts_with("bucket-")).collect();
    for _ in 0..=store.partition_fields().len() {
        let removed = directories.into_iter().filter(|dir| store.io().remove(dir).is_ok());
        directories = removed.map(path::parent).collect();
    }
}

struct Marker<'a> {
    store: &'a FileStore,
    numbers: ahash::AHashMap<&'a str, usize>,
    is_reached: Vec<bool>,
    /// Passes the manifests that may name a candidate; `None` if none can.
    filter: Option<EntryFilter>,
    marked_roots: HashSet<Root>,
    marked_index_manifests: HashSet<String>,
    mentions: HashMap<String, Vec<Mention>>,
    /// The manifests of the snapshot that was marked last. Its successor mostly starts with them.
    last_manifests: Vec<ManifestFileMeta>,
    hasher: RandomState,
}

/// A manifest entry that names candidates.
struct Mention {
    kind: FileKind,
    identity: u64,
    candidates: Vec<usize>,
}

/// A root's snapshot, and those of its lists that it keeps alive.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) snapshot: Snapshot,
    pub(super) base: Option<Vec<ManifestFileMeta>>,
    pub(super) delta: Option<Vec<ManifestFileMeta>>,
    pub(super) changelog: Option<Vec<ManifestFileMeta>>,
    pub(super) indexes: Arc<Vec<IndexManifestEntry>>,
}

impl<'a> Marker<'a> {
    fn new(store: &'a FileStore, candidates: &'a Candidates<'_>) -> Self {
        let partitions = candidates.partitions.clone();
        let has_data_files = partitions.as_ref().is_none_or(|partitions| !partitions.is_empty());
        Self {
            store,
            numbers: candidates.paths.keys().map(String::as_str).zip(0..).collect(),
            is_reached: vec![false; candidates.paths.len()],
            filter: has_data_files.then(|| EntryFilter { partitions, ..Default::default() }),
            marked_roots: HashSet::new(),
            marked_index_manifests: HashSet::new(),
            mentions: HashMap::new(),
            last_manifests: Vec::new(),
            hasher: RandomState::new(),
        }
    }

    fn unreached(&self) -> impl Iterator<Item = &'a str> {
        self.numbers.iter().filter(|(_, number)| !self.is_reached[**number]).map(|(name, _)| *name)
    }

    fn garbage(&self, candidates: &Candidates<'_>) -> Vec<String> {
        let mut paths: Vec<_> =
            self.unreached().flat_map(|name| &candidates.paths[name]).cloned().collect();
        paths.sort_unstable();
        paths
    }

    /// A root that disappears may have passed its files on to one that was not listed.
    fn mark_roots<'r>(
        &mut self,
        mut reach: &'r Reach<'r>,
        ignored: &HashSet<&String>,
    ) -> Result<()> {
        let store = self.store;
        for _ in 0..MAX_LISTINGS {
            let bases = self.unreached().filter_map(Stamp::of).map(|stamp| stamp.basis.id);
            let mut roots =
                reach.roots(store, bases.min().filter(|_| !self.marked_roots.is_empty()))?;
            roots.retain(|root| !ignored.contains(&root.path) && !self.marked_roots.contains(root));
            let mut is_complete = true;
            for group in roots.chunks(ROOTS_READ_TOGETHER) {
                let contents = store.env().map_io(group, |root| Ok(Contents::read(store, root)))?;
                for (root, contents) in group.iter().zip(contents) {
                    match contents.and_then(|contents| self.mark(root.kind, contents)) {
                        Ok(()) => drop(self.marked_roots.insert(root.clone())),
                        Err(error) if error.is_not_found() && root.is_gone(store)? => {
                            is_complete = false;
                        }
                        Err(error) => return Err(error.context(path::printable(&root.path))),
                    }
                }
            }
            if is_complete {
                return Ok(());
            }
            reach = &Reach::Everywhere;
        }
        Err(Error::unavailable("snapshots and tags keep disappearing"))
    }

    fn mark(&mut self, kind: RootKind, contents: Contents) -> Result<()> {
        let Contents { snapshot, base, delta, changelog, indexes } = contents;
        for (name, manifests) in [
            (Some(&snapshot.base_manifest_list), &base),
            (Some(&snapshot.delta_manifest_list), &delta),
            (snapshot.changelog_manifest_list.as_ref(), &changelog),
        ] {
            let Some((name, manifests)) = name.zip(manifests.as_ref()) else { continue };
            self.reach(name);
            for manifest in manifests {
                self.reach(&manifest.file_name);
                manifest.extra_files.iter().flatten().for_each(|name| self.reach(name));
            }
        }
        let (base, delta) = (base.unwrap_or_default(), delta.unwrap_or_default());
        self.reach_remaining_files(&changelog.unwrap_or_default())?;
        match kind {
            RootKind::Snapshot | RootKind::Tag => {}
            RootKind::DeltaChangelog if snapshot.commit_kind != CommitKind::Compact => {
                return self.reach_remaining_files(&delta);
            }
            _ => return Ok(()),
        }

        let (only_delta_is_new, delta_start) = (base == self.last_manifests, base.len());
        let manifests = [base, delta].concat();
        self.reach_files(&manifests[if only_delta_is_new { delta_start } else { 0 }..])?;
        self.last_manifests = manifests;
        if let Some(name) = snapshot.index_manifest.as_ref()
            && self.marked_index_manifests.insert(name.clone())
        {
            self.reach(name);
            indexes.iter().for_each(|entry| self.reach(&entry.file.file_name));
        }
        snapshot.statistics.iter().for_each(|name| self.reach(name));
        // Real-time offsets are named in a property. So may be files that a newer writer keeps.
        let properties = snapshot.properties.iter().flatten().map(|(_, value)| value.as_str());
        let unknown = snapshot.unknown.values().filter_map(serde_json::Value::as_str);
        properties.chain(unknown).for_each(|value| self.reach(path::file_name(value)));
        Ok(())
    }

    fn reach(&mut self, name: &str) {
        if let Some(number) = self.numbers.get(name) {
            self.is_reached[*number] = true;
        }
    }

    /// Marks the files that these manifests add and do not delete afterwards.
    fn reach_files(&mut self, manifests: &[ManifestFileMeta]) -> Result<()> {
        let Some(filter) = &self.filter else { return Ok(()) };
        let unread = manifests.iter().filter(|file| !self.mentions.contains_key(&file.file_name));
        let read = self.store.env().map_io(unread, |manifest| {
            let may_mention = filter.keeps_manifest(manifest, self.store.partition_fields())?;
            let mentions = if may_mention { self.read_mentions(manifest)? } else { Vec::new() };
            Ok((manifest.file_name.clone(), mentions))
        })?;
        self.mentions.extend(read);

        let mut live = ahash::AHashMap::new();
        for mention in manifests.iter().flat_map(|manifest| &self.mentions[&manifest.file_name]) {
            match mention.kind {
                FileKind::Add => live.insert(mention.identity, &mention.candidates),
                FileKind::Delete => live.remove(&mention.identity),
            };
        }
        live.into_values().flatten().for_each(|number| self.is_reached[*number] = true);
        Ok(())
    }

    /// For a changelog, of which some manifests may be gone.
    fn reach_remaining_files(&mut self, manifests: &[ManifestFileMeta]) -> Result<()> {
        manifests.chunks(1).try_for_each(|manifest| self.reach_files(manifest).optional().map(drop))
    }

    fn read_mentions(&self, manifest: &ManifestFileMeta) -> Result<Vec<Mention>> {
        let mut mentions = Vec::new();
        self.store.manifests().open(manifest)?.for_each(|entry| {
            let file = entry.file()?;
            let (name, extra_files) = (stored_name(file.file_name), file.extra_files()?);
            let names = std::iter::once(&*name).chain(extra_files.iter().map(String::as_str));
            let candidates: Vec<_> = names.filter_map(|n| self.numbers.get(n).copied()).collect();
            if !candidates.is_empty() {
                let identity = self.hasher.hash_one(entry.to_entry(&file, true)?.identity());
                mentions.push(Mention { kind: entry.kind, identity, candidates });
            }
            Ok(())
        })?;
        Ok(mentions)
    }
}

impl Contents {
    pub(super) fn read(store: &FileStore, root: &Root) -> Result<Self> {
        let (snapshot, manifests) = (root.read(store)?, store.manifests());
        let base =
            || manifests.read_list(&snapshot.base_manifest_list, snapshot.base_manifest_list_size);
        let mut contents = Self::default();
        match root.kind {
            RootKind::Snapshot | RootKind::Tag => {
                contents.base = Some(base()?);
                contents.delta = Some(manifests.delta_manifests(&snapshot)?);
                contents.indexes = manifests.index_entries(&snapshot)?;
            }
            // They are gone if the snapshot expired while the table had a changelog producer.
            RootKind::DeltaChangelog => {
                contents.base = base().optional()?;
                contents.delta = manifests.delta_manifests(&snapshot).optional()?;
            }
            RootKind::ProducedChangelog => {}
        }
        // A tag keeps no changelog, so a snapshot that was restored from one may have lost it.
        if root.kind != RootKind::Tag {
            contents.changelog = manifests.changelog_manifests(&snapshot).optional()?;
        }
        Ok(Self { snapshot, ..contents })
    }
}
