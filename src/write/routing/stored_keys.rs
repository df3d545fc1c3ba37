//! Questions about the keys that some files hold.

use std::sync::Arc;

use ahash::AHashSet;

use super::{Digest, Digests, Partitions, Router, Routes, SpillingMap};
use crate::error::{Result, ResultExt};
use crate::index::read_hash_index;
use crate::merge::{KeyValueBatch, Merger, comparable_rows};
use crate::meta::{Address, IndexFileMeta};
use crate::read::{BucketFiles, MergeRead};
use crate::store::FileStore;
use crate::types::{BatchStream, hash_rows};
use crate::version::Bucket;
use crate::write::WriterSlot;

/// The allocation of a key, and its slot in a set.
const BYTES_PER_KEY: usize = 64;

/// What becomes of a key whose last version is a retraction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retractions {
    Hide,
    Count,
}

impl Router {
    /// The batches begin with the columns that route a row.
    pub(super) fn keys_of(
        &self,
        bucket: &Bucket,
        retractions: Retractions,
    ) -> Result<BatchStream<KeyValueBatch>> {
        let merger =
            Arc::new(Merger::new(self.store.schema(), self.store.options(), &self.key_fields)?);
        let read =
            MergeRead { merger, filter: None, keep_retractions: retractions == Retractions::Count };
        BucketFiles::of(&self.store, bucket)?.merged(&bucket.files, &read)
    }

    /// Whether some key of the buckets' files would be routed to this writer.
    pub(in crate::write) fn takes_any(&self, buckets: &[Bucket]) -> Result<bool> {
        for bucket in buckets {
            for batch in self.keys_of(bucket, Retractions::Count)? {
                let codes = self.hash_codes(&batch?)?;
                let partitions = Partitions {
                    distinct: vec![bucket.partition.clone()],
                    of_row: vec![0; codes.len()],
                };
                if self
                    .writers(&Routes { partitions, codes })
                    .is_none_or(|writers| writers.contains(&self.slot.index))
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn hash_codes(&self, keys: &KeyValueBatch) -> Result<Vec<i32>> {
        hash_rows(&self.key_fields, &keys.columns[..self.key_fields.len()], keys.len())
    }
}

/// Whether a dynamic bucket's hash index lists each key of its files.
pub(crate) fn index_has_all_keys(
    store: &Arc<FileStore>,
    bucket: &Bucket,
    index: &IndexFileMeta,
) -> Result<bool> {
    let (router, path) = (
        Router::new(store, WriterSlot::default())?,
        store.paths().index_file(&bucket.partition, bucket.number, index)?,
    );
    let mut listed = read_hash_index(store.io(), &path, index.row_count)?;
    listed.sort_unstable();
    for batch in router.keys_of(bucket, Retractions::Count)? {
        if router.hash_codes(&batch?)?.iter().any(|code| listed.binary_search(code).is_err()) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether some key has a row in two of the buckets.
pub(crate) fn repeat_a_key(store: &Arc<FileStore>, buckets: &[Bucket]) -> Result<bool> {
    let (router, digests) = (Router::new(store, WriterSlot::default())?, Digests::default());
    let mut seen = SpillingMap::<Digest, u16>::new(store.env(), router.spill_directory())?;
    for bucket in buckets {
        for batch in router.keys_of(bucket, Retractions::Hide)? {
            let keys = digests.of(&batch?.columns[..router.key_fields.len()])?;
            let table = seen.with_keys(keys.iter().copied())?;
            if keys.into_iter().any(|key| table.insert(key, 0).is_some()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// One of the `stored` buckets that holds one of the keys of the `new` ones, in any partition.
pub(crate) fn bucket_sharing_a_key(
    store: &Arc<FileStore>,
    new: &[Bucket],
    stored: &[Bucket],
    retractions: Retractions,
) -> Result<Option<Address>> {
    let router = Router::new(store, WriterSlot::default())?;
    let comparable =
        |batch: Result<KeyValueBatch>| comparable_rows(&batch?.columns[..router.key_fields.len()]);
    let (mut keys, mut memory, mut bytes) = (AHashSet::new(), store.env().reserve(0)?, 0);
    for bucket in new {
        for batch in router.keys_of(bucket, retractions)? {
            for key in &comparable(batch)? {
                bytes += key.data().len() + BYTES_PER_KEY;
                keys.insert(Box::<[u8]>::from(key.data()));
            }
            memory.resize(bytes).context(|| "the keys of a commit")?;
        }
    }
    let found = store.env().map(stored, |bucket| {
        for batch in router.keys_of(bucket, retractions)? {
            if comparable(batch)?.iter().any(|key| keys.contains(key.data())) {
                return Ok(Some(bucket.address()));
            }
        }
        Ok(None)
    })?;
    Ok(found.into_iter().flatten().next())
}
