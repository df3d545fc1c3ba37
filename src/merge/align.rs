//! Lines up the rows of several sorted streams by key, to compare states of a bucket.

use std::sync::Arc;

use super::key_order::{Arrangement, group_by_key};
use super::rounds::Rounds;
use super::{ColumnRoles, KeyValueBatch, Versions, run_of};
use crate::error::Result;
use crate::types::BatchStream;

const ROUND_ROWS: usize = 16_384;

/// All rows that the streams have in one range of keys.
pub(crate) struct Aligned {
    /// The rows of the first stream, then those of the second, and so on.
    pub(crate) batch: KeyValueBatch,
    /// Where each stream's rows end in `batch`.
    pub(crate) stream_ends: Vec<u32>,
    /// The rows of each key, in the order of the streams.
    pub(crate) versions: Versions,
}

/// The streams have `column_count` columns, are sorted by `keys`, and hold each key once.
pub(crate) fn align(
    streams: Vec<BatchStream<KeyValueBatch>>,
    column_count: usize,
    keys: &[usize],
) -> BatchStream<Aligned> {
    let (roles, stream_count) =
        (Arc::new(ColumnRoles::new(column_count, keys, &[])), streams.len());
    let runs = streams.into_iter().map(|stream| run_of(stream, &roles)).collect();
    let mut rounds = Rounds::new(runs, keys.len(), ROUND_ROWS);
    let mut next = move || -> Result<Option<Aligned>> {
        let (mut parts, mut stream_ends) = (Vec::new(), vec![0; stream_count]);
        for share in rounds.next()? {
            stream_ends[share.run..].iter_mut().for_each(|end| *end += share.heads.len() as u32);
            parts.push(share.whole_rows(&roles)?);
        }
        if parts.is_empty() {
            return Ok(None);
        }
        let batch = KeyValueBatch::concat(&parts)?;
        let versions = group_by_key(&roles.heads_of(&batch).columns, Arrangement::SortedRuns)?;
        Ok(Some(Aligned { batch, stream_ends, versions }))
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}
