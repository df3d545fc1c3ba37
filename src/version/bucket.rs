//! One bucket of a version.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::{HashMap, HashSet};

use super::listed::File;
use super::{EntryFilter, Listed, check_key_order, sorted_sections};
use crate::error::Result;
use crate::merge::Merger;
use crate::meta::{
    Address, DeletionFile, FileKind, IndexFileMeta, IndexManifestEntry, ManifestEntry,
};
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::BinaryRow;

#[derive(Clone)]
pub(crate) struct Bucket<F = File> {
    pub(crate) partition: BinaryRow,
    pub(crate) number: i32,
    /// The bucket count that the files were written with.
    pub(crate) total: i32,
    /// In the order of their commits.
    pub(crate) files: Vec<F>,
    pub(crate) indexes: Vec<IndexFileMeta>,
    /// Those of `files` in which no row passes a scan's filter.
    unmatched: Vec<F>,
    /// The charge for its files, and for those that were read with them.
    pub(crate) memory: Option<Arc<Reservation>>,
}

impl<F: Clone> Bucket<F> {
    pub(crate) fn empty(partition: BinaryRow, number: i32, total: i32) -> Self {
        Self {
            partition,
            number,
            total,
            files: Vec::new(),
            indexes: Vec::new(),
            unmatched: Vec::new(),
            memory: None,
        }
    }

    pub(crate) fn address(&self) -> Address {
        (self.partition.clone(), self.number)
    }

    pub(super) fn push(&mut self, file: F, values_may_match: bool) {
        self.unmatched.extend((!values_may_match).then(|| file.clone()));
        self.files.push(file);
    }

    /// Joins the pieces of each bucket, in order of first appearance.
    pub(super) fn gather(pieces: Vec<Self>) -> Vec<Self> {
        let (mut buckets, mut places) = (Vec::<Self>::new(), HashMap::default());
        for piece in pieces {
            let place = *places.entry(piece.address()).or_insert(buckets.len());
            match buckets.get_mut(place) {
                Some(bucket) => {
                    bucket.files.extend(piece.files);
                    bucket.unmatched.extend(piece.unmatched);
                }
                None => buckets.push(piece),
            }
        }
        buckets
    }
}

impl Bucket {
    /// The buckets that some entries make up, whatever their kind.
    pub(crate) fn of_entries<'a>(
        entries: impl IntoIterator<Item = &'a ManifestEntry>,
    ) -> Vec<Self> {
        let piece = |entry: &ManifestEntry| Self {
            files: vec![entry.file.clone()],
            ..Self::empty(entry.partition.clone(), entry.bucket, entry.total_buckets)
        };
        Self::gather(entries.into_iter().map(piece).collect())
    }

    /// What a manifest would say to add or delete its files.
    pub(crate) fn entries(&self, kind: FileKind) -> impl Iterator<Item = ManifestEntry> {
        self.files.iter().map(move |file| ManifestEntry {
            kind,
            partition: self.partition.clone(),
            bucket: self.number,
            total_buckets: self.total,
            file: file.clone(),
        })
    }

    pub(crate) fn hash_index(&self) -> Option<&IndexFileMeta> {
        self.indexes.iter().find(|file| file.index_type == IndexFileMeta::HASH)
    }

    pub(crate) fn deletion_vector_files(&self) -> Vec<IndexFileMeta> {
        self.indexes.iter().filter(|file| file.holds_deletions()).cloned().collect()
    }

    /// Those that change when its data files do.
    pub(crate) fn dependent_index_files(&self) -> Vec<IndexFileMeta> {
        let depends = |file: &&IndexFileMeta| file.holds_deletions() || file.is_pk_index();
        self.indexes.iter().filter(depends).cloned().collect()
    }
}

impl<F: Listed> Bucket<F> {
    /// Where each deletion vector lies, by the name of its data file.
    pub(crate) fn deletion_vectors(
        &self,
        store: &FileStore,
    ) -> Result<HashMap<&str, DeletionFile>> {
        let mut vectors = HashMap::default();
        for file in self.indexes.iter().filter(|file| file.holds_deletions()) {
            vectors.extend(store.paths().deletion_files(&self.partition, self.number, file)?);
        }
        Ok(vectors)
    }

    /// Leaves out the files that cannot contribute to a matching row. All versions of a key lie in
    /// one section, so each section is judged alone.
    pub(crate) fn drop_unmatched(&mut self, store: &FileStore) -> Result<()> {
        if self.unmatched.is_empty() {
            return Ok(());
        }
        check_key_order(store, &self.files)?;
        let mut droppable: HashSet<_> = self.unmatched.iter().map(F::address).collect();
        // The other engines build rows that no single file holds.
        let picks_one_version = Merger::chooses_rows(store.options());
        for section in sorted_sections(&self.files, store.key_fields())? {
            let files = section.iter().flatten().map(F::address);
            let none_matches = files.clone().all(|file| droppable.contains(&file));
            if section.len() > 1 && !(picks_one_version && none_matches) {
                files.for_each(|file| _ = droppable.remove(&file));
            }
        }
        self.files.retain(|file| !droppable.contains(&file.address()));
        Ok(())
    }
}

/// The index files of the buckets that have not been given out yet.
pub(super) struct UnclaimedIndexes(BTreeMap<Address, Vec<IndexFileMeta>>);

impl UnclaimedIndexes {
    pub(super) fn new(
        store: &FileStore,
        entries: &[IndexManifestEntry],
        filter: &EntryFilter,
        is_wanted: fn(&IndexFileMeta) -> bool,
    ) -> Result<Self> {
        let mut by_bucket = BTreeMap::<_, Vec<_>>::new();
        for IndexManifestEntry { kind, partition, bucket, file } in entries {
            if *kind == FileKind::Add
                && is_wanted(file)
                && filter.keeps_bucket(partition, *bucket, store.partition_fields())?
            {
                by_bucket.entry((partition.clone(), *bucket)).or_default().push(file.clone());
            }
        }
        Ok(Self(by_bucket))
    }

    pub(super) fn attach<F: Clone>(&mut self, mut buckets: Vec<Bucket<F>>) -> Vec<Bucket<F>> {
        for bucket in &mut buckets {
            bucket.indexes = self.0.remove(&bucket.address()).unwrap_or_default();
        }
        buckets
    }

    /// For pieces of buckets, each of which needs all of its bucket's.
    pub(super) fn copy_to<F: Clone>(&self, mut pieces: Vec<Bucket<F>>) -> Vec<Bucket<F>> {
        for piece in &mut pieces {
            piece.indexes = self.0.get(&piece.address()).cloned().unwrap_or_default();
        }
        pieces
    }

    /// The buckets that have index files only, if there are any.
    pub(super) fn take_rest(&mut self, store: &FileStore) -> Option<Vec<Bucket>> {
        let bucket = |((partition, number), indexes)| Bucket {
            indexes,
            ..Bucket::empty(partition, number, store.options().layout.bucket)
        };
        (!self.0.is_empty()).then(|| std::mem::take(&mut self.0).into_iter().map(bucket).collect())
    }
}
