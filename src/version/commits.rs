//! What the commits that led up to a version did.

use std::collections::{BTreeMap, HashSet};

use super::{EntryFilter, Version};
use crate::error::{Result, ResultExt};
use crate::meta::{IndexManifestEntry, ManifestEntry, Snapshot};
use crate::store::FileStore;

/// Asking for so few snapshots costs less than finding out which have expired.
const FEW: i64 = 4;

pub(crate) struct PastCommit {
    pub(crate) snapshot: Snapshot,
    /// Its delta, as far as the filter keeps it.
    pub(crate) files: Vec<ManifestEntry>,
    /// Without the snapshot before it, all of its index files count as new.
    pub(crate) new_indexes: Vec<IndexManifestEntry>,
}

/// Of one history. Each is read once.
pub(crate) struct Commits {
    filter: EntryFilter,
    by_id: BTreeMap<i64, PastCommit>,
}

impl Commits {
    pub(crate) fn new(filter: EntryFilter) -> Self {
        Self { filter, by_id: BTreeMap::new() }
    }

    /// For when the history has been replaced.
    pub(crate) fn clear(&mut self) {
        self.by_id.clear();
    }

    /// Reads those that are retained after the snapshot `since`. False if some are not.
    pub(crate) fn read(&mut self, version: &Version, since: i64) -> Result<bool> {
        let (store, last) = (&version.store, version.id());
        let mut first = since.max(0).saturating_add(1);
        let wanted = last.saturating_sub(first - 1).max(0);
        if self.after(since).count() as i64 >= wanted {
            return Ok(true);
        }
        if wanted > FEW {
            first = first.max(store.snapshots().earliest_id()?.unwrap_or(last));
        }
        let unread = (first..=last).filter(|id| !self.by_id.contains_key(id));
        let snapshot = |id| {
            if id == last { Ok(version.snapshot().cloned()) } else { store.snapshots().try_get(id) }
        };
        let mut snapshots: Vec<_> =
            store.env().map_io(unread, snapshot)?.into_iter().flatten().collect();
        // Each is compared with the one before it.
        let read = store.env().map_io(0..snapshots.len(), |place| {
            let before = place.checked_sub(1).map(|before| &snapshots[before]);
            self.read_one(store, &snapshots[place], before).optional()
        })?;
        for (snapshot, found) in snapshots.drain(..).zip(read) {
            self.by_id.extend(found.map(|(files, new_indexes)| {
                (snapshot.id, PastCommit { snapshot, files, new_indexes })
            }));
        }
        Ok(self.after(since).count() as i64 >= wanted)
    }

    /// Those that were read, oldest first.
    pub(crate) fn after(&self, since: i64) -> impl DoubleEndedIterator<Item = &PastCommit> + Clone {
        self.by_id.range(since.saturating_add(1)..).map(|(_, commit)| commit)
    }

    fn read_one(
        &self,
        store: &FileStore,
        snapshot: &Snapshot,
        before: Option<&Snapshot>,
    ) -> Result<(Vec<ManifestEntry>, Vec<IndexManifestEntry>)> {
        let (manifests, fields) = (store.manifests(), store.partition_fields());
        let (mut files, mut indexes) = (Vec::new(), Vec::new());
        for manifest in manifests.delta_manifests(snapshot)? {
            if self.filter.keeps_manifest(&manifest, fields)? {
                for entry in manifests.read(&manifest)? {
                    files.extend(
                        self.filter
                            .keeps_bucket(&entry.partition, entry.bucket, fields)?
                            .then_some(entry),
                    );
                }
            }
        }
        if snapshot.index_manifest.is_none() {
            return Ok((files, indexes));
        }
        let before = match before.filter(|before| before.id + 1 == snapshot.id) {
            Some(before) => before.clone(),
            None => store.snapshots().try_get(snapshot.id - 1)?.unwrap_or_default(),
        };
        if before.index_manifest != snapshot.index_manifest {
            let old = manifests.index_entries(&before).optional()?.unwrap_or_default();
            let old: HashSet<_> = old.iter().map(|entry| &entry.file.file_name).collect();
            for entry in manifests
                .index_entries(snapshot)?
                .iter()
                .filter(|entry| !old.contains(&entry.file.file_name))
            {
                indexes.extend(
                    self.filter
                        .keeps_bucket(&entry.partition, entry.bucket, fields)?
                        .then(|| entry.clone()),
                );
            }
        }
        Ok((files, indexes))
    }
}
