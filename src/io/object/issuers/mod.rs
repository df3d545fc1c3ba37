//! Credentials that something issues for a while. They are fetched before a client is made, so
//! clients see only fixed keys, and all buckets of a runtime share them.

mod asking;
pub(super) mod aws;
mod profiles;

use reqwest::Method;

pub(crate) use profiles::{Profile, ProfileFiles};

use super::config::{GcsCredentials, S3Credentials, Service, StoreConfig};
use crate::error::{Result, ResultExt};
use crate::runtime::{Env, HttpSettings};
use asking::{ask_metadata, for_header, malformed, renewed};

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
