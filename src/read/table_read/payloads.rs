//! Fetches the BLOB payloads of the rows that a read returns.

use super::{TableRead, explained};
use crate::blob::{PayloadFetcher, Unfetched};
use crate::types::BatchStream;

impl TableRead {
    /// Each piece comes with its snapshot's id. For every thread but one there is a further stream,
    /// which takes over batches of the pieces that are still running at the end.
    pub(super) fn with_payloads(
        &self,
        payloads: &PayloadFetcher,
        pieces: Vec<(BatchStream, i64)>,
        threads: usize,
    ) -> Vec<BatchStream> {
        let divide = |(piece, id)| (payloads.divide(self.io(), piece), id);
        let pieces: Vec<(Unfetched, i64)> = pieces.into_iter().map(divide).collect();
        let (payloads, store) = (payloads.clone(), self.store.clone());
        let fetch = move |(parts, id): (Unfetched, i64)| {
            explained(&store, payloads.fetch_stream(store.io(), parts), id)
        };
        let helper =
            |_| -> BatchStream { Box::new(pieces.clone().into_iter().flat_map(fetch.clone())) };
        pieces.iter().cloned().map(&fetch).chain((1..threads).map(helper)).collect()
    }
}
