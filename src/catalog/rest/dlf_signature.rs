//! The two request signatures of Alibaba Cloud's Data Lake Formation.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use ring::{digest, hmac};

use super::dlf_keys::Keys;
use super::request::Request;
use crate::error::{Error, Result};
use crate::options::RawOptions;

const JSON: &str = "application/json";
const UNSIGNED: &str = "UNSIGNED-PAYLOAD";
const V4: &str = "DLF4-HMAC-SHA256";

/// In lower case, and sorted, as both signatures want them.
type Headers = BTreeMap<&'static str, String>;

pub(super) enum Signer {
    Default { region: String },
    OpenApi,
}

impl Signer {
    pub(super) fn new(options: &RawOptions, uri: &str) -> Result<Self> {
        let choices = [("default", false), ("openapi", true)];
        let is_open_api = options.choice("dlf.signing-algorithm", &choices)?;
        if is_open_api.unwrap_or_else(|| uri.to_ascii_lowercase().contains("dlfnext")) {
            return Ok(Self::OpenApi);
        }
        let region = options.text("dlf.region").map(|region| region.trim().to_owned());
        let region = region.or_else(|| region_in(uri)).ok_or_else(|| {
            Error::invalid_argument("the 'uri' names no region, so DLF needs 'dlf.region'")
        })?;
        Ok(Self::Default { region })
    }

    pub(super) fn sign(&self, request: &Request<'_>, keys: &Keys) -> Vec<(&'static str, String)> {
        let mut headers = Headers::new();
        if let Some(body) = &request.body {
            headers.insert("content-type", JSON.into());
            headers.insert("content-md5", BASE64_STANDARD.encode(Md5::digest(body)));
        }
        let authorization = match self {
            Self::Default { region } => sign_default(request, keys, region, &mut headers),
            Self::OpenApi => sign_open_api(request, keys, &mut headers),
        };
        headers.into_iter().chain([("authorization", authorization)]).collect()
    }
}

/// The first run such as `cn-hangzhou` or `ap-southeast-1`, after any `pre-`.
fn region_in(uri: &str) -> Option<String> {
    let is_word = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase());
    let is_number = |part: &&str| part.parse::<u32>().is_ok();
    uri.split(['/', '.', ':']).find_map(|label| {
        let parts: Vec<&str> = label.strip_prefix("pre-").unwrap_or(label).split('-').collect();
        let start = parts.windows(2).position(|pair| pair.iter().all(is_word))?;
        let length = 2 + usize::from(parts.get(start + 2).is_some_and(is_number));
        Some(parts[start..start + length].join("-"))
    })
}

fn sign_default(request: &Request<'_>, keys: &Keys, region: &str, headers: &mut Headers) -> String {
    let time = chrono::Utc::now().format("%Y%m%dT%H%M%SZ").to_string();
    headers.insert("x-dlf-date", time.clone());
    headers.insert("x-dlf-content-sha256", UNSIGNED.into());
    headers.insert("x-dlf-version", "v1".into());
    headers.extend(keys.security_token.clone().map(|token| ("x-dlf-security-token", token)));

    let (method, path, query) = (&request.method, &request.path, request.query());
    let signed = lines(headers.iter());
    let canonical = format!("{method}\n{path}\n{}\n{signed}{UNSIGNED}", query.unwrap_or_default());
    let hash = hex(digest::digest(&digest::SHA256, canonical.as_bytes()).as_ref());
    let steps = [&time[..8], region, "DlfNext", "aliyun_v4_request"];
    let scope = steps.join("/");
    let text = format!("{V4}\n{time}\n{scope}\n{hash}");
    let secret = format!("aliyun_v4{}", keys.access_key_secret).into_bytes();
    let signature = (steps.into_iter().chain([text.as_str()]))
        .fold(secret, |key, step| mac(hmac::HMAC_SHA256, &key, step));
    format!("{V4} Credential={}/{scope},Signature={}", keys.access_key_id, hex(&signature))
}

fn sign_open_api(request: &Request<'_>, keys: &Keys, headers: &mut Headers) -> String {
    headers.extend([
        ("accept", JSON.into()),
        ("date", chrono::Utc::now().format("%a, %d %b %Y %H:%M:%S GMT").to_string()),
        ("x-acs-signature-method", "HMAC-SHA1".into()),
        ("x-acs-signature-nonce", uuid::Uuid::new_v4().to_string()),
        ("x-acs-signature-version", "1.0".into()),
        ("x-acs-version", "2026-01-18".into()),
    ]);
    headers.extend(keys.security_token.clone().map(|token| ("x-acs-security-token", token)));

    let standard = ["accept", "content-md5", "content-type", "date"]
        .map(|name| headers.get(name).map_or("", String::as_str))
        .join("\n");
    let own = lines(headers.iter().filter(|(name, _)| name.starts_with("x-acs-")));
    let path = percent_decode_str(&request.path).decode_utf8_lossy();
    let query = request.parameter.map(|(key, value)| format!("?{key}={value}"));
    let text = format!("{}\n{standard}\n{own}{path}{}", request.method, query.unwrap_or_default());
    let secret = keys.access_key_secret.as_bytes();
    let signature = mac(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret, &text);
    format!("acs {}:{}", keys.access_key_id, BASE64_STANDARD.encode(signature))
}

fn lines<'a>(headers: impl Iterator<Item = (&'a &'static str, &'a String)>) -> String {
    headers.flat_map(|(name, value)| [name, ":", value.trim(), "\n"]).collect()
}

fn mac(algorithm: hmac::Algorithm, key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(algorithm, key), text.as_bytes()).as_ref().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_region_is_read_from_the_host() {
        let region = |uri| super::region_in(uri).unwrap_or_default();
        assert_eq!(region("https://cn-hangzhou-vpc.dlf.example"), "cn-hangzhou");
        assert_eq!(region("http://pre-ap-southeast-1-vpc.dlf.example:80"), "ap-southeast-1");
        assert_eq!(region("http://127.0.0.1:8080"), "");
    }
}
