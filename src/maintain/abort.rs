//! Deleting the files of commit messages that will not be committed.

use std::collections::HashSet;

use super::candidates::Candidates;
use super::reachable::sweep;
use crate::error::Result;
use crate::meta::{CommitMessage, FileKind, IndexManifestEntry, ManifestEntry};
use crate::store::FileStore;

/// Files that did get into the table stay.
pub(crate) fn abort(store: &FileStore, messages: &[CommitMessage]) -> Result<()> {
    let mut candidates = Candidates::new(store);
    for message in messages {
        let (kind, bucket, partition) = (FileKind::Add, message.bucket, &message.partition);
        for increment in [&message.data, &message.compact] {
            // A file that only changes its level belongs to an earlier commit.
            let moved: HashSet<_> = increment.deleted_files.iter().map(|f| &f.file_name).collect();
            let written = increment.new_files.iter().filter(|f| !moved.contains(&f.file_name));
            for file in written.chain(&increment.changelog_files).cloned() {
                let (partition, total_buckets) = (partition.clone(), 0);
                let entry = ManifestEntry { kind, partition, bucket, total_buckets, file };
                candidates.add_data_file(&entry)?;
            }
            for file in increment.new_index_files.iter().cloned() {
                let partition = partition.clone();
                candidates.add_index_file(&IndexManifestEntry { kind, partition, bucket, file })?;
            }
        }
    }
    if candidates.paths.is_empty() {
        return Ok(());
    }
    sweep(store, candidates, &[], || Ok(()))
}
