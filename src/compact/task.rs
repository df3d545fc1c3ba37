//! A piece of a compaction job, which any process that has the table can run.

use std::sync::Arc;

use super::bucket::Bucket;
use super::merge_tree::{self, Goal};
use super::{File, append, field_groups, plan, postponed};
use crate::commit::message_bytes;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{Author, CommitMessage, POSTPONE_BUCKET};
use crate::options::BucketMode;
use crate::store::{Change, FileStore};

const MAGIC: &[u8; 8] = b"PMNCTASK";
const VERSION: u8 = 1;
/// The version of Java's commit messages that version 1 of a task embeds.
const MESSAGE_VERSION: i32 = 14;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CompactTask {
    /// The bucket, the snapshot that was planned on, and as `data` the files to work on. For
    /// postponed rows, `total_buckets` is the number of buckets that they go to.
    pub(crate) input: CommitMessage,
    pub(crate) full: bool,
    /// Tells the table and branch, so that a task is not run on another.
    pub(crate) table: String,
}

impl CompactTask {
    fn files(&self) -> &[File] {
        &self.input.data.new_files
    }

    /// An upper bound of the bytes that running it reads, for scheduling.
    pub(crate) fn input_bytes(&self) -> u64 {
        self.files().iter().fold(0, |sum, file| file.file_size.saturating_add(sum))
    }

    pub(super) fn places_postponed_rows(&self) -> bool {
        self.input.bucket == POSTPONE_BUCKET
    }

    /// Writes new files and commits nothing. After a failure none of them is left.
    pub(crate) fn run(&self, store: &Arc<FileStore>) -> Result<Vec<CommitMessage>> {
        plan::check_supported(store)?;
        if self.table != store.paths().branch_root() {
            return Err(Error::invalid_argument(format_args!(
                "the compaction task was planned for {}, not for {}",
                self.table,
                store.paths().branch_root()
            )));
        }
        let planned_on = self
            .input
            .check_from_snapshot
            .map(|id| store.snapshots().try_get(id))
            .transpose()?
            .flatten();
        let store = &planned_on.map_or(store.clone(), |snapshot| {
            store.with(Change::Stamp(snapshot.mark(), Author::new(store.env())))
        });
        if store.options().layout.data_evolution {
            return Ok(vec![field_groups::rewrite(store, &self.input)?]);
        }
        let CommitMessage { partition, bucket: number, data, .. } = &self.input;
        let mut bucket =
            Bucket::open(store, partition, *number, self.files(), &data.new_index_files)?;
        if self.places_postponed_rows() {
            return postponed::place(&bucket, &self.input, self.full);
        } else if store.has_primary_key() {
            let goal = if self.full { Goal::Full } else { Goal::usual(store, self.files()) };
            merge_tree::compact(&mut bucket, goal, true)?;
        } else if store.bucket_mode() == BucketMode::Unaware {
            append::rewrite(&mut bucket, self.files())?;
        } else {
            append::compact_in_order(&mut bucket, self.full)?;
        }
        let (data, compact) = (Default::default(), bucket.hand_over()?);
        let message = CommitMessage { data, compact, ..self.input.clone() };
        Ok(Vec::from_iter((!message.is_empty()).then_some(message)))
    }

    /// Version 0 is the newest.
    pub(crate) fn serialize(&self, version: i32) -> Result<Vec<u8>> {
        if version != 0 && version != i32::from(VERSION) {
            return Err(unknown_version(version));
        }
        let mut bytes = MAGIC.to_vec();
        bytes.extend([VERSION, self.full.into()]);
        bytes.extend((self.table.len() as u32).to_be_bytes());
        bytes.extend(self.table.as_bytes());
        bytes.extend(message_bytes::encode(&self.input, MESSAGE_VERSION)?);
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        Ok(bytes)
    }

    pub(crate) fn deserialize(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::corrupt("the bytes are not a whole compaction task");
        let (content, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let rest = content.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let (&[version, full], rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        if version != VERSION {
            return Err(unknown_version(version.into()));
        }
        if crc32fast::hash(content).to_be_bytes() != *checksum {
            return Err(damaged());
        }
        let (length, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let length = u32::from_be_bytes(*length) as usize;
        let (table, message) = rest.split_at_checked(length).ok_or_else(damaged)?;
        Ok(Self {
            input: message_bytes::decode(message, MESSAGE_VERSION).context(|| "compaction task")?,
            full: full != 0,
            table: String::from_utf8(table.to_vec()).map_err(|_| damaged())?,
        })
    }
}

fn unknown_version(version: i32) -> Error {
    Error::unsupported(format_args!("version {version} of compaction tasks"))
}
