//! Where the access keys of Alibaba Cloud's Data Lake Formation come from.

use std::sync::Arc;

use reqwest::Method;
use serde::Deserialize;

use super::http;
use crate::error::{Error, Result, ResultExt};
use crate::options::RawOptions;
use crate::runtime::{Env, HttpSettings, Renewed, exchange};

const METADATA_URL: &str = "dlf.token-ecs-metadata-url";
const DEFAULT_METADATA_URL: &str =
    "http://100.100.100.200/latest/meta-data/Ram/security-credentials";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Keys {
    pub(super) access_key_id: String,
    pub(super) access_key_secret: String,
    pub(super) security_token: Option<String>,
    expiration: Option<String>,
}

enum Origin {
    Options(Keys),
    File(String),
    InstanceMetadata { url: String, role: Option<String>, http: HttpSettings },
}

pub(super) struct KeySource {
    origin: Origin,
    keys: Renewed<Keys>,
}

impl KeySource {
    pub(super) fn new(options: &RawOptions) -> Result<Self> {
        let text = |key| options.text(key).map(|value| value.trim().to_owned());
        let is_ecs = options.choice("dlf.token-loader", &[("ecs", true), ("local_file", false)])?;
        let keys = text("dlf.access-key-id").zip(text("dlf.access-key-secret"));
        let origin = match (is_ecs, text("dlf.token-path"), keys) {
            (Some(true), ..) => {
                let url = match options.contains_key(METADATA_URL) {
                    true => http::base_url(options, METADATA_URL)?,
                    false => DEFAULT_METADATA_URL.to_owned(),
                };
                let http = http::settings(options, &url)?.direct();
                Origin::InstanceMetadata { url, role: text("dlf.token-ecs-role-name"), http }
            }
            (_, Some(file), _) => Origin::File(file),
            (None, None, Some((access_key_id, access_key_secret))) => Origin::Options(Keys {
                access_key_id,
                access_key_secret,
                security_token: text("dlf.security-token"),
                expiration: None,
            }),
            _ => {
                return Err(Error::invalid_argument(
                    "DLF needs 'dlf.access-key-id' with 'dlf.access-key-secret', \
                     'dlf.token-path' or 'dlf.token-loader'='ecs'",
                ));
            }
        };
        Ok(Self { origin, keys: Renewed::new() })
    }

    pub(super) fn last(&self) -> Option<Arc<Keys>> {
        self.keys.last()
    }

    pub(super) fn current(&self, env: &Env) -> Result<Arc<Keys>> {
        self.keys.get(env, || match &self.origin {
            Origin::Options(keys) => Ok((keys.clone(), i64::MAX)),
            // Not NOT_FOUND, which would seem to be about a table.
            Origin::File(file) => (std::fs::read(file).map_err(Error::io))
                .and_then(|json| parse(&json))
                .context(|| format!("the token file {file}")),
            Origin::InstanceMetadata { url, role, http } => {
                let role = match role {
                    Some(role) => role.clone(),
                    None => String::from_utf8_lossy(&fetch(env, http, url, "")?).into_owned(),
                };
                parse(&fetch(env, http, url, role.trim())?).context(|| "the instance's token")
            }
        })
    }
}

fn fetch(env: &Env, http: &HttpSettings, url: &str, name: &str) -> Result<Vec<u8>> {
    let url = format!("{url}/{name}");
    let reply = exchange(env, http, Method::GET, &url, Default::default(), None)?;
    match reply.map_err(|unanswered| unanswered.error.context("the instance's metadata"))? {
        reply if reply.status == 200 => Ok(reply.body),
        reply => Err(Error::permission_denied(format_args!(
            "the instance's metadata service answered {}",
            reply.status
        ))),
    }
}

/// The parser's own message could quote a key.
fn parse(json: &[u8]) -> Result<(Keys, i64)> {
    let malformed = || Error::io("expected JSON with AccessKeyId, AccessKeySecret and Expiration");
    let keys: Keys = serde_json::from_slice(json).map_err(|_| malformed())?;
    let expiry = keys.expiration.as_deref().map(chrono::DateTime::parse_from_rfc3339).transpose();
    let expiry = expiry.map_err(|_| malformed())?.map_or(i64::MAX, |time| time.timestamp_millis());
    Ok((keys, expiry))
}
