//! Credentials that something issues for a while. They are fetched before a client is made, so
//! clients see only fixed keys, and all buckets of a runtime share them.

pub(super) mod aws;
mod profiles;

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;

pub(crate) use profiles::{Profile, ProfileFiles};

use super::config::{GcsCredentials, S3Credentials, Service, StoreConfig};
use super::replies::element;
use super::transport::word;
use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, HttpSettings, Renewed, Reply, Unanswered, exchange, is_passing};

/// A metadata service is on this machine or absent.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

fn renewed<C>(env: &Env, source: &C, http: &HttpSettings) -> Result<Arc<Renewed<C>>>
where
    C: Hash + PartialEq + Send + Sync + 'static,
{
    let key = (std::any::type_name::<C>(), source, &http.proxy, &http.ca_file);
    env.network()?.shared(key, || Ok(Renewed::new()))
}

/// The configuration with the present keys of its issuer, or `None` if it has none.
pub(super) fn with_issued(env: &Env, config: &StoreConfig) -> Result<Option<StoreConfig>> {
    let service = match &config.service {
        Service::S3(s3) if !s3.credentials.is_fixed() => {
            let credentials = aws::current(env, &s3.credentials, &config.http)?;
            Service::S3(super::S3Config { credentials, ..s3.clone() })
        }
        Service::Gcs {
            endpoint,
            credentials: source @ GcsCredentials::InstanceMetadata { url },
        } => {
            let fetch = || google_token(env, url, &config.http).context(|| "the instance's token");
            let token = renewed(env, source, &config.http)?.get(env, fetch)?;
            Service::Gcs { endpoint: endpoint.clone(), credentials: (*token).clone() }
        }
        _ => return Ok(None),
    };
    Ok(Some(StoreConfig {
        service,
        bucket: config.bucket.clone(),
        http: config.http.clone(),
        ..*config
    }))
}

/// The store has refused the keys of `issued`, which `with_issued` made of `config`.
pub(super) fn expire(env: &Env, config: &StoreConfig, issued: &StoreConfig) -> Result<()> {
    match (&config.service, &issued.service) {
        (Service::S3(source), Service::S3(keys)) if !source.credentials.is_fixed() => {
            renewed::<S3Credentials>(env, &source.credentials, &config.http)?
                .expire(&keys.credentials);
        }
        (Service::Gcs { credentials: source, .. }, Service::Gcs { credentials: token, .. })
            if source != token =>
        {
            renewed(env, source, &config.http)?.expire(token);
        }
        _ => {}
    }
    Ok(())
}

fn google_token(env: &Env, url: &str, http: &HttpSettings) -> Result<(GcsCredentials, i64)> {
    let url = format!("{url}/computeMetadata/v1/instance/service-accounts/default/token");
    parse_google_token(&ask_metadata(
        env,
        http,
        Method::GET,
        &url,
        &[("metadata-flavor", "Google")],
    )?)
}

pub(super) fn parse_google_token(json: &str) -> Result<(GcsCredentials, i64)> {
    #[derive(serde::Deserialize)]
    struct Token {
        access_token: String,
        expires_in: u32,
    }
    let token: Token = serde_json::from_str(json).map_err(|_| malformed())?;
    let expiry = chrono::Utc::now().timestamp_millis() + i64::from(token.expires_in) * 1000;
    Ok((GcsCredentials::AccessToken(for_header(&token.access_token)?), expiry))
}

/// Never through the proxy, which would see the keys or answer with those of its own machine.
fn ask_metadata(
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
fn ask(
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
fn malformed() -> Error {
    Error::io("a key, a token or their expiry is missing or malformed")
}

fn for_header(text: &str) -> Result<String> {
    let text = text.trim();
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_graphic()) {
        return Err(malformed());
    }
    Ok(text.to_owned())
}

/// Not NOT_FOUND, which would seem to be about a table's file.
fn read_token(file: &str) -> Result<String> {
    let text = std::fs::read_to_string(file).map_err(Error::permission_denied);
    Ok(text.context(|| format!("the token file {file}"))?.trim().to_owned())
}
