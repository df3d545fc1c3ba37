//! What a scan is asked for.

use std::sync::Arc;

use super::{ReadView, TopN};
use crate::format::RowRanges;
use crate::predicate::Predicate;
use crate::store::realtime::RealtimeContext;

#[derive(Clone, Debug, Default)]
pub(crate) struct ScanSpec {
    /// Bound to the store's schema.
    pub(crate) filter: Option<Predicate>,
    /// A batch plan may leave out rows beyond this many. Streams ignore it.
    pub(crate) limit: Option<u64>,
    /// Like the limit, for the first rows in some order.
    pub(crate) top_n: Option<TopN>,
    /// Only these rows, of a table with data evolution.
    pub(crate) row_ids: Option<RowRanges>,
    pub(crate) streaming: bool,
    /// A batch scan may give several plans, each from a few manifests.
    pub(crate) in_stages: bool,
    /// Of a primary-key table, only the files that a full compaction has left.
    pub(crate) top_level_only: bool,
    /// It must have been applied to the store.
    pub(crate) view: Option<Arc<ReadView>>,
    pub(crate) realtime: Option<Arc<RealtimeContext>>,
}
