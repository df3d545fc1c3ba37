//! Deleting files that were written but never committed.

use crate::meta::{CommitMessage, DataFileMeta, Increment, IndexFileMeta};
use crate::store::FileStore;
use crate::types::BinaryRow;

/// Deletes a file that no snapshot has, and the files beside it.
pub(crate) fn remove_data_file(
    store: &FileStore,
    partition: &BinaryRow,
    bucket: i32,
    file: &DataFileMeta,
) {
    // The file could not have been written if its directory had no name.
    if let Ok(directory) = store.paths().bucket_path(partition, bucket) {
        file.all_paths(&directory).iter().for_each(|path| store.io().remove_quietly(path));
    }
}

/// Deletes the files that were made for a message.
pub(crate) fn remove_new_files(store: &FileStore, message: &CommitMessage) {
    let (partition, bucket) = (&message.partition, message.bucket);
    for increment in [&message.data, &message.compact] {
        for file in increment.written_files() {
            remove_data_file(store, partition, bucket, file);
        }
        for file in &increment.new_index_files {
            remove_index_file(store, partition, bucket, file);
        }
    }
}

/// Lists a file as deleted, or deletes it at once if it was made for these very changes.
pub(crate) fn retire_index_file(
    store: &FileStore,
    partition: &BinaryRow,
    bucket: i32,
    changes: &mut Increment,
    file: IndexFileMeta,
) {
    match changes.new_index_files.iter().position(|new| new.file_name == file.file_name) {
        Some(place) => {
            remove_index_file(store, partition, bucket, &changes.new_index_files.remove(place));
        }
        None => changes.deleted_index_files.push(file),
    }
}

fn remove_index_file(store: &FileStore, partition: &BinaryRow, bucket: i32, file: &IndexFileMeta) {
    if let Ok(path) = store.paths().index_file(partition, bucket, file) {
        store.io().remove_quietly(&path);
    }
}
