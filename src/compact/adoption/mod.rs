//! Adoption: Parquet and ORC files that others wrote become an append table's, with their bytes as
//! they are.
//!
//! The table gets copies. Every implementation deletes the files that a table names once they
//! expire, and a link would also let a later change of the original damage the table.

mod foreign_file;
mod search;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::CompactTask;
use super::meter::{Listener, Meter};
use super::task::Work;
use crate::commit::PartitionSpec;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::path;
use crate::meta::{Author, CommitMessage, SnapshotMark};
use crate::options::{BucketMode, Operation};
use crate::store::{Change, FileStore, check_partition_times};
use crate::types::BinaryRow;
use crate::write::{adopt_file, is_in_vector_file, remove_new_files};
use foreign_file::ForeignFile;

pub(crate) use search::Original;

/// Small files cost mostly requests, so a task takes no more than this.
const FILES_PER_TASK: usize = 16;

pub(super) fn tasks(
    store: &FileStore,
    paths: &[String],
    partition: &PartitionSpec,
) -> Result<Vec<CompactTask>> {
    check_table(store)?;
    let (mut packs, mut bytes) = (Vec::<Vec<Original>>::new(), 0_u64);
    for file in search::originals(store, paths, partition)? {
        bytes = bytes.saturating_add(file.size);
        let fits = bytes <= store.options().write.files.target_size(false);
        match packs.last_mut().filter(|open| fits && open.len() < FILES_PER_TASK) {
            Some(open) => open.push(file),
            None => {
                bytes = file.size;
                packs.push(vec![file]);
            }
        }
    }
    let task = |files| CompactTask::new(store, Work::Adopt { files }, Vec::new());
    Ok(packs.into_iter().map(task).collect())
}

fn check_table(store: &FileStore) -> Result<()> {
    if store.bucket_mode() != BucketMode::Unaware {
        return Err(Error::unsupported(
            "adopting files into a table with a primary key or buckets; write their rows instead",
        ));
    }
    let mut fields = store.schema().fields.iter();
    if let Some(apart) = fields.find(|it| store.is_in_blob_file(it) || is_in_vector_file(store, it))
    {
        return Err(Error::unsupported(format_args!(
            "adopting files into a table whose column '{}' has files of its own",
            apart.name
        )));
    }
    store.check(Operation::Write)?;
    store.check(Operation::Commit)
}

pub(super) fn run(
    store: &Arc<FileStore>,
    files: &[Original],
    listener: Listener<'_>,
) -> Result<Vec<CommitMessage>> {
    check_table(store)?;
    let basis = SnapshotMark::of(store.snapshots().latest()?.as_ref());
    let store = store.with(Change::Stamp(basis, Author::new(store.env())));
    let mut meter =
        Meter::new(listener, files.iter().map(|it| it.size).fold(0, u64::saturating_add));
    let mut messages = BTreeMap::new();
    let adopted = files.iter().try_for_each(|file| {
        adopt(&store, file, &mut messages).context(|| path::printable(&file.path))?;
        meter.advance(file.size as usize)
    });
    let messages: Vec<_> = messages.into_values().collect();
    adopted
        .inspect_err(|_| messages.iter().for_each(|message| remove_new_files(&store, message)))?;
    Ok(messages)
}

fn adopt(
    store: &Arc<FileStore>,
    original: &Original,
    messages: &mut BTreeMap<BinaryRow, CommitMessage>,
) -> Result<()> {
    let attempt = |most_digits| {
        // Nothing keeps an original from changing, so it must not be cached.
        let outside = store.with_io(store.io().uncached());
        let file = ForeignFile::open(&outside, &original.path, most_digits)?;
        let format = file.format;
        let Some(partition) = file.partition(&original.partition)? else { return Ok(None) };
        check_partition_times(store, [&partition])?;
        let copy = adopt_file(store, &partition, &original.path, format, |copy| {
            ForeignFile::open(store, copy, most_digits)?.rows(&partition)
        })?;
        Ok::<_, Error>(Some((partition, copy)))
    };
    // Nanoseconds cannot count to the year 9999, which Hive's tables like to hold.
    let adopted = match attempt(9) {
        Err(error) if error.code() == ErrorCode::Unsupported && has_coarse_timestamps(store) => {
            attempt(6)
        }
        outcome => outcome,
    };
    if let Some((partition, copy)) = adopted? {
        let empty = CommitMessage::new(partition.clone(), 0, Some(store.options().layout.bucket));
        messages.entry(partition).or_insert(empty).data.new_files.push(copy);
    }
    Ok(())
}

fn has_coarse_timestamps(store: &FileStore) -> bool {
    use crate::types::TypeKind::{Timestamp, TimestampLtz};
    let mut fields = store.schema().fields.iter();
    fields
        .any(|it| it.kind().contains(&|kind| matches!(kind, Timestamp(..=6) | TimestampLtz(..=6))))
}
