//! Requests to the catalog's server: addresses, headers, retries, paging and errors.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::auth::Auth;
use super::http::{self, set_header};
use super::request::{Request, encode};
use super::secrets::without_secrets;
use crate::error::{Error, ErrorCode, Result};
use crate::options::RawOptions;
use crate::runtime::{
    Env, HttpSettings, Reply, RetryPolicy, Tries, Unanswered, exchange, is_passing,
};
const MESSAGE_CHARS: usize = 500;

pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) may_have_applied: bool,
    /// What the server says is missing, such as `TABLE` or `SNAPSHOT`.
    pub(super) resource: Option<String>,
    wait: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, may_have_applied: false, resource: None, wait: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// Fixed when the catalog opens: neither the server nor a table can send credentials elsewhere.
struct Server {
    uri: String,
    auth: Auth,
    http: HttpSettings,
    retry: RetryPolicy,
}

#[derive(Clone)]
pub(super) struct Client {
    server: Arc<Server>,
    prefix: Option<String>,
    headers: HeaderMap,
    may_lack_route: bool,
}

impl Client {
    pub(super) fn new(options: &RawOptions) -> Result<Self> {
        let uri = http::server_url(options)?;
        let server = Server {
            http: http::settings(options, &uri)?,
            auth: Auth::new(options, &uri)?,
            retry: RetryPolicy {
                limit: options.value_or("rest.client.max-retries", 5)?,
                first_pause: options
                    .value_or("rest.client.retry-wait", Duration::from_millis(200))?,
            },
            uri,
        };
        Self {
            server: Arc::new(server),
            prefix: None,
            headers: HeaderMap::new(),
            may_lack_route: false,
        }
        .with_headers(options)
    }

    pub(super) fn with_prefix(self, prefix: Option<&str>) -> Self {
        Self { prefix: prefix.filter(|prefix| !prefix.is_empty()).map(Into::into), ..self }
    }

    /// For requests that older servers do not know. Their 404 names no resource, and is UNSUPPORTED.
    pub(super) fn optional_routes(&self) -> Self {
        Self { may_lack_route: true, ..self.clone() }
    }

    /// Adds those of the options `header.*`.
    pub(super) fn with_headers(&self, options: &RawOptions) -> Result<Self> {
        let mut client = self.clone();
        for (key, value) in options.iter() {
            if let Some(name) = key.strip_prefix("header.") {
                set_header(&mut client.headers, name, value)?;
            }
        }
        Ok(client)
    }

    pub(super) fn get(&self, env: &Env, path: &[&str]) -> Result<Value> {
        Ok(self.send(env, Method::GET, path, None, None)?)
    }

    pub(super) fn post(&self, env: &Env, path: &[&str], body: Value) -> Result<()> {
        self.send(env, Method::POST, path, None, Some(body))?;
        Ok(())
    }

    pub(super) fn delete(&self, env: &Env, path: &[&str]) -> Result<()> {
        self.send(env, Method::DELETE, path, None, None)?;
        Ok(())
    }

    /// The items under `key` on all pages.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        env: &Env,
        path: &[&str],
        key: &str,
    ) -> Result<Vec<T>> {
        let (mut items, mut seen, mut token) = (Vec::new(), HashSet::new(), None::<String>);
        loop {
            let parameter = token.as_deref().map(|token| ("pageToken", token));
            let page = self.send(env, Method::GET, path, parameter, None)?;
            let more = member::<Option<Vec<T>>>(&page, key)?.unwrap_or_default();
            token = member::<Option<String>>(&page, "nextPageToken")?
                .filter(|token| !token.is_empty() && !more.is_empty());
            items.extend(more);
            match &token {
                None => return Ok(items),
                Some(token) if seen.insert(token.clone()) => {}
                Some(_) => return Err(Error::io("the catalog's pages go round in a circle")),
            }
        }
    }

    /// Only a GET is repeated, and whatever is known not to have taken effect.
    pub(super) fn send(
        &self,
        env: &Env,
        method: Method,
        path: &[&str],
        parameter: Option<(&str, &str)>,
        body: Option<Value>,
    ) -> Result<Value, Failure> {
        let body = body.map(|mut body| {
            drop_nulls(&mut body);
            body.to_string()
        });
        let request = Request { method, path: self.path(path)?, parameter, body };
        let mut tries = Tries::start();
        loop {
            let mut failure = match self.send_once(env, &request)? {
                Ok(Reply { status: 200..300, body, .. }) => match parse(&body) {
                    Some(json) => return Ok(json),
                    None => {
                        let error = Error::io("the catalog's reply is no JSON object");
                        Failure { may_have_applied: true, ..error.into() }
                    }
                },
                Ok(reply) => self.refusal(&request, &reply),
                Err(Unanswered { error, was_sent }) => {
                    Failure { may_have_applied: was_sent, ..error.into() }
                }
            };
            let is_worth_repeating = failure.error.code() == ErrorCode::Unavailable
                && (request.method == Method::GET || !failure.may_have_applied);
            if !is_worth_repeating || !tries.pause(env, self.server.retry, failure.wait)? {
                let subject = format_args!("{} {}", request.method, request.path);
                failure.error = failure.error.context(subject);
                return Err(failure);
            }
        }
    }

    fn send_once(&self, env: &Env, request: &Request<'_>) -> Result<Result<Reply, Unanswered>> {
        let Server { uri, auth, http, .. } = &*self.server;
        let mut headers = self.headers.clone();
        if request.body.is_some() {
            set_header(&mut headers, CONTENT_TYPE.as_str(), "application/json")?;
        }
        for (name, value) in auth.headers(env, request)? {
            set_header(&mut headers, name, &value)?;
        }
        let query = request.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url = [uri.as_str(), &request.path, &query].concat();
        exchange(env, http, request.method.clone(), &url, headers, request.body.clone())
    }

    fn path(&self, segments: &[&str]) -> Result<String> {
        let mut path = String::from("/v1");
        for segment in self.prefix.as_deref().iter().chain(segments) {
            // No escape keeps these from being resolved on the way.
            if matches!(segment.trim(), "" | "." | "..") {
                return Err(Error::invalid_argument(format_args!("{segment:?} cannot be a name")));
            }
            path.extend(["/", &encode(segment)]);
        }
        Ok(path)
    }

    fn refusal(&self, request: &Request<'_>, reply: &Reply) -> Failure {
        let body = parse(&reply.body).unwrap_or_default();
        let resource = body["resourceType"].as_str().map(str::to_ascii_uppercase);
        let code = match reply.status {
            400 => ErrorCode::InvalidArgument,
            401 | 403 => ErrorCode::PermissionDenied,
            404 if self.may_lack_route && resource.is_none() => ErrorCode::Unsupported,
            404 => ErrorCode::NotFound,
            409 => ErrorCode::AlreadyExists,
            501 => ErrorCode::Unsupported,
            status if is_passing(status) => ErrorCode::Unavailable,
            _ => ErrorCode::Io,
        };
        let reason = body["message"].as_str().unwrap_or_default();
        let reason = without_secrets(reason, &self.server.auth, &self.headers, request);
        let reason: String = reason.chars().take(MESSAGE_CHARS).collect();
        let message = format!("the catalog answered {} {reason}", reply.status);
        Failure {
            error: Error::new(code, message.trim_end()),
            may_have_applied: !matches!(reply.status, 400..=407 | 409..=499 | 501),
            resource,
            wait: reply.retry_after,
        }
    }
}

/// Servers write null for what is absent, though the protocol allows that for few members.
fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn parse(body: &[u8]) -> Option<Value> {
    if matches!(body.trim_ascii(), b"" | b"null" | b"\"\"") {
        return Some(Value::Null);
    }
    let mut json = serde_json::from_slice(body).ok().filter(Value::is_object)?;
    drop_nulls(&mut json);
    Some(json)
}

/// The parser's own message could quote a token.
pub(super) fn member<T: DeserializeOwned>(reply: &Value, key: &str) -> Result<T> {
    T::deserialize(&reply[key]).map_err(|_| {
        Error::io(format_args!("'{key}' is missing or malformed in the catalog's reply"))
    })
}

pub(super) fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names
}
