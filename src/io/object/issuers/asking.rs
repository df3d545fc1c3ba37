//! Asking a service for credentials, and checking what it answers.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;

use crate::error::{Error, Result, ResultExt};
use crate::io::object::replies::element;
use crate::io::object::transport::word;
use crate::runtime::{Env, HttpSettings, Renewed, Reply, Unanswered, exchange, is_passing};

/// A metadata service is on this machine or absent.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) fn renewed<C>(env: &Env, source: &C, http: &HttpSettings) -> Result<Arc<Renewed<C>>>
where
    C: Hash + PartialEq + Send + Sync + 'static,
{
    let key = (std::any::type_name::<C>(), source, &http.proxy, &http.ca_file);
    env.network()?.shared(key, || Ok(Renewed::new()))
}

/// Never through the proxy, which would see the keys or answer with those of its own machine.
pub(super) fn ask_metadata(
    env: &Env,
    http: &HttpSettings,
    method: Method,
    url: &str,
    headers: &[(&'static str, &str)],
) -> Result<String> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        map.insert(*name, value.trim().parse().map_err(|_| malformed())?);
    }
    let http = HttpSettings { connect_timeout: METADATA_CONNECT_TIMEOUT, ..http.direct() };
    ask(env, &http, method, url, map, None)
}

/// Of a refusal only the status and code are kept, since the rest may quote a token.
pub(super) fn ask(
    env: &Env,
    http: &HttpSettings,
    method: Method,
    url: &str,
    headers: HeaderMap,
    body: Option<String>,
) -> Result<String> {
    let http = HttpSettings { uses_tls: url.starts_with("https"), ..http.clone() };
    let reply = exchange(env, &http, method, url, headers, body)?;
    let Reply { status, body, .. } = reply.map_err(|Unanswered { error, .. }| error)?;
    let body = String::from_utf8_lossy(&body).into_owned();
    if (200..300).contains(&status) {
        return Ok(body);
    }
    let code = element(&body, "Code").and_then(word).unwrap_or_default();
    let message = format!("the credential service answered {status} {code}");
    if is_passing(status) || matches!(code.as_str(), "Throttling" | "IDPCommunicationError") {
        return Err(Error::unavailable(message.trim_end()));
    }
    Err(Error::permission_denied(message.trim_end()))
}

/// A parser's own message could quote a key.
pub(super) fn malformed() -> Error {
    Error::io("a key, a token or their expiry is missing or malformed")
}

pub(super) fn for_header(text: &str) -> Result<String> {
    let text = text.trim();
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_graphic()) {
        return Err(malformed());
    }
    Ok(text.to_owned())
}

/// Not NOT_FOUND, which would seem to be about a table's file.
pub(super) fn read_token(file: &str) -> Result<String> {
    let text = std::fs::read_to_string(file).map_err(Error::permission_denied);
    Ok(text.context(|| format!("the token file {file}"))?.trim().to_owned())
}
