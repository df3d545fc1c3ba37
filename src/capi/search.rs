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
/// `vectors` holds `vector_count` vectors of `dimension` finite values, one after another. The
/// table needs `data-evolution.enabled`, and the column is an ARRAY or VECTOR of FLOAT. The scan's
/// filter applies before the search. An index makes the result approximate, and rows that no index
/// covers are searched exactly. The call replaces any earlier search of this context.
///
/// A read of the plan may project two more columns: `__paimon_search_score` (FLOAT, higher is
/// better) and `__paimon_search_query` (INT, the vector's place, from 0). A row comes once for each
/// query that found it. Rows are not ordered by score.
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
/// `{"match_phrase":{"query":"lake format"}}`. Any other is a list of words, of which a row must
/// have at least one. In a build without the feature `full-text`, the search is UNSUPPORTED.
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

/// Chooses who searches. With false, the default, `paimon_scan_next_plan` does, and its splits hold
/// just the result. With true the reads do, which may run on other machines. The plan then has a
/// split for each piece of the table, and reading one gives that piece's best `rows` rows. Give the
/// read the scan's filter. Scores compare between splits, so you must keep the `rows` highest for
/// each query.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scan_context_set_deferred_search(
    context: Option<&mut paimon_scan_context>,
    deferred: bool,
) -> Status {
    assign(context.map(|context| &mut context.0), |settings| settings.defers_search = deferred)
}
