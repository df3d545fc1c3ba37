//! Refuses merge-engine options that do not fit a table, before anything is stored under them.

use super::{aggregate, partial_update};
use crate::error::Result;
use crate::options::{MergeEngineKind, TableOptions};
use crate::types::DataField;

/// `fields` are all of the table's, and `key_ids` is its whole primary key.
pub(crate) fn validate_engine(
    fields: &[DataField],
    key_ids: &[i32],
    options: &TableOptions,
) -> Result<()> {
    match options.layout.merge_engine {
        MergeEngineKind::Deduplicate | MergeEngineKind::FirstRow => Ok(()),
        MergeEngineKind::Aggregation => aggregate::new(fields, key_ids, options).map(drop),
        MergeEngineKind::PartialUpdate => {
            partial_update::validate(fields, &options.merge)?;
            partial_update::new(fields, key_ids, options).map(drop)
        }
    }
}
