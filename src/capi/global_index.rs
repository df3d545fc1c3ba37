//! Building and dropping global indexes. Scans use them by themselves.

use super::boundary::{Status, Text, produce};
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::error::Result;
use crate::table::TableIndex;

fn index_of(
    table: Option<&paimon_table>,
    column: Text,
    index_type: Text,
    partitions: Option<&paimon_predicate>,
) -> Result<TableIndex> {
    let partitions = partitions.map(|filter| &filter.0);
    TableIndex::new(
        table_of(table)?.clone(),
        column.get("column")?,
        index_type.get("index_type")?,
        partitions,
    )
}

/// Indexes the rows of a column that its index does not cover yet, or no longer describes, and commits.
/// `index_type` is `btree` or `bitmap` for filters; `ivf-flat`, `ivf-pq`, `ivf-sq`, `ivf-rq` or `diskann`
/// for vector search; or `full-text`. The index's options are those of the table handle.
/// The table needs `data-evolution.enabled`. `partitions` may be NULL, or test partition columns.
/// `out` gets the snapshot's id, or 0 if there was nothing to do. CONFLICT if another commit removed
/// the rows or updated the column meanwhile.
///
/// A scan also reads the rows that the index does not cover, unless `scalar-index.search-mode` is
/// `fast`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_build_global_index(
    table: Option<&paimon_table>,
    column: Text,
    index_type: Text,
    partitions: Option<&paimon_predicate>,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || Ok(index_of(table, column, index_type, partitions)?.build()?.unwrap_or(0)))
}

/// Commits a snapshot without the index's files for the matching partitions, or for all if
/// `partitions` is NULL. `out` gets its id, or 0 if there was no such file. Expiry deletes the
/// files later.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_drop_global_index(
    table: Option<&paimon_table>,
    column: Text,
    index_type: Text,
    partitions: Option<&paimon_predicate>,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || Ok(index_of(table, column, index_type, partitions)?.remove()?.unwrap_or(0)))
}
