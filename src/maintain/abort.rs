//! Deleting the files of commit messages that will not be committed.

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
            for file in increment.written_files().cloned() {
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
