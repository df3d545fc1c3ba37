//! One blocking HTTP exchange.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::runtime::{Env, HttpSettings, retry_after, without_reply};

const MAX_REPLY_BYTES: usize = 64 << 20;

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) retry_after: Option<Duration>,
    pub(super) body: Vec<u8>,
}

pub(super) struct Unanswered {
    pub(super) error: Error,
    pub(super) was_sent: bool,
}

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

/// The outer error is the library's own, such as a cancellation.
pub(super) fn exchange(
    env: &Env,
    settings: &HttpSettings,
    method: Method,
    url: &str,
    headers: HeaderMap,
    body: Option<String>,
) -> Result<Result<Reply, Unanswered>> {
    let network = env.network()?;
    let mut request = network.http_client(settings)?.request(method, url).headers(headers);
    if let Some(body) = body {
        request = request.body(body);
    }
    network.wait(env, async {
        let mut response = request.send().await.map_err(unanswered)?;
        let retry_after = retry_after(response.headers());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let error = Error::io("the reply is larger than 64 MiB");
                return Err(Unanswered { error, was_sent: true });
            }
        }
        Ok(Reply { status: response.status().as_u16(), retry_after, body })
    })
}

fn unanswered(error: reqwest::Error) -> Unanswered {
    Unanswered { error: without_reply(&error), was_sent: !error.is_connect() }
}
