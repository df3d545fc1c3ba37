//! The addresses, settings and headers of HTTP requests.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::runtime::HttpSettings;

/// An option's URL without its last slash. As in Java, the scheme may be left out.
pub(super) fn base_url(options: &RawOptions, key: &str) -> Result<String> {
    let text = options.text(key).unwrap_or_default().trim();
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&[scheme, text].concat()).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && (url.query(), url.fragment(), url.password()) == (None, None, None)
            && url.username().is_empty()
    });
    url.map(|url| url.as_str().trim_end_matches('/').to_owned()).ok_or_else(|| {
        Error::invalid_argument(format_args!(
            "option '{key}' must be an HTTP or HTTPS URL without user, query or fragment"
        ))
    })
}

pub(super) fn settings(options: &RawOptions, url: &str) -> Result<HttpSettings> {
    let seconds = Duration::from_secs;
    let timeout = options.value_or("rest.client.timeout", seconds(180))?;
    Ok(HttpSettings {
        connect_timeout: options.value_or("rest.client.connection-timeout", seconds(10))?,
        read_timeout: timeout,
        request_timeout: timeout,
        proxy: options.text("rest.client.proxy").map(Into::into),
        ca_file: options.text("rest.client.ssl.ca-file").map(Into::into),
        uses_tls: url.starts_with("https"),
    })
}

/// A line break could start another header, and some headers frame the request.
pub(super) fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let framing = ["content-length", "transfer-encoding", "connection", "host"];
    let parsed = HeaderName::try_from(name).ok().filter(|name| !framing.contains(&name.as_str()));
    let Some((name, value)) = parsed.zip(HeaderValue::from_str(value.trim()).ok()) else {
        return Err(Error::invalid_argument(format_args!(
            "the HTTP header {name:?} cannot be set, or not to that value"
        )));
    };
    headers.insert(name, value);
    Ok(())
}
