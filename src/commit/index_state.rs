//! A snapshot's index files, and the checks that changes to them must pass.

use std::collections::{HashMap, HashSet};

use super::changes::{Changes, conflict};
use crate::error::{Error, Result, ResultExt};
use crate::meta::Author;
use crate::meta::{
    CommitKind, FileKind, IndexFileMeta, IndexManifestEntry, IndexedLevel, ManifestEntry, Snapshot,
};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Bucket;

/// How much larger hash codes are in sets than in their file.
const SET_BYTES_PER_STORED: usize = 4;
/// Sets that do not fit in memory are made for one share of the hash codes at a time.
const MOST_PASSES: usize = 64;

#[derive(Clone)]
pub(super) struct IndexState<'a> {
    store: &'a FileStore,
    entries: Vec<IndexManifestEntry>,
}

/// What an index file takes the place of when it is added.
#[derive(PartialEq, Eq, Hash)]
enum Slot<'a> {
    OfBucket(&'a BinaryRow, i32, &'a str),
    OfName(&'a str),
}

impl<'a> IndexState<'a> {
    pub(super) fn load(store: &'a FileStore, base: Option<&Snapshot>) -> Result<Self> {
        let stored = base.map(|base| store.manifests().index_entries(base)).transpose()?;
        Ok(Self { store, entries: stored.map_or_else(Vec::new, |entries| entries.to_vec()) })
    }

    pub(super) fn entries(&self) -> &[IndexManifestEntry] {
        &self.entries
    }

    /// `files` are those of the changed partitions after the changes.
    pub(super) fn apply(&mut self, changes: &Changes, files: &[ManifestEntry]) -> Result<()> {
        let before = std::mem::take(&mut self.entries);
        self.entries = self.combine(&before, changes)?;
        if changes.kind == CommitKind::Append && self.store.bucket_mode() == BucketMode::Dynamic {
            self.check_key_assignment(&before, changes)?;
        }
        if changes.kind != CommitKind::Append {
            self.check_deletion_vectors(&before, changes, files)?;
            self.drop_outdated_pk_indexes(changes, files);
        }
        Ok(())
    }

    /// Two commits may index one level, and one may index a level that the other replaces. Neither
    /// harms a row, so the files that have become useless just leave the changed buckets.
    fn drop_outdated_pk_indexes(&mut self, changes: &Changes, files: &[ManifestEntry]) {
        let changed: HashSet<_> =
            changes.indexes.iter().map(|it| (&it.partition, it.bucket)).collect();
        let is_judged = |entry: &IndexManifestEntry| {
            entry.file.is_pk_index() && changed.contains(&(&entry.partition, entry.bucket))
        };
        if !self.entries.iter().any(is_judged) {
            return;
        }
        let mut wanted = HashSet::new();
        for bucket in Bucket::of_entries(files) {
            wanted.extend(IndexedLevel::all_of(&bucket.files).into_iter().map(|(level, _)| level));
        }
        // Only a snapshot that names a new file lets expiry delete it.
        let added: HashSet<_> = changes.indexes.iter().map(|entry| &entry.file.file_name).collect();
        let mut seen = HashSet::new();
        self.entries.reverse();
        self.entries.retain(|entry| {
            let (true, Ok(level)) = (is_judged(entry), IndexedLevel::of(&entry.file)) else {
                return true;
            };
            let column = entry.file.global_index.as_ref().map(|meta| meta.index_field_id);
            let is_useful = wanted.contains(&level)
                && seen.insert((entry.file.index_type.clone(), column, level));
            is_useful || added.contains(&entry.file.file_name)
        });
        self.entries.reverse();
    }

    fn slot<'e>(&self, entry: &'e IndexManifestEntry) -> Slot<'e> {
        let is_one_per_bucket = match &*entry.file.index_type {
            IndexFileMeta::HASH => true,
            IndexFileMeta::DELETION_VECTORS => self.store.bucket_mode() != BucketMode::Unaware,
            _ => false,
        };
        match is_one_per_bucket {
            true => Slot::OfBucket(&entry.partition, entry.bucket, &entry.file.index_type),
            false => Slot::OfName(&entry.file.file_name),
        }
    }

    fn combine(
        &self,
        before: &[IndexManifestEntry],
        changes: &Changes,
    ) -> Result<Vec<IndexManifestEntry>> {
        let mut entries: Vec<_> = before.iter().map(Some).collect();
        let mut positions: HashMap<_, _> =
            before.iter().enumerate().map(|(at, entry)| (self.slot(entry), at)).collect();
        for change in &changes.indexes {
            let present = positions.remove(&self.slot(change)).and_then(|at| entries[at].take());
            let name = &change.file.file_name;
            match (change.kind, present) {
                (FileKind::Delete, Some(present)) if present.file.file_name == *name => continue,
                (FileKind::Delete, None) if change.file.is_pk_index() => continue,
                (FileKind::Delete, _) => return Err(self.replaced_meanwhile(change)),
                (FileKind::Add, Some(present)) => {
                    self.check_replacement(present, change, changes)?
                }
                (FileKind::Add, None) => {}
            }
            positions.insert(self.slot(change), entries.len());
            entries.push(Some(change));
        }
        Ok(entries.into_iter().flatten().cloned().collect())
    }

    /// Java's writers do not say which file they replace, so the contents must show that the
    /// writer knew the present one. Ours do say, so they did not know it.
    fn check_replacement(
        &self,
        present: &IndexManifestEntry,
        new: &IndexManifestEntry,
        changes: &Changes,
    ) -> Result<()> {
        let is_ours = changes.read_at.contains_key(&(new.partition.clone(), new.bucket));
        let builds_on_it = if is_ours || present.file.file_name == new.file.file_name {
            false
        } else if new.file.index_type == IndexFileMeta::HASH {
            let hashes: HashSet<_> = self.hashes(new)?.into_iter().collect();
            let old = self.hashes(present)?;
            old.len() < hashes.len() && old.iter().all(|hash| hashes.contains(hash))
        } else {
            keeps_deletions(&present.file, &new.file, changes)
        };
        if builds_on_it { Ok(()) } else { Err(self.replaced_meanwhile(new)) }
    }

    fn replaced_meanwhile(&self, entry: &IndexManifestEntry) -> Error {
        let kind = &entry.file.index_type;
        let reason =
            format_args!("another commit changed the {kind} index since the writer read it");
        conflict(self.store, &entry.partition, entry.bucket, reason)
    }

    /// In a dynamic-bucket table each key's hash is in the index of exactly one bucket.
    fn check_key_assignment(&self, before: &[IndexManifestEntry], changes: &Changes) -> Result<()> {
        let is_hash = |entry: &&IndexManifestEntry| entry.file.index_type == IndexFileMeta::HASH;
        let mut partitions: HashMap<_, Vec<_>> = HashMap::new();
        for entry in self.entries.iter().filter(is_hash) {
            partitions.entry(&entry.partition).or_default().push(entry);
        }
        for file in &changes.files {
            let indexes = partitions.get(&file.partition).map_or(&[][..], Vec::as_slice);
            if !indexes.iter().any(|index| index.bucket == file.bucket) {
                let reason = "the bucket has no hash index; another commit may have dropped it";
                return Err(conflict(self.store, &file.partition, file.bucket, reason));
            }
        }
        let old_names: HashSet<&str> = before.iter().map(|e| &*e.file.file_name).collect();
        let known_names = self.known_to_writers(changes)?;
        for indexes in partitions.into_values().filter(|indexes| indexes.len() > 1) {
            let (old, new): (Vec<_>, Vec<_>) =
                indexes.into_iter().partition(|index| old_names.contains(&*index.file.file_name));
            let unknown: Vec<_> =
                old.into_iter().filter(|old| !known_names.contains(&old.file.file_name)).collect();
            // One writer gives a key only one bucket.
            let authors: HashSet<_> =
                new.iter().map(|index| Author::of(&index.file.file_name)).collect();
            let is_one_writer = new.len() == 1 || authors.len() == 1 && !authors.contains(&None);
            if !(new.is_empty() || is_one_writer && unknown.is_empty()) {
                let bytes = new
                    .iter()
                    .map(|index| index.file.file_size as usize)
                    .fold(0, usize::saturating_add)
                    .saturating_mul(SET_BYTES_PER_STORED);
                let passes = bytes
                    .div_ceil(self.store.env().limit_over(4).max(1 << 20))
                    .clamp(1, MOST_PASSES);
                let _sets = self.store.env().reserve(bytes / passes)?;
                for pass in 0..passes {
                    let is_due =
                        |hash: &[u8; 4]| u32::from_be_bytes(*hash) as usize % passes == pass;
                    self.check_disjoint(&new, &unknown, before, is_due)?;
                }
            }
        }
        Ok(())
    }

    /// The index files that all writers saw, whose keys they cannot have assigned again.
    fn known_to_writers(&self, changes: &Changes) -> Result<HashSet<String>> {
        let read_at =
            |e: &IndexManifestEntry| changes.read_at.get(&(e.partition.clone(), e.bucket)).copied();
        let Some(id) = changes.indexes.iter().map(read_at).min().flatten() else {
            return Ok(HashSet::new());
        };
        let Some(snapshot) = self.store.snapshots().try_get(id)? else { return Ok(HashSet::new()) };
        let entries = self.store.manifests().index_entries(&snapshot).optional()?;
        Ok(entries.unwrap_or_default().iter().map(|entry| entry.file.file_name.clone()).collect())
    }

    fn check_disjoint(
        &self,
        new: &[&IndexManifestEntry],
        others: &[&IndexManifestEntry],
        before: &[IndexManifestEntry],
        is_due: impl Fn(&[u8; 4]) -> bool,
    ) -> Result<()> {
        let clash = |index: &IndexManifestEntry| {
            let reason = "two writers assigned the same key to different buckets";
            conflict(self.store, &index.partition, index.bucket, reason)
        };
        let mut assigned = ahash::AHashSet::new();
        for index in new {
            let replaced = before.iter().find(|old| self.slot(old) == self.slot(index));
            let old: ahash::AHashSet<_> = replaced
                .map_or(Ok(Vec::new()), |old| self.hashes(old))?
                .into_iter()
                .filter(&is_due)
                .collect();
            let mut gained =
                self.hashes(index)?.into_iter().filter(|hash| is_due(hash) && !old.contains(hash));
            if !gained.all(|hash| assigned.insert(hash)) {
                return Err(clash(index));
            }
        }
        let check = |index: &&IndexManifestEntry| {
            let is_shared = self.hashes(index)?.iter().any(|hash| assigned.contains(hash));
            if is_shared { Err(clash(index)) } else { Ok(()) }
        };
        let largest = others.iter().map(|index| index.file.file_size as usize).fold(1, usize::max);
        self.store
            .env()
            .map_io_within(self.store.env().limit_over(8) / largest, others, check)
            .map(drop)
    }

    fn hashes(&self, index: &IndexManifestEntry) -> Result<Vec<[u8; 4]>> {
        let path = self.store.paths().index_file(&index.partition, index.bucket, &index.file)?;
        let _copies =
            self.store.env().reserve((index.file.file_size as usize).saturating_mul(2))?;
        let content = self.store.io().read(&path, Some(index.file.file_size))?;
        Ok(content.as_chunks().0.to_vec())
    }

    /// A data file has at most one deletion vector, and the two come and go together.
    fn check_deletion_vectors(
        &self,
        before: &[IndexManifestEntry],
        changes: &Changes,
        files: &[ManifestEntry],
    ) -> Result<()> {
        let partitions = changes.partitions();
        let live: HashSet<&str> = files.iter().map(|entry| &*entry.file.file_name).collect();
        let removed: HashSet<&str> =
            changes.of_kind(FileKind::Delete).map(|entry| &*entry.file.file_name).collect();
        let had_vector: HashSet<&str> = before.iter().flat_map(|e| vector_names(&e.file)).collect();
        let mut seen = HashSet::new();
        for index in self.entries.iter().filter(|index| partitions.contains(&index.partition)) {
            for name in vector_names(&index.file) {
                let fault = if !seen.insert(name) {
                    "got a deletion vector from another commit"
                } else if live.contains(name) {
                    continue;
                } else if removed.contains(name) {
                    "had rows deleted by another commit"
                } else if !had_vector.contains(name) {
                    "was removed by another commit"
                } else {
                    continue;
                };
                let reason = format_args!("file {name} {fault}");
                return Err(conflict(self.store, &index.partition, index.bucket, reason));
            }
        }
        Ok(())
    }
}

pub(super) fn vector_names(file: &IndexFileMeta) -> impl Iterator<Item = &str> {
    file.deletion_vectors.iter().flatten().map(|vector| &*vector.data_file_name)
}

/// Whether no file that stays has fewer deleted rows in `new` than in `old`.
fn keeps_deletions(old: &IndexFileMeta, new: &IndexFileMeta, changes: &Changes) -> bool {
    let names = |kind| changes.of_kind(kind).map(|e| &*e.file.file_name).collect::<HashSet<_>>();
    let (deleted, added) = (names(FileKind::Delete), names(FileKind::Add));
    let counts: HashMap<_, _> = (new.deletion_vectors.iter().flatten())
        .map(|vector| (&*vector.data_file_name, vector.cardinality.unwrap_or(u64::MAX)))
        .collect();
    old.deletion_vectors.iter().flatten().all(|vector| {
        let name = &*vector.data_file_name;
        (deleted.contains(name) && !added.contains(name))
            || counts.get(name).is_some_and(|count| Some(*count) >= vector.cardinality)
    })
}
