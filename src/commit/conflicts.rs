//! Checks changes against the files that a snapshot holds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::changes::{Changes, conflict};
use super::index_state::{IndexState, vector_names};
use super::job::Job;
use super::row_ranges;
use crate::error::ErrorCode;
use crate::error::{Error, Result};
use crate::meta::{CommitKind, FileKind, IndexManifestEntry, ManifestEntry, Snapshot};
use crate::options::BucketMode;
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{EntryFilter, Version, sorted_sections};

/// A file's entry is copied and put into tables as the changes are applied.
const BYTES_PER_ENTRY: usize = 400;

#[derive(Clone)]
pub(super) struct TableState<'a> {
    store: &'a FileStore,
    /// Those of the changed partitions, less those that the changes cannot clash with.
    files: Vec<ManifestEntry>,
    indexes: IndexState<'a>,
    _memory: Arc<Reservation>,
}

impl<'a> TableState<'a> {
    pub(super) fn load(
        store: &'a FileStore,
        base: Option<&Snapshot>,
        latest_schema_id: i64,
        job: &Job<'_>,
        changes: &Changes,
    ) -> Result<Self> {
        let only_appends = changes.kind == CommitKind::Append
            && job.followed_by.is_none()
            && row_ranges::placed_files(store, changes).next().is_none()
            && !store.options().commit.discard_duplicate_files
            && changes.files.iter().all(|entry| entry.file.level == 0)
            && !may_mix_bucket_totals(store, latest_schema_id, changes)?;
        let (mut files, mut memory) = (Vec::new(), store.env().reserve(0)?);
        if let Some(base) = base.filter(|_| !only_appends) {
            let mut partitions = changes.partitions();
            partitions.extend(job.followed_by.iter().flat_map(|(next, _)| next.partitions()));
            let filter = EntryFilter { partitions: Some(partitions), ..Default::default() };
            let reach = row_ranges::reach(store, changes).filter(|_| job.followed_by.is_none());
            let touched =
                Touched::by([changes].into_iter().chain(job.followed_by.map(|(next, _)| next)));
            let mut totals = HashSet::new();
            Version::at(store, base).for_each_piece(&filter, reach.as_ref(), |piece| {
                // One file that stays tells a partition's number of buckets.
                let total = (piece.partition.clone(), piece.total);
                let mut lacks_witness = !totals.contains(&total);
                let before = files.len();
                files.extend(piece.entries(FileKind::Add).filter(|entry| {
                    touched.may_clash_with(store, entry) || std::mem::take(&mut lacks_witness)
                }));
                totals.extend((!lacks_witness).then_some(total));
                memory.grow(
                    files[before..]
                        .iter()
                        .map(|entry: &ManifestEntry| entry.file.memory_size() + BYTES_PER_ENTRY)
                        .sum(),
                )
            })?;
        }
        let needs_indexes = !only_appends
            || !changes.indexes.is_empty()
            || store.bucket_mode() == BucketMode::Dynamic;
        Ok(Self {
            store,
            files,
            _memory: memory.into(),
            indexes: IndexState::load(store, base.filter(|_| needs_indexes))?,
        })
    }

    pub(super) fn files(&self) -> &[ManifestEntry] {
        &self.files
    }

    pub(super) fn index_entries(&self) -> &[IndexManifestEntry] {
        self.indexes.entries()
    }

    pub(super) fn discard_known_files(&self, changes: &mut Changes) {
        let known: HashSet<_> = self.files.iter().map(ManifestEntry::identity).collect();
        changes.files.retain(|entry| !known.contains(&entry.identity()));
    }

    /// CONFLICT if the changes were made for another state than this.
    pub(super) fn apply(&mut self, changes: &Changes) -> Result<()> {
        row_ranges::check_before(self.store, &self.files, changes)?;
        if changes.kind != CommitKind::Overwrite {
            self.check_bucket_totals(changes)?;
        }
        self.apply_files(changes)?;
        if changes.kind == CommitKind::Overwrite {
            self.check_rescaled_whole()?;
        }
        row_ranges::check_after(self.store, &self.files, changes)?;
        if self.store.has_primary_key() {
            self.check_levels(changes)?;
        }
        self.indexes.apply(changes, &self.files)
    }

    fn check_bucket_totals(&self, changes: &Changes) -> Result<()> {
        let mut totals = HashMap::new();
        for entry in self.files.iter().chain(&changes.files).filter(|e| e.total_buckets > 0) {
            let first = *totals.entry(&entry.partition).or_insert(entry.total_buckets);
            if first != entry.total_buckets {
                return Err(self.conflict(entry, format_args!(
                    "was written for {} buckets, but its partition has {first}; only an overwrite \
                     can change that", entry.total_buckets)).with_code(ErrorCode::InvalidState));
            }
        }
        Ok(())
    }

    /// A key in buckets of two counts would have two rows.
    fn check_rescaled_whole(&self) -> Result<()> {
        let mut firsts = HashMap::new();
        for entry in self.files.iter().filter(|entry| entry.total_buckets > 0) {
            let first = *firsts.entry(&entry.partition).or_insert(entry);
            if first.total_buckets != entry.total_buckets {
                return Err(self.conflict(
                    first,
                    format_args!(
                        "is one of {} buckets, and would stay beside files of {}",
                        first.total_buckets, entry.total_buckets
                    ),
                ));
            }
        }
        Ok(())
    }

    fn apply_files(&mut self, changes: &Changes) -> Result<()> {
        let mut is_live: HashMap<_, _> = self.files.iter().map(|e| (e.identity(), true)).collect();
        for entry in &changes.files {
            match (entry.kind, is_live.insert(entry.identity(), entry.kind == FileKind::Add)) {
                (FileKind::Add, None) | (FileKind::Delete, Some(true)) => {}
                (FileKind::Add, _) => return Err(self.conflict(entry, "is already in the table")),
                (FileKind::Delete, _) => {
                    return Err(self.conflict(entry, "was removed by another commit"));
                }
            }
        }
        let all = self.files.iter().chain(changes.of_kind(FileKind::Add));
        self.files = all.filter(|entry| is_live[&entry.identity()]).cloned().collect();
        Ok(())
    }

    /// Each level above 0 is one sorted run.
    fn check_levels(&self, changes: &Changes) -> Result<()> {
        let added = changes.of_kind(FileKind::Add).filter(|entry| entry.file.level > 0);
        let mut levels: HashMap<_, _> =
            added.map(|e| ((&e.partition, e.bucket, e.file.level), Vec::new())).collect();
        for entry in &self.files {
            if let Some(files) = levels.get_mut(&(&entry.partition, entry.bucket, entry.file.level))
            {
                files.push(entry.file.clone());
            }
        }
        for ((partition, bucket, level), files) in levels {
            if sorted_sections(&files, self.store.key_fields())?.iter().any(|runs| runs.len() > 1) {
                let reason = format_args!("another compaction put the same keys in level {level}");
                return Err(conflict(self.store, partition, bucket, reason));
            }
        }
        Ok(())
    }

    fn conflict(&self, entry: &ManifestEntry, fate: impl std::fmt::Display) -> Error {
        let reason = format_args!("file {} {fate}", entry.file.file_name);
        conflict(self.store, &entry.partition, entry.bucket, reason)
    }
}

/// The buckets and files that some changes name.
#[derive(Default)]
struct Touched<'a> {
    buckets: HashSet<(&'a BinaryRow, i32)>,
    names: HashSet<&'a str>,
}

impl<'a> Touched<'a> {
    fn by(all: impl Iterator<Item = &'a Changes>) -> Self {
        let mut touched = Self::default();
        for changes in all {
            for entry in &changes.files {
                touched.buckets.insert((&entry.partition, entry.bucket));
                touched.names.insert(&entry.file.file_name);
            }
            for entry in &changes.indexes {
                touched.buckets.insert((&entry.partition, entry.bucket));
                touched.names.extend(vector_names(&entry.file));
            }
        }
        touched
    }

    fn may_clash_with(&self, store: &FileStore, stored: &ManifestEntry) -> bool {
        stored.file.first_row_id.is_some()
            || store.options().layout.data_evolution
            || self.names.contains(&*stored.file.file_name)
            || store.has_primary_key() && self.buckets.contains(&(&stored.partition, stored.bucket))
    }
}

/// Looking at every file can be spared if the table has always had these changes' bucket count.
fn may_mix_bucket_totals(
    store: &FileStore,
    latest_schema_id: i64,
    changes: &Changes,
) -> Result<bool> {
    let totals = changes.files.iter().map(|entry| entry.total_buckets);
    let totals: HashSet<i32> = totals.filter(|total| *total > 0).collect();
    if totals.is_empty() {
        return Ok(false);
    }
    if latest_schema_id > 0 {
        return Ok(true);
    }
    let declared = store.schema_by_id(0)?.options.value("bucket")?;
    Ok(totals.into_iter().any(|total| Some(total) != declared))
}
