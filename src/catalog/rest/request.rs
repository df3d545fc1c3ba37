//! One request to the catalog's server, as it is signed and sent.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// What a signature covers.
pub(super) struct Request<'a> {
    pub(super) method: Method,
    /// Encoded.
    pub(super) path: String,
    /// No request has two. The value is not encoded.
    pub(super) parameter: Option<(&'a str, &'a str)>,
    pub(super) body: Option<String>,
}

impl Request<'_> {
    pub(super) fn query(&self) -> Option<String> {
        // Java's form encoding, which a server applies again to check a signature.
        let form = |value| encode(value).replace("%20", "+").replace("%2A", "*");
        self.parameter.map(|(key, value)| format!("{key}={}", form(value)))
    }
}
