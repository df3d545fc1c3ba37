//! Keys from STS, from the metadata services of containers and instances, and from profiles.

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value;

use super::asking::{ask, ask_metadata, for_header, malformed, read_token, renewed};
use crate::error::{Error, Result, ResultExt};
use crate::io::object::config::{Role, S3Credentials};
use crate::io::object::replies::element;
use crate::runtime::{Env, HttpSettings};

/// Other programs rewrite profiles, which do not say when their keys expire.
const PROFILE_LIFE_MILLIS: i64 = 600_000;

/// Keys, and when they expire.
type Issued = (S3Credentials, i64);

/// The fixed credentials that `source` stands for at present.
pub(super) fn current(
    env: &Env,
    source: &S3Credentials,
    http: &HttpSettings,
) -> Result<S3Credentials> {
    let keys = renewed(env, source, http)?.get(env, || issue(env, source, http))?;
    Ok((*keys).clone())
}

fn issue(env: &Env, source: &S3Credentials, http: &HttpSettings) -> Result<Issued> {
    match source {
        S3Credentials::Keys { .. } | S3Credentials::Anonymous => Ok((source.clone(), i64::MAX)),
        S3Credentials::Profile { files, name } => {
            let profile = files.read(name)?.unwrap_or_default();
            let text = |key| profile.get(key).map(String::as_str);
            let keys = keys(
                text("aws_access_key_id"),
                text("aws_secret_access_key"),
                text("aws_session_token"),
            );
            let expiry = chrono::Utc::now().timestamp_millis() + PROFILE_LIFE_MILLIS;
            Ok((keys.context(|| format!("the profile '{name}'"))?, expiry))
        }
        S3Credentials::WebIdentity { token_file, role } => {
            let token = read_token(token_file)?;
            let proof = [("Action", "AssumeRoleWithWebIdentity"), ("WebIdentityToken", &token)];
            assume(env, role, &proof, &S3Credentials::Anonymous, http)
        }
        S3Credentials::AssumedRole { source, role } => {
            assume(env, role, &[("Action", "AssumeRole")], &current(env, source, http)?, http)
        }
        S3Credentials::Container { url, token, token_file } => {
            let token = token_file.as_deref().map(read_token).transpose()?.or(token.clone());
            let headers = Vec::from_iter(token.as_deref().map(|token| ("authorization", token)));
            ask_metadata(env, http, Method::GET, url, &headers)
                .and_then(|json| from_metadata(&json))
                .context(|| "the container's credentials")
        }
        S3Credentials::InstanceMetadata { url } => {
            of_instance(env, url, http).context(|| "the instance's credentials")
        }
    }
}

fn of_instance(env: &Env, url: &str, http: &HttpSettings) -> Result<Issued> {
    let lifetime = [("x-aws-ec2-metadata-token-ttl-seconds", "300"), ("content-length", "0")];
    let session =
        ask_metadata(env, http, Method::PUT, &format!("{url}/latest/api/token"), &lifetime)?;
    let get = |name: &str| {
        let url = format!("{url}/latest/meta-data/iam/security-credentials/{name}");
        ask_metadata(env, http, Method::GET, &url, &[("x-aws-ec2-metadata-token", &session)])
    };
    from_metadata(&get(get("")?.trim())?)
}

pub(in crate::io::object) fn from_metadata(json: &str) -> Result<Issued> {
    let json: Value = serde_json::from_str(json).map_err(|_| malformed())?;
    issued(|name| json[name].as_str(), "Token")
}

pub(in crate::io::object) fn from_sts(xml: &str) -> Result<Issued> {
    issued(|name| element(xml, name), "SessionToken")
}

fn assume(
    env: &Env,
    role: &Role,
    action: &[(&str, &str)],
    caller: &S3Credentials,
    http: &HttpSettings,
) -> Result<Issued> {
    let url = Url::parse(&role.sts_endpoint).map_err(Error::invalid_argument)?;
    let mut encoder = url.clone();
    encoder
        .query_pairs_mut()
        .extend_pairs(action)
        .extend_pairs([("Version", "2011-06-15"), ("RoleArn", &role.arn)])
        .extend_pairs(&role.parameters);
    let form = encoder.query().unwrap_or_default();
    let content_type = HeaderValue::from_static("application/x-www-form-urlencoded");
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type)]);
    let headers = signed(headers, &url, form, caller, &role.sts_region)?;
    ask(env, http, Method::POST, url.as_str(), headers, Some(form.into()))
        .and_then(|xml| from_sts(&xml))
        .context(|| format!("assuming the role {}", role.arn))
}

#[cfg(any(feature = "s3", feature = "oss"))]
fn signed(
    headers: HeaderMap,
    url: &Url,
    form: &str,
    caller: &S3Credentials,
    region: &str,
) -> Result<HeaderMap> {
    use object_store::aws::{AwsAuthorizer, AwsCredential};

    let S3Credentials::Keys { id, secret, token } = caller else { return Ok(headers) };
    let keys = AwsCredential {
        key_id: for_header(id)?,
        secret_key: secret.clone(),
        token: token.as_deref().map(for_header).transpose()?,
    };
    let mut request = object_store::client::HttpRequest::new(form.to_owned().into());
    *request.method_mut() = Method::POST;
    *request.uri_mut() = url.as_str().parse().map_err(Error::invalid_argument)?;
    *request.headers_mut() = headers;
    let authorizer = AwsAuthorizer::new(&keys, "sts", region);
    authorizer.try_authorize(&mut request, None).map_err(Error::internal)?;
    Ok(request.into_parts().0.headers)
}

#[cfg(not(any(feature = "s3", feature = "oss")))]
fn signed(_: HeaderMap, _: &Url, _: &str, _: &S3Credentials, _: &str) -> Result<HeaderMap> {
    Err(Error::unsupported("this build has no client for S3"))
}

fn issued<'a>(field: impl Fn(&str) -> Option<&'a str>, token_name: &str) -> Result<Issued> {
    let keys = keys(field("AccessKeyId"), field("SecretAccessKey"), field(token_name))?;
    let expiry = field("Expiration").map(|time| chrono::DateTime::parse_from_rfc3339(time.trim()));
    let expiry = expiry.transpose().map_err(|_| malformed())?;
    Ok((keys, expiry.map_or(i64::MAX, |time| time.timestamp_millis())))
}

fn keys(id: Option<&str>, secret: Option<&str>, token: Option<&str>) -> Result<S3Credentials> {
    Ok(S3Credentials::Keys {
        id: for_header(id.unwrap_or_default())?,
        secret: for_header(secret.unwrap_or_default())?,
        token: token.map(for_header).transpose()?,
    })
}
