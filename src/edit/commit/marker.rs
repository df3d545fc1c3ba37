//! How messages say that they are an edit's, and how a snapshot says which edit it is.
//!
//! Messages are Java's bytes. So the snapshot that an edit read travels as one more message, without
//! files, in fields that every version has: a bucket number that no table has holds the digest of
//! its mark, and the number of buckets its id. Other committers find nothing to do in it.

use crate::error::{Error, Result};
use crate::meta::{CommitMessage, Increment, SnapshotMark};
use crate::types::BinaryRow;

/// The snapshot property that holds an edit's [name](name_of).
pub(super) const PROPERTY: &str = "libpaimon.edit";

const DIGEST_BITS: u32 = 24;

pub(in crate::edit) fn marker(partition: &BinaryRow, read: SnapshotMark) -> Result<CommitMessage> {
    let id =
        u32::try_from(read.id).map_err(|_| Error::unsupported("editing a snapshot beyond 2^32"))?;
    Ok(CommitMessage::new(partition.clone(), i32::MIN + read.digest() as i32, Some(id as i32)))
}

pub(super) fn mark_in(message: &CommitMessage) -> Option<SnapshotMark> {
    let digest = message.bucket.abs_diff(i32::MIN);
    let id = message.total_buckets.filter(|_| digest >> DIGEST_BITS == 0 && message.is_empty())?;
    Some(SnapshotMark::new((id as u32).into(), digest))
}

/// The snapshot that the edits among the messages read, if there are any.
pub(super) fn read_mark(messages: &[CommitMessage]) -> Result<Option<SnapshotMark>> {
    let mut marks = messages.iter().filter_map(mark_in);
    let Some(first) = marks.next() else { return Ok(None) };
    marks.find(|other| *other != first).map_or(Ok(Some(first)), |other| {
        Err(Error::invalid_argument(format_args!(
            "the edits of one commit must be of one snapshot, but these are of {} and {}",
            first.id, other.id
        )))
    })
}

pub(super) fn written_names(increment: &Increment) -> impl Iterator<Item = &str> {
    let indexes = increment.new_index_files.iter().map(|file| &*file.file_name);
    increment.written_files().map(|file| &*file.file_name).chain(indexes)
}

/// The same for the same messages in any order. A commit may replace all their files, and so cannot
/// be known by those. Two edits share a name only if they write nothing and remove the same files.
pub(super) fn name_of(messages: &[CommitMessage]) -> String {
    let written = messages.iter().flat_map(|message| written_names(&message.data));
    let removed = messages.iter().flat_map(|message| &message.data.deleted_files);
    let mut names: Vec<_> = written.map(|name| (false, name)).collect();
    names.extend(removed.map(|file| (true, &*file.file_name)));
    names.sort_unstable();
    names.dedup();
    let mut sum = crc32fast::Hasher::new();
    names.iter().for_each(|(_, name)| sum.update(name.as_bytes()));
    format!("{}:{:08x}", names.first().map_or("", |(_, name)| name), sum.finalize())
}
