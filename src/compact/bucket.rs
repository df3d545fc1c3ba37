//! A bucket under compaction: its live files, and the changes that have not been handed over.

use std::collections::HashSet;
use std::sync::Arc;

use super::File;
use super::pk_index::Backlog;
use crate::error::Result;
use crate::merge::{KeyValueBatch, Merger};
use crate::meta::{CommitMessage, Increment, IndexFileMeta};
use crate::read::{self, BucketFiles, MergeRead};
use crate::store::FileStore;
use crate::types::{BatchStream, BinaryRow, DataField};
use crate::write::{
    DataFileWriter, DeletionEdit, FileRole, remove_data_file, remove_new_files, retire_index_file,
};

/// Dropping it deletes the files that it has made and not handed over.
pub(super) struct Bucket {
    pub(super) store: Arc<FileStore>,
    pub(super) partition: BinaryRow,
    pub(super) number: i32,
    pub(super) files: Vec<File>,
    pub(super) deletions: DeletionEdit,
    pub(super) pk_indexes: Vec<IndexFileMeta>,
    changes: Increment,
}

impl Bucket {
    pub(super) fn open(
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        number: i32,
        files: &[File],
        index_files: &[IndexFileMeta],
    ) -> Result<Self> {
        let (pk_indexes, vector_files): (Vec<_>, Vec<_>) =
            index_files.iter().cloned().partition(IndexFileMeta::is_pk_index);
        Ok(Self {
            store: store.clone(),
            partition: partition.clone(),
            number,
            files: files.to_vec(),
            deletions: DeletionEdit::load(store, partition, number, &vector_files)?,
            pk_indexes,
            changes: Increment::default(),
        })
    }

    /// With the files that a task was planned for.
    pub(super) fn of_input(store: &Arc<FileStore>, input: &CommitMessage) -> Result<Self> {
        let CommitMessage { partition, bucket, data, .. } = input;
        Self::open(store, partition, *bucket, &data.new_files, &data.new_index_files)
    }

    /// The same picture, without the changes that have not been handed over.
    pub(super) fn copy(&self) -> Self {
        Self {
            store: self.store.clone(),
            partition: self.partition.clone(),
            number: self.number,
            files: self.files.clone(),
            deletions: self.deletions.clone(),
            pk_indexes: self.pk_indexes.clone(),
            changes: Increment::default(),
        }
    }

    /// Sees the deletion vectors as they are now.
    pub(super) fn reader(&self) -> Result<BucketFiles> {
        let reader = BucketFiles::new(self.store.clone(), &self.partition, self.number)?;
        Ok(self.deletions.vectors.iter().fold(reader, |reader, (name, vector)| {
            reader.with_deletions(name, read::Deletions::Loaded(vector.clone()))
        }))
    }

    /// The merged rows of some files. They start with the `wanted` columns.
    pub(super) fn merged(
        &self,
        files: &[File],
        wanted: &[DataField],
        keep_retractions: bool,
    ) -> Result<BatchStream<KeyValueBatch>> {
        let merger = Arc::new(Merger::new(self.store.schema(), self.store.options(), wanted)?);
        self.reader()?.merged(files, &MergeRead { merger, filter: None, keep_retractions })
    }

    pub(super) fn writer(&self, role: FileRole) -> Result<DataFileWriter> {
        DataFileWriter::new(&self.store, &self.partition, self.number, role)
    }

    pub(super) fn has_deleted_rows(&self, file: &File) -> bool {
        self.deletions.vectors.contains_key(&file.file_name)
    }

    /// Fails if rewriting with the columns and kinds of file that we know could lose another writer's.
    pub(super) fn check_can_be_rewritten(&self) -> Result<()> {
        super::carried::check_inputs(&self.store, &self.files, &self.store.schema().fields)
    }

    /// A name in both lists is a file that only changes its level.
    pub(super) fn replace(&mut self, before: &[File], after: Vec<File>) {
        let (gone, kept) = (names(before), names(&after));
        self.files.retain(|file| !gone.contains(file.file_name.as_str()));
        let was_ours = |file: &mut File| gone.contains(file.file_name.as_str());
        let ours: Vec<File> = self.changes.new_files.extract_if(.., was_ours).collect();
        let our_names = names(&ours);
        let committed = before.iter().filter(|file| !our_names.contains(file.file_name.as_str()));
        self.changes.deleted_files.extend(committed.cloned());
        for file in before.iter().filter(|file| !kept.contains(file.file_name.as_str())) {
            self.deletions.forget(&file.file_name);
        }
        let needed = &kept | &names(&self.changes.deleted_files);
        for file in ours.iter().filter(|file| !needed.contains(file.file_name.as_str())) {
            remove_data_file(&self.store, &self.partition, self.number, file);
        }
        self.add(after);
    }

    /// Takes over the changes of a copy that has only replaced data files.
    pub(super) fn take_merges_of(&mut self, mut copy: Self) {
        let Increment { deleted_files, new_files, .. } = std::mem::take(&mut copy.changes);
        self.replace(&deleted_files, new_files);
    }

    /// By how many its changes lessen the data files.
    pub(super) fn files_saved(&self) -> usize {
        self.changes.deleted_files.len().saturating_sub(self.changes.new_files.len())
    }

    /// Takes over new files.
    pub(super) fn add(&mut self, files: Vec<File>) {
        self.files.extend(files.iter().cloned());
        self.changes.new_files.extend(files);
    }

    pub(super) fn add_changelog(&mut self, files: Vec<File>) {
        self.changes.changelog_files.extend(files);
    }

    /// Brings the primary-key indexes up to date. It must have all files of its bucket.
    pub(super) fn index_levels(&mut self) -> Result<()> {
        let Self { store, partition, number, files, pk_indexes, changes, .. } = self;
        let Backlog { outdated, missing } = Backlog::of(store, files, pk_indexes)?;
        pk_indexes.retain(|file| !outdated.contains(file));
        for file in outdated {
            retire_index_file(store, partition, *number, changes, file);
        }
        for index in missing {
            let file = index.build(store, partition, *number)?;
            pk_indexes.push(file.clone());
            changes.new_index_files.push(file);
        }
        Ok(())
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Whether a file was made for the changes, whose name then tells a commit their writer.
    pub(super) fn has_written(&self) -> bool {
        self.changes.written_files().next().is_some() || !self.changes.new_index_files.is_empty()
    }

    pub(super) fn store_deletions(&mut self) -> Result<()> {
        self.deletions.store(&self.store, &self.partition, self.number, &mut self.changes)
    }

    pub(super) fn hand_over(&mut self) -> Result<Increment> {
        self.store_deletions()?;
        Ok(std::mem::take(&mut self.changes))
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        let mut unwanted = CommitMessage::new(self.partition.clone(), self.number, None);
        unwanted.compact = std::mem::take(&mut self.changes);
        remove_new_files(&self.store, &unwanted);
    }
}

pub(super) fn names(files: &[File]) -> HashSet<&str> {
    files.iter().map(|file| file.file_name.as_str()).collect()
}

pub(super) fn total_bytes<'a>(files: impl IntoIterator<Item = &'a File>) -> u64 {
    files.into_iter().map(|file| file.file_size).fold(0, u64::saturating_add)
}

/// Whether a file is small enough to be merged with its neighbours.
pub(super) fn is_small(store: &FileStore, file: &File) -> bool {
    let options = store.options();
    let target = options.write.files.target_size(store.has_primary_key());
    (file.file_size as f64) < target as f64 * options.compaction.small_file_ratio
}
