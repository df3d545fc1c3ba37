//! How messages say that they are an edit's, and how a snapshot says which edit it is.
//!
//! Messages are Java's bytes. So the snapshot that an edit read, and a random number that names the
//! edit, travel as two more messages without files, in fields that every version has: a bucket number
//! that no table has holds 24 bits, and the number of buckets 32. Other committers ignore them.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::meta::{CommitMessage, Increment, SnapshotMark};
use crate::runtime::Env;
use crate::types::BinaryRow;

/// The snapshot property that holds an edit's [name](name_of).
pub(super) const PROPERTY: &str = "libpaimon.edit";

const BUCKET_BITS: u32 = 24;

#[derive(Clone, Copy)]
enum Note {
    /// The digest and the id of a snapshot's mark.
    Read = 0,
    Name = 1,
}

impl Note {
    fn write(self, partition: &BinaryRow, short: u32, long: u32) -> CommitMessage {
        let offset = (self as u32) << BUCKET_BITS | (short % (1 << BUCKET_BITS));
        CommitMessage::new(partition.clone(), i32::MIN + offset as i32, Some(long as i32))
    }

    fn read(self, message: &CommitMessage) -> Option<(u32, u32)> {
        let offset = message.bucket.abs_diff(i32::MIN);
        let long = message
            .total_buckets
            .filter(|_| offset >> BUCKET_BITS == self as u32 && message.is_empty())?;
        Some((offset % (1 << BUCKET_BITS), long as u32))
    }
}

pub(in crate::edit) fn markers(
    env: &Env,
    partition: &BinaryRow,
    read: SnapshotMark,
) -> Result<[CommitMessage; 2]> {
    let id =
        u32::try_from(read.id).map_err(|_| Error::unsupported("editing a snapshot beyond 2^32"))?;
    Ok([
        Note::Read.write(partition, read.digest(), id),
        Note::Name.write(partition, env.random(), env.random()),
    ])
}

pub(super) fn is_marker(message: &CommitMessage) -> bool {
    Note::Read.read(message).or(Note::Name.read(message)).is_some()
}

/// The snapshot that the edits among the messages read, if there are any.
pub(super) fn read_mark(messages: &[CommitMessage]) -> Result<Option<SnapshotMark>> {
    let notes = messages.iter().filter_map(|message| Note::Read.read(message));
    let mut marks = notes.map(|(digest, id)| SnapshotMark::new(id.into(), digest));
    let Some(first) = marks.next() else { return Ok(None) };
    marks.find(|other| *other != first).map_or(Ok(Some(first)), |other| {
        Err(Error::invalid_argument(format_args!(
            "the edits of one commit must be of one snapshot, but these are of {} and {}",
            first.id, other.id
        )))
    })
}

pub(super) fn written_names(increment: &Increment) -> impl Iterator<Item = &str> {
    increment.written_names().map(|(name, _)| name)
}

/// The same for the same messages in any order. Their files would not do: a commit may replace them
/// all, and an edit that only removes files has none.
pub(super) fn name_of(messages: &[CommitMessage]) -> String {
    let (short, long) =
        messages.iter().filter_map(|message| Note::Name.read(message)).min().unwrap_or_default();
    let written = messages.iter().flat_map(|message| written_names(&message.data));
    let removed = messages.iter().flat_map(|message| &message.data.deleted_files);
    let mut sum = crc32fast::Hasher::new();
    for name in BTreeSet::from_iter(written.chain(removed.map(|file| &*file.file_name))) {
        sum.update(name.as_bytes());
    }
    format!("{short:06x}{long:08x}-{:08x}", sum.finalize())
}
