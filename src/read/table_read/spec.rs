//! What a read is asked for.

use std::sync::Arc;

use crate::options::SkippedFiles;
use crate::predicate::Predicate;
use crate::store::realtime::RealtimeContext;
use crate::types::{DataField, Encodings};

#[derive(Clone, Default)]
pub(crate) struct ReadSpec {
    /// Columns of the table, perhaps without some nested fields, their parts, and system fields.
    pub(crate) fields: Vec<DataField>,
    pub(crate) filter: Option<Predicate>,
    /// Appends `_VALUE_KIND`.
    pub(crate) row_kinds: bool,
    pub(crate) batch_rows: Option<usize>,
    /// Otherwise the filter only prunes, and rows that fail it may be returned.
    pub(crate) exact: bool,
    /// Merged keys whose last version is a retraction are returned too.
    pub(crate) keep_retractions: bool,
    pub(crate) realtime: Option<Arc<RealtimeContext>>,
    pub(crate) skipped: SkippedFiles,
    /// Columns may come in these forms, and are plain in the schema all the same.
    pub(crate) encodings: Encodings,
    /// The rows of one split need not come in the order of their keys.
    pub(crate) unordered: bool,
    /// In the names of late filters.
    pub(crate) ignore_case: bool,
}
