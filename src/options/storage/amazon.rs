//! Regions, hosts and static keys, which S3, OSS and the providers of credentials all read.

use super::keys::{Keys, name};
use crate::error::{Error, Result};
use crate::io::object::S3Credentials;

pub(super) fn region(keys: &Keys, key: &str) -> Result<Option<String>> {
    match keys.text(key) {
        Some(text) if !is_region(text) => Err(keys.refuse(key, "the name of a region")),
        text => Ok(text.map(Into::into)),
    }
}

/// It may become one label of a host name.
pub(super) fn is_region(text: &str) -> bool {
    name(text).is_ok() && !text.contains('.')
}

pub(super) fn host_of(url: &str) -> &str {
    crate::io::path::split(url).1
}

/// As in `s3.eu-west-1.amazonaws.com` or `s3-eu-west-1.amazonaws.com`.
pub(super) fn amazon_region(host: &str) -> Option<&str> {
    let labels = host.split_once(".amazonaws.com")?.0.trim_end_matches(".vpce");
    let last = labels.rsplit('.').next()?.trim_start_matches("s3-");
    (last.matches('-').count() >= 2).then_some(last)
}

pub(super) fn static_keys(keys: &Keys) -> Result<Option<S3Credentials>> {
    match (keys.token("access.key")?, keys.text("secret.key")) {
        (Some(id), Some(secret)) => {
            let token = keys.token("session.token")?;
            Ok(Some(S3Credentials::Keys { id, secret: secret.into(), token }))
        }
        (None, None) => Ok(None),
        _ => Err(Error::invalid_argument("an access key and its secret must be given together")),
    }
}
