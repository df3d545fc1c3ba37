//! The escapes in a JDBC URL.

use crate::options::RawOptions;

/// The pairs of a URL's query, with their keys in lower case.
pub(super) fn decoded(query: &str) -> RawOptions {
    let Ok(mut url) = reqwest::Url::parse("jdbc:") else { return RawOptions::default() };
    url.set_query(Some(query));
    url.query_pairs().map(|(key, value)| (key.to_lowercase(), value)).collect()
}
