//! Vector and full-text search, which are settings of a scan.

use super::boundary::{Status, Text, items};
use super::context::{assign, set};
use super::scan::paimon_scan_context;
use crate::error::{Error, Result};
use crate::index::global::Query;
use crate::table::SearchSettings;

fn search_of(column: Text, query: Query, rows: u64) -> Result<Option<SearchSettings>> {
    if rows == 0 {
        return Err(Error::invalid_argument("a search needs 'rows' of at least 1"));
    }
    let limit = usize::try_from(rows).unwrap_or(usize::MAX);
    Ok(Some(SearchSettings { column: column.get("column")?.to_owned(), query, limit }))
}

/// Makes a batch scan give, for each query vector, the `rows` rows whose `column` is nearest to it.
/// `vectors` holds `vector_count` times `dimension` finite values, and is copied. The table needs
/// `data-evolution.enabled`, and the column is an ARRAY or VECTOR of FLOAT. The scan's filter applies
/// before the search. Rows that no index covers are searched exactly. This replaces any earlier search.
///
/// A read of the plan may project two more columns: `__paimon_search_score` (FLOAT, higher is better)
/// and `__paimon_search_query` (INT, the vector's place, from 0). A row comes once for each query that
/// found it, and rows are not ordered by score.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_scan_context_set_vector_search(
    context: Option<&mut paimon_scan_context>,
    column: Text,
    vectors: *const f32,
    vector_count: usize,
    dimension: usize,
    rows: u64,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        // SAFETY: the caller passes that many values.
        let values = unsafe { items(vectors, vector_count.saturating_mul(dimension), "vectors") }?;
        settings.search = search_of(column, Query::vectors(values.to_vec(), dimension)?, rows)?;
        Ok(())
    })
}

/// Like `paimon_scan_context_set_vector_search`, for the `rows` rows whose text in `column` best
/// matches `query`, by BM25. A query that starts with `{` is Paimon's JSON, such as
/// `{"match_phrase":{"query":"lake format"}}`. Any other is words, of which a row must have one.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_text_search(
    context: Option<&mut paimon_scan_context>,
    column: Text,
    query: Text,
    rows: u64,
) -> Status {
    set(context.map(|context| &mut context.0), |settings| {
        settings.search = search_of(column, Query::text(query.get("query")?), rows)?;
        Ok(())
    })
}

/// With true, the scan leaves its search to the reads, which may run anywhere. The plan has a split
/// for each piece of the table, and reading one gives the best rows of that piece that pass the read's
/// filter. Scores compare between splits: keep the highest for each query. With false, the default,
/// `paimon_scan_next_plan` searches, and its splits hold just the result.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_deferred_search(
    context: Option<&mut paimon_scan_context>,
    deferred: bool,
) -> Status {
    assign(context.map(|context| &mut context.0), |settings| settings.defers_search = deferred)
}
