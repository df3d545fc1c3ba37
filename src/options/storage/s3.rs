//! The options of S3 and of OSS.

use super::amazon::{amazon_region, host_of, is_region, region, static_keys};
use super::keys::{Keys, Variables, no_credentials};
use super::providers;
use crate::error::{Error, Result};
use crate::io::object::{S3Config, S3Encryption};

pub(super) fn s3(keys: &Keys, bucket: &str, variables: Variables) -> Result<S3Config> {
    let endpoint = keys.endpoint()?;
    let host = endpoint.as_deref().map(host_of);
    let region = region(keys, "region")?.or_else(|| amazon_region(host?).map(Into::into));
    let algorithms = [
        ("AES256", "AES256"),
        ("SSE-KMS", "aws:kms"),
        ("DSSE-KMS", "aws:kms:dsse"),
        ("SSE-C", "sse-c"),
    ];
    let key = keys.token("encryption.key")?;
    let encryption = keys.choice("encryption.algorithm", &algorithms)?;
    // No certificate covers a host name with more dots.
    let fits_no_host = bucket.contains(['.', '_']) || host.is_some_and(is_address);
    Ok(S3Config {
        region,
        local_region: variables("AWS_REGION").filter(|region| is_region(region)),
        path_style: keys.value("path.style.access")?.unwrap_or(false) || fits_no_host,
        endpoint,
        credentials: providers::credentials(keys, variables)?,
        bulk_delete: keys.value("multiobjectdelete.enable")?.unwrap_or(true),
        requester_pays: keys.value("requester.pays.enabled")?.unwrap_or(false),
        encryption: encryption.map(|algorithm| S3Encryption { algorithm, key }),
        write_headers: Vec::new(),
        no_overwrite_header: None,
    })
}

pub(super) fn oss(keys: &Keys) -> Result<S3Config> {
    let credentials = static_keys(keys)?
        .ok_or_else(|| no_credentials("set 'fs.oss.accessKeyId' and 'fs.oss.accessKeySecret'"))?;
    let endpoint = (keys.endpoint()?)
        .ok_or_else(|| Error::invalid_argument("OSS needs the option 'fs.oss.endpoint'"))?;
    let host = host_of(&endpoint);
    let in_host = host.split('.').find_map(|label| label.strip_prefix("oss-"));
    let in_host = in_host.map(|region| region.trim_end_matches("-internal").to_owned());

    let key_id = keys.token("server-side-encryption-key-id")?;
    let cipher = keys.choice("server-side-data-encryption", &[("SM4", "SM4")])?;
    let methods = [("AES256", "AES256"), ("KMS", "KMS"), ("SM4", "SM4")];
    let method = (keys.choice("server-side-encryption", &methods)?)
        .or((key_id.is_some() || cipher.is_some()).then_some("KMS"))
        .or(keys.choice("encryption.algorithm", &methods)?);
    let headers = [
        ("x-oss-server-side-encryption", method.map(Into::into)),
        ("x-oss-server-side-encryption-key-id", key_id),
        ("x-oss-server-side-data-encryption", cipher.map(Into::into)),
    ];
    Ok(S3Config {
        region: region(keys, "region")?.or(in_host),
        local_region: None,
        path_style: keys.value("path.style.access")?.unwrap_or(false) || is_address(host),
        endpoint: Some(endpoint),
        credentials,
        bulk_delete: false,
        requester_pays: false,
        encryption: None,
        write_headers: headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect(),
        no_overwrite_header: Some("x-oss-forbid-overwrite"),
    })
}

/// Such a host has no subdomain for each bucket.
fn is_address(authority: &str) -> bool {
    let host = authority.split(':').next().unwrap_or_default();
    host.starts_with('[') || host == "localhost" || host.parse::<std::net::Ipv4Addr>().is_ok()
}
