//! The addresses, settings and headers of HTTP requests.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::error::{Error, Result};
use crate::io::path;
use crate::options::{RawOptions, redacted};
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

/// Refuses to choose plain HTTP by itself for secrets that leave this machine.
pub(super) fn server_url(options: &RawOptions) -> Result<String> {
    let url = base_url(options, "uri")?;
    let has_scheme = options.text("uri").is_some_and(|text| text.contains("://"));
    let is_local = Url::parse(&url).is_ok_and(|url| url.host_str().is_some_and(path::is_loopback));
    let has_secrets = ["token", "token.provider"].iter().any(|key| options.filled(key).is_some())
        || options.keys().any(|key| key.starts_with("header.") && !redacted(key, "").is_empty());
    if has_secrets && !has_scheme && !is_local {
        return Err(Error::invalid_argument(
            "option 'uri' must start with https://, or with http:// to send credentials unencrypted",
        ));
    }
    Ok(url)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Only parses: no request is made.
    #[test]
    fn secrets_go_unencrypted_to_another_machine_only_on_request() {
        let url = |uri, key| server_url(&[("uri", uri), (key, "x")].into_iter().collect()).ok();
        for secret in ["token", "token.provider", "header.Authorization"] {
            assert_eq!(url("catalog.invalid:80", secret), None);
            assert_eq!(url("http://catalog.invalid", secret).unwrap(), "http://catalog.invalid");
            assert_eq!(url("[::1]:81", secret).unwrap(), "http://[::1]:81");
        }
        assert_eq!(url("catalog.invalid", "header.Team").unwrap(), "http://catalog.invalid");
    }
}
